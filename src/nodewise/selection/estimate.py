"""The score to expect on the nodes to predict, with its interval; or why none can be given."""

from typing import Any

import numpy as np

from nodewise.selection.shift import Shift, effective_count
from nodewise.tasks import Task
from nodewise.tasks.decision import Decision
from nodewise.tasks.metrics import ERRORS

LEVEL, _Z = 0.9, 1.645
# Held-out labels also train one another's folds and choose the members, and the final model is
# not quite the one they judged. So their score varies more than that of as many coin tosses.
_VARIANCE = 1.5
_RESAMPLES, _MOST_CELLS = 100, 100_000
_ADVICE = (
    "To get an estimate, label a random sample of the nodes and mark it val in a split column: "
    "nodewise suggest --random draws one."
)


def expectation(
    task: Task,
    decision: Decision,
    outputs: np.ndarray,
    values: np.ndarray,
    unlabelled: int,
    unseen: float = 0.0,
    shift: Shift | None = None,
    counts: np.ndarray | None = None,
    overlap: float = 1.0,
) -> dict[str, Any]:
    """From held-out ``outputs``, for ``unlabelled`` other nodes that differ by ``shift``.

    ``unseen`` is the share of the nodes that are thought to be in classes with no label.
    ``counts`` says how much each label counts, and ``overlap`` how many tell the same.
    """
    held_out = task.score(decision, outputs, values, counts)
    held_out = None if held_out is None else held_out * (1 - unseen)
    result = {"metric": task.metric, "value": None, "low": None, "high": None, "level": LEVEL}
    result |= {"nodes": len(values), "held_out": held_out, "withheld": None, "corrected": None}
    if counts is not None:
        result["weighted"] = True
    if held_out is None:
        return result | {"withheld": "Too few labels could be held out. " + _ADVICE}
    if shift is not None and shift.weights is None:
        reason = f"The labelled nodes are unlike the others: {shift.difference}. "
        return result | {"withheld": reason + _ADVICE}

    value, weights, margin = held_out, counts, 0.0
    if shift is not None and shift.weights is not None:
        weights = shift.weights if counts is None else shift.weights * counts
        value = (task.score(decision, outputs, values, weights) or 0.0) * (1 - unseen)
        margin = shift.left_over * (value if task.metric in ERRORS else 1)
        result["corrected"] = f"The labels were weighed to resemble the rest: {shift.difference}."
        # Weighing mends only the differences that can be seen, so some of the gap may remain.
        margin += abs(value - held_out) / 2
    count = float(len(values))
    if weights is not None:
        weights, count = weights / weights.sum(dtype=np.float64), effective_count(weights)
    # Both the held-out nodes and the unlabelled ones are samples, so both add variance.
    effective = 1 / (_VARIANCE / count + 1 / max(unlabelled, count)) / overlap
    if task.metric == "accuracy":
        center, half = _wilson(value, effective)
    else:
        center, half = value, _bootstrap(task, decision, outputs, values, weights, effective)
    low, high = center - half - margin, center + half + margin
    low = low if task.metric == "r2" else max(low, 0.0)
    high = high if task.metric in ERRORS else min(high, 1)
    return result | {"value": value, "low": low, "high": high}


def from_positives_only(expected: dict[str, Any]) -> dict[str, Any]:
    """Nothing in the data shows whether the known positives are like those still hidden."""
    reason = "Only positives are labelled, and those still hidden may be harder to find. "
    if expected["held_out"] is not None and expected["metric"] == "auc":
        reason += (
            f"Held-out positives against unknown rows have an AUC of {expected['held_out']:.2f}. "
        )
    reason += (
        "To get a score, label a random sample of the nodes and mark it test in a split column."
    )
    return expected | {"value": None, "low": None, "high": None, "withheld": reason}


def _wilson(share: float, count: float) -> tuple[float, float]:
    pull = _Z**2 / count
    half = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return (share + pull / 2) / (1 + pull), half


def _bootstrap(
    task: Task,
    decision: Decision,
    outputs: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray | None,
    effective: float,
) -> float:
    size = min(len(values), max(_MOST_CELLS // task.width, 500))
    draws = np.random.default_rng(0).choice(len(values), (_RESAMPLES, size), p=weights)
    scores = [task.score(decision, outputs[rows], values[rows]) for rows in draws]
    spread = np.std([score for score in scores if score is not None] or [1.0])
    return float(_Z * spread * np.sqrt(size / effective))
