"""A colour and a shape for each class, or for each range of values."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nodewise.explain.text import number
from nodewise.explain.view import View, largest

# From the palettes of Okabe and Ito and of Tol, which colour-blind readers can tell apart.
_COLORS = "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #332288 #999933 #882255"
_RAMP = "#440154 #3b528b #21918c #5ec962 #e3c800"  # viridis, its yellow darkened for white paper
_SHAPES = (
    "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0",
    "M-.88-.88h1.76v1.76h-1.76z",
    "M0-1.25 1.2.85h-2.4z",
    "M0-1.25 1.2 0 0 1.25-1.2 0z",
    "M0 1.25 1.2-.85h-2.4z",
)


class Mark(NamedTuple):
    name: str
    color: str
    shape: str


@dataclass(frozen=True, eq=False)
class Legend:
    view: View
    marks: list[Mark]
    table: np.ndarray  # each class's mark; for regression, the values at which the mark changes

    @classmethod
    def of(cls, view: View) -> "Legend":
        task, names = view.predictor.task, view.predictor.target.classes
        if task.numeric:
            cuts = np.unique(np.quantile(view.outputs(), [0.2, 0.4, 0.6, 0.8]))
            ranges = [f"below {number(cuts[0])}", *(f"from {number(cut)}" for cut in cuts)]
            pairs = zip(ranges, _RAMP.split(), strict=False)
            return cls(view, [Mark(*pair, _SHAPES[0]) for pair in pairs], cuts)
        colors = _COLORS.split()
        shown = largest(task.prior, len(colors))
        marks = [Mark(names[c], colors[k], _SHAPES[k % len(_SHAPES)]) for k, c in enumerate(shown)]
        rest = np.setdiff1d(np.arange(len(names)), shown)
        if len(rest):
            name = names[rest[0]] if len(rest) == 1 else f"{len(rest):,} others"
            marks.append(Mark(name, "#a9b0b8", _SHAPES[-1]))
        table = np.full(len(names), len(shown))
        table[shown] = np.arange(len(shown))
        return cls(view, marks, table)

    def __call__(self, nodes: np.ndarray) -> np.ndarray:
        """Each node's mark, by its known label or else its prediction."""
        view = self.view
        if not view.predictor.task.numeric:
            return self.table[view.classes(nodes)]
        values = np.where(view.known[nodes], view.labels.values[nodes], view.outputs(nodes)[:, 0])
        return np.searchsorted(self.table, values, "right")
