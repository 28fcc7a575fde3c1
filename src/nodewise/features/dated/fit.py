"""Fitting the encoder of dated examples, on nothing later than the last of them."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest

import numpy as np

from nodewise.errors import InputError
from nodewise.features.cells import evenly
from nodewise.features.dated import offers
from nodewise.features.dated.encoder import DatedEncoder, keeping, label_values
from nodewise.features.dated.reader import Reader
from nodewise.features.dated.routes import Route, Routes
from nodewise.features.dated.summaries import Sources, Span, Summary
from nodewise.features.dated.tables import (
    Columns,
    ignoring,
    readable_columns,
    table_encoder,
    training_rows,
    with_reasons,
)
from nodewise.features.encoder import Encoder
from nodewise.features.frame import Frame
from nodewise.features.paths.giveaway import WHOLE_TABLE
from nodewise.features.scaling import fit_scale
from nodewise.features.target import Labels, Target
from nodewise.graph.database import database_of
from nodewise.graph.forecast import Forecast
from nodewise.graph.graph import Graph
from nodewise.graph.paths import Path
from nodewise.graph.timeline import EXAMPLES, times_of
from nodewise.options.columns import FeatureOptions, several
from nodewise.tables.names import listing
from nodewise.tables.times import duration

MOST_COLUMNS = 320  # of all summaries together
_SAMPLE = 5_000  # examples
_MANY_TIMES = 100  # from which the time itself is a feature


def label_delay(graph: Graph) -> float | None:
    """How long after its example's time a label is known, if the user has said."""
    options, dates = graph.source.options, times_of(database_of(graph), graph.node_table).dates
    given = {"--horizon": options.horizon, "--label-delay": options.label_delay}
    lengths = [duration(text, dates, flag) for flag, text in given.items() if text is not None]
    return max(lengths, default=None)


def fit_dated_encoder(
    graph: Graph, asked: Mapping[str, FeatureOptions], target: Target | None, labels: Labels | None
) -> DatedEncoder:
    """``asked`` has each table's options."""
    fitter = _Fitter(graph, asked, target, labels)
    summaries, columns = fitter.chosen()
    paths = [path for path in fitter.lookups if fitter.encoder(path[-1].end).width]
    read = {
        name: set[str]() for name in (fitter.root, *(s.route.end(fitter.root) for s in summaries))
    }
    for summary in summaries:
        read[summary.route.end(fitter.root)].add(summary.column)
    encoders = {name: keeping(fitter.encoder(name), names) for name, names in read.items()}
    encoders |= {name: fitter.encoder(name) for name in (fitter.root, *(p[-1].end for p in paths))}
    encoder = DatedEncoder.of(
        root=fitter.root,
        encoders=encoders,
        lookups=paths,
        summaries=summaries,
        scale=fit_scale(np.hstack(columns), rounded=True) if columns else {},
        dates=fitter.dates,
        target=target if any(summary.reads_labels for summary in summaries) else None,
        label_delay=fitter.delay,
    )
    encoder.remarks += fitter.remarks(set(encoders))
    if not encoder.width:
        raise InputError(
            "Nothing that varies is known of the examples at their time: no column of their own, "
            "and no earlier rows. Check the times and the keys, or say --time none."
        )
    return encoder


class _Fitter:
    def __init__(
        self,
        graph: Graph,
        asked: Mapping[str, FeatureOptions],
        target: Target | None,
        labels: Labels | None,
    ) -> None:
        self.graph, self.asked, options = graph, asked, graph.source.options
        self.database, self.root = database_of(graph), graph.node_table
        times, self.dates = times_of(self.database, self.root)
        self.end, self.delay = float(times.max()), label_delay(graph)
        self.forecast = options.forecast and Forecast.of(graph, options.forecast, options.per or "")
        self.horizon = duration(options.horizon or 0, self.dates, "--horizon")
        barred = {name for name, own in asked.items() if WHOLE_TABLE in several(own.ignore)}
        self.routes = Routes(self.database, self.root, barred)
        self.anchors = self.routes.anchors()
        self.lookups = [p for a in self.anchors[1:] for p in (a, *self.routes.extensions(a))]
        self._columns: dict[str, Columns] = {}
        self._encoders = {self.root: self._own(target, labels, len(np.unique(times)))}
        # A forecast's earlier labels are among its summaries already.
        evidence = target if self.delay is not None and not self.forecast else None
        rows = np.arange(graph.num_nodes)[evenly(graph.num_nodes, _SAMPLE)]
        reader = Reader(self.database, self.root, rows, self.delay)
        self.sources = Sources(reader, self._encoders, label_values(graph, evidence))

    def columns(self, name: str) -> Columns:
        if name not in self._columns:
            about = self.database, name, self.root, self.asked[name], self.end
            self._columns[name] = readable_columns(*about)
        return self._columns[name]

    def encoder(self, name: str) -> Encoder:
        if name not in self._encoders:
            found, time = self.columns(name), self.database.tables[name].time
            unread = [*found.dates, *found.left_out, *filter(None, [time])]
            rows = training_rows(self.database, name, self.end)
            self._encoders[name] = table_encoder(
                self.database, name, self.asked[name], rows, unread
            )
        return self._encoders[name]

    def _own(self, target: Target | None, labels: Labels | None, times: int) -> Encoder:
        found, time = self.columns(self.root), self.database.tables[self.root].time or ""
        unread = [*found.dates, *found.left_out]
        if times < _MANY_TIMES:
            unread.append(time)
        options = ignoring(self.asked[self.root], unread)
        return with_reasons(Encoder.fit(Frame.of(self.graph), options, target, labels), found, time)

    def chosen(self) -> tuple[list[Summary], list[np.ndarray]]:
        """Those that vary and repeat no other, nearest first, and their values on the sample."""
        chosen, columns, seen, width = [], [], set[int](), 0
        for summaries in self._offered():
            if width >= MOST_COLUMNS:
                break
            for summary in summaries:
                values = summary.values(self.sources)
                fingerprint = hash(np.nan_to_num(values, nan=np.inf).tobytes())
                varies = (np.fmax.reduce(values) > np.fmin.reduce(values)).any()
                if varies and fingerprint not in seen:
                    seen.add(fingerprint)
                    chosen.append(summary)
                    columns.append(values)
                    width += summary.width
        return chosen, columns

    def _offered(self) -> Iterator[list[Summary]]:
        for path in [(), *self.lookups]:
            name = Route(path).end(self.root)
            time = self.database.tables[name].time
            dates = self.columns(name).dates + ([time] if path and time else [])
            yield [Summary(Route(path), "age", column=column) for column in dates]
        for anchor in self.anchors if len(self.sources.labels) else ():
            for route in self.routes.labels(anchor):
                yield offers.about_labels(
                    route, self._spans(route, True), self.sources.labels.shape[1]
                )
        near = [route for a in self.anchors if len(a) < 2 for route in self.routes.histories(a)]
        if self.forecast:
            near.sort(key=lambda route: route.down != self.forecast.down)
        yield from self._in_turns(near, full=True)
        far = [a for a in self.anchors if len(a) == 2] + self._latest_parents(near)
        further = [route for anchor in far for route in self.routes.histories(anchor)]
        yield from self._in_turns(further, full=False)
        yield from self._in_turns([on for r in near for on in self.routes.onward(r)], full=False)

    def _in_turns(self, routes: list[Route], full: bool) -> Iterator[list[Summary]]:
        """So that one wide table cannot crowd out the rest."""
        for turn in zip_longest(*(self._along(route, full) for route in routes)):
            yield from filter(None, turn)

    def _along(self, route: Route, full: bool) -> Iterator[list[Summary]]:
        table = route.end(self.root)
        blocks, time = self.encoder(table).blocks, self.database.tables[table].time
        if route.onward and not blocks:
            return
        spans, rows = self._spans(route), training_rows(self.database, table, self.end)
        if not route.onward:
            about = offers.about_rows(route, spans)
            yield about if full else about[:2]
        wanted = self.forecast.column if self.forecast else ""
        for block in sorted(blocks, key=lambda block: (block.name != wanted, block.width > 2)):
            if block.name != time:
                found = list(offers.about_column(self.sources, route, block, rows, spans, full))
                if block.name == wanted and full:
                    found += [
                        Summary(route, "sum", Span(k * self.horizon), wanted) for k in (1, 2, 3, 6)
                    ]
                yield found

    def _spans(self, route: Route, labels: bool = False) -> list[Span]:
        return offers.windows(
            self.sources.reader.seen(route, labels).past, self.dates, self.horizon
        )

    def _latest_parents(self, near: list[Route]) -> list[Path]:
        """Such as a driver's team in their latest race, where an occasion is usually one row."""
        found: dict[str, Path] = {}
        sizes = {route: self._rows_and_occasions(route) for route in near if len(route.down) == 1}
        for route in sorted(sizes, key=lambda route: -sizes[route][0]):
            rows, occasions = sizes[route]
            reached = {Route(anchor).end(self.root) for anchor in self.anchors}
            for step in self.routes.ups(route.down[0].table) if rows < 1.2 * occasions else ():
                parent = self.database.tables[step.parent]
                if step.parent not in reached and not parent.time and parent.ids is not None:
                    found.setdefault(step.parent, (*route.anchor, *route.down, step))
        return list(found.values())

    def _rows_and_occasions(self, route: Route) -> tuple[float, float]:
        rows, occasions = (
            Summary(route, how).values(self.sources) for how in ("count", "occasions")
        )
        return rows.sum(), occasions.sum()

    def remarks(self, read: set[str]) -> list[str]:
        lines = [line for found in self._columns.values() for line in found.remarks]
        lines += self._encoders[self.root].remarks
        tables, keys = self.database.tables, self.database.keys
        near = {Route(anchor).end(self.root) for anchor in self.anchors}
        below = {key.table for key in keys if key.parent in near} - read - {EXAMPLES}
        if unread := sorted(
            name for name in below - self._encoders.keys() if not tables[name].time
        ):
            lines.append(
                f"Not read, since nothing says when their rows came: {listing(unread)}. "
                "--time TABLE.COL dates a table."
            )
        for name in sorted(read - {self.root}):
            if tables[name].time:
                listed = times_of(self.database, name).values[
                    : tables[name].length - tables[name].padding
                ]
                if blank := np.count_nonzero(np.isnan(listed)):
                    lines.append(f"{name}: {blank:,} rows have no time, and are not read.")
        return lines
