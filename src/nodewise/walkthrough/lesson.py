"""The text of the walkthrough, with its matrices laid out side by side."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from textwrap import fill

import numpy as np

from nodewise.errors import printable
from nodewise.walkthrough.example import Example
from nodewise.walkthrough.matrices import BETA, matrices

_WIDTH, _LONGEST_NAME, _GAP = 96, 14, " " * 6
_BY_NODE = ("A", "Â", "D", "D⁻¹Â", "P", "cos", "T")
_BY_OUTPUT = ("W", "PXW", "H", "TH")


def _steps(example: Example) -> list[tuple[str, str, Sequence[str]]]:
    """Each step's title, its explanation, and the matrices that it shows."""
    directed, weighted = example.graph.directed, example.graph.topology.weighted
    around = "out-neighbours (the nodes that it links to)" if directed else "neighbours"
    entry = "the weight of the link from i to j" if weighted else "1 where node i links to node j"
    inward = "Summing over in-neighbours would take the transpose of A. " if directed else ""
    median = example.graph.topology.median_weight
    loop = f" Here I is scaled to the median weight, {median:g}." if weighted else ""
    degrees = (
        "the square roots of i's out-degree and j's in-degree, both counted in Â"
        if directed
        else "the square roots of both ends' degrees"
    )
    return [
        (
            "The graph and its features",
            f"A[i, j] is {entry}. The graph is {'directed' if directed else 'undirected'}. "
            "X has a row of features for each node.",
            ("A", "X"),
        ),
        (
            "The neighbour sum",
            f"In the product AX, each node's row is the sum of the features of its {around}. "
            f"{inward}Two things are wrong with it: a node's own features are left out, and a node "
            "with many links gets large numbers.",
            ("AX",),
        ),
        (
            "Self-loops",
            "Â = A + I gives each node exactly one link to itself, so its own features join the "
            f"sum.{loop}",
            ("Â", "ÂX"),
        ),
        (
            "Normalisation",
            "D holds the row sums of Â, the degrees. Dividing each row by its degree turns the sum "
            "into a mean.",
            ("D", "D⁻¹Â", "D⁻¹ÂX"),
        ),
        (
            "Symmetric normalisation",
            f"A GCN instead divides Â[i, j] by {degrees}, so that a much-linked neighbour counts "
            "for less. Call the result P.",
            ("P", "PX"),
        ),
        (
            "Weights",
            "W mixes each node's features into new ones. It is the same for every node, and it is "
            "what training would change.",
            ("W", "PXW"),
        ),
        (
            "Activation",
            "ReLU turns negative numbers to 0. H = ReLU(PXW) is one whole GCN layer; a second one "
            "would start from H, and reach two links away.",
            ("H",),
        ),
        (
            "AGNN's attention",
            "P depends on the links alone. AGNN listens more to neighbours that resemble the node: "
            f"T[i, j] is proportional to Â[i, j] exp(β cos(H[i], H[j])), and each row sums to 1. "
            f"Here β = {BETA:g}; training would learn it, and β = 0 gives the mean D⁻¹Â. A row of "
            "zeros has cosine 0. TH is the new hidden state.",
            ("cos", "T", "TH"),
        ),
    ]


def lesson(example: Example) -> Iterator[str]:
    """Paragraphs, to be printed with a blank line after each."""
    found, nodes = matrices(example.graph.topology, example.x, example.w), example.graph.ids
    outputs = [f"h{number + 1}" for number in range(example.w.shape[1])]
    for number, (title, text, shown) in enumerate(_steps(example), 1):
        yield f"{number}. {title}\n{paragraph(text)}"
        grids = []
        for name in shown:
            rows = example.features if name == "W" else list(nodes)
            across = outputs if name in _BY_OUTPUT else example.features
            grids.append(_grid(name, found[name], rows, rows if name in _BY_NODE else across))
        yield _beside(grids)


def paragraph(text: str) -> str:
    return fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False)


def _grid(name: str, matrix: np.ndarray, rows: Sequence[str], columns: Sequence[str]) -> list[str]:
    largest = np.abs(matrix).max()
    style = ".0f" if (matrix == matrix.round()).all() else ".2f"
    style = ".3g" if largest >= 1e7 or 0 < largest < 0.1 else style
    cells = [[name, *map(_short, columns)]]
    for row, values in zip(rows, matrix, strict=True):
        cells.append([_short(row), *(format(value, f"z{style}") for value in values)])
    first, *rest = (max(map(len, column)) for column in zip(*cells, strict=True))
    return [
        label.ljust(first) + "".join(c.rjust(w + 2) for c, w in zip(line, rest, strict=True))
        for label, *line in cells
    ]


def _short(name: str) -> str:
    name = printable(" ".join(name.split()))
    return name if len(name) <= _LONGEST_NAME else f"{name[:6]}…{name[-7:]}"


def _beside(grids: list[list[str]]) -> str:
    if sum(len(grid[0] + _GAP) for grid in grids) > _WIDTH and len(grids) > 1:
        return "\n\n".join(_beside([grid]) for grid in grids)
    lines = (
        _GAP.join(part.ljust(len(grid[0])) for part, grid in zip(parts, grids, strict=True))
        for parts in zip_longest(*grids, fillvalue="")
    )
    return "\n".join(f"    {line}".rstrip() for line in lines)
