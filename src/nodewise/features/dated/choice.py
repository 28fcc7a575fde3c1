"""Which summaries a model gets. Labels have no say: near routes come first, up to a budget."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from nodewise.features.dated import offers
from nodewise.features.dated.routes import Route, Routes
from nodewise.features.dated.summaries import Sources, Span, Summary
from nodewise.features.dated.tables import Tables, training_rows
from nodewise.graph.forecast import Forecast
from nodewise.graph.paths import Path

MOST_COLUMNS = 320  # of all summaries together
_ROWS_AT_ONCE = 1.2  # in an occasion, on average, below which "the latest row" means something


@dataclass(frozen=True, eq=False)
class Chooser:
    """``sources`` reads for a sample of the examples. ``horizon`` is 0 if there is none."""

    tables: Tables
    routes: Routes
    sources: Sources
    dates: bool
    forecast: Forecast | None
    horizon: float

    def chosen(self) -> dict[Summary, np.ndarray]:
        """Those that vary and repeat no other, with their values on the sample."""
        chosen, seen = dict[Summary, np.ndarray](), set[int]()
        width = 0
        for summaries in self._offered():
            if width >= MOST_COLUMNS:
                break
            for summary in summaries:
                values = summary.values(self.sources)
                fingerprint = hash(np.fmin(values, np.inf).tobytes())  # all NaNs alike
                varies = (np.fmax.reduce(values) > np.fmin.reduce(values)).any()
                if varies and fingerprint not in seen:
                    seen.add(fingerprint)
                    chosen[summary] = values
                    width += summary.width
        return chosen

    def _offered(self) -> Iterator[list[Summary]]:
        routes, anchors, labels = self.routes, self.routes.anchors(), self.sources.labels
        for path in [(), *routes.lookups()]:
            name = Route(path).end(routes.root)
            time = routes.database.tables[name].time
            dates = self.tables.columns(name).dates + ([time] if path and time else [])
            yield [Summary(Route(path), "age", column=column) for column in dates]
        for anchor in anchors if len(labels) else ():
            for route in routes.labels(anchor):
                yield offers.about_labels(route, self._spans(route, True), labels.shape[1])
        near = routes.near()
        if forecast := self.forecast:
            near.sort(key=lambda route: route.down != forecast.down)
        yield from self._in_turns(near, full=True)
        far = [anchor for anchor in anchors if len(anchor) == 2] + self._latest_parents(near)
        yield from self._in_turns([r for a in far for r in routes.histories(a)], full=False)
        yield from self._in_turns([on for r in near for on in routes.onward(r)], full=False)

    def _in_turns(self, routes: list[Route], full: bool) -> Iterator[list[Summary]]:
        """So that one wide table cannot crowd out the rest."""
        for turn in zip_longest(*(self._along(route, full) for route in routes)):
            yield from filter(None, turn)

    def _along(self, route: Route, full: bool) -> Iterator[list[Summary]]:
        table, database = route.end(self.routes.root), self.routes.database
        blocks = [b for b in self.tables.encoder(table).blocks if b.role != "date"]
        if route.onward and not blocks:
            return
        spans, rows = self._spans(route), training_rows(database, table, self.tables.end)
        past = self.sources.reader.seen(route).past
        seasons = offers.a_year_ago(past, self.dates, self.horizon or spans[0].window)
        if not route.onward:
            about = offers.about_rows(route, spans) + [Summary(route, "count", s) for s in seasons]
            yield about if full else about[:2]
        wanted = self.forecast.column if self.forecast else ""
        for block in sorted(blocks, key=lambda block: (block.name != wanted, block.width > 2)):
            found = list(offers.about_column(self.sources, route, block, rows, spans, full))
            if block.name == wanted and full:
                windows = [Span(times * self.horizon) for times in (1, 2, 3, 6)] + seasons
                found += [Summary(route, "sum", window, wanted) for window in windows]
            yield found

    def _spans(self, route: Route, labels: bool = False) -> list[Span]:
        past = self.sources.reader.seen(route, labels).past
        return offers.windows(past, self.dates, self.horizon)

    def _latest_parents(self, near: list[Route]) -> list[Path]:
        """Such as a driver's team in their latest race."""
        routes, found = self.routes, dict[str, Path]()
        reached = {Route(anchor).end(routes.root) for anchor in routes.anchors()}
        rows = {route: self._total(route, "count") for route in near if len(route.down) == 1}
        for route in sorted(rows, key=lambda route: -rows[route]):
            if rows[route] >= _ROWS_AT_ONCE * self._total(route, "occasions"):
                continue
            for step in routes.ups(route.down[0].table):
                parent = routes.database.tables[step.parent]
                if step.parent not in reached and not parent.time and parent.ids is not None:
                    found.setdefault(step.parent, (*route.anchor, *route.down, step))
        return list(found.values())

    def _total(self, route: Route, how: str) -> float:
        return float(Summary(route, how).values(self.sources).sum())
