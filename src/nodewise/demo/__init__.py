"""The made-up files of ``nodewise demo``. Each module's ``files`` maps their names to lines."""
