"""The known labels at the ends of paths of keys, as columns."""

import numpy as np

from nodewise.features.paths.aggregates import steady
from nodewise.members.member import latest
from nodewise.training.inputs import Inputs
from nodewise.training.known import FOLDS

_MOST_COLUMNS = 160  # with many classes, only the shortest paths fit


def path_label_columns(inputs: Inputs, rows: np.ndarray) -> np.ndarray:
    """For each path, the mean label (NaN for none) and the number of labels.

    Any such path may come back to its own row, so a known row is shown the other folds only. That
    is what it is shown when it is predicted, too.
    """
    return latest(inputs, "path labels", inputs.evidence, lambda: _of_every_node(inputs))[rows]


def _of_every_node(inputs: Inputs) -> np.ndarray:
    assert inputs.related is not None
    evidence, hidden = inputs.evidence, _hidden_folds(inputs)
    walks = inputs.related.label_walks[: max(1, _MOST_COLUMNS // (evidence.matrix.shape[1] + 1))]
    table = None
    for fold in range(-1, FOLDS):
        if not (rows := hidden == fold).any():
            continue
        known, parts = evidence.without_fold(fold).table(inputs.count), []
        for walk in walks:
            reached = known[walk.ends]
            parts.append(walk.mean(reached[:, :-1], reached[:, -1] > 0)[rows])
            parts.append(np.log1p(walk.total(reached[:, -1:]))[rows])
        found = steady(np.hstack(parts))
        table = np.empty((inputs.count, found.shape[1]), np.float32) if table is None else table
        table[rows] = found
    assert table is not None
    return table


def _hidden_folds(inputs: Inputs) -> np.ndarray:
    """An undirected edge may be listed both ways, and then the other listing's label is its own."""
    related, evidence = inputs.related, inputs.evidence
    assert related is not None
    if related.directed or not related.database.tables[related.node_table].ends:
        return evidence.hidden_from(np.arange(inputs.count))
    assert related.row_names is not None
    _, edge = np.unique(related.row_names, return_inverse=True)
    folds = np.full(inputs.count, -1)
    folds[edge[evidence.nodes]] = evidence.folds
    return folds[edge]
