"""Column names now live in :mod:`nodewise.tables.names`."""

from nodewise.tables.names import *  # noqa: F403
