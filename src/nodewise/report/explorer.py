"""The data behind the search box: nodes, and each one's strongest links."""

from typing import Any

import numpy as np

from nodewise.explain.attention import Attention
from nodewise.explain.changes import Change, NodeLinks
from nodewise.explain.copies import is_local
from nodewise.explain.estimates import votes
from nodewise.explain.measure import drops, measure, pass_work
from nodewise.explain.text import number
from nodewise.explain.view import View
from nodewise.report.legend import Legend

MOST_NODES = 30_000  # up to here every node can be found
DRAWN = 14  # links of one node
_LONGEST = 90  # characters of a name
# What measuring effects may cost: links in copied neighbourhoods, or passes over the whole graph.
_COPIED, _PASSES, _PASS_WORK = 1_500_000, 45, 700_000_000


def explorer(
    view: View,
    legend: Legend,
    nodes: np.ndarray,
    listed: list[int],
    attention: Attention | None,
    can_run: bool,
) -> dict[str, Any]:
    """For the ascending ``nodes``, which are ``attention``'s targets. ``listed`` come first when
    effects are measured. Other nodes are included as far as they are drawn as neighbours."""
    topology, outputs = view.inputs.topology, view.leading(view.outputs(nodes))
    links = NodeLinks.of(topology, nodes)
    wanted, starts = outputs[links.owner], links.starts(len(nodes))
    if attention is None:
        support = view.support(links.neighbor, view.outputs()[links.neighbor, wanted], wanted)
        widths = votes(topology, links, support)
    else:
        widths = attention.of_links(links)
    # One sort of one key: by node, then by strength.
    strength = np.abs(widths) / (np.abs(widths).max(initial=0) * 1.01 or 1)
    order = np.argsort(links.owner - strength, kind="stable")
    order = order[np.arange(len(order)) - starts[links.owner] < DRAWN]
    drawn, positions = links.take(order), order - starts[links.owner[order]]
    ends, widths = drawn.starts(len(nodes)), widths[order]
    if attention is None and len(order):
        largest = np.zeros(len(nodes))
        np.maximum.at(largest, drawn.owner, np.abs(widths))
        widths = widths / np.maximum(largest, 1e-30)[drawn.owner]

    places = np.searchsorted(nodes, listed) if can_run else np.zeros(0, np.int64)
    effects = {}
    chosen = _affordable(view, nodes, places, np.diff(ends))
    changes = [[Change(), *map(Change, positions[ends[at] : ends[at + 1]])] for at in chosen]
    results = measure(view.predictor, view.inputs, list(zip(nodes[chosen], changes, strict=True)))
    for at, result in zip(chosen, results, strict=True):
        effects[at] = [float(f"{x:.3g}") for x in drops(view.predictor.task, result, outputs[at])]

    everyone = np.append(nodes, np.setdiff1d(drawn.neighbor, nodes))
    sorter = np.argsort(everyone)
    return _described(view, legend, everyone) | {
        "rows": None if len(nodes) == view.inputs.count else everyone.tolist(),
        "first": max(chosen, key=lambda at: len(effects[at]), default=int(np.diff(ends).argmax())),
        "degree": np.diff(starts).tolist(),
        "drawn": np.diff(ends).tolist(),
        "neighbor": sorter[np.searchsorted(everyone, drawn.neighbor, sorter=sorter)].tolist(),
        "side": drawn.side.tolist() if topology.directed else None,
        "attention": attention is not None,
        "width": np.round(widths * (100 if attention is None else 1000)).astype(int).tolist(),
        "effects": effects,
    }


def _affordable(view: View, nodes: np.ndarray, listed: np.ndarray, drawn: np.ndarray) -> list[int]:
    """Those of the ``listed`` places whose links can be measured within the budget."""
    predictor, topology = view.predictor, view.inputs.topology
    if is_local(predictor):
        # The links that a network reads for a node are at most its walks of that length.
        walks = np.ones(view.inputs.count, np.float32)
        sides = [side.with_weights(None).to_scipy() for side in topology.sides if len(listed)]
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


def _described(view: View, legend: Legend, nodes: np.ndarray) -> dict[str, Any]:
    """Labels are stored once, and nodes point to them."""
    predictor, outputs, words = view.predictor, view.outputs(nodes), dict[str | None, int]()

    def coded(texts: list[Any]) -> list[int]:
        return [words.setdefault(text, len(words)) for text in texts]

    classes, confidence = predictor.target.classes, None
    if classes:
        confidence = np.round(100 * predictor.decision.confidence(predictor.task, outputs))
    names = view.names(nodes)
    described = {
        "id": view.graph.ids[nodes].tolist(),
        "name": [(name or "")[:_LONGEST] for name in names] if any(names) else None,
        "known": coded(view.known_labels(nodes)),
        "prediction": coded([number(answer) or "no label" for answer in view.answers(outputs)]),
        "explained": coded([classes[c] for c in view.leading(outputs)]) if classes else None,
        "confidence": None if confidence is None else confidence.astype(int).tolist(),
        "mark": legend(nodes).tolist(),
    }
    return described | {"words": list(words)}
