"""Follows routes from some examples. Every row that a feature reads comes through here."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from nodewise.errors import InputError
from nodewise.features.dated.routes import Route
from nodewise.graph.database import Database, Key, Relation
from nodewise.graph.history import History, Past
from nodewise.graph.paths import Path
from nodewise.graph.timeline import EXAMPLES, at_rows, id_ranks, owners_and_times, times_of
from nodewise.tables.dates import DAY

T = TypeVar("T")


class Seen(NamedTuple):
    past: Past
    ends: np.ndarray  # for each of the past's rows, the row at the route's end


@dataclass(eq=False)
class Reader:
    """
    Attributes:
        rows: the examples, in the table ``root``.
        label_delay: how long after its example's time a label is known.
        whole_days: tables whose times have no time of day.
        hidden: by table, rows to do without, so that their effect can be measured.
    """

    database: Database
    root: str
    rows: np.ndarray
    label_delay: float | None = None
    whole_days: Sequence[str] = ()
    hidden: Mapping[str, np.ndarray] = field(default_factory=dict)
    _kept: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)
    _latest: tuple[Hashable, Any] = field(default=(None, None), init=False, repr=False)

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def while_asked(self, key: Hashable, make: Callable[[], T]) -> T:
        """For something large: it is kept only until another is asked for."""
        if self._latest[0] != key:
            self._latest = key, make()
        return self._latest[1]

    @property
    def cutoffs(self) -> np.ndarray:
        return self.once("cutoffs", lambda: times_of(self.database, self.root).values[self.rows])

    def limits(self, route: Route, cutoffs: np.ndarray) -> np.ndarray:
        """A row with only a date may be of any hour, so it is seen from the next day."""
        if any(step.end in self.whole_days for step in route.down):
            return np.floor(cutoffs / DAY) * DAY
        return cutoffs

    def readable(self, anchor: Path) -> np.ndarray:
        """Each example's row at the anchor; -1 if there is none, or there was none yet."""
        rows, table = self.anchored(anchor), Route(anchor).end(self.root)
        if not anchor or not self.database.tables[table].time:
            return rows
        times = at_rows(times_of(self.database, table).values, rows)
        # An event may be made together with the rows that it refers to.
        known = times < self.cutoffs if self.root == EXAMPLES else times <= self.cutoffs
        return np.where(known, rows, -1)

    def seen(self, route: Route, labels: bool = False) -> Seen:
        """With ``labels``, a row is seen from when its label is known."""
        return self.once((route, labels), lambda: self._seen(route, labels))

    def _seen(self, route: Route, labels: bool) -> Seen:
        for step in (*route.down, *route.onward):
            self.parents(step)
        delay = self.label_delay if labels else None
        key = "history", route.down, route.onward, delay
        history = self.database.derived(key, lambda: self._history(route, delay))
        hidden = self.hidden.get(route.down[-1].table)
        past = Past(history, self.anchored(route.anchor), self.limits(route, self.cutoffs), hidden)
        return Seen(past, self._onward(route, past.rows))

    def _history(self, route: Route, delay: float | None) -> History:
        database, table = self.database, route.end(self.root)
        owners, times = owners_and_times(database, route.down)
        ends = self._onward(route, np.arange(len(owners)))
        if database.tables[table].time and (route.onward or delay):
            known = at_rows(times_of(database, table).values, ends)
            # A label that takes until exactly the cut-off is known by then.
            times = np.maximum(times, np.nextafter(known + delay, known) if delay else known)
        times[ends < 0] = np.nan
        return History.of(owners, times, database.tables[route.down[0].parent].length)

    def _onward(self, route: Route, rows: np.ndarray) -> np.ndarray:
        return self.parents(route.onward[0])[rows] if route.onward else rows

    def anchored(self, anchor: Path) -> np.ndarray:
        return self.once(("anchor", anchor), lambda: self._followed(anchor))

    def _followed(self, anchor: Path) -> np.ndarray:
        if not anchor:
            return self.rows
        step, parents = anchor[-1], self.parents(anchor[-1])
        if step.down:
            only = np.full(self.database.tables[step.parent].length, -1)
            only[parents[parents >= 0]] = np.flatnonzero(parents >= 0)
            return at_rows(only, self.anchored(anchor[:-1]), -1)
        if len(anchor) == 1:
            return parents[self.rows]
        if not anchor[-2].down:  # the key of a row that was still to come is not known
            return at_rows(parents, self.readable(anchor[:-1]), -1)
        past = self.seen(Route(anchor[:-2], anchor[-2:-1])).past
        ranks = id_ranks(self.database, step.parent)
        return at_rows(np.argsort(ranks), past.greatest(at_rows(ranks, parents[past.rows], -1)), -1)

    def parents(self, step: Relation) -> np.ndarray:
        if (key := Key(step.table, step.columns[0], step.parent)) not in self.database.keys:
            raise InputError(
                f"The model follows {key.table}.{key.column} to {key.parent}, and the input has "
                "no such key. Give the tables that it was fitted on, as --tables."
            )
        return self.database.keys[key]
