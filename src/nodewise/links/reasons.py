"""What a suggested pair has in common, in words. These are the evidence, not measured effects."""

from collections.abc import Callable

import numpy as np

from nodewise.links.features import PairFeatures
from nodewise.links.graph import Pairs
from nodewise.links.overlap import common_nodes
from nodewise.links.walks import Visits

Names = Callable[[np.ndarray], list[str]]
_SHOWN = 3
_ALIKE = 0.2  # the cosine from which two nodes' values of a column are worth a mention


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
        alike = sorted(
            (-values[at], name) for name, values in likeness.items() if values[at] > _ALIKE
        )
        if alike:
            parts.append(f"alike in: {', '.join(name for _, name in alike[:_SHOWN])}")
        out.append("; ".join(parts) or f"nothing shared; links to it: {graph.popularity[target]:,}")
    return out


def _near(features: PairFeatures, visits: Visits, source: int, target: int) -> np.ndarray:
    """The source's neighbours that the target's walk is likeliest to visit."""
    length = visits.lengths[target]
    nodes, chances = visits.nodes[target, :length], visits.chances[target, :length].sum(1)
    own = (features.graph.entries(Pairs(np.full(length, source), nodes)) >= 0) & (nodes != target)
    return nodes[own][np.argsort(-chances[own], kind="stable")[:_SHOWN]]
