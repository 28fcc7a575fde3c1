"""Several tables and their keys: from a folder, a database, a workbook, frames or a manifest."""
