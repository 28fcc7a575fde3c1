"""Tables that are Python objects: data frames, dicts of columns, lists of rows."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from nodewise.errors import InputError
from nodewise.io.formats.records import records_table
from nodewise.tables.convert import as_columns
from nodewise.tables.table import Table


def frame_table(frame: Any, role: str) -> Table:
    """A data frame of any library, a dict of columns, or a list of records or of rows."""
    name, frame = f"the {role.removesuffix('s')} table", _spelled_out(frame, role)
    if hasattr(frame, "iloc"):
        return _pandas_table(frame.to_frame() if frame.ndim == 1 else frame, name)
    if hasattr(frame, "collect"):
        frame = frame.collect()
    if isinstance(frame, list | tuple) and frame and all(isinstance(r, Mapping) for r in frame):
        return records_table(name, frame)
    if hasattr(frame, "__arrow_c_stream__"):
        try:
            arrow = frame.to_arrow() if hasattr(frame, "to_arrow") else frame
        except pa.ArrowInvalid as error:
            fix = "Cast that column to a usual type, such as Int64 or String."
            raise InputError(f"{name} has a type that Arrow lacks ({error}). {fix}") from error
        if not isinstance(arrow, pa.Array | pa.ChunkedArray):
            arrow = pa.table(arrow)
            return Table(name, [n.strip() for n in arrow.column_names], as_columns(arrow.columns))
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
    return Table(name, names, as_columns([_values(column) for column in columns]), any(names))


def _spelled_out(frame: Any, role: str) -> Any:
    """Python's short forms: a set of pairs, a list of ids, ``{id: label}``, a feature matrix."""
    frame = list(frame) if isinstance(frame, Set | range) else frame
    if role == "edges":
        if isinstance(frame, list | tuple) and all(map(_has_attributes, frame)):
            return [{"~from": a, "~to": b, **attributes} for a, b, attributes in frame]
        return frame
    if isinstance(frame, Mapping) and all(v is None or np.isscalar(v) for v in frame.values()):
        return {"id": list(frame), "label": list(frame.values())}
    if isinstance(frame, list | tuple) and all(map(np.isscalar, frame)):
        return {"id": frame}
    if isinstance(frame, np.ndarray) and frame.ndim == 2 and frame.dtype.kind == "f":
        return {"id": np.arange(len(frame)), "x": list(frame)}
    return frame


def _has_attributes(edge: Any) -> bool:
    """``(source, target, {"weight": 3})``, as NetworkX lists an edge."""
    return isinstance(edge, list | tuple) and len(edge) == 3 and isinstance(edge[2], Mapping)


def _one_length(parts: Sequence[Any]) -> bool:
    listed = all(
        hasattr(part, "__len__") and not isinstance(part, str | Mapping | Set) for part in parts
    )
    return listed and len({len(part) for part in parts}) == 1


def _pandas_table(frame: Any, name: str) -> Table:
    """The index comes first, as ``to_csv`` would write it."""
    levels = [frame.index.get_level_values(k) for k in range(frame.index.nlevels)]
    levels = [level for level in levels if level.name is None or level.name not in frame.columns]
    names = ["" if level.name is None else str(level.name) for level in levels]
    names += [str(column).strip() for column in frame.columns]
    columns = as_columns([_values(series) for series in (*levels, *(s for _, s in frame.items()))])
    return Table(name, names, columns, index=0 if levels else None)


def _values(column: Any) -> Any:
    """A pandas series or index as an Arrow or NumPy array; anything else as it is."""
    if not hasattr(column, "isna"):
        return column
    if column.dtype != object:
        with suppress(pa.ArrowException, TypeError):
            array = pa.array(column.copy())  # or a later edit of the frame would change the graph
            kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
            if not isinstance(kind, pa.ExtensionType):  # periods and intervals are read as printed
                return array
    return np.where(column.isna(), None, column.astype(object).to_numpy())
