"""Tables whose format has types: Parquet, data frames and JSON."""

import json
import re
from collections.abc import Mapping, Sequence, Set
from types import SimpleNamespace
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.graph import Column
from nodewise.io.cells import as_column, rounded_ids
from nodewise.io.files import File, chunks, damaged
from nodewise.io.session import Session
from nodewise.io.table import SAMPLE_ROWS, MemoryTable, Table

_NATIVE = re.compile(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE|VARCHAR|.*\]")
_INEXACT = {"FLOAT": 2**24, "DOUBLE": 2**53}


class SqlTable(Table):
    """Whatever DuckDB can scan with its own types."""

    def __init__(self, name: str, scan: str, session: Session) -> None:
        self.name, self.session, self._scan = name, session, scan
        described = self._fetch(f"DESCRIBE FROM {scan}")
        self._types = list(described[1])
        super().__init__(name, [column.strip() for column in described[0]], session)

    def sample(self, position: int) -> list[str]:
        query = f"SELECT coalesce({self._text(position)}, '') FROM {self._scan} LIMIT {SAMPLE_ROWS}"
        return [cell.strip() for cell in self._fetch(query)[0]]

    def read(self, positions: Sequence[int]) -> list[Column]:
        columns = ", ".join(f"{self._value(p)} AS c{k}" for k, p in enumerate(positions))
        return [as_column(values) for values in self._fetch(f"SELECT {columns} FROM {self._scan}")]

    def relation(self, positions: Sequence[int]) -> str:
        for p in positions[:2]:
            if most := _INEXACT.get(self._types[p]):
                large = f"abs(#{p + 1}) BETWEEN {most} AND 1e308"
                query = f"SELECT count(*) FROM {self._scan} WHERE {large}"
                if self._fetch(query)[0][0]:
                    raise rounded_ids(f"{self.name}, column {self.label(p)}")
        columns = ", ".join(f"{self._text(p)} AS c{k}" for k, p in enumerate(positions))
        return f"SELECT {columns} FROM {self._scan}"

    def _text(self, position: int) -> str:
        cell, kind = f"#{position + 1}", self._types[position]
        if kind in _INEXACT:
            return f"nullif(regexp_replace({cell}::DOUBLE::VARCHAR, '\\.0$', ''), 'nan')"
        if kind.startswith("TIMESTAMP"):
            return f"regexp_replace({cell}::VARCHAR, ' 00:00:00$', '')"
        return f"decode({cell})" if kind == "BLOB" else f"{cell}::VARCHAR"

    def _value(self, position: int) -> str:
        cell, kind = f"#{position + 1}", self._types[position]
        if re.fullmatch(r"DECIMAL\(\d+, ?[1-9]\d*\)", kind):
            return f"{cell}::DOUBLE"
        return cell if _NATIVE.fullmatch(kind) or kind == "BLOB" else self._text(position)

    def _fetch(self, query: str) -> list[np.ndarray]:
        import duckdb

        try:
            return list(self.session.db.execute(query).fetchnumpy().values())
        except duckdb.Error as error:
            raise damaged(self.name, "Parquet or Arrow", error) from error


def parquet_table(file: File, session: Session) -> Table:
    parts = sorted(file.path.glob("*.parquet")) if file.path.is_dir() else [file.path]
    paths = ", ".join(map(session.path, parts))
    return SqlTable(file.name, f"read_parquet([{paths}], hive_partitioning=false)", session)


def frame_table(frame: Any, role: str, session: Session) -> Table:
    """A data frame of any library, a dict of columns, or a list of records or of rows."""
    name, frame = f"the {role[:-1]} table", _spelled_out(frame, role)
    if hasattr(frame, "iloc"):
        return _pandas_table(frame.to_frame() if frame.ndim == 1 else frame, name, session)
    if hasattr(frame, "collect"):
        frame = frame.collect()
    if hasattr(frame, "__arrow_c_stream__"):
        # Shown a Polars frame itself, DuckDB would want pyarrow. A stream may be good only once.
        stream = session.register(SimpleNamespace(__arrow_c_stream__=frame.__arrow_c_stream__))
        session.db.execute(f"CREATE TABLE {stream}_rows AS FROM {stream}")
        return SqlTable(name, f"{stream}_rows", session)
    if isinstance(frame, list | tuple) and frame and all(isinstance(r, Mapping) for r in frame):
        return MemoryTable.from_records(name, frame, session)
    if isinstance(frame, Mapping):
        names, columns = [str(key).strip() for key in frame], list(frame.values())
    elif isinstance(frame, np.ndarray) and frame.ndim == 2:
        if len(frame) == 2 < frame.shape[1] and frame.dtype.kind in "iu":
            raise InputError(f"{name} is 2 × {frame.shape[1]}. Pass its transpose: a row per edge.")
        names, columns = [""] * frame.shape[1], list(frame.T)
    elif isinstance(frame, list | tuple) and _one_length(frame):
        columns = list(zip(*frame, strict=True))
        names = [""] * len(columns)
    else:
        names, columns = [], []
    if not _one_length(columns):
        raise InputError(
            f"{name} is a {type(frame).__name__} that does not make a table. Give a path, a data "
            "frame, a dict of equally long columns, or a list of equally long rows."
        )
    table = MemoryTable(name, names, lambda position, rows: columns[position][:rows], session)
    table.headed = any(names)
    return table


def _spelled_out(frame: Any, role: str) -> Any:
    """Python's short forms: a set of pairs, a list of ids, ``{id: label}``, a feature matrix."""
    frame = list(frame) if isinstance(frame, Set | range) else frame
    if role == "edges":
        return frame
    if isinstance(frame, Mapping) and all(v is None or np.isscalar(v) for v in frame.values()):
        return {"id": list(frame), "label": list(frame.values())}
    if isinstance(frame, list | tuple) and all(map(np.isscalar, frame)):
        return {"id": frame}
    if isinstance(frame, np.ndarray) and frame.ndim == 2 and frame.dtype.kind == "f":
        return {"id": np.arange(len(frame)), "x": list(frame)}
    return frame


def _one_length(parts: Sequence[Any]) -> bool:
    listed = all(
        hasattr(part, "__len__") and not isinstance(part, str | Mapping | Set) for part in parts
    )
    return listed and len({len(part) for part in parts}) == 1


def _pandas_table(frame: Any, name: str, session: Session) -> Table:
    """The index comes first, as ``to_csv`` would write it."""
    levels = [frame.index.get_level_values(k) for k in range(frame.index.nlevels)]
    levels = [level for level in levels if level.name is None or level.name not in frame.columns]
    names = ["" if level.name is None else str(level.name) for level in levels]

    def fetch(position: int, rows: int | None) -> Any:
        past = position - len(levels)
        series = levels[position][:rows] if past < 0 else frame.iloc[:rows, past]
        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
            return series.to_numpy()
        return np.where(np.asarray(series.isna()), None, series.astype(object).to_numpy())

    return MemoryTable(name, names + [str(c).strip() for c in frame.columns], fetch, session)


def holds_both(file: File) -> bool:
    """Whether a JSON file is one object with a list of nodes, as NetworkX and D3 write."""
    return any(re.search(rb'"nodes"\s*:\s*\[\s*\{', chunk) for chunk in chunks(file.path))


def json_table(name: str, content: str, role: str, session: Session) -> Table:
    """JSON Lines, one list of records, or an object with a list of nodes and one of edges."""
    numbered = [(n, line) for n, line in enumerate(content.split("\n"), 1) if line.strip()]
    by_line = bool(numbered) and numbered[0][1].strip().startswith("{")
    by_line = by_line and numbered[0][1].strip().endswith("}")
    records = [_parse(name, line, n) for n, line in (numbered if by_line else [(1, content)])]
    if len(records) == 1 and isinstance(records[0], dict) and "nodes" in records[0]:
        keys = ("edges", "links") if role == "edges" else ("nodes",)
        records, by_line = next((records[0][key] for key in keys if key in records[0]), []), False
    elif not by_line:
        records = records[0]
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError(f'{name} must hold one object per row, such as {{"id": "a", "age": 3}}.')
    table = MemoryTable.from_records(name, records, session)
    table.lines = np.array([n for n, _ in numbered]) if by_line else None
    return table


def _parse(name: str, content: str, line: int) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        place = f"{name}, row {line + error.lineno - 1}, character {error.colno}"
        raise InputError(f"{place}: this is not valid JSON ({error.msg}). Mend it.") from error
