"""What is worked through: the built-in four nodes, or a small graph of the user's."""

from typing import NamedTuple

import numpy as np

from nodewise.errors import InputError
from nodewise.features.blocks.base import densified
from nodewise.features.blocks.vectors import vectors
from nodewise.features.cells import Cells
from nodewise.features.hashed import hashed_vectors
from nodewise.features.unlabelled import HASHED, unlabelled_encoder
from nodewise.features.words import quote
from nodewise.graph.build import build_graph
from nodewise.graph.graph import Graph
from nodewise.options.columns import FeatureOptions

MOST_NODES, MOST_FEATURES = 40, 10  # beyond these a matrix no longer fits on a screen
_OUTPUTS = 2


class Example(NamedTuple):
    graph: Graph
    x: np.ndarray  # nodes × features
    features: list[str]
    w: np.ndarray  # features × outputs
    remarks: tuple[str, ...] = ()


def built_in() -> Example:
    graph = build_graph(list("abcd"), {}, [0, 1, 1, 2, 3, 3], [1, 2, 3, 1, 0, 2], directed=True)
    x = np.array([[3, 0], [0, 1], [1, 4], [2, 1]], float)
    return Example(graph, x, ["x1", "x2"], np.array([[1, -1], [-0.5, 1]]))


def of_graph(graph: Graph, options: FeatureOptions, labels: list[str], seed: int) -> Example:
    """The graph's numbers are used unscaled, so that the reader finds them again."""
    if graph.num_nodes > MOST_NODES:
        raise InputError(
            f"The graph has {graph.num_nodes:,} nodes, but a walkthrough prints every matrix, so "
            f"it takes at most {MOST_NODES}. Give a smaller one, or none for the built-in graph."
        )
    remarks, names, columns = [*graph.source.remarks], list[str](), list[np.ndarray]()
    for name, role, _, _ in unlabelled_encoder(graph, options, labels).decisions:
        cells = Cells(name, graph.table[name], graph.source, slice(None))
        if role in ("vector", "bag") and cells.form != "numbers":
            matrix = vectors(cells)
            _check_width(graph, len(names) + matrix.shape[1])
            columns += list(densified(matrix).T)
            names += [f"{name}[{at}]" for at in range(matrix.shape[1])]
        elif role not in ("ignored", "target", "split") and _holds_numbers(cells):
            columns.append(cells.numbers)
            names.append(name)
    _check_width(graph, len(names))
    if unused := [name for name in graph.table if not {name, f"{name}[0]"} & {*names}]:
        remarks.append(f"Only columns of numbers, and no labels, are used; not {quote(unused, 8)}.")
    if not names:
        names = ["x1", "x2"]
        columns = list(hashed_vectors(graph.ids, seed, len(names)).astype(float).round(1).T)
        remarks.append(HASHED)
    x = np.stack(columns, axis=1).astype(float)
    if blanks := np.count_nonzero(~np.isfinite(x)):
        remarks.append(f"Blank features ({blanks:,}) count as 0.")
    w = np.random.default_rng(seed).uniform(-1, 1, (len(names), _OUTPUTS)).round(1)
    return Example(graph, np.where(np.isfinite(x), x, 0), names, w, tuple(remarks))


def _holds_numbers(cells: Cells) -> bool:
    return not cells.strays.any() and bool(np.isfinite(cells.numbers).any())


def _check_width(graph: Graph, width: int) -> None:
    if width > MOST_FEATURES:
        raise InputError(
            f"{graph.source.name} has {width:,} or more features, but a walkthrough prints them "
            f"all, so it takes at most {MOST_FEATURES}. Leave some out with --ignore."
        )
