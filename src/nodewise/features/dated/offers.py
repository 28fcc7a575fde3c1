"""The summaries that are worth trying along a route. Labels have no say."""

from collections.abc import Iterator

import numpy as np

from nodewise.features.blocks.base import Block
from nodewise.features.dated.routes import Route
from nodewise.features.dated.summaries import YEAR, Sources, Span, Summary, read_column
from nodewise.features.paths.related import frame_of
from nodewise.graph.history import Past
from nodewise.tables.dates import DAY

_DATE_WINDOWS = (60.0, 3600.0, *(DAY * days for days in (1, 7, 30, 90, 365, 1095, 3650)))
_NUMBER_WINDOWS = tuple(10.0**power for power in range(-6, 20))
_USUAL, _COMMON, _MOST_LEVELS = 0.15, 0.03, 6  # a number's mode, and a category's values
ALL_TIME, LAST, LAST_FEW, LAST_MANY = Span(), Span(latest=1), Span(latest=3), Span(latest=10)


def windows(past: Past, dates: bool, horizon: float | None) -> list[Span]:
    """Three, each of which usually holds a few occasions; or multiples of a forecast's horizon."""
    seen = np.flatnonzero(past.last - past.first > 1)
    gaps = past.times[past.last[seen]] - past.times[past.last[seen] - 1]
    ladder = _DATE_WINDOWS if dates else _NUMBER_WINDOWS
    at = int(np.searchsorted(ladder, 1.5 * np.median(gaps))) if len(gaps) else len(ladder)
    lengths = list(ladder[min(at, len(ladder) - 3) :][:3])
    if horizon:
        lengths = [horizon, 3 * horizon, horizon / 4 if lengths[0] < horizon else 12 * horizon]
    return [Span(length) for length in sorted(lengths)]


def about_rows(route: Route, spans: list[Span]) -> list[Summary]:
    """How often and how lately."""
    found = [Summary(route, "count", span) for span in (*spans, ALL_TIME)]
    found += [Summary(route, "occasions", span) for span in spans]
    found += [Summary(route, "since last"), Summary(route, "since first")]
    return [*found, Summary(route, "gap", LAST_FEW), Summary(route, "gap", LAST_MANY)]


def a_year_ago(past: Past, dates: bool, length: float) -> list[Span]:
    """The coming window in the year before, if most examples can have seen a whole year."""
    times = past.times[~np.isnan(past.times)]
    if not dates or length > YEAR / 2 or not len(times):
        return []
    return [Span(length, seasonal=True)] if np.median(past.cutoffs) - times.min() > YEAR else []


def about_labels(route: Route, spans: list[Span], outputs: int) -> list[Summary]:
    wanted, levels = (LAST, LAST_FEW, LAST_MANY, *spans, ALL_TIME), tuple(range(outputs))
    found = [Summary(route, "labels", span, levels=levels) for span in wanted]
    return [*found, Summary(route, "labelled", ALL_TIME, levels=(0,))]


def about_column(
    sources: Sources, route: Route, block: Block, sample: np.ndarray, spans: list[Span], full: bool
) -> Iterator[Summary]:
    """``sample`` holds rows of the training period. Far routes get fewer than the ``full`` set."""
    root, column = sources.reader.root, block.name
    table, few = route.end(root), (LAST_FEW, spans[1], ALL_TIME)
    every = (LAST, LAST_FEW, LAST_MANY, *spans, ALL_TIME) if full else (LAST, spans[1], spans[2])
    if block.role == "category":
        cells = frame_of(sources.reader.database, table).cells(column, sample)
        shares = block.encode(cells).matrix.mean(axis=0)
        places = [int(at) for at in np.argsort(-shares, kind="stable") if shares[at] >= _COMMON]
        for span in (few if full else spans[1:2]) if places else ():
            yield Summary(route, "shares", span, column, tuple(places[:_MOST_LEVELS]))
        return
    if block.role not in ("number", "boolean"):
        return
    yield from (Summary(route, "mean", span, column) for span in every)
    if not full:
        return
    numbers = read_column(sources, table, column, sample)[:, 0]
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if len(values) > 2:
        yield Summary(route, "spread", LAST_MANY, column)
    if (len(values) and values[0] >= 0) or len(values) > 20:
        yield from (Summary(route, "sum", span, column) for span in spans[:2])
    if table == root:
        yield from (Summary(route, "excess", span, column) for span in (LAST, ALL_TIME))
    if np.isnan(numbers).mean() > _COMMON:
        yield from (Summary(route, "filled", span, column) for span in (LAST_MANY, *few[1:]))
    if len(values) > 2 and counts.max() > _USUAL * len(numbers):
        usual = (float(values[counts.argmax()]),)
        yield from (
            Summary(route, "usual", span, column, usual) for span in (LAST_MANY, *spans[1:])
        )
