"""Signal processing, decoding and training code that any system can use."""
