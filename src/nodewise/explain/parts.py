"""The columns and words of a node that can be taken away, under the names that the user knows."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nodewise.explain.changes import Row
from nodewise.explain.events import summary_value
from nodewise.features.blocks.categories import Tags
from nodewise.features.blocks.text import Text
from nodewise.features.cells import Cells
from nodewise.features.dated.encoder import DatedEncoder
from nodewise.features.encoder import Encoder
from nodewise.features.frame import Frame
from nodewise.features.terms import split_words
from nodewise.graph.graph import Graph

_ONE_BY_ONE = ("vector", "structure")  # their entries are columns in their own right
_LENGTH = {"bag": 1, "tags": 2}  # the norm in which a row has length 1


class Word(NamedTuple):
    group: int  # of the encoder
    text: str
    entries: np.ndarray  # the matrix columns that it adds to


class Parts:
    def __init__(self, encoder: Encoder, graph: Graph) -> None:
        self.encoder, self.graph = encoder, graph

    def _names(self, group: int) -> list[str]:
        return (self.encoder.structure or self.encoder.blocks[group]).names()

    @cached_property
    def columns(self) -> list[tuple[str, range]]:
        """Each column's name and matrix columns. Together they are the matrix, in order."""
        columns = []
        for group, (name, role, place) in enumerate(self.encoder.groups):
            span = range(place.start, place.stop)
            if role in _ONE_BY_ONE:
                columns += [
                    (own, range(at, at + 1))
                    for at, own in enumerate(self._names(group), place.start)
                ]
            elif span:
                columns.append((name, span))
        return columns

    def value(self, node: int, span: range) -> str | None:
        """The node's own cell in one of :attr:`columns`, if that is a column of its table."""
        for block, (_, role, place) in zip(self.encoder.blocks, self.encoder.groups, strict=False):
            if place.start <= span.start < place.stop and len(block.columns) == 1:
                cell = self._own_columns.cells(block.columns[0], slice(node, node + 1))
                if cell.form != "vectors":
                    return cell.strings[0].as_py()
                entry = span.start - place.start
                if role == "vector" and entry < cell.data.shape[1] and cell.filled[0]:
                    return f"{cell.data[0, entry]:g}"
        if isinstance(self.encoder, DatedEncoder):
            return summary_value(self.encoder, self.graph, node, span)
        return None

    @cached_property
    def _own_columns(self) -> Frame:
        return self.encoder.select(self.graph)

    def words(self, node: int, row: Row) -> list[Word]:
        """The node's own words and tags, as far as the model knows them."""
        words = []
        for group, (_, role, place) in enumerate(self.encoder.groups[: len(self.encoder.blocks)]):
            if role == "text":
                distinct = sorted(set(self._text(group, node)))
                alone = self._encoded(group, distinct)
                found = zip(distinct, alone, strict=True)
                words += [Word(group, word, at.columns) for word, at in found if len(at.columns)]
            elif role in _LENGTH:
                own = row.columns[_inside(row, place)]
                names = self._entry_names(group, node)
                words += [Word(group, names[at - place.start], own[own == at]) for at in own]
        return words

    def without(self, node: int, row: Row, words: list[Word]) -> list[Row]:
        """The node's features with each word deleted from its cell, in turn."""
        rows = {}
        for group in {word.group for word in words}:
            _, role, place = self.encoder.groups[group]
            numbers = [n for n, word in enumerate(words) if word.group == group]
            if role == "text":
                text = self._text(group, node)
                left = [" ".join(w for w in text if w != words[n].text) for n in numbers]
                cells = self._encoded(group, left)
            else:
                own = Row(*(array[_inside(row, place)] for array in row))
                cells = [_rescaled(own, words[n].entries[0], _LENGTH[role]) for n in numbers]
            start, stop = np.searchsorted(row.columns, (place.start, place.stop))
            for number, cell in zip(numbers, cells, strict=True):
                pairs = zip(row, cell, strict=True)
                rows[number] = Row(*(np.concatenate([a[:start], b, a[stop:]]) for a, b in pairs))
        return [rows[number] for number in range(len(words))]

    def without_own_columns(self, row: Row) -> Row:
        """What is left is the aggregates, if there are any."""
        kept = row.columns >= sum(block.width for block in self.encoder.blocks)
        return Row(row.columns[kept], row.values[kept])

    def _cell(self, group: int, node: int) -> Cells:
        name = self.encoder.blocks[group].columns[0]
        return self._own_columns.cells(name, slice(node, node + 1))

    def _entry_names(self, group: int, node: int) -> dict[int, str]:
        """By position in the block. The model has only hashes of tags, so the node names them."""
        block = self.encoder.blocks[group]
        if not isinstance(block, Tags):
            return dict(enumerate(block.names()))
        _, tags = block.tokens(self._cell(group, node))
        return dict(zip(block.vocabulary.find(tags).tolist(), tags, strict=True))

    def _text(self, group: int, node: int) -> list[str]:
        cell = self._cell(group, node)
        return split_words(cell.values.texts[0]) if cell.stated[0] else []

    def _encoded(self, group: int, texts: list[str]) -> list[Row]:
        block, start = self.encoder.blocks[group], self.encoder.groups[group][2].start
        assert isinstance(block, Text)
        # The last cell keeps a handful of numerals from being refused as a column of numbers.
        column = pa.array([*(text or None for text in texts), "words"])
        matrix, _ = block.encode(Cells(block.name, column, self.graph.source, slice(None)))
        rows = (Row.of(matrix, number) for number in range(len(texts)))
        return [Row(row.columns + start, row.values) for row in rows]


def _inside(row: Row, place: slice) -> np.ndarray:
    return (row.columns >= place.start) & (row.columns < place.stop)


def _rescaled(cell: Row, removed: int, power: int) -> Row:
    columns, values = (array[cell.columns != removed] for array in cell)
    return Row(columns, values / ((np.abs(values) ** power).sum() ** (1 / power) or 1))
