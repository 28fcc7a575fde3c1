"""What was tried, and what a person should know about the result."""

from typing import Any

import numpy as np

from nodewise.features import structure
from nodewise.features.words import quote
from nodewise.members.blend import Blend
from nodewise.members.network import NetworkMember
from nodewise.members.propagation import Propagation
from nodewise.members.trees import Trees
from nodewise.pipeline.predictor import Predictor
from nodewise.selection.choice import Choice, Trial
from nodewise.tasks.metrics import gain

_TO_JUDGE = 10  # held-out labels
_CHANCE = 1.0  # standard errors by which a score must beat a constant guess


def warnings(
    predictor: Predictor,
    held: np.ndarray,
    values: np.ndarray,
    outputs: np.ndarray,
    weights: np.ndarray | None = None,
) -> list[str]:
    """From the held-out outputs and labels, and every node's outputs."""
    task, found = predictor.task, []
    if len(values) >= _TO_JUDGE and not _beats_a_constant(predictor, held, values, weights):
        found.append(
            "On the held-out labels this model is no better than a constant guess. "
            "It needs more labels, or columns and links that bear on the target."
        )
    if task.exclusive and len(values):
        given = np.zeros(task.width, bool)
        for span in range(0, len(outputs), 100_000):
            answers = task.answers(predictor.decision, np.asarray(outputs[span : span + 100_000]))
            given[answers] = True
        never = np.flatnonzero(~given)
        if names := [predictor.target.classes[c] for c in never if task.prior[c] > 0]:
            found.append(
                f"No node is predicted to be {quote(names)}. To find such nodes, sort by the "
                "probability of that class; more labels of it may help."
            )
    return found


def _beats_a_constant(
    predictor: Predictor, held: np.ndarray, values: np.ndarray, weights: np.ndarray | None
) -> bool:
    """The best constant for these very labels, so that a lucky share of one class is no skill."""
    task, decision = predictor.task, predictor.decision
    constant = np.average(values if task.numeric else task.matrix(values), 0, weights)
    guessed = np.broadcast_to(constant, held.shape).astype(held.dtype)
    own, plain = (task.score(decision, outputs, values, weights) for outputs in (held, guessed))
    if own is None or plain is None:
        return True
    noise = 0.0 if task.numeric else (plain * (1 - plain) / len(values)) ** 0.5
    return gain(task.metric, own) > gain(task.metric, plain) + _CHANCE * noise


def candidates(
    choice: Choice, weights: dict[str, float], unseen: float = 0.0
) -> list[dict[str, Any]]:
    total = sum(weights.values())
    return [
        _described(trial, choice, unseen) | {"weight": weights.get(trial.name, 0.0) / total}
        for trial in (*choice.finalists, *choice.others)
    ]


def baselines(tried: list[dict[str, Any]], metric: str) -> dict[str, float | None]:
    """The best held-out scores of finalists that ignore the links, and that ignore the columns.

    Where there are columns, only label propagation ignores them, and a model of the links'
    structure might do better. So its score is not given as that of the graph alone.
    """
    scored = [c for c in tried if c["outcome"] == "finished" and c["score"] is not None]

    def best(unused: str) -> float | None:
        scores = [c["score"] for c in scored if not c[unused]]
        return max(scores, key=lambda score: gain(metric, score), default=None)

    structural = not any(candidate["uses_features"] for candidate in tried)
    spread = [c["score"] for c in scored if c["name"] == Propagation.name]
    return {
        "without_graph": best("hops"),
        "graph_alone": best("uses_features") if structural else None,
        "label_propagation": max(spread, default=None),
    }


def _described(trial: Trial, choice: Choice, unseen: float) -> dict[str, Any]:
    first, member = choice.folds[0], trial.member
    task, scores = first.task, np.concatenate(trial.scores)
    nodes = choice.nodes[: len(scores)]
    values, counts = first.values[nodes], first.weights_of(nodes)
    outputs = task.outputs(Blend.fit(task, scores[None], values, counts=counts)([scores]))
    score = task.score(task.decide_weighted(outputs, values, None, counts), outputs, values, counts)
    structural = first.inputs.structural and member.uses_features
    read = member.columns if isinstance(member, Trees) else first.inputs.aggregates
    aggregated = member.uses_features and np.isin(read, first.inputs.aggregates).any()
    described = {
        "name": trial.name,
        "outcome": trial.outcome,
        "score": score and score * (1 - unseen),
        "nodes": len(values),
        "hops": member.reach + max(structure.HOPS * structural, int(aggregated)),
        "uses_features": member.uses_features and not structural,
        "uses_labels": member.uses_labels,
    }
    if isinstance(member, NetworkMember):
        epochs = member.history[-1]["epoch"] if member.history else 0
        described |= {"epochs": epochs, "best_epoch": member.best_epoch}
    return described
