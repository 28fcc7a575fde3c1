"""Scores of held-out predictions. Computed here because importing scikit-learn takes a second."""

from typing import Any

import numpy as np

from nodewise.pipeline.decision import Decision, rarer
from nodewise.tasks import RARE, Task

BINS = 15


def headline(task: Task) -> str:
    """The one figure by which a task is judged."""
    if task.name == "binary" and task.imbalanced:
        return "auc"
    return {"multilabel": "micro_f1", "regression": "r2"}.get(task.name, "accuracy")


def measure(
    task: Task, decision: Decision, outputs: np.ndarray, values: np.ndarray, quick: bool = False
) -> dict[str, Any]:
    """The figures that suit the task; None where these nodes leave one undefined.

    ``quick`` leaves out the areas under each of many classes' curves.
    """
    if not len(values):
        return {"nodes": 0}
    answers = decision.answers(task, outputs)
    if task.name == "regression":
        figures = _of_numbers(answers, values)
    else:
        figures = _of_classes(task, outputs, answers, values, quick)
    if task.exclusive:
        figures["calibration_error"] = calibration_error(
            outputs.max(1), outputs.argmax(1) == values
        )
    if decision.coverage is not None:
        figures["coverage"] = _covered(task, decision.sets(task, outputs), values).mean()
    plain = {name: float(x) if np.isfinite(x) else None for name, x in figures.items()}
    return {"nodes": len(values), **plain}


def _of_numbers(answers: np.ndarray, values: np.ndarray) -> dict[str, Any]:
    square, variance = ((answers - values) ** 2).mean(), values.var()
    r2 = 1 - square / variance if variance else np.nan
    return {"r2": r2, "rmse": np.sqrt(square), "mae": np.abs(answers - values).mean()}


def _of_classes(
    task: Task, outputs: np.ndarray, answers: np.ndarray, values: np.ndarray, quick: bool
) -> dict[str, Any]:
    truth, given = task.matrix(values) > 0, task.matrix(answers) > 0
    hits, actual, claimed = (truth & given).sum(0), truth.sum(0), given.sum(0)
    met = actual + claimed > 0
    figures = {"accuracy": (truth == given).all(1).mean()}
    figures["macro_f1"] = _mean(2 * hits[met] / (actual + claimed)[met])
    if task.exclusive:
        figures["balanced_accuracy"] = _mean(hits[actual > 0] / actual[actual > 0])
        figures["log_loss"] = -np.log(np.maximum((outputs * truth).sum(1), 1e-12)).mean()
    else:
        figures["micro_f1"] = 2 * hits.sum() / max(actual.sum() + claimed.sum(), 1)
    judged = [rarer(task)] if task.name == "binary" else range(task.width)
    skewed = task.name == "multilabel" or min(task.prior) * task.width < 2 * RARE
    if task.name == "binary" or (skewed and not quick):
        curves = [_areas(outputs[:, c], truth[:, c]) for c in judged if 0 < actual[c] < len(truth)]
        figures["auc"], figures["pr_auc"] = np.mean(curves or [(np.nan, np.nan)], axis=0)
    return figures


def _mean(numbers: np.ndarray) -> float:
    return numbers.mean() if len(numbers) else np.nan


def _areas(chances: np.ndarray, positive: np.ndarray) -> tuple[float, float]:
    """Under the ROC curve, and the average precision."""
    order = np.argsort(-chances, kind="stable")
    ends = np.flatnonzero(np.append(np.diff(chances[order]), 1))
    hits = np.cumsum(positive[order])[ends]
    recall, misses = np.append(0, hits / hits[-1]), np.append(0, ends + 1 - hits)
    return float(np.trapezoid(recall, misses / misses[-1])), np.diff(recall) @ (hits / (ends + 1))


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over equally wide bins of confidence."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def _covered(task: Task, sets: np.ndarray, values: np.ndarray) -> np.ndarray:
    if task.name == "regression":
        return (sets[:, 0] <= values) & (values <= sets[:, 1])
    held = np.asarray((sets >= task.matrix(values)).all(1))
    return held & (values >= 0) if task.exclusive else held
