"""The map of the embeddings."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from nodewise.explain.changes import NodeLinks
from nodewise.explain.text import shortened
from nodewise.explain.view import View
from nodewise.report.legend import Legend
from nodewise.report.projection import project

MOST_POINTS = 2_000
_SIZE, _MARGIN = np.array([720, 520]), 14


def embedding_map(view: View, legend: Legend, nodes: np.ndarray, can_run: bool) -> dict[str, Any]:
    """``can_run`` says that one more pass of a network is affordable."""
    predictor = view.predictor
    # A network that is shown a node's label would embed that label.
    networks = [member for member in predictor.networks() if can_run and not member.uses_labels]
    # One hidden layer knows less than the whole model, so the outputs get an equal say. Alone,
    # a number or two classes would make a line, so with no network the neighbours stand in.
    parts = [_scaled(view, view.outputs(nodes))]
    if networks:
        parts.append(networks[0].embed(view.inputs, nodes))
    else:
        parts.append(_scaled(view, _neighborhood_means(view, nodes)))
    vectors = np.hstack([(part - part.mean(0)) / (part.var(0).sum() ** 0.5 or 1) for part in parts])
    places = np.round(_MARGIN + project(vectors) * (_SIZE - 2 * _MARGIN)).astype(np.int64)
    marks = legend(nodes)
    return {
        "network": networks[0].name if networks else None,
        "points": list(zip(nodes.tolist(), marks.tolist(), *places.T.tolist(), strict=True)),
        "captions": [] if predictor.task.numeric else _captions(legend, marks, places),
    }


def _scaled(view: View, outputs: np.ndarray) -> np.ndarray:
    return outputs if view.predictor.task.numeric else np.log(outputs + 0.01)


def _neighborhood_means(view: View, nodes: np.ndarray) -> np.ndarray:
    """The mean output of each node together with its neighbours."""
    links = NodeLinks.of(view.inputs.topology, nodes)
    entries = np.ones(len(links.owner), np.float32), (links.owner, links.neighbor)
    adjacency = csr_array(entries, shape=(len(nodes), view.inputs.count))
    sizes = 1 + np.bincount(links.owner, minlength=len(nodes))
    return (view.outputs(nodes) + adjacency @ view.outputs()) / sizes[:, None]


def _captions(legend: Legend, marks: np.ndarray, places: np.ndarray) -> list[tuple[str, int, int]]:
    """Each class's name at its densest spot, unless a larger class's name is in the way."""
    captions: list[tuple[str, int, int]] = []
    counts = np.bincount(marks)
    for mark in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= 5)]:
        own = places[marks == mark][:300]
        close = np.abs(own[:, None] - own).sum(2) < 70
        x, y = own[close[close.sum(1).argmax()]].mean(0)
        name = shortened(legend.marks[mark].name, 24)
        x = np.clip(x, 6 * len(name), _SIZE[0] - 6 * len(name))
        if all(abs(y - b) > 24 or abs(x - a) > 6 * len(name + n) for n, a, b in captions):
            captions.append((name, int(x), int(y)))
    return captions
