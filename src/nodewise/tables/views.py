"""Columns as NumPy arrays, for users, and a mapping that makes its values when they are needed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodewise.tables.cells import EXACT, WORDS, Column, is_arrow
from nodewise.tables.ids import as_text


class LazyMapping(Mapping[str, Any]):
    def __init__(self, names: Iterable[str], make: Callable[[str], Any]) -> None:
        self._values, self._make = dict.fromkeys(names), make

    def __getitem__(self, name: str) -> Any:
        if self._values[name] is None:
            self._values[name] = self._make(name)
        return self._values[name]

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def __repr__(self) -> str:
        return repr(dict(self))


def numpy_view(table: Mapping[str, Column], name: str) -> Any:
    """Read-only: numbers with NaN for blank, or objects with None: strings, or tuples of words."""
    column = table[name]
    if not is_arrow(column):
        return column
    if column.type == WORDS:
        cells = (words and tuple(words) for words in column.to_pylist())
        view = np.fromiter(cells, object, len(column))
    else:
        view = np.asarray(column if _fits_numbers(column) else as_text(column))
    view.flags.writeable = False
    return view


def _fits_numbers(column: Column) -> bool:
    if column.type != pa.int64():
        return pa.types.is_floating(column.type)
    ends = pc.min_max(column).values()
    return not column.null_count or all(abs(end.as_py() or 0) < EXACT for end in ends)
