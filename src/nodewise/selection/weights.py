"""How much each label counts: its class's weight times its own."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.features.target import Labels, Target
from nodewise.features.words import fold, quote
from nodewise.graph.graph import Graph


def label_weights(
    graph: Graph, target: Target, labels: Labels, by_class: Any, by_node: np.ndarray | None
) -> np.ndarray | None:
    """For every node, with a mean of 1 over the training labels. None if all count alike."""
    if by_class is None and by_node is None:
        return None
    used, weights = labels.train | labels.val, np.ones(len(labels.train))
    if by_node is not None:
        wrong = np.flatnonzero(used & ~(np.isfinite(by_node) & (by_node > 0)))
        if len(wrong):
            raise InputError(
                f"The label of node {quote(graph.text_ids(wrong[:1]))} has the weight "
                f"{by_node[wrong[0]]:g}. Give a number above 0, or leave the label blank."
            )
        weights[used] = by_node[used]
    if by_class is not None:
        weights[used] *= _class_weights(target, labels, by_class)[labels.values[used]]
    if not np.ptp(weights[used]):
        return None
    weights[used] /= weights[labels.train].mean()
    return weights.astype(np.float32)


def _class_weights(target: Target, labels: Labels, asked: Any) -> np.ndarray:
    if target.task not in ("binary", "multiclass"):
        raise InputError(
            f"--class-weight needs one class for each node, and this target is {target.task}. "
            "Weigh the nodes instead, with --label-weight."
        )
    if asked == "balanced":
        counts = np.bincount(labels.values[labels.train], minlength=len(target.classes))
        return 1 / np.maximum(counts, 1)
    numbers = {fold(name): number for number, name in enumerate(target.classes)}
    weights = np.ones(len(numbers))
    for name, weight in _pairs(asked):
        if fold(name) not in numbers:
            raise InputError(
                f"--class-weight names {name!r}, but the classes are {quote(target.classes, 12)}."
            )
        weights[numbers[fold(name)]] = weight
    return weights


def _pairs(asked: Any) -> list[tuple[str, float]]:
    try:
        if isinstance(asked, Mapping):
            entries = list(asked.items())
        else:
            entries = [entry.rsplit("=", 1) for entry in asked.split(",")]
        pairs = [(str(name).strip(), float(weight)) for name, weight in entries]
    except (AttributeError, TypeError, ValueError):
        pairs = []
    if not pairs or not all(0 < weight < np.inf for _, weight in pairs):
        raise InputError(
            f"--class-weight is {asked!r}; use balanced, or a number above 0 for some classes, "
            "as in fraud=10,spam=2."
        )
    return pairs
