"""Typed values, from any library, in the few forms that a Graph's columns take."""

import datetime
import json
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from nodewise.graph.graph import Column
from nodewise.io.texts import Texts, objects

_LISTS = (list, tuple, set, frozenset, np.ndarray)
EXACT = 2**53  # a float holds every whole number below this


def text(value: Any) -> str | None:
    """One value as a text file would hold it. ``7.0`` is ``7``, as a spreadsheet shows it."""
    if isinstance(value, str):
        return value.strip() or None
    if value is None:
        return None
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return None
        return str(int(value)) if value.is_integer() and abs(float(value)) < EXACT else str(value)
    if isinstance(value, datetime.date):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bytes | bytearray):
        return text(value.decode(errors="backslashreplace"))
    return json.dumps(value, default=str) if isinstance(value, dict) else str(value)


def as_column(values: np.ndarray | Sequence[Any]) -> Column:
    """``values`` may be a masked array; None and NaN are blank."""
    if isinstance(values, np.ndarray):
        if values.dtype.kind == "f":
            return np.ma.filled(values.astype(np.promote_types(values.dtype, "f4")), np.nan)
        if values.dtype.kind in "iu" and np.can_cast(values, "i8") and not np.ma.is_masked(values):
            return np.array(values, np.int64)
        values = values.tolist()
    kinds = set(map(type, values))
    if float in kinds and len(kinds) > 1:
        values = [None if isinstance(v, float) and math.isnan(v) else v for v in values]
        kinds = set(map(type, values))
    blanks = type(None) in kinds
    kinds.discard(type(None))
    if kinds == {str}:
        return Texts.of(values).stripped()
    if kinds and all(issubclass(kind, _LISTS) or hasattr(kind, "detach") for kind in kinds):
        return _lists(values)
    if kinds and all(map(_numeric, kinds)):
        whole = [abs(int(v)) for v in values if isinstance(v, int | np.integer)]
        if len(whole) == len(values) and max(whole) < 2**63:
            return np.array(values, np.int64)
        if max(whole, default=0) < EXACT:
            return np.array(
                [math.nan if v is None else v for v in values] if blanks else values, float
            )
    return Texts.of([text(value) for value in values])


def _numeric(kind: type) -> bool:
    return issubclass(kind, int | float | Decimal | np.integer | np.floating) and kind is not bool


def _lists(values: Sequence[Any]) -> Column:
    """Equally long lists of numbers are vectors; any other list is a list of words."""
    rows = [sorted(v, key=str) if isinstance(v, set | frozenset) else v for v in values]
    rows = [v.detach().cpu().numpy() if hasattr(v, "detach") else v for v in rows]
    rows = [v.tolist() if isinstance(v, np.ma.MaskedArray) else v for v in rows]
    rows = [v.ravel() if isinstance(v, np.ndarray) else v for v in rows]
    filled = [k for k, row in enumerate(rows) if row is not None and len(row)]
    if len({len(rows[k]) for k in filled}) == 1 and all(_numbers(rows[k]) for k in filled):
        matrix = np.full((len(rows), len(rows[filled[0]])), np.nan, np.float32)
        for k in filled:
            matrix[k] = rows[k]
        return matrix
    return objects(
        [None if row is None else tuple(filter(None, map(text, row))) or None for row in rows]
    )


def _numbers(row: Any) -> bool:
    if isinstance(row, np.ndarray) and row.dtype.kind != "O":
        return row.dtype.kind in "biuf"
    return all(_numeric(kind) or kind in (bool, type(None)) for kind in set(map(type, row)))
