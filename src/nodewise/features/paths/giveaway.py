"""Columns and tables that give the target away from the other end of a key."""

from dataclasses import fields, replace

import numpy as np
import pyarrow as pa

from nodewise.features.artefacts import find_artefacts
from nodewise.features.cells import evenly
from nodewise.features.frame import Frame
from nodewise.features.giveaway import Finding, find_giveaways
from nodewise.features.paths.related import Related, Walker, frame_of
from nodewise.features.target import Labels, Target
from nodewise.graph.graph import Source
from nodewise.graph.paths import Path, paths_from
from nodewise.tables.table import take

WHOLE_TABLE = "*"
_SAMPLE = 5_000  # rows with a training label, and others


def related_giveaways(
    related: Related, target: Target, labels: Labels
) -> dict[tuple[str, str], Finding]:
    """By table and column. The tests of a node's own columns are put to the least and the greatest
    value among its related rows, or to one row's words; an edge's two ends apart and together."""
    sides = np.flatnonzero(labels.train), np.flatnonzero(~labels.train)
    rows = np.sort(np.concatenate([side[evenly(len(side), _SAMPLE)] for side in sides]))
    walker, found = Walker(related, rows, every_row=True), dict[tuple[str, str], Finding]()
    both = (paths_from(related.database, related.node_table, way) for way in (True, False))
    for path in dict.fromkeys(path for paths in both for path in paths):
        table = path[-1].end
        if len(path) > 2 or table == related.node_table or table not in related.encoders:
            continue
        for column, finding in _along(walker, path, target, labels):
            if finding.certain or (table, column) not in found:
                found[table, column] = finding
    return found


def _along(walker: Walker, path: Path, target: Target, labels: Labels) -> list[tuple[str, Finding]]:
    walk, table, found = walker.walk(path), path[-1].end, []
    reaching = walk.count > 0
    if len(path) == 1 and path[0].down and not walker.related.database.tables[table].ends:
        tested = _tested(reaching * 1.0, "number", target, _of_rows(labels, walker.rows))
        found += [(WHOLE_TABLE, finding) for finding in tested]
    if len(path) == 1 and not path[0].to_many:  # the key itself may stand for the class
        (parents,) = walker.related.database.parents(path[0])
        frame = _frame(parents[walker.rows])
        tested = [
            *find_giveaways(frame, {"": "category"}, target, _of_rows(labels, walker.rows)).values()
        ]
        found += [(WHOLE_TABLE, finding) for finding in tested if finding.certain]
    if not labels.train[walker.rows[reaching]].any():
        return found
    labels = _of_rows(labels, walker.rows[reaching])
    for block in walker.related.encoders[table].blocks:
        if block.role in ("text", "tags", "category") and list(block.columns) == [block.name]:
            frame = _one_row_each(walker, path, block.name, reaching)
            found += _in_frame(frame, {block.name: block.role}, target, labels)
        if block.role in ("number", "boolean", "date", "category"):
            matrix, filled = walker.encoded(path, block.name)
            role = "category" if block.role == "category" else "number"
            own = matrix @ np.arange(1.0, block.width + 1) if role == "category" else matrix[:, 0]
            extremes = walk.maximum(np.where(filled[:, None], own[:, None] * [1, -1], np.nan))
            for values in extremes[reaching].T:
                found += [
                    (block.name, finding) for finding in _tested(values, role, target, labels)
                ]
    return found


def _one_row_each(walker: Walker, path: Path, column: str, reaching: np.ndarray) -> Frame:
    """The cell of a related row that has one, for each of the rows that reach any."""
    walk, whole = walker.walk(path), frame_of(walker.related.database, path[-1].end)
    places = np.where(walker.encoded(path, column).filled, np.arange(len(walk.ends)), np.nan)
    picked = walk.maximum(places[:, None])[reaching, 0]
    rows = walk.ends.take(np.nan_to_num(picked).astype(np.int64), mode="clip")
    cells = take(whole.columns[column], np.where(np.isnan(picked), -1, rows))
    return Frame({column: cells}, len(rows), replace(whole.source, lines=None))


def _frame(values: np.ndarray) -> Frame:
    return Frame({"": pa.array(values * 1.0, from_pandas=True)}, len(values), Source(decimal="."))


def _tested(values: np.ndarray, role: str, target: Target, labels: Labels) -> list[Finding]:
    return [finding for _, finding in _in_frame(_frame(values), {"": role}, target, labels)]


def _in_frame(
    frame: Frame, roles: dict[str, str], target: Target, labels: Labels
) -> list[tuple[str, Finding]]:
    found = find_giveaways(frame, roles, target, labels)
    return [*found.items(), *find_artefacts(frame, roles, labels).items()]


def _of_rows(labels: Labels, rows: np.ndarray) -> Labels:
    every = {spec.name: getattr(labels, spec.name) for spec in fields(labels)}
    return replace(labels, **{n: v[rows] for n, v in every.items() if hasattr(v, "__getitem__")})
