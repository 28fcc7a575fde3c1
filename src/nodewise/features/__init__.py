"""Columns to matrices, and the target to labels."""
