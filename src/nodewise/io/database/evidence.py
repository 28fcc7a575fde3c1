"""What a column's name and values say about its being a key."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodewise.graph.naming import singular
from nodewise.io.keys import is_fractional
from nodewise.tables.cells import Column, is_numeric, is_text, single_chunk
from nodewise.tables.ids import as_text
from nodewise.tables.names import bare, folded, named_like_id
from nodewise.tables.table import Table

_ENDING = re.compile(r"(?i:(^|[^a-z])(key|fk|pk)|[^a-z](code|no|nr|num|number|ref))$|[a-z]Key$")
_ROLE = re.compile(r"(?i:[^a-z](by|to))$|[a-z](By|To)$")
_GENERIC = ("id", "key", "pk", "uid", "uuid")


@dataclass(eq=False)
class KeyColumn:
    """A column of whole numbers or text, which may hold ids. ``stem`` is its table's name, less
    what all the tables' names share."""

    table: str
    stem: str
    name: str
    cells: Column

    def __str__(self) -> str:
        return f"{self.table}.{self.name}"

    @cached_property
    def form(self) -> str:
        return folded(bare(self.name))

    @property
    def generic(self) -> bool:
        """Its name says that it is the table's own id, and not whose."""
        return self.form in _GENERIC

    @property
    def named_like_key(self) -> bool:
        return named_like_id(self.name) or bool(_ENDING.search(bare(self.name)))

    @property
    def named_like_reference(self) -> bool:
        """As ``referred_by`` and ``ReportsTo`` are too."""
        return self.named_like_key or bool(_ROLE.search(bare(self.name)))

    def names(self, table: str, exactly: bool = False) -> bool:
        """``customer``, ``customer_id`` and ``id_customer`` name the table ``customers``; unless
        ``exactly``, so does ``billing_customer_id``."""
        word = re.escape(singular(re.sub(r"(?i)^(tbl|dim|fact)_|_(table|data)$", "", table)))
        ending = "(id|key|code|no|nr|num|number|ref|fk|pk)"
        if re.fullmatch(f"{word}s?{ending}?|(id|fk){word}", self.form):
            return True
        words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", bare(self.name))
        tails = ("".join(words[k:]).lower() for k in range(1, len(words)))
        return not exactly and any(re.fullmatch(f"{word}{ending}?", tail) for tail in tails)

    @cached_property
    def values(self) -> pa.Array:
        """The distinct ones, as text."""
        return single_chunk(without_point(as_text(self.cells.unique().drop_null())))

    @property
    def unique(self) -> bool:
        return len(self.values) == len(self.cells)

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The distinct whole numbers in order, if few values are anything else."""
        whole = self.values.filter(pc.match_substring_regex(self.values, r"^-?[0-9]{1,18}$"))
        if len(whole) <= 0.8 * len(self.values):
            return None
        return np.sort(whole.cast(pa.int64()).to_numpy())

    @property
    def counts_up(self) -> bool:
        """Most of its values lie so close together that other numbers match them by chance."""
        numbers = self.numbers
        return numbers is not None and (len(numbers) < 2 or bool(np.median(np.diff(numbers)) < 10))

    def share_in(self, other: "KeyColumn") -> float:
        """Of its distinct values."""
        return pc.mean(pc.is_in(self.values, other.values)).as_py() or 0.0

    def spans(self, other: "KeyColumn") -> bool:
        """Its numbers reach from the other's first to its last, as amounts and ages do not."""
        if self.numbers is None or other.numbers is None:
            return False
        low, high = np.searchsorted(other.numbers, self.numbers[[0, -1]]) / len(other.numbers)
        return bool(low <= 0.1 and high >= 0.85)


def has_point(cells: Column) -> bool:
    """Every id is written like ``7.0``, as pandas writes a column of whole numbers with blanks."""
    return is_text(cells) and bool(pc.all(pc.match_substring_regex(cells, r"^\d+\.0$")).as_py())


def without_point(cells: Column) -> Column:
    return pc.utf8_slice_codeunits(cells, 0, -2) if has_point(cells) else cells


def key_columns(tables: Mapping[str, Table]) -> dict[str, list[KeyColumn]]:
    """By table, in the order of their names."""
    found: dict[str, list[KeyColumn]] = {name: [] for name in sorted(tables)}
    for name, stem in _stems(list(found)).items():
        table = tables[name]
        for position, (title, cells) in enumerate(zip(table.names, table.columns, strict=True)):
            plain = is_text(cells) or is_numeric(cells)
            if title and plain and not is_fractional(table.sample(position)):
                found[name].append(KeyColumn(name, stem, title, cells))
    return found


def _stems(names: list[str]) -> dict[str, str]:
    """Exports are named like ``shop_orders_2024-01-15``. Numbers, and the words that are in every
    name, say nothing of a table."""
    words = {name: re.findall(r"[^\W\d_][^\W_]*", name) for name in names}
    shared = set.intersection(*map(set, words.values()))
    stems = {name: "_".join(w for w in words[name] if w not in shared) for name in names}
    return stems if all(stems.values()) else {name: name for name in names}
