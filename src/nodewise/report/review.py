"""The nodes that deserve a person's time."""

from typing import Any

import numpy as np

from nodewise.explain.view import View
from nodewise.selection.disputes import disputes
from nodewise.selection.fit import Fitted

LISTED = 15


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
    task, nodes, outputs = view.predictor.task, fitted.held_nodes, fitted.held_outputs
    found = disputes(task, view.predictor.decision, outputs, view.labels.values[nodes])
    order, at = found.ranked()[:LISTED], found.rival
    if task.name == "regression":
        said = {"prediction": outputs[order, 0].tolist(), "chance": [None] * len(order)}
    else:
        names = [view.predictor.target.classes[c] for c in at[order]]
        said = {"prediction": names, "chance": outputs[order, at[order]].tolist()}
    listed = _rows(view, nodes[order], known=view.known_labels(nodes[order]), **said)
    return {"count": int(found.disputed.sum()), "rows": listed}


def _rows(view: View, nodes: np.ndarray, **columns: list[Any]) -> list[dict[str, Any]]:
    columns |= {"node": nodes.tolist(), "id": view.graph.ids[nodes].tolist()}
    columns["name"] = view.names(nodes)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
