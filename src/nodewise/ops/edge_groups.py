"""An adjacency's entries grouped by target, by source or by edge, for sums of edge messages."""

from typing import Literal, NamedTuple

import numpy as np

from nodewise.ops.adjacency import Adjacency, check_range
from nodewise.ops.csr import group

By = Literal["target", "source", "edge"]


class EdgeGroups(NamedTuple):
    """Three matrices with a row per group, which list the same entries in the same order.

    ``targets.order`` is each entry's place in the original adjacency, if that has changed.
    """

    targets: Adjacency
    sources: Adjacency
    edges: Adjacency  # each entry's row of the edge features


def edge_groups(adj: Adjacency, by: By, edge_count: int, listed: bool) -> EdgeGroups:
    """An entry's edge is its ``order`` if ``listed``, and otherwise its place in ``adj``."""

    def make() -> EdgeGroups:
        edges = adj.order if listed and adj.order is not None else np.arange(adj.num_edges)
        check_range(edges, edge_count, "the rows of the edge features")
        lists = {
            "target": (adj.targets(), adj.shape[0]),
            "source": (adj.indices, adj.shape[1]),
            "edge": (edges, edge_count),
        }
        indptr, order = (adj.indptr, None) if by == "target" else group(*lists[by])

        def grouped(indices: np.ndarray, count: int, places: np.ndarray | None = None) -> Adjacency:
            indices = indices if order is None else indices[order]
            shape = len(indptr) - 1, count
            return Adjacency(indptr, indices, shape, order=places, trusted=True)

        targets = grouped(*lists["target"], order)
        return EdgeGroups(targets, grouped(*lists["source"]), grouped(*lists["edge"]))

    return adj.derived(("edge groups", by, edge_count, listed), make)
