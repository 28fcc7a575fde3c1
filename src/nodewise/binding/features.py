"""The features of a part. Only what the additions can have changed is encoded again."""

from dataclasses import replace

import numpy as np

from nodewise.binding.additions import Additions, stacked, stacked_features
from nodewise.binding.part import Part, cut
from nodewise.binding.whole import INCIDENT, Whole
from nodewise.features.encoder import Features
from nodewise.features.paths.encoder import PathEncoder
from nodewise.features.paths.related import Related, Walker
from nodewise.graph.database import EDGES, ENDS, NODES, Database, Key, KeyedTable, database_of
from nodewise.tables.table import take


def features_of(whole: Whole, added: Additions, part: Part) -> Features:
    encoder, count = whole.predictor.preprocessor.encoder, whole.graph.num_nodes
    old, new = np.split(part.nodes, [np.searchsorted(part.nodes, count)])
    own_width = whole.own_encoder.width
    kept = _rows(whole.inputs.features, old)
    if encoder.structure:
        matrix = _structure(whole, added, part.nodes)
        own = Features(matrix, np.append(kept.present, np.zeros(len(new), bool)), encoder.groups)
    else:
        own = (
            kept if own_width == encoder.width else replace(kept, matrix=kept.matrix[:, :own_width])
        )
        if added.features and len(new):
            own = stacked_features(own, _rows(added.features, new - count))
    if not isinstance(encoder, PathEncoder):
        return own

    touched = np.isin(part.nodes, added.touched)
    fresh, linked = _edge_aggregates(whole, added, encoder, part.nodes[touched])
    places = np.where(touched, len(old) + np.cumsum(touched) - 1, np.arange(len(touched)))
    aggregates = stacked([kept.matrix[:, own_width:], fresh])[places]
    present = own.present.copy()
    present[touched] |= linked
    return Features(encoder.joined([own.matrix, aggregates]), present, encoder.groups)


def with_fresh_rows(
    whole: Whole, added: Additions, part: Part, nodes: np.ndarray, fresh: Features
) -> Features:
    """The bound graph's features, but ``fresh`` ones for the ascending ``nodes``."""
    encoder = whole.predictor.preprocessor.encoder
    if encoder.structure:  # an excerpt lacks the links that lie farther out
        matrix = _structure(whole, added, nodes)
        if isinstance(encoder, PathEncoder):
            matrix = encoder.joined([matrix, fresh.matrix[:, encoder.own.width :]])
        fresh = replace(fresh, matrix=matrix)
    is_fresh = np.isin(part.nodes, nodes)
    kept = _rows(whole.inputs.features, part.nodes[~is_fresh])
    return _rows(stacked_features(kept, fresh), np.argsort(np.argsort(is_fresh, kind="stable")))


def _structure(whole: Whole, added: Additions, nodes: np.ndarray) -> np.ndarray:
    encoder = whole.predictor.preprocessor.encoder
    assert encoder.structure is not None
    wider = cut(whole.graph, whole.inputs.topology, added, nodes, encoder.structure_hops)
    return encoder.structure.encode(wider.topology)[np.searchsorted(wider.nodes, nodes)]


def _rows(features: Features, rows: np.ndarray) -> Features:
    return replace(features, matrix=features.matrix[rows], present=features.present[rows])


def _edge_aggregates(
    whole: Whole, added: Additions, encoder: PathEncoder, nodes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The summaries of these nodes' edge rows, from a database of just those rows."""
    graph, edges = whole.graph, whole.graph.edges
    assert edges is not None
    incident = database_of(graph).adjacency(INCIDENT)
    old = np.unique(incident.take(nodes[nodes < graph.num_nodes]).indices)
    new = np.flatnonzero(np.isin(added.source, nodes) | np.isin(added.target, nodes))
    columns = {}
    for name, column in edges.table.items():
        pieces = [take(column, old)]
        if len(new):
            later = stacked([rows[name] for rows in added.edge_rows], edges.origin.decimal)
            pieces.append(take(later, new))
        columns[name] = stacked(pieces, edges.origin.decimal)
    ends = (
        np.append(edges.source[old], added.source[new]),
        np.append(edges.target[old], added.target[new]),
    )
    around = np.unique(np.concatenate([nodes, *ends]))
    tables = {
        NODES: KeyedTable(len(around), {}, graph.source),
        EDGES: KeyedTable(len(old) + len(new), columns, edges.origin, ends=ENDS),
    }
    keys = {
        Key(EDGES, name, NODES): np.searchsorted(around, end).astype(np.int32)
        for name, end in zip(ENDS, ends, strict=True)
    }
    related = Related(Database(tables, keys), NODES, graph.directed, encoder.encoders)
    return encoder.aggregated(Walker(related, np.searchsorted(around, nodes)))
