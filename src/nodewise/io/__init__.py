"""Files, frames and other libraries' graphs to a Graph; results to files."""
