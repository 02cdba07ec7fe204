"""Data sets on disk, and predictions made for them."""
