"""A graph in one memory-mapped file."""
