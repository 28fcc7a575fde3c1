"""How the keys given to a fitted model differ from those that it was fitted on."""

from collections.abc import Mapping

import numpy as np

from nodewise.features.changes import ENOUGH, Change, fall
from nodewise.features.encoder import Encoder
from nodewise.graph.database import Database, Key
from nodewise.graph.graph import Graph
from nodewise.graph.timeline import EXAMPLES


def joined_shares(graph: Graph, encoder: Encoder) -> dict[str, float]:
    """For each key that the encoder follows, the share of rows that name a row of its table."""
    database = graph.database
    if database is None:
        return {}
    steps = {step for path in encoder.paths(database) for step in path if step.table != EXAMPLES}
    keys = {Key(step.table, column, step.parent) for step in steps for column in step.columns}
    joined = {_name(key): _joined(database, key) for key in sorted(keys & database.keys.keys())}
    return {name: float(rows.mean()) for name, rows in joined.items() if len(rows)}


def changed_keys(graph: Graph, at_fit: Mapping[str, float]) -> list[Change]:
    database, found = graph.database, []
    if database is None:
        return []
    for key in sorted(key for key in database.keys if _name(key) in at_fit):
        joined, before = _joined(database, key), at_fit[_name(key)]
        if not len(joined):
            found.append(Change(_name(key), "has no rows, unlike at fit", False))
        elif len(joined) >= ENOUGH:
            what = (
                f"names no row of {key.parent} in {1 - joined.mean():.0%} of the rows "
                f"({1 - before:.0%} at fit)"
            )
            if change := fall(_name(key), what, before, joined.mean(), len(joined)):
                # A few of the nodes may be asked about, with the whole of a table below them.
                some = key.parent == graph.node_table or key.parent == graph.source.options.per
                serious = change.serious and not (some and joined.any())
                found.append(change._replace(serious=serious))
    return found


def _name(key: Key) -> str:
    return f"{key.table}.{key.column}"


def _joined(database: Database, key: Key) -> np.ndarray:
    own, parent = database.tables[key.table], database.tables[key.parent]
    rows = database.keys[key][: own.length - own.padding]
    return (rows >= 0) & (rows < parent.length - parent.padding)
