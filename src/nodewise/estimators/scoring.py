"""A fitted model's score on a graph's labels, never on those that it learned from."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nodewise.errors import InputError
from nodewise.features.target import Labels
from nodewise.graph.graph import Graph
from nodewise.graph.lookup import rows_of

if TYPE_CHECKING:
    from nodewise.selection.fit import Fitted

_SAME_NODES = 0.9  # of the shared ids keep their label: then they are the same nodes


def rows_to_score(
    graph: Graph, labels: Labels, only: Sequence[Any] | None, fitted: "Fitted | None"
) -> np.ndarray:
    """A mask of the rows in ``only``, or else the test rows, or else all that have a label."""
    if only is not None:
        wanted = np.isin(np.arange(graph.num_nodes), rows_of(graph, only))
    elif labels.has_split:
        wanted = labels.test
    elif fitted is not None:
        wanted = labels.known
    else:
        raise InputError(
            f"{graph.source.name} has no test rows, and a saved model cannot tell which rows it "
            "learned from. Give score() the ids of other rows as only=, or add a split column."
        )
    wanted = wanted & labels.known & ~labels.train if labels.has_split else wanted & labels.known
    if fitted is not None:
        wanted &= ~_learned_from(fitted, graph, labels)
    if not wanted.any():
        raise InputError(
            f"{graph.source.name} has no labelled row to score but those that the model learned "
            "from. Its held-out score is in metrics_['expected']; or label some other rows."
        )
    return wanted


def _learned_from(fitted: "Fitted", graph: Graph, labels: Labels) -> np.ndarray:
    """Another graph may reuse the ids, as numbered nodes do. Its labels then differ."""
    used = np.flatnonzero(fitted.labels.train | fitted.labels.val)
    then = dict(zip(fitted.graph.text_ids(used), fitted.labels.text[used], strict=True))
    known = np.flatnonzero(labels.known)
    earlier = np.array([then.get(name) for name in graph.text_ids(known)], object)
    shared = np.not_equal(earlier, np.array(None))
    found = np.zeros(graph.num_nodes, bool)
    if shared.any() and np.mean(earlier[shared] == labels.text[known[shared]]) >= _SAME_NODES:
        found[known[shared]] = True
    return found
