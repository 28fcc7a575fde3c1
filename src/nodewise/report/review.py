"""The nodes that deserve a person's time."""

from typing import Any

import numpy as np

from nodewise.explain.view import View
from nodewise.report.node_texts import answer_texts
from nodewise.selection.disputes import disputes
from nodewise.selection.fit import Fitted

MOST_UNSURE = 15
MOST_DISPUTED = 1_000

Row = dict[str, Any]


def least_confident(view: View, nodes: np.ndarray) -> list[Row]:
    """Among ``nodes``. Every interval has the same confidence, so regression has no such list."""
    predictor, task = view.predictor, view.predictor.task
    if task.numeric or not len(nodes):
        return []
    confidence = task.confidence(predictor.decision, view.outputs())[nodes]
    nodes = nodes[np.argsort(confidence, kind="stable")[:MOST_UNSURE]]
    outputs = view.outputs(nodes)
    if task.exclusive:  # the runner-up
        rival = (outputs - task.matrix(view.leading(outputs))).argmax(1)
    else:  # the label that is closest to a toss-up
        rival = np.abs(outputs - (predictor.decision.threshold or 0.5)).argmin(1)
    return _rows(view, nodes, answer_texts(predictor, outputs) | _rivals(view, outputs, rival))


def disputed(view: View, fitted: Fitted) -> dict[str, Any]:
    """The disputed labels, ranked, each with its held-out answer.

    ``rows`` has the first of them, and ``nodes`` has them all.
    """
    predictor, values = view.predictor, view.labels.values[fitted.held_nodes]
    found = disputes(predictor.task, predictor.decision, fitted.held_outputs, values)
    ranked = found.ranked()
    ranked = ranked[view.known[fitted.held_nodes[ranked]]]  # no presumed negatives
    shown = ranked[:MOST_DISPUTED]
    nodes, outputs = fitted.held_nodes[shown], fitted.held_outputs[shown]
    columns = answer_texts(predictor, outputs) | {"known": view.known_labels(nodes)}
    if not predictor.task.numeric:
        columns |= _rivals(view, outputs, found.rival[shown])
    return {"nodes": fitted.held_nodes[ranked], "rows": _rows(view, nodes, columns)}


def _rivals(view: View, outputs: np.ndarray, rival: np.ndarray) -> dict[str, list[Any]]:
    return {
        "rival": [view.predictor.target.classes[c] for c in rival],
        "chance": outputs[np.arange(len(outputs)), rival].tolist(),
    }


def _rows(view: View, nodes: np.ndarray, columns: dict[str, list[Any]]) -> list[Row]:
    identity = {
        "node": nodes.tolist(),
        "id": view.graph.text_ids(nodes).tolist(),
        "name": view.names(nodes),
    }
    columns = identity | columns
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
