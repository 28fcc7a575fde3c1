"""Columns of tables, as Arrow arrays."""
