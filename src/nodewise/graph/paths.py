"""Paths of keys, and walks along them from some rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from nodewise.graph.database import Database, Relation
from nodewise.graph.topology import inverse
from nodewise.ops.adjacency import Adjacency

Path = tuple[Relation, ...]
LONGEST, MOST_FANS, MOST_PATHS = 4, 2, 48  # steps; those of them that go down; paths


def paths_from(database: Database, table: str, directed: bool) -> list[Path]:
    """The shortest first, and no more than ``MOST_PATHS``."""
    relations, found, last = database.relations(directed), list[Path](), [Path()]
    for _ in range(LONGEST):
        longer = (
            (*path, step)
            for path in last
            for step in relations
            if step.start == (path[-1].end if path else table)
        )
        last = [path for path in longer if _leads_on(database, path)][: MOST_PATHS - len(found)]
        found += last
    return found


def _leads_on(database: Database, path: Path) -> bool:
    if len(path) == 1:
        return True
    before, step = path[-2:]
    if before.down and step == before.reverse:
        return False  # it only comes back to where it was
    crosses = before.down and database.tables[before.table].ends and before.start == step.end
    if crosses and step.end == path[0].start:
        return False  # those are the graph's own links
    return sum(relation.down for relation in path) <= MOST_FANS


def path_name(path: Path) -> str:
    """Such as ``orders > products`` or ``edges (source)``: a key is named if its name adds to
    those of its tables."""
    steps = []
    for step in path:
        column = step.columns[0]
        stem = column.casefold().removesuffix("id").strip("_ ")[:-1]
        plain = len(step.columns) > 1 or stem in step.parent.casefold()
        steps.append(step.end if plain else f"{step.end} ({column})")
    return " > ".join(steps)


def restored_path(state: Sequence[Sequence[Any]]) -> Path:
    return tuple(Relation(table, tuple(columns), *rest) for table, columns, *rest in state)


@dataclass(frozen=True, eq=False)
class Walk:
    """How some rows reach the rows ``ends`` of another table.

    Each of ``steps`` counts the ways from the rows of one stage to those of the next. Values come
    back a step at a time, so the cost is that of the keys, however many walks they make. Sums are
    in float64, so that the order of the rows cannot move a tree's answer.
    """

    steps: tuple[csr_array, ...]
    ends: np.ndarray

    def then(self, adjacency: Adjacency, to_many: bool, dropped: np.ndarray | None) -> "Walk":
        some = adjacency if len(self.ends) == adjacency.shape[0] else adjacency.take(self.ends)
        if dropped is not None:
            some = some.keep(~np.isin(some.indices, dropped))
        reached = np.zeros(some.shape[1], bool)
        reached[some.indices] = True
        ends, numbers = np.flatnonzero(reached), np.cumsum(reached, dtype=np.int32) - 1
        parts = np.ones(some.num_edges), numbers[some.indices], some.indptr
        step = csr_array(parts, (some.shape[0], len(ends)))
        if self.steps and not to_many:
            return Walk((*self.steps[:-1], self.steps[-1] @ step), ends)
        return Walk((*self.steps, step), ends)

    @cached_property
    def count(self) -> np.ndarray:
        return self.total(np.ones((len(self.ends), 1)))[:, 0]

    def total(self, values: Any) -> np.ndarray:
        """``values`` has a row for each of ``ends``."""
        for step in reversed(self.steps):
            values = _dense(step @ values)
        return values

    def mean(self, values: Any, filled: np.ndarray, basis: np.ndarray | None = None) -> np.ndarray:
        """The mean of means, step by step, of the ``filled`` rows; NaN where there are none.
        ``values`` are zero elsewhere, and are projected on ``basis`` as soon as they are few."""
        mass = filled.astype(np.float64)
        for step, shares in zip(self.steps[::-1], self._shares[::-1], strict=True):
            values = step @ values
            values = _dense(values if basis is None else values @ basis) * shares[:, None]
            mass, basis = (step @ mass) * shares, None
        return values / np.where(mass > 0, mass, np.nan)[:, None]

    def maximum(self, values: np.ndarray) -> np.ndarray:
        """By column, passing over NaN; and NaN where there is nothing else."""
        import torch  # here, so that reading a graph does not wait for it

        from nodewise.ops.aggregate import neighbor_max

        found = torch.from_numpy(np.nan_to_num(values, nan=-np.inf).astype(np.float32, "C"))
        for step in self._adjacencies[::-1]:
            found = neighbor_max(step, found)
            found[torch.from_numpy(step.counts == 0)] = -np.inf
        return np.where(np.isfinite(found.numpy()), found.numpy(), np.nan).astype(np.float64)

    @cached_property
    def _shares(self) -> list[np.ndarray]:
        return [inverse(step.sum(axis=1)) for step in self.steps]

    @cached_property
    def _adjacencies(self) -> list[Adjacency]:
        return [Adjacency(s.indptr, s.indices, s.shape, trusted=True) for s in self.steps]


def _dense(values: Any) -> np.ndarray:
    return values.toarray() if issparse(values) else values
