"""Tables that are Python objects: data frames, dicts of columns, lists of rows."""

from collections.abc import Mapping, Sequence, Set
from types import SimpleNamespace
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.io.session import Session
from nodewise.io.sql import SqlTable
from nodewise.io.table import MemoryTable, Table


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
        cells, blank = series.astype(object).to_numpy(), np.asarray(series.isna())
        return np.where(blank, None, cells) if blank.any() else cells

    return MemoryTable(name, names + [str(c).strip() for c in frame.columns], fetch, session)
