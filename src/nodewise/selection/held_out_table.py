"""``held_out.csv``: known rows, each answered by a model that never saw its label."""

import numpy as np

from nodewise.pipeline.predictions import Table, joined, prediction_table
from nodewise.selection.disputes import disputes
from nodewise.selection.fit import Fitted

_NOT_SHOWN = ("status", "prediction_set")


def held_out_table(fitted: Fitted) -> Table:
    """In the node table's order."""
    order = np.argsort(fitted.held_nodes)
    order = order[fitted.labels.known[fitted.held_nodes[order]]]  # no presumed negatives
    nodes, outputs = fitted.held_nodes[order], fitted.held_outputs[order]
    predictor, labels = fitted.predictor, fitted.labels
    pieces = prediction_table(predictor, fitted.graph, fitted.inputs, labels, outputs, nodes)
    columns = joined(list(pieces))
    table = {"id": columns.pop("id"), "known_label": columns.pop("known_label")}
    table |= {name: column for name, column in columns.items() if name not in _NOT_SHOWN}
    found = disputes(predictor.task, predictor.decision, outputs, labels.values[nodes])
    return table | {"disputed": found.disputed}
