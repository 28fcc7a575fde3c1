"""The changes of an explanation, made also to the tables that a typed network reads."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nodewise.explain.changes import EVERY_LINK, Change, NodeLinks, without_columns
from nodewise.explain.related import removed_rows
from nodewise.features.encoder import Features
from nodewise.features.paths.encoder import PathEncoder
from nodewise.pipeline.predictor import Predictor
from nodewise.training.inputs import Inputs


def with_rows_removed(changed: Inputs, inputs: Inputs, node: int, change: Change) -> Inputs:
    """Where two nodes are linked only by sharing a parent, cutting the link silences the other."""
    related = inputs.related
    assert related is not None
    _, dropped = removed_rows(inputs, node, change)
    if change.link not in (None, EVERY_LINK) and not any(map(len, dropped.values())):
        links = NodeLinks.of(inputs.topology, np.array([node]))
        dropped = {related.node_table: links.neighbor[[change.link]]}
    return replace(changed, silent=dropped)


def with_sources_blank(predictor: Predictor, changed: Inputs, spans: Sequence[range]) -> Inputs:
    """Blank the columns of other tables that these columns of the nodes' features summarise."""
    encoder, related = predictor.preprocessor.encoder, changed.related
    assert isinstance(encoder, PathEncoder) and related is not None
    tables: dict[str, Features] = {}
    places = [place for _, _, place in encoder.groups[len(encoder.own.groups) :]]
    for aggregate, place in zip(encoder.aggregates, places, strict=True):
        table = aggregate.path[-1].end
        if table == related.node_table or not any(place.start in span for span in spans):
            continue
        for name, _, own in related.encoders[table].groups:
            if name == aggregate.column:
                features = tables.get(table) or related.features(table)
                tables[table] = without_columns(features, range(own.start, own.stop))
    return replace(changed, table_features=tables)
