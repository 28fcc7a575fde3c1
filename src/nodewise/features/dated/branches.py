"""The earlier rows that a network reads: a tree for each example, cut off at its time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, issparse

from nodewise.features.cells import Rows
from nodewise.features.dated.reader import Reader
from nodewise.features.dated.routes import Route, Routes
from nodewise.features.encoder import Encoder, side_by_side
from nodewise.features.paths.hashing import row_hashes
from nodewise.features.paths.related import frame_of
from nodewise.graph.history import History
from nodewise.graph.timeline import at_rows, id_ranks, owners_and_times, times_of
from nodewise.ops.csr import offsets

ROOT = -1  # the parent of the branches that start at the examples
AGES = 2  # features that say how old a row is


class Branch(NamedTuple):
    """From each row of the ``parent`` branch: the ``fanout`` latest rows down the route, or if it
    has no step down, the one row at its anchor. ``usual_age`` is the scale of their ages."""

    parent: int
    route: Route
    fanout: int | None
    usual_age: float = 1.0

    @property
    def table(self) -> str:
        return self.route.end("")

    @classmethod
    def restored(cls, state: Sequence[Any]) -> Self:
        return cls(state[0], Route.restored(state[1]), *state[2:])


class Sampled(NamedTuple):
    """A branch's rows. ``indptr`` groups them by the parent branch's row that led to them."""

    indptr: np.ndarray
    rows: np.ndarray
    cutoffs: np.ndarray  # of the example that each belongs to
    ages: np.ndarray  # NaN for a row without a time


def branches_of(routes: Routes, fanouts: Sequence[int | None]) -> list[Branch]:
    """Parents come first. An example already holds the columns of the rows that it refers to, so
    its first hop leads from those to their earlier rows."""
    found = [Branch(ROOT, route, fanouts[0]) for route in routes.near()]
    start = 0
    for fanout in fanouts[1:]:
        parents, start = range(start, len(found)), len(found)
        found += [Branch(at, on, fanout) for at in parents for on in _onward(routes, found[at])]
    return found


def _onward(routes: Routes, branch: Branch) -> Iterator[Route]:
    came_by = branch.route.down[-1].reverse if branch.route.down else None
    yield from (Route((step,)) for step in routes.ups(branch.table) if step != came_by)
    yield from Routes(routes.database, branch.table, routes.barred).histories(())


@dataclass(frozen=True, eq=False)
class Neighbors:
    """Samples the trees of the reader's examples. The same example always gets the same tree."""

    reader: Reader
    branches: Sequence[Branch]
    encoders: Mapping[str, Encoder]

    def of_examples(self, places: Rows) -> "Neighbors":
        return replace(self, reader=replace(self.reader, rows=self.reader.rows[places]))

    def sample(self) -> list[Sampled]:
        found: list[Sampled] = []
        for branch in self.branches:
            if branch.parent == ROOT:
                owners, cutoffs = self.reader.anchored(branch.route.anchor), self.reader.cutoffs
            else:
                owners, cutoffs = found[branch.parent].rows, found[branch.parent].cutoffs
            follow = self._down if branch.route.down else self._up
            indptr, rows, times = follow(branch, owners, cutoffs)
            cutoffs = np.repeat(cutoffs, np.diff(indptr))
            found.append(Sampled(indptr, rows, cutoffs, cutoffs - times))
        return found

    def features(self, branch: Branch, sampled: Sampled) -> np.ndarray | csr_array:
        """Each row's columns, and then its age."""
        ages = sampled.ages / branch.usual_age
        ages = np.nan_to_num(np.column_stack([1 / (1 + ages), np.log1p(ages)])).astype(np.float32)
        matrix = self._encoded(branch.table)
        if issparse(matrix):
            return side_by_side([matrix[sampled.rows], csr_array(ages)])
        return np.hstack([matrix.take(sampled.rows, axis=0), ages])

    def _down(self, branch: Branch, owners: np.ndarray, cutoffs: np.ndarray) -> tuple[Any, ...]:
        key = "sampled history", branch.route.down, self.encoders[branch.table]
        history = self.reader.database.derived(key, lambda: self._history(branch))
        if branch.table in self.reader.hidden:
            history = history.without(self.reader.hidden[branch.table])
        return history.latest(owners, self.reader.limits(branch.route, cutoffs), branch.fanout)

    def _up(self, branch: Branch, rows: np.ndarray, cutoffs: np.ndarray) -> tuple[Any, ...]:
        database, parents = self.reader.database, self.reader.parents(branch.route.anchor[0])[rows]
        seen = (parents >= 0) & ~np.isin(parents, self.reader.hidden.get(branch.table, ()))
        times = np.full(len(rows), np.nan)
        if database.tables[branch.table].time:
            times = at_rows(times_of(database, branch.table).values, parents)
            seen &= times < cutoffs
        return offsets(seen), parents[seen], times[seen]

    def _history(self, branch: Branch) -> History:
        """Rows of one time are in the order of what they hold, so the table's order cannot decide
        which of them a fan-out takes."""
        database, down = self.reader.database, branch.route.down
        for step in down:
            self.reader.parents(step)
        ties = [id_ranks(database, branch.table)]
        for key in sorted(key for key in database.keys if key.table == branch.table):
            ties.append(at_rows(id_ranks(database, key.parent), database.keys[key], -1))
        order = np.lexsort([*ties, row_hashes(self._encoded(branch.table))])
        owners, times = owners_and_times(database, down)
        history = History.of(owners[order], times[order], database.tables[down[0].parent].length)
        return replace(history, rows=order[history.rows])

    def _encoded(self, table: str) -> Any:
        encoder, frame = self.encoders[table], frame_of(self.reader.database, table)
        if not encoder.width:
            return np.zeros((frame.length, 0), np.float32)
        key = "encoded", encoder
        return self.reader.database.derived(key, lambda: encoder.transform(frame).matrix)

    def with_usual_ages(self) -> list[Branch]:
        found = []
        for branch, sampled in zip(self.branches, self.sample(), strict=True):
            ages = sampled.ages[np.isfinite(sampled.ages)]
            found.append(branch._replace(usual_age=float(np.median(ages))) if len(ages) else branch)
        return found
