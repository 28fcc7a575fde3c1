"""Small graphs, with columns in the forms that the readers produce."""

import numpy as np
from scipy.sparse import issparse

from nodewise.features.encoder import Encoder
from nodewise.features.target import infer_target
from nodewise.graph.build import build_graph
from nodewise.graph.graph import Source
from nodewise.options.columns import FeatureOptions, TargetOptions


def column(values):
    """An array is kept as it is; a list becomes text cells or lists of words."""
    if not isinstance(values, list):
        return values
    cells = np.full(len(values), None)
    for row, value in enumerate(values):
        listed = value is None or isinstance(value, tuple)
        cells[row] = value if listed else str(value).strip() or None
    return cells


def table(source=None, **columns):
    columns = {name: column(values) for name, values in columns.items()}
    count = next(iter(columns.values())).shape[0]
    source = source or Source(name="nodes.csv", lines=np.arange(count) + 2)
    return build_graph([f"n{at}" for at in range(count)], columns, [0], [0], source=source)


def target_of(graph, name="y", **options):
    return infer_target(graph, name, TargetOptions(**options))[0]


def fit(graph, target=None, **options):
    return Encoder.fit(graph, FeatureOptions(**options), target)


def roles(encoder):
    return {decision.name: decision.role for decision in encoder.decisions}


def dense(features):
    return features.matrix.toarray() if issparse(features.matrix) else features.matrix


def encoded(values, new=None, **options):
    """One column's matrix: of the values it was fitted on, or of new ones."""
    encoder = fit(table(c=values), **options)
    return dense(encoder.transform(table(c=values if new is None else new)))
