"""What a suggested pair has in common, in words. These are the evidence, not measured effects."""

from collections.abc import Callable

import numpy as np

from nodewise.links.columns import NodeColumns
from nodewise.links.features import PairFeatures
from nodewise.links.graph import LinkGraph, Pairs
from nodewise.links.overlap import common_nodes
from nodewise.links.walks import Visits

Names = Callable[[np.ndarray], list[str]]
_SHOWN = 3
_ALIKE = 0.2  # the cosine from which two nodes' values of a column are worth a mention
_RESEMBLES = 0.5  # and from which two nodes are, over all columns


def reasons(features: PairFeatures, pairs: Pairs, names: Names) -> list[str]:
    graph, columns = features.graph, features.columns
    common, linked = common_nodes(graph, pairs), graph.entries(pairs) >= 0
    visits = features.prepare(pairs.target).visits
    likeness = columns.likeness(pairs) if columns else {}
    out = []
    for at, (source, target) in enumerate(zip(*pairs[:2], strict=True)):
        parts = ["linked before"] if linked[at] and graph.dated else []
        shared = common.indices[common.indptr[at] : common.indptr[at + 1]]
        if len(shared):  # one with few links says most
            telling = shared[np.argsort(graph.degrees[shared], kind="stable")[:_SHOWN]]
            word = "neighbour" if len(shared) == 1 else "neighbours"
            parts.append(f"{len(shared):,} shared {word}: {', '.join(names(telling))}")
        elif len(near := _near(features, visits, source, target)):
            word = "often goes with" if graph.bipartite else "close to its neighbours"
            parts.append(f"{word}: {', '.join(names(near))}")
        elif columns and (like := _most_alike(columns, graph, source, target)) is not None:
            parts.append(f"resembles: {names(np.array([like]))[0]}")
        alike = sorted(
            (-values[at], name) for name, values in likeness.items() if values[at] > _ALIKE
        )
        if alike:
            parts.append(f"alike in: {', '.join(name for _, name in alike[:_SHOWN])}")
        links = graph.popularity[target]
        out.append("; ".join(parts) or f"nothing in common; links to it: {links:,}")
    return out


def _most_alike(columns: NodeColumns, graph: LinkGraph, source: int, target: int) -> int | None:
    """The source's neighbour whose columns are most like the target's, if any are alike."""
    own = graph.neighbors.indices[slice(*graph.neighbors.indptr[source : source + 2])]
    own, vectors = own[own != target], columns.vectors.numpy()
    cosines = vectors[own] @ vectors[target]
    return int(own[cosines.argmax()]) if cosines.max(initial=0) > _RESEMBLES else None


def _near(features: PairFeatures, visits: Visits, source: int, target: int) -> np.ndarray:
    """The source's neighbours that the target's walk is likeliest to visit."""
    length = visits.lengths[target]
    nodes, chances = visits.nodes[target, :length], visits.chances[target, :length].sum(1)
    own = (features.graph.entries(Pairs(np.full(length, source), nodes)) >= 0) & (nodes != target)
    return nodes[own][np.argsort(-chances[own], kind="stable")[:_SHOWN]]
