"""Tables that DuckDB scans, with their own types: Parquet files and Arrow frames."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nodewise.graph.graph import Column
from nodewise.io.arrow import arrow_batches
from nodewise.io.cells import as_column
from nodewise.io.files import File, damaged
from nodewise.io.session import Session
from nodewise.io.table import SAMPLE_ROWS, Table

_DECIMAL = r"DECIMAL\(\d+, ?[1-9]\d*\)"
NUMBER = rf"(U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE|{_DECIMAL})"
_SIGNED = r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT"
_CASTS = {str: "VARCHAR", np.int64: "BIGINT", np.float32: "FLOAT", np.float64: "DOUBLE"}


class SqlTable(Table):
    def __init__(self, name: str, scan: str, session: Session) -> None:
        self.name, self.session, self.scan = name, session, scan
        described = self.fetch(f"DESCRIBE FROM {scan}")
        self.types = list(described[1])
        super().__init__(name, [column.strip() for column in described[0]], session)

    def sample(self, position: int) -> list[str]:
        query = f"SELECT coalesce({self._text(position)}, '') FROM {self.scan} LIMIT {SAMPLE_ROWS}"
        return [cell.strip() for cell in self.fetch(query)[0]]

    def read(self, positions: Sequence[int]) -> list[Column]:
        columns = ", ".join(f"{self._value(p)} AS c{k}" for k, p in enumerate(positions))
        return [as_column(values) for values in self.fetch(f"SELECT {columns} FROM {self.scan}")]

    def batches(self, positions: Sequence[int]) -> Iterator[list[Column]]:
        for batch in self.stream([self._flat(position) for position in positions]):
            yield [as_column(c) if np.ma.isMaskedArray(c) else c for c in batch]

    def is_text(self, position: int) -> bool:
        return not re.fullmatch(rf"{NUMBER}|BLOB|.*\]", self.types[position])

    def stream(self, columns: Sequence[tuple[str, type]]) -> Iterator[list[Any]]:
        """Each column is an SQL expression, with ``str`` or the NumPy type to give it."""
        import duckdb

        casts = ", ".join(f"({cell})::{_CASTS[kind]}" for cell, kind in columns)
        try:
            result = self.session.db.sql(f"SELECT {casts} FROM {self.scan}")
            yield from arrow_batches(result, [kind for _, kind in columns])
        except (duckdb.Error, OSError) as error:
            raise damaged(self.name, "Parquet or Arrow", error) from error

    def fetch(self, query: str) -> list[np.ndarray]:
        import duckdb

        try:
            return list(self.session.db.execute(query).fetchnumpy().values())
        except duckdb.Error as error:
            raise damaged(self.name, "Parquet or Arrow", error) from error

    def _flat(self, position: int) -> tuple[str, type]:
        cell, kind = f"#{position + 1}", self.types[position]
        if re.fullmatch(_SIGNED, kind):
            return cell, np.int64
        if kind in ("FLOAT", "DOUBLE"):
            return cell, np.float32 if kind == "FLOAT" else np.float64
        return self._text(position), str

    def _text(self, position: int) -> str:
        cell, kind = f"#{position + 1}", self.types[position]
        if kind in ("FLOAT", "DOUBLE"):
            return f"nullif(regexp_replace({cell}::DOUBLE::VARCHAR, '\\.0$', ''), 'nan')"
        if kind.startswith("TIMESTAMP"):
            return f"regexp_replace({cell}::VARCHAR, ' 00:00:00$', '')"
        return f"decode({cell})" if kind == "BLOB" else f"{cell}::VARCHAR"

    def _value(self, position: int) -> str:
        if self.is_text(position):
            return self._text(position)
        return f"#{position + 1}" + "::DOUBLE" * bool(re.fullmatch(_DECIMAL, self.types[position]))


def parquet_scan(file: File) -> str:
    parts = sorted(file.path.glob("*.parquet")) if file.path.is_dir() else [file.path]
    return f"read_parquet([{', '.join(map(Session.path, parts))}], hive_partitioning=false)"
