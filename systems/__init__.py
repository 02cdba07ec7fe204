"""The built-in systems. Each is registered through the `callmark.systems` entry-point group."""
