"""Ids of sources and targets as the user's files have them, and tables of pairs to score."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodewise.errors import InputError
from nodewise.graph.graph import Graph
from nodewise.io.edges import check_ends
from nodewise.io.ends import edge_columns
from nodewise.io.files import open_file
from nodewise.io.opening import open_table, settled
from nodewise.links.graph import LinkGraph, Pairs
from nodewise.links.reading import every_time
from nodewise.links.relation import LinkTable
from nodewise.options.reading import ReadOptions
from nodewise.tables import names
from nodewise.tables.cells import Column, is_flat, is_numeric, single_chunk, text, text_column
from nodewise.tables.ids import IdIndex, as_text
from nodewise.tables.spill import IN_MEMORY
from nodewise.tables.table import Table
from nodewise.tables.times import Times

SOURCE, TARGET = 0, 1


class EndIds:
    """Where user 1 is not item 1, the graph puts a prefix on one kind. Here it is taken off."""

    def __init__(self, graph: Graph, links: LinkGraph, table: LinkTable | None) -> None:
        self._titles = (table.source, table.target) if table else graph.end_names
        self._graph, self._prefixes = graph, graph.source.prefixes
        # Nothing may tell the kind of a node without links, and then it can be asked for as either.
        self._barred = links.is_target & ~links.is_source, links.is_source & ~links.is_target
        self._index = IdIndex()
        self._index.add(graph.keys)

    @cached_property
    def _shown(self) -> pa.Array:
        keys = self._graph.keys
        if not (prefix := "".join(self._prefixes)):
            return keys
        plain = pc.if_else(
            pc.starts_with(keys, prefix), pc.utf8_slice_codeunits(keys, len(prefix)), keys
        )
        whole = pc.all(pc.match_substring_regex(plain, r"^(0|-?[1-9][0-9]{0,17})$")).as_py()
        return plain.cast(pa.int64()) if whole else plain

    def of(self, nodes: np.ndarray) -> np.ndarray:
        return self._shown.take(nodes).to_numpy(zero_copy_only=False, writable=True)

    def find(self, ids: Column, end: int, where: str = "") -> np.ndarray:
        """Node numbers. The first id that is unknown, or of the wrong kind, is refused."""
        nodes = self._index.find(ids)
        if prefix := self._prefixes[end]:
            marked = pc.replace_substring_regex(as_text(ids), "^", prefix.replace("\\", "\\\\"))
            found = self._index.find(marked)
            nodes = np.where(found >= 0, found, nodes)
        wrong = (nodes < 0) | self._barred[end][nodes]
        if wrong.any():
            named = list(dict.fromkeys(as_text(ids.filter(wrong)[:100]).to_pylist()))[:5]
            kind = ("source", "target")[end] if self._barred[end].any() else "node"
            examples = [str(key) for key in self.of(np.flatnonzero(~self._barred[end])[:3])]
            raise InputError(
                f"{where}No {kind} has the id {', '.join(map(repr, named))}. Ids are matched as "
                f"exact text; those of the graph look like {', '.join(map(repr, examples))}. "
                "A node without links needs a row in --nodes."
            )
        return nodes

    def sources(self, ids: Any) -> np.ndarray:
        """Of one id or several, each once, in the order given."""
        several = isinstance(ids, Iterable) and not isinstance(ids, str)
        wanted = dict.fromkeys((text(name) or "").strip() for name in (ids if several else [ids]))
        return self.find(text_column(list(wanted)), SOURCE)

    def pairs(self, given: Any, time: str | None, times: Times | None) -> tuple[Table, Pairs]:
        """``given`` is a file, a frame, or rows of a source, a target and perhaps a time."""
        table = self._table(given, time)
        src, dst = (
            find_title(table.titles, title) or find_title(table.titles, prefix.removesuffix(":"))
            for title, prefix in zip(self._titles, self._prefixes, strict=True)
        )
        columns = edge_columns(table, ReadOptions(src=src, dst=dst, weight="none"), None)
        check_ends(table, columns)
        source, target = (
            self.find(table.columns[at], end, f"{table.name}, column {table.label(at)}: ")
            for end, at in enumerate((columns.src, columns.dst))
        )
        if times is None or (title := find_title(table.titles, time)) is None:
            return table, Pairs(source, target)
        where = f"{table.name}, column {title!r}"
        own = every_time(table.columns[table.titles.index(title)], where)
        if own.dates != times.dates and len(source):
            kind = "dates" if times.dates else "numbers"
            raise InputError(f"{where} must hold {kind}, as the edges' {time!r} does.")
        return table, Pairs(source, target, own.values)

    def _table(self, given: Any, time: str | None) -> Table:
        if isinstance(given, np.ndarray | list | tuple):
            rows, titles = np.array(given, object), ["source", "target", *([time] if time else [])]
            rows = rows if len(rows) else rows.reshape(0, 2)
            if rows.ndim != 2 or not 2 <= rows.shape[1] <= len(titles):
                raise InputError(f"Each pair is a row of: {', '.join(titles)}.")
            columns = [text_column([text(cell) for cell in cells]) for cells in rows.T]
            return Table("the pairs", titles[: len(columns)], columns)
        if isinstance(given, str | os.PathLike):
            given = open_file(given, None)
        options = replace(self._graph.source.options, header=None, edge_sheet=None)
        return settled(open_table(given, "edges", options, IN_MEMORY), self._index)


def find_title(titles: Iterable[str], name: str | None) -> str | None:
    """The table's own spelling of a name, if it has that column."""
    found = [title for title in titles if name and names.folded(title) == names.folded(name)]
    return found[0] if found else None


def with_scores(table: Table, scores: np.ndarray) -> dict[str, np.ndarray]:
    """The table's columns as they came, and then ``score``."""
    out = {}
    for position, (title, column) in enumerate(zip(table.titles, table.columns, strict=True)):
        if title in out or title == "score" or not is_flat(column):
            raise InputError(
                f"{table.name}: the column {title!r} cannot be copied beside the new column "
                "'score', because it has a name that is taken or holds lists. Rename or delete it."
            )
        if not table.is_padding(position):
            exact = is_numeric(column) and not column.null_count
            cells = single_chunk(column if exact else as_text(column))
            out[title] = cells.to_numpy(zero_copy_only=False, writable=True)
    return out | {"score": scores}
