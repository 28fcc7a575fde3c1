"""Attention weights as data, and what they say about classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nodewise.errors import InputError
from nodewise.explain.changes import NodeLinks
from nodewise.explain.html import render
from nodewise.explain.recording import Entries, attending, recorded
from nodewise.explain.view import View, largest
from nodewise.files.atomic import PathLike
from nodewise.io.write import write_table
from nodewise.models.agnn import CosineAttention
from nodewise.pipeline.predictions import Table, joined
from nodewise.training.inputs import Inputs

DIRECTIONS = ("in", "out")


class AttendedEdges(NamedTuple):
    """Links, each with its mean over heads and learned layers."""

    side: np.ndarray
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    relevance: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Attention:
    """How much each target node draws on each source, in one network.

    A weight's *relevance* is ``weight / even - 1``: 0 where the network has no preference.

    Attributes:
        betas: for AGNN, each layer's β and whether it was learned.
    """

    view: View
    network: str
    entries: list[Entries]
    betas: list[tuple[float, bool]]

    @classmethod
    def of(
        cls, view: View, targets: np.ndarray | None = None, inputs: Inputs | None = None
    ) -> "Attention":
        """That of the distinct ``targets``, by default of every node."""
        if (member := attending(view.predictor)) is None:
            if view.predictor.typed:
                raise InputError(
                    "Attention is not listed for a network that reads edge columns or several "
                    "tables. Ask for explanations, which every model has."
                )
            raise InputError(
                "This model has no attention. Fit with --model agnn or gat, or ask for "
                "explanations, which every model has."
            )
        entries = recorded(member, inputs or view.inputs, targets)
        cosines = (m for m in member.network.modules() if isinstance(m, CosineAttention))
        betas = [(float(m.beta.detach()), m.fixed_beta is None) for m in cosines]
        return cls(view, member.name, entries, betas)

    def batches(self) -> Iterator[Table]:
        """:meth:`table`, one head of one layer at a time."""
        ids = self.view.graph.ids
        for layer, side, source, target, weights, even in self.entries:
            for head, weight in enumerate(weights.T):
                table = {
                    "source": ids[source],
                    "target": ids[target],
                    "layer": np.full(len(source), layer + 1),
                    "head": np.full(len(source), head + 1),
                    "weight": weight,
                    "relevance": (weight / even - 1).astype(np.float32),
                    "self_loop": source == target,
                }
                if self.view.inputs.topology.directed:
                    table["direction"] = np.full(len(source), DIRECTIONS[side], object)
                yield table

    def table(self) -> Table:
        """Columns, ready for ``pandas.DataFrame``. Layers and heads count from 1."""
        return joined(list(self.batches()))

    def save(self, path: PathLike, overwrite: bool = True) -> list[str]:
        """Write the table as CSV, TSV or Parquet. Returns remarks for the user."""
        inputs = self.view.graph.source.paths
        return write_table(path, self.batches(), inputs=inputs, overwrite=overwrite)

    @cached_property
    def _means(self) -> AttendedEdges:
        learned = [layer for layer, (_, free) in enumerate(self.betas) if free]
        used = [e for e in self.entries if e.layer in learned or not learned]
        parts = []
        for side in sorted({e.side for e in used}):
            layers = [e for e in used if e.side == side]  # all list the same links in one order
            _, _, source, target, _, even = layers[0]
            weight = np.mean([e.weight.mean(1) for e in layers], axis=0)
            parts.append((np.full(len(source), side), source, target, weight, weight / even - 1))
        return AttendedEdges(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def edges(self) -> AttendedEdges:
        """Without self-loops."""
        return AttendedEdges(
            *(column[self._means.source != self._means.target] for column in self._means)
        )

    def of_links(self, links: NodeLinks) -> np.ndarray:
        """The weights of the targets' ``links``, which were listed for the same nodes."""
        weights = np.empty(len(links.side))
        weights[np.argsort(links.side, kind="stable")] = self.edges.weight
        return weights

    def class_relevance(
        self, classes: np.ndarray | None = None, self_loops: bool = True
    ) -> np.ndarray:
        """The mean relevance of links from the column's class to the row's; NaN without any.

        ``classes`` is a class number per node; by default the known label, else the prediction.
        """
        edges = self._means if self_loops else self.edges
        width, (source, target) = self.view.predictor.task.width, self._ends(edges, classes)
        usable = (source >= 0) & (target >= 0)
        cells = (target * width + source)[usable]
        sums = np.bincount(cells, edges.relevance[usable], width**2)
        counts = np.bincount(cells, minlength=width**2)
        return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan).reshape(width, width)

    def extremes(self, count: int = 100, classes: np.ndarray | None = None) -> dict[str, Any]:
        """Under ``most`` and ``least``: those ``edges``, and the share of ``same_class``."""
        edges, ids = self.edges, self.view.graph.ids
        same = np.equal(*self._ends(edges, classes))
        order, result = np.argsort(-edges.relevance, kind="stable"), {}
        for end, at in {"most": order[:count], "least": order[::-1][:count]}.items():
            table = {"source": ids[edges.source[at]], "target": ids[edges.target[at]]}
            table |= {"relevance": edges.relevance[at], "same_class": same[at]}
            share = float(same[at].mean()) if len(at) else None
            result[end] = {"edges": table, "same_class": share}
        return result

    def _ends(
        self, edges: AttendedEdges, classes: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.view.predictor.task.numeric:
            raise InputError("This model predicts a number, so its nodes have no classes.")
        if classes is None:
            classes = self.view.classes(np.arange(self.view.inputs.count))
        classes = np.asarray(classes, np.int64)
        return classes[edges.source], classes[edges.target]

    def __repr__(self) -> str:
        rows = sum(e.weight.size for e in self.entries)
        return f"Attention({self.network}, {self.entries[-1].layer + 1} layers, {rows:,} weights)"

    def _repr_html_(self) -> str:
        return render("explain/attention", attention=self, summary=self.summary())

    def summary(self) -> dict[str, Any]:
        """What a page shows, for at most the 12 classes with the most training labels."""
        task, names = self.view.predictor.task, self.view.predictor.target.classes
        summary: dict[str, Any] = {"network": self.network, "betas": self.betas, "matrix": None}
        if task.numeric or not len(self.edges.source):
            return summary
        shown = largest(task.prior, 12)
        matrix = self.class_relevance()[np.ix_(shown, shown)]
        count = max(1, min(100, len(self.edges.source) // 4))
        return summary | {
            "classes": [names[at] for at in shown],
            "omitted": len(names) - len(shown),
            "matrix": matrix.tolist(),
            "shades": (matrix / max(np.abs(np.nan_to_num(matrix)).max(), 0.05)).tolist(),
            "count": count,
            "extremes": self.extremes(count),
        }
