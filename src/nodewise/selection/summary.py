"""How good a fitted model is expected to be, and what was tried."""

from typing import Any

import numpy as np

from nodewise.features import structure
from nodewise.members.blend import Blend
from nodewise.members.network import NetworkMember
from nodewise.selection.choice import Choice, Trial
from nodewise.tasks import Task
from nodewise.tasks.decision import Decision

LEVEL, _Z = 0.9, 1.645
# Held-out labels also train one another's folds and choose the members, and the final model is
# not quite the one they judged. So their score varies more than that of as many coin tosses.
_UNSEEN = 1.5
_RESAMPLES, _MOST_CELLS = 100, 100_000


def expectation(
    task: Task,
    decision: Decision,
    outputs: np.ndarray,
    values: np.ndarray,
    unlabelled: int,
    unseen: float = 0.0,
) -> dict[str, Any]:
    """The held-out score, and an interval for the score on ``unlabelled`` other nodes."""
    metric, count = task.metric, len(values)
    value = task.measure(decision, outputs, values).get(metric)
    value = value and value * (1 - unseen)
    result = {"metric": metric, "value": value, "low": None, "high": None, "level": LEVEL}
    if value is None:
        return result | {"nodes": count}
    # Both the held-out nodes and the unlabelled ones are samples, so both add variance.
    effective = 1 / (_UNSEEN / count + 1 / max(unlabelled, count))
    if metric == "accuracy":  # Wilson's interval
        pull = _Z**2 / effective
        center = (value + pull / 2) / (1 + pull)
        half = np.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    else:
        size = min(count, max(_MOST_CELLS // task.width, 500))
        draws = np.random.default_rng(0).integers(count, size=(_RESAMPLES, size))
        again = [task.measure(decision, outputs[d], values[d], quick=True)[metric] for d in draws]
        spread = np.std([x for x in again if x is not None] or [1.0])
        center, half = value, _Z * spread * np.sqrt(size / effective)
    low = center - half if metric == "r2" else max(center - half, 0)
    return result | {"low": float(low), "high": float(min(center + half, 1)), "nodes": count}


def candidates(
    choice: Choice, weights: dict[str, float], unseen: float = 0.0
) -> list[dict[str, Any]]:
    total = sum(weights.values())
    return [
        _described(trial, choice, unseen) | {"weight": weights.get(trial.name, 0.0) / total}
        for trial in (*choice.finalists, *choice.others)
    ]


def baselines(tried: list[dict[str, Any]]) -> dict[str, float | None]:
    """The best held-out scores of finalists that ignore the links, and that ignore the columns."""
    scored = [c for c in tried if c["outcome"] == "finished" and c["score"] is not None]

    def best(unused: str) -> float | None:
        return max((c["score"] for c in scored if not c[unused]), default=None)

    return {"without_graph": best("hops"), "graph_alone": best("uses_features")}


def _described(trial: Trial, choice: Choice, unseen: float) -> dict[str, Any]:
    first, member = choice.folds[0], trial.member
    task, scores = first.task, np.concatenate(trial.scores)
    values = first.values[choice.nodes[: len(scores)]]
    outputs = task.outputs(Blend.fit(task, scores[None], values)([scores]))
    figures = task.measure(task.decide(outputs, values, None), outputs, values, quick=True)
    structural = first.inputs.structural and member.uses_features
    score = figures.get(task.metric)
    described = {
        "name": trial.name,
        "outcome": trial.outcome,
        "score": score and score * (1 - unseen),
        "nodes": len(values),
        "hops": member.reach + structure.HOPS * structural,
        "uses_features": member.uses_features and not structural,
        "uses_labels": member.uses_labels,
    }
    if isinstance(member, NetworkMember):
        epochs = member.history[-1]["epoch"] if member.history else 0
        described |= {"epochs": epochs, "best_epoch": member.best_epoch}
    return described
