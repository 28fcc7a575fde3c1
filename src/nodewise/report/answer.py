"""The top of the report: how sure the model is, and whether the graph helped."""

from dataclasses import replace
from typing import Any

import numpy as np

from nodewise.pipeline.metrics import headline, measure
from nodewise.selection.fit import Fitted

_LEVELS, _FEWEST = (0.9, 0.7, 0.5), 10


def sureness(fitted: Fitted, unknown: np.ndarray) -> dict[str, Any] | None:
    """The share of answers above a confidence, and how often such answers were right."""
    task, decision = fitted.predictor.task, fitted.predictor.decision
    if task.name == "regression":
        return None
    if task.name == "multilabel":  # a whole set of labels is seldom certain, so judge each
        given = decision.answers(task, fitted.held_outputs)
        truth = fitted.labels.values[fitted.held_nodes] > 0
        if not (given.any() and truth.any()):
            return None
        return {"precision": truth[given].mean(), "recall": given[truth].mean()}
    confidence = decision.confidence(task, fitted.outputs)[unknown if len(unknown) else slice(None)]
    level = next((at for at in _LEVELS if (confidence >= at).mean() >= 0.1), _LEVELS[-1])
    sure = decision.confidence(task, fitted.held_outputs) >= level
    right = None
    if sure.sum() >= _FEWEST:
        values = fitted.labels.values[fitted.held_nodes[sure]]
        right = measure(task, decision, fitted.held_outputs[sure], values, quick=True)["accuracy"]
    return {"level": level, "share": float((confidence >= level).mean()), "right": right}


def comparison(fitted: Fitted, can_run: bool) -> dict[str, Any] | None:
    """Held-out scores with and without the graph, and what their difference amounts to."""
    metrics, expected = fitted.metrics, fitted.metrics["expected"]
    if expected["value"] is None:
        return None
    title, without = "Without the graph", metrics["without_graph"]
    # Only a named network was never fitted on the held-out labels, so only it can be tried again.
    structural = fitted.data["structural"]
    if cut := without is None and metrics["model"] != "auto" and can_run and not structural:
        title, without = "With its links cut", _with_links_cut(fitted)
    task, prior = fitted.predictor.task, np.array(fitted.predictor.task.prior)
    constant: Any = _score(fitted, np.tile(prior, (len(fitted.held_nodes), 1)))
    rows = [
        ("This model", expected["value"]),
        (title, without),
        ("The graph alone", metrics["graph_alone"]),
        ("A constant guess", constant),
    ]
    word = "Only the graph" if structural else "Not measured"
    if without is not None and not structural:
        rival = max(without, constant)
        word = "Yes" if rival < expected["low"] else "Not clearly"
        word = "No" if rival >= expected["value"] else word
    shown = [(name, score) for name, score in rows if score is not None]
    return {"word": word, "rows": shown, "cut": cut, "metric": headline(task)}


def _with_links_cut(fitted: Fitted) -> float | None:
    inputs = fitted.inputs
    sides = tuple(side.keep(np.zeros(side.num_edges, bool)) for side in inputs.topology.sides)
    alone = inputs.with_graph(replace(inputs.topology, sides=sides), inputs.features)
    return _score(fitted, fitted.predictor.outputs(alone, fitted.held_nodes))


def _score(fitted: Fitted, outputs: np.ndarray) -> float | None:
    task, values = fitted.predictor.task, fitted.labels.values[fitted.held_nodes]
    return measure(task, fitted.predictor.decision, outputs, values, quick=True)[headline(task)]
