"""Columns of other tables, summarised along paths of keys."""
