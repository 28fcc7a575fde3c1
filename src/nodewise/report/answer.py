"""The top of the report: how sure the model is, and whether the graph helped."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nodewise.selection.fit import Fitted
from nodewise.tasks import Binary
from nodewise.tasks.metrics import gain

_LEVELS, _FEWEST = (0.9, 0.7, 0.5), 10


def labelled_only(metrics: Mapping[str, Any]) -> bool:
    """Held-out figures do not carry over to the other nodes. A correction mends only the score."""
    expected = metrics["expected"]
    return bool(expected["withheld"] or expected["corrected"])


def reliability(fitted: Fitted, unknown: np.ndarray) -> dict[str, Any] | None:
    """What can be promised of the answers for the ``unknown`` nodes. None if nothing can."""
    if labelled_only(fitted.metrics):
        return None
    task = fitted.predictor.task
    outputs = fitted.outputs[unknown] if len(unknown) else fitted.outputs
    if task.numeric:
        return _of_intervals(fitted, outputs)
    if task.imbalanced:  # a confident "no" is easy, so judge the answers that say "yes"
        return _of_rare_answers(fitted)
    return _of_confidence(fitted, outputs)


def _of_intervals(fitted: Fitted, outputs: np.ndarray) -> dict[str, Any] | None:
    lower, upper = fitted.predictor.task.sets(fitted.predictor.decision, outputs).T
    if not np.isfinite(upper - lower).all():
        return None
    narrow, typical, wide = np.quantile(upper - lower, [0.1, 0.5, 0.9]).tolist()
    return {"kind": "intervals", "narrow": narrow, "typical": typical, "wide": wide}


def _of_rare_answers(fitted: Fitted) -> dict[str, Any] | None:
    task, decision = fitted.predictor.task, fitted.predictor.decision
    given = task.answers(decision, fitted.held_outputs)
    values = fitted.labels.values[fitted.held_nodes]
    if isinstance(task, Binary):
        name = fitted.predictor.target.classes[task.rarer]
        given, truth = given == task.rarer, values == task.rarer
    else:
        name, truth = None, values > 0
    if not (given.any() and truth.any()):
        return None
    precision, recall = truth[given].mean(), given[truth].mean()
    return {"kind": "rare", "name": name, "precision": precision, "recall": recall}


def _of_confidence(fitted: Fitted, outputs: np.ndarray) -> dict[str, Any]:
    """The share of answers above a confidence, and how often such answers were right."""
    task, decision = fitted.predictor.task, fitted.predictor.decision
    confidence = task.confidence(decision, outputs)
    level = next((at for at in _LEVELS if (confidence >= at).mean() >= 0.1), _LEVELS[-1])
    sure = task.confidence(decision, fitted.held_outputs) >= level
    right = None
    if sure.sum() >= _FEWEST:
        values = fitted.labels.values[fitted.held_nodes[sure]]
        right = (task.answers(decision, fitted.held_outputs[sure]) == values).mean()
    share = (confidence >= level).mean()
    return {"kind": "confidence", "level": level, "share": share, "right": right}


def comparison(fitted: Fitted, can_run: bool) -> dict[str, Any] | None:
    """Held-out scores with and without the graph, and what their difference amounts to."""
    metrics = fitted.metrics
    own = _score(fitted, fitted.held_outputs)
    if own is None:
        return None
    title, without = "Without the graph", metrics["without_graph"]
    structural = fitted.data["structural"]
    # Only a named network was never fitted on the held-out labels, so only it can be tried again.
    cut = without is None and metrics["model"] != "auto" and can_run and not structural
    cut = cut and not len(fitted.inputs.aggregates)  # those would stay
    if "time" in metrics:
        title, cut = "Same as last time", False
        without = metrics["time"]["same_as_last_time"]["validation"]
    elif cut:
        title, without = "With its links cut", _with_links_cut(fitted)
    constant = _score(fitted, np.tile(fitted.predictor.task.prior, (len(fitted.held_nodes), 1)))
    if structural:
        word = "Only the graph"
    elif without is None or constant is None:
        word = "Not measured"
    else:
        model, *rivals = (gain(metrics["expected"]["metric"], x) for x in (own, without, constant))
        word = _helped(metrics["expected"], model - max(rivals))
    rows = [
        ("This model", own),
        (title, without),
        ("Label propagation", metrics["label_propagation"]),
        ("A constant guess", constant),
    ]
    shown = [(name, score) for name, score in rows if score is not None]
    return {"word": word, "rows": shown, "cut": cut}


def _helped(expected: dict[str, Any], lead: float) -> str:
    if expected["value"] is None:
        return "Unknown"
    if lead <= 0:
        return "No"
    return "Yes" if lead > expected["value"] - expected["low"] else "Not clearly"


def _with_links_cut(fitted: Fitted) -> float | None:
    inputs = fitted.inputs
    alone = inputs.with_graph(inputs.topology.without_links(), inputs.features)
    return _score(fitted, fitted.predictor.outputs(alone, fitted.held_nodes))


def _score(fitted: Fitted, outputs: np.ndarray) -> float | None:
    """As the candidates' scores are, it is lowered for the classes that have no label."""
    task, values = fitted.predictor.task, fitted.labels.values[fitted.held_nodes]
    weights = None if fitted.weights is None else fitted.weights[fitted.held_nodes]
    score = task.score(fitted.predictor.decision, outputs, values, weights)
    return None if score is None else score * (1 - fitted.metrics["unseen_classes"])
