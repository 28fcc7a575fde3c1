"""Which rows are for training, validation and testing."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from nodewise.errors import InputError
from nodewise.features.cells import Cells
from nodewise.graph.graph import Graph
from nodewise.io.names import bare, folded

PARTS = {
    **dict.fromkeys(("train", "training"), 0),
    **dict.fromkeys(("val", "valid", "validation", "dev"), 1),
    **dict.fromkeys(("test", "testing"), 2),
    **dict.fromkeys(("na", "n/a", "nan", "null", "none"), -1),
}


class Split(NamedTuple):
    """Masks over all rows, labelled or not.

    ``open`` rows may shape the class list; ``evidence`` rows may be inputs at ``predict``.
    """

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray
    open: np.ndarray
    evidence: np.ndarray
    given: bool


def lookup(names: Collection[str], name: str | None) -> str | None:
    """A saved column's name among these, however it is cased or spaced; None if it is absent."""
    if name is None or name in names:
        return name
    for form in (str.casefold, lambda text: folded(bare(text))):
        if matches := [other for other in names if form(other) == form(name)]:
            break
    return matches[0] if len(matches) == 1 else None


def read_split(graph: Graph, column: str | None, index: int) -> Split:
    """From the column if the graph has it, else from the graph's masks, else all for training."""
    if (name := lookup(graph.columns, column)) is not None:
        return _from_column(Cells(name, graph.columns[name], graph.source, slice(None)))
    if graph.source.masks:
        return _from_masks(graph, index)
    every, none = np.ones(graph.num_nodes, bool), np.zeros(graph.num_nodes, bool)
    return Split(every, none, none, every, every, False)


def _from_column(cells: Cells) -> Split:
    part = cells.spread([PARTS.get(key, -2) for key in cells.keys], -1, np.int8)
    if (part == -2).any():
        raise InputError(
            f"{cells.first(part == -2)}, which is not a split. "
            "Write train, val or test, or leave the cell blank."
        )
    return Split(part == 0, part == 1, part == 2, part != 2, part <= 0, True)


def _from_masks(graph: Graph, index: int) -> Split:
    masks = {part: np.atleast_2d(mask) for part, mask in (graph.source.masks or {}).items()}
    count = max(len(mask) for mask in masks.values())
    if not 0 <= index < count:
        raise InputError(
            f"{graph.source.name} has {count} split{'s' * (count > 1)}, but --split-index is "
            f"{index}. Use 0 to {count - 1}."
        )
    none = np.zeros((1, graph.num_nodes), bool)
    train, val, test = (
        np.broadcast_to(masks.get(part, none), (count, graph.num_nodes))[index].astype(bool)
        for part in ("train", "val", "test")
    )
    if "train" not in masks:
        train = ~val
    # A row in two masks takes the more guarded of its parts.
    train, val = train & ~val & ~test, val & ~test
    return Split(train, val, test, train | val, train, True)
