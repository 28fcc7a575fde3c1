"""The rows of other tables behind an answer, and a node's features without some of them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nodewise.explain.changes import EVERY_LINK, Change, NodeLinks, Row, with_rows
from nodewise.features.encoder import Features
from nodewise.features.paths.encoder import PathEncoder
from nodewise.features.paths.related import Related, Walker
from nodewise.graph.database import Relation
from nodewise.tables.cells import text
from nodewise.training.inputs import Inputs

_CELLS = 4  # that describe a row


class RelatedRow(NamedTuple):
    table: str
    row: int


def nearest_rows(related: Related, node: int, most: int) -> list[RelatedRow]:
    """Those that one key joins to the node: its parents, then the most unusual of its children."""
    found: dict[RelatedRow, float] = {}
    for relation in _leaving(related):
        table = related.database.tables[relation.end]
        if relation.end == related.node_table or (table.ids is None and not relation.down):
            continue  # neighbours are measured as links, and a pair of nodes is no row
        rows = np.unique(related.adjacency(relation).take(np.array([node])).indices)
        sizes = np.full(len(rows), 0.0 if relation.down else np.inf)
        for block in related.encoders[relation.end].blocks:
            sizes += (related.encoded(relation.end, block.name, rows).matrix ** 2).sum(axis=1)
        for at in np.argsort(-sizes, kind="stable")[:most]:
            found[RelatedRow(relation.end, int(rows[at]))] = sizes[at]
    return sorted(found, key=found.__getitem__, reverse=True)[:most]


def _leaving(related: Related) -> list[Relation]:
    return [relation for relation in related.relations() if relation.start == related.node_table]


def named(related: Related, node: int, table: str, row: int) -> tuple[str, str | None]:
    """The row's id, or its number in its file; and its name, or else some of its cells."""
    database = related.database
    own, lines = database.tables[table], database.tables[table].source.lines
    if own.ids is None:
        title = f"row {row + 1 if lines is None else lines[row]}"
    else:
        title = str(own.ids[row].as_py())
    if own.source.display:
        return title, text(own.columns[own.source.display][row].as_py())
    cells = {}
    for key, parents in database.keys.items():
        if key.table == table and parents[row] >= 0:
            ids, parent = database.tables[key.parent].ids, int(parents[row])
            if ids is not None and (key.parent, parent) != (related.node_table, node):
                cells[key.column] = text(ids[parent].as_py())
    for block in related.encoders[table].blocks:
        column = related.cells(table, block, np.array([row]))[0]
        if len(cells) < _CELLS and block.role in ("number", "boolean", "category", "date"):
            cells[block.name] = column.strings[0].as_py()
    return title, ", ".join(f"{name} {cell}" for name, cell in cells.items() if cell) or None


def after(
    encoder: PathEncoder, inputs: Inputs, features: Features, node: int, change: Change
) -> Features:
    """``features``, with the aggregates that a removed link or row alters made again."""
    related = inputs.related
    assert related is not None
    nodes, dropped = removed_rows(inputs, node, change)
    if not dropped:
        return features
    matrix, present = encoder.aggregated(Walker(related, nodes, dropped=dropped))
    start, rows = encoder.own.width, {}
    for at, other in enumerate(nodes.tolist()):
        own, new = Row.of(features.matrix, other), Row.of(matrix, at)
        kept = own.columns < start
        rows[other] = Row(
            np.append(own.columns[kept], new.columns + start),
            np.append(own.values[kept], new.values),
        )
        present[at] |= kept.any() and encoder.structure is None
    everyone = features.present.copy()
    everyone[nodes] = present
    return replace(with_rows(features, rows), present=everyone)


def removed_rows(
    inputs: Inputs, node: int, change: Change
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The nodes whose aggregates the change alters, and the rows that it removes, by table."""
    related = inputs.related
    assert related is not None
    if change.related is not None:
        return np.array([node]), {change.related[0]: related.listings(*change.related)}
    if change.link is not None:
        return _severed(related, inputs, node, change.link)
    return np.array([node]), {}


def _severed(
    related: Related, inputs: Inputs, node: int, link: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The nodes at the link's ends, and the edge rows that make it. Without every link, the node
    loses its rows of other tables too."""
    alone, database = np.array([node]), related.database
    links, dropped = NodeLinks.of(inputs.topology, alone), dict[str, np.ndarray]()
    others = links.neighbor if link == EVERY_LINK else links.neighbor[link : link + 1]
    for relation in _leaving(related):
        rows, ends = database.adjacency(relation).take(alone).indices, None
        if relation.down and (ends := database.tables[relation.end].ends) and link != EVERY_LINK:
            source, target = (
                end[rows] for end in database.parents(relation._replace(columns=ends))
            )
            inward = (source == others[0]) & (target == node)
            outward = (source == node) & (target == others[0])
            rows = rows[
                (inward, outward)[links.side[link]] if related.directed else inward | outward
            ]
        if ends or link == EVERY_LINK:
            dropped[relation.end] = np.append(dropped.get(relation.end, rows[:0]), rows)
    return np.union1d(alone, others), dropped
