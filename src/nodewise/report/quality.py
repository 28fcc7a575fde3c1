"""Where the model is right and wrong, on labels that were held out."""

from typing import Any

import numpy as np

from nodewise.explain.view import largest
from nodewise.features.cells import evenly
from nodewise.report.charts import Chart
from nodewise.selection.fit import Fitted
from nodewise.tasks import Binary

_MOST_CLASSES, _MOST_CONFUSED, _MOST_CURVES, _MOST_DOTS, _BINS = 60, 12, 4, 1_000, 10


def sections(fitted: Fitted) -> dict[str, dict[str, Any] | None]:
    """The tables and charts, with None for each that does not suit the task."""
    task = fitted.predictor.task
    found: dict[str, dict[str, Any] | None] = dict.fromkeys(
        ("per_class", "confusion", "calibration", "agreement")
    )
    if not len(fitted.held_nodes):
        return found
    if task.numeric:
        return found | {"agreement": agreement(fitted)}
    if task.exclusive:
        found["confusion"] = confusion(fitted)
    return found | {"per_class": per_class(fitted), "calibration": calibration(fitted)}


def per_class(fitted: Fitted) -> dict[str, Any]:
    """Precision, recall and F1, for the classes that are commonest among the held-out labels."""
    predictor, task = fitted.predictor, fitted.predictor.task
    truth = task.matrix(fitted.labels.values[fitted.held_nodes]) > 0
    given = task.matrix(task.answers(predictor.decision, fitted.held_outputs)) > 0
    hits, actual, claimed = (truth & given).sum(0), truth.sum(0), given.sum(0)
    rows = [
        {
            "name": predictor.target.classes[c],
            "labels": int(actual[c]),
            "precision": hits[c] / claimed[c] if claimed[c] else None,
            "recall": hits[c] / actual[c] if actual[c] else None,
            "f1": 2 * hits[c] / (actual[c] + claimed[c]) if actual[c] else None,
        }
        for c in largest(actual, _MOST_CLASSES)
    ]
    return {"rows": rows, "omitted": task.width - len(rows)}


def confusion(fitted: Fitted) -> dict[str, Any]:
    predictor, task = fitted.predictor, fitted.predictor.task
    truth = fitted.labels.values[fitted.held_nodes]
    given = task.answers(predictor.decision, fitted.held_outputs)
    actual = np.bincount(truth, minlength=task.width)
    shown = largest(actual, _MOST_CONFUSED)
    counts = np.array([np.bincount(given[truth == c], minlength=task.width)[shown] for c in shown])
    shares = counts / np.maximum(actual[shown], 1)[:, None]
    return {
        "names": [predictor.target.classes[c] for c in shown],
        "counts": counts.tolist(),
        "shades": np.where(np.eye(len(shown), dtype=bool), shares, -np.sqrt(shares)).tolist(),
        "omitted": task.width - len(shown),
    }


def calibration(fitted: Fitted) -> dict[str, Any]:
    """How often things happened that were given each probability."""
    task, outputs = fitted.predictor.task, fitted.held_outputs
    truth = task.matrix(fitted.labels.values[fitted.held_nodes])
    if task.name == "multilabel":
        titles, stated, happened = ("a label", "Had it"), outputs.ravel(), truth.ravel()
    elif isinstance(task, Binary):
        rare = task.rarer
        titles = fitted.predictor.target.classes[rare][:30], "Had it"
        stated, happened = outputs[:, rare], truth[:, rare]
    else:
        titles = "the answer", "Right"
        stated, happened = outputs.max(1), truth[np.arange(len(outputs)), outputs.argmax(1)]
    bins = np.minimum((stated * _BINS).astype(int), _BINS - 1)
    counts = np.bincount(bins)
    x, y = (np.bincount(bins, v)[counts > 0] / counts[counts > 0] for v in (stated, happened))
    chart = Chart.of((f"Probability of {titles[0]}", [0, 1]), (titles[1], [0, 1]), percent=True)
    radii = np.round(2.5 + 7 * np.sqrt(counts[counts > 0] / counts.max()), 1)
    dots = zip(chart.points(x, y), radii, counts[counts > 0], x, y, strict=True)
    return {"chart": chart, "line": chart.line(x, y), "dots": list(dots)}


def agreement(fitted: Fitted) -> dict[str, Any]:
    """Known values against predicted ones."""
    at = evenly(len(fitted.held_nodes), _MOST_DOTS)
    predicted, known = fitted.held_outputs[at, 0], fitted.labels.values[fitted.held_nodes[at]]
    both = np.append(predicted, known)
    chart = Chart.of(("Predicted", both), ("Known", both))
    return {"chart": chart, "dots": chart.points(predicted, known)}


def curves(fitted: Fitted) -> list[dict[str, Any]]:
    """The losses of the networks with the most weight in the blend."""
    tried = {candidate["name"]: candidate for candidate in fitted.metrics["candidates"]}
    names = [name for name, history in fitted.curves.items() if len(history) > 1]
    names = [name for name in names if tried[name]["weight"]]
    found = []
    for name in sorted(names, key=lambda name: -tried[name]["weight"])[:_MOST_CURVES]:
        history = fitted.curves[name]
        epochs = [entry["epoch"] for entry in history]
        keys = [key for key in ("train_loss", "val_loss") if key in history[0]]
        losses = {key: np.nan_to_num([entry[key] for entry in history], posinf=0) for key in keys}
        chart = Chart.of(("Epoch", [0, *epochs]), ("Loss", np.hstack([0, *losses.values()])))
        lines = {key: chart.line(epochs, values) for key, values in losses.items()}
        found.append({"name": name, "chart": chart, "best": tried[name]["best_epoch"]} | lines)
    return found
