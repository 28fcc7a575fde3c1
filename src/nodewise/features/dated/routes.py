"""The ways from an example to rows of other tables."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from nodewise.graph.database import EDGES, Database, Key, Relation
from nodewise.graph.forecast import steps_down
from nodewise.graph.paths import Path, path_name, restored_path
from nodewise.graph.timeline import EXAMPLES, extending_rows, is_dated

_MOST_ANCHORS = 12


class Route(NamedTuple):
    """
    Attributes:
        anchor: leads to one row. A step down takes the latest earlier row, or the only one.
        down: from there to its earlier rows.
        onward: from each of those, up to a row that it refers to.
    """

    anchor: Path
    down: Path = ()
    onward: Path = ()

    def end(self, root: str) -> str:
        return self.path[-1].end if self.path else root

    @property
    def path(self) -> Path:
        return (*self.anchor, *self.down, *self.onward)

    def name(self, ends: Mapping[str, str]) -> str:
        """Such as ``orders``, or ``orders with the same store``."""
        anchor, steps = _renamed(self.anchor, ends), _renamed((*self.down, *self.onward), ends)
        if not anchor:
            return path_name(steps)
        last, (first, *_) = anchor[-1], steps
        if last.table == EXAMPLES:
            return "earlier examples" if first.table == EXAMPLES else path_name(steps)
        if any(step.down for step in anchor):
            return f"{path_name(steps)} of the latest {_key_name(last)}"
        if steps == (last.reverse,):
            return f"{last.table} with the same {_key_name(last)}"
        if len(steps) == 1 and first.table == last.table:
            return f"{first.table} whose {_key_name(first)} is this {_key_name(last)}"
        return f"{path_name(steps)} of its {_key_name(last)}"

    @classmethod
    def restored(cls, state: Sequence[Any]) -> Self:
        return cls(*map(restored_path, state))


def _renamed(path: Path, ends: Mapping[str, str]) -> Path:
    return tuple(
        step._replace(columns=(ends.get(step.columns[0], step.columns[0]),))
        if step.table == EDGES
        else step
        for step in path
    )


def _key_name(step: Relation) -> str:
    return re.sub(r"(?<=.)([_ ][Ii][Dd]|I[Dd])$", "", step.columns[0])


class Routes:
    """All that are safe to follow from the rows of ``root``, the shortest first."""

    def __init__(self, database: Database, root: str, barred: Collection[str]) -> None:
        self.database, self.root, self.barred = database, root, barred
        relations = database.relations(directed=True)
        self._steps = [r for r in relations if r.table not in barred and r.parent not in barred]

    def ups(self, table: str) -> list[Relation]:
        return [step for step in self._steps if not step.down and step.table == table]

    def anchors(self) -> list[Path]:
        """The example itself, the rows that it refers to, and those that they refer to."""
        near = [(step,) for step in self.ups(self.root)]
        far = [(*path, step) for path in near for step in self.ups(path[-1].end)]
        return [(), *near, *far][:_MOST_ANCHORS]

    def lookups(self) -> list[Path]:
        """To the single rows, other than its own, whose columns an example reads."""
        return [path for near in self.anchors()[1:] for path in (near, *self._extensions(near))]

    def _extensions(self, anchor: Path) -> Iterator[Path]:
        """To undated tables that only add columns to the anchor's."""
        for step in self._steps:
            if step.down and step.parent == anchor[-1].end:
                key = Key(step.table, step.columns[0], step.parent)
                if extending_rows(self.database, key) is not None:
                    yield (*anchor, step)

    def histories(self, anchor: Path) -> Iterator[Route]:
        for down in steps_down(self.database, Route(anchor).end(self.root)):
            # Rows that have a key of their own to the anchor are reached by that.
            shortcut = len(down) > 1 and any(
                step.parent == down[0].parent for step in self.ups(down[-1].table)
            )
            allowed = all(step in self._steps for step in down)
            if allowed and not shortcut and is_dated(self.database, down):
                yield Route(anchor, down)

    def near(self) -> list[Route]:
        """To the earlier rows of the example, and of each row that it refers to."""
        return [route for a in self.anchors() if len(a) < 2 for route in self.histories(a)]

    def onward(self, route: Route) -> Iterator[Route]:
        for step in self.ups(route.down[-1].table):
            if step != route.down[-1].reverse:
                yield route._replace(onward=(step,))

    def labels(self, anchor: Path) -> Iterator[Route]:
        """Those that come back to the examples' table."""
        if self.root == EXAMPLES and len(anchor) == 1:
            yield Route(anchor, (anchor[0].reverse,))
        for route in self.histories(anchor):
            ways = route, *self.onward(route)
            yield from (way for way in ways if way.end(self.root) == self.root)
