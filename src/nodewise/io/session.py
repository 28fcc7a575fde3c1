"""What one reading or writing borrows: a DuckDB connection and scratch space."""

import glob
import tempfile
from contextlib import ExitStack
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from nodewise.files.scratch import MemorySpool, Spool


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Session(ExitStack):
    """Both are made on first use, and are gone when the ``with`` block ends.

    Args:
        scratch: where the scratch folder goes; the system's temporary folder by default.
        piece: how many edges may be in memory at a time. If given, long arrays go to ``scratch``.
    """

    def __init__(self, scratch: Path | None = None, piece: int | None = None) -> None:
        super().__init__()
        self.paths: list[str] = []  # the user's files that were read
        self.scratch, self.piece, self._serial = scratch, piece, count()

    @cached_property
    def folder(self) -> Path:
        folder = tempfile.TemporaryDirectory(
            prefix="nodewise-", dir=self.scratch, ignore_cleanup_errors=True
        )
        return Path(self.enter_context(folder))

    @cached_property
    def db(self) -> Any:
        import duckdb

        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(self.folder / "spill"),
            "arrow_large_buffer_size": True,  # one layout of text for arrow.py to read
            "produce_arrow_string_view": False,
        }
        connection = self.enter_context(duckdb.connect(config=config))
        connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        connection.execute("SET streaming_buffer_size = '32MB'")  # parse on while we number ids
        return connection

    def spool(self, dtype: Any, expected: int = 0) -> MemorySpool | Spool:
        return Spool(dtype, self.scratch) if self.piece else MemorySpool(dtype, expected)

    def new_file(self) -> Path:
        return self.folder / f"copy{next(self._serial)}"

    def register(self, frame: Any) -> str:
        """The name by which SQL can read a dict of arrays or an Arrow stream."""
        name = f"frame{next(self._serial)}"
        self.db.register(name, frame)
        return name

    @staticmethod
    def path(path: Path) -> str:
        """A file to read, in SQL. DuckDB would take ``data[1].csv`` for a pattern."""
        return literal(glob.escape(str(path.absolute())))
