"""Figures of classification. Computed here because importing scikit-learn takes a second."""

from collections.abc import Iterable
from typing import Any

import numpy as np

BINS = 15
ERRORS = ("rmse", "mae")  # lower is better, and they are in the target's units


def gain(metric: str, value: float) -> float:
    """The figure, signed so that higher is better."""
    return -value if metric in ERRORS else value


def in_proportion(weights: np.ndarray) -> np.ndarray:
    """Rows, each repeated in proportion to its weight, so that any metric can be weighted."""
    count = max(len(weights), 5000)
    marks = (np.arange(count) + 0.5) / count * weights.sum(dtype=np.float64)
    return np.searchsorted(np.cumsum(weights, dtype=np.float64), marks)


def agreement(truth: np.ndarray, given: np.ndarray) -> dict[str, Any]:
    """Accuracy and macro-F1, of two boolean matrices of nodes × classes."""
    hits, either = (truth & given).sum(0), truth.sum(0) + given.sum(0)
    return {
        "accuracy": (truth == given).all(1).mean(),
        "macro_f1": mean_ratio(2 * hits, either),
    }


def mean_ratio(parts: np.ndarray, wholes: np.ndarray) -> float:
    """Over the classes whose whole is not zero."""
    met = wholes > 0
    return float((parts[met] / wholes[met]).mean()) if met.any() else np.nan


def mean_areas(outputs: np.ndarray, truth: np.ndarray, classes: Iterable[int]) -> dict[str, Any]:
    """Over those of the ``classes`` that some nodes have and some lack."""
    counts = truth.sum(0)
    found = [_areas(outputs[:, c], truth[:, c]) for c in classes if 0 < counts[c] < len(truth)]
    auc, pr_auc = np.mean(found or [(np.nan, np.nan)], axis=0)
    return {"auc": auc, "pr_auc": pr_auc}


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
