"""The data behind the search box: nodes, and each one's strongest links."""

from typing import Any, NamedTuple

import numpy as np

from nodewise.explain.attention import Attention
from nodewise.explain.changes import Change, NodeLinks
from nodewise.explain.copies import is_local
from nodewise.explain.estimates import votes
from nodewise.explain.measure import drops, measure, pass_work
from nodewise.explain.view import View

MOST_NODES = 30_000  # up to here every node can be found
DRAWN = 14  # links of one node
# What measuring effects may cost: links in copied neighbourhoods, or passes over the whole graph.
_COPIED, _PASSES, _PASS_WORK = 1_500_000, 45, 700_000_000


class _Drawn(NamedTuple):
    """Each node's strongest links. A node's are from its entry in ``starts`` to the next."""

    links: NodeLinks
    starts: np.ndarray
    positions: np.ndarray  # among all the links of their node
    widths: np.ndarray


def explorer(
    view: View, nodes: np.ndarray, measured: list[int], attention: Attention | None
) -> tuple[np.ndarray, dict[str, Any]]:
    """The page's nodes, and the links among them.

    The page's nodes are the ascending ``nodes``, which are ``attention``'s targets, and then their
    other drawn neighbours. Effects are measured for as many of ``measured`` as can be afforded.
    """
    topology, explained = view.inputs.topology, view.leading(view.outputs(nodes))
    links = NodeLinks.of(topology, nodes)
    if attention is None:
        drawn = _strongest(links, _estimates(view, links, explained), len(nodes))
        widths = 100 * drawn.widths
    else:
        drawn = _strongest(links, attention.of_links(links), len(nodes))
        widths = 1000 * drawn.widths
    counts = np.diff(drawn.starts)
    chosen = _affordable(view, nodes, np.searchsorted(nodes, measured), counts)

    neighbors = drawn.links.neighbor
    everyone = np.append(nodes, np.setdiff1d(neighbors, nodes))
    sorter = np.argsort(everyone)
    return everyone, {
        "rows": None if len(nodes) == view.inputs.count else everyone.tolist(),
        "first": max(chosen, key=lambda at: counts[at], default=int(counts.argmax())),
        "degree": np.diff(links.starts(len(nodes))).tolist(),
        "drawn": counts.tolist(),
        "neighbor": sorter[np.searchsorted(everyone, neighbors, sorter=sorter)].tolist(),
        "side": drawn.links.side.tolist() if topology.directed else None,
        "attention": attention is not None,
        "width": np.round(widths).astype(int).tolist(),
        "effects": _effects(view, nodes, chosen, drawn, explained),
    }


def _estimates(view: View, links: NodeLinks, explained: np.ndarray) -> np.ndarray:
    """Each link's vote for its node's answer, as a share of that node's largest."""
    wanted = explained[links.owner]
    support = view.support(links.neighbor, view.outputs()[links.neighbor, wanted], wanted)
    widths = votes(view.inputs.topology, links, support)
    largest = np.full(len(explained), 1e-30)
    np.maximum.at(largest, links.owner, np.abs(widths))
    return widths / largest[links.owner]


def _strongest(links: NodeLinks, widths: np.ndarray, count: int) -> _Drawn:
    starts = links.starts(count)
    # No width is above 1, so one sort of one key orders by node and then by strength.
    order = np.argsort(links.owner - 0.99 * np.abs(widths), kind="stable")
    ranks = np.arange(len(order)) - starts[links.owner]
    order = order[ranks < DRAWN]
    kept = links.take(order)
    return _Drawn(kept, kept.starts(count), order - starts[kept.owner], widths[order])


def _effects(
    view: View, nodes: np.ndarray, chosen: list[int], drawn: _Drawn, explained: np.ndarray
) -> dict[int, list[float]]:
    cases = []
    for at in chosen:
        positions = drawn.positions[drawn.starts[at] : drawn.starts[at + 1]]
        cases.append((nodes[at], [Change(), *map(Change, positions)]))
    effects = {}
    for at, result in zip(chosen, measure(view.predictor, view.inputs, cases), strict=True):
        effects[at] = [float(f"{x:.3g}") for x in drops(view.predictor.task, result, explained[at])]
    return effects


def _affordable(view: View, nodes: np.ndarray, listed: np.ndarray, drawn: np.ndarray) -> list[int]:
    """Those of the ``listed`` places whose links can be measured within the budget."""
    if not len(listed):
        return []
    predictor, topology = view.predictor, view.inputs.topology
    if is_local(predictor):
        # The links that a network reads for a node are at most its walks of that length.
        walks = np.ones(view.inputs.count, np.float32)
        sides = [side.with_weights(None).to_scipy() for side in topology.sides]
        for _ in range(max(predictor.reach, 2)):
            walks = walks + sum(side @ walks for side in sides)
        size = np.minimum(walks[nodes[listed]], sum(side.num_edges for side in topology.sides))
        costs, left = (drawn[listed] + 1) * size, _COPIED
    else:
        costs = drawn[listed] + 1
        left = min(_PASSES, _PASS_WORK // pass_work(predictor, view.inputs))
    chosen = []
    for at, cost in zip(listed.tolist(), costs.tolist(), strict=True):
        if drawn[at] and cost <= left:
            chosen.append(at)
            left -= cost
    return chosen
