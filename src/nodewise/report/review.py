"""The nodes that deserve a person's time."""

from typing import Any

import numpy as np

from nodewise.explain.view import View
from nodewise.selection.fit import Fitted

LISTED = 15
_DISPUTED = 0.5  # by this much probability the model prefers another answer to the known one


def least_confident(view: View, nodes: np.ndarray) -> list[dict[str, Any]]:
    """Among ``nodes``. Regression has one interval for all, so it has no such list."""
    predictor, task = view.predictor, view.predictor.task
    if task.name == "regression" or not len(nodes):
        return []
    confidence = predictor.decision.confidence(task, view.outputs())[nodes]
    order = np.argsort(confidence, kind="stable")[:LISTED]
    nodes, outputs = nodes[order], view.outputs(nodes[order])
    # The answer's nearest rival; of several labels, the one that is closest to a toss-up.
    doubt = -np.abs(outputs - (predictor.decision.threshold or 0.5))
    if task.exclusive:
        doubt = outputs - task.matrix(view.leading(outputs))
    rival = doubt.argmax(1)
    return _rows(
        view,
        nodes,
        prediction=view.answers(outputs),
        confidence=confidence[order].tolist(),
        rival=[predictor.target.classes[c] for c in rival],
        chance=outputs[np.arange(len(nodes)), rival].tolist(),
    )


def disputed(view: View, fitted: Fitted) -> dict[str, Any]:
    """Known labels far from what the model said when it had not seen them, the farthest first."""
    task, decision = view.predictor.task, view.predictor.decision
    nodes, outputs = fitted.held_nodes, fitted.held_outputs
    values, rows = view.labels.values[nodes], np.arange(len(nodes))
    if task.name == "regression":
        gap = np.abs(outputs[:, 0] - values)
        wrong = gap > 2 * (np.inf if decision.cutoff is None else decision.cutoff)
    elif task.exclusive:
        at = view.leading(outputs)
        gap = outputs[rows, at] - outputs[rows, values]
        wrong = gap > _DISPUTED
    else:
        errors = (2 * np.abs(outputs - values) - 1) * (decision.answers(task, outputs) != values)
        # A rare label is seldom foreseen, so only a missing one is evidence of a mistake.
        errors *= values == 0
        at, gap = errors.argmax(1), errors.max(1)
        wrong = gap > _DISPUTED
    order = np.flatnonzero(wrong)[np.argsort(-gap[wrong], kind="stable")[:LISTED]]
    if task.name == "regression":
        said = {"prediction": outputs[order, 0].tolist(), "chance": [None] * len(order)}
    else:
        names = [view.predictor.target.classes[c] for c in at[order]]
        said = {"prediction": names, "chance": outputs[order, at[order]].tolist()}
    listed = _rows(view, nodes[order], known=view.known_labels(nodes[order]), **said)
    return {"count": int(wrong.sum()), "rows": listed}


def _rows(view: View, nodes: np.ndarray, **columns: list[Any]) -> list[dict[str, Any]]:
    columns |= {"node": nodes.tolist(), "id": view.graph.ids[nodes].tolist()}
    columns["name"] = view.names(nodes)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
