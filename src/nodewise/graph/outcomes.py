"""A forecast's labels: what came of each entity in the windows [t, t + horizon) of the past."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from nodewise.errors import InputError
from nodewise.graph.database import Database, KeyedTable
from nodewise.graph.forecast import (
    WHEN,
    Forecast,
    example_ids,
    examples_graph,
    just_after,
    steps_down,
    time_column,
    with_examples,
)
from nodewise.graph.graph import Graph, Source
from nodewise.graph.history import History, Past
from nodewise.graph.timeline import EXAMPLES, is_dated, owners_and_times, times_of
from nodewise.tables.cells import is_numeric, is_text, text_column
from nodewise.tables.dates import DAY
from nodewise.tables.ids import as_text
from nodewise.tables.numbers import parse_numbers
from nodewise.tables.times import duration, duration_text, time_text

_ENOUGH, _MOST = 20_000, 200_000  # examples: below the first, windows overlap to make more
_FEWEST_PERIODS, _MOST_PERIODS = 6, 1_000


def with_outcomes(graph: Graph) -> tuple[Graph, str, Forecast]:
    """The graph's entities, followed by labelled examples of them; and the labels' column."""
    options, database = graph.source.options, graph.database
    assert database is not None
    assert options.forecast
    assert options.per
    per, (now, dates) = options.per, times_of(database, EXAMPLES)
    forecast = Forecast.of(graph, options.forecast, per)
    horizon = duration(options.horizon, dates, "--horizon")
    if not horizon:
        raise InputError("--horizon is 0. Say how far ahead to look, such as 30d.")
    owners, times = owners_and_times(database, forecast.down)
    end = min(float(now[0]), just_after(times, dates))
    began = _beginnings(database, per)
    cutoffs = _cutoffs(began, end, horizon, DAY if dates else 1.0)
    who = np.concatenate([np.zeros(0, int), *(np.flatnonzero(began < at) for at in cutoffs)])
    when = np.repeat(cutoffs, np.searchsorted(np.sort(began), cutoffs))
    past = Past(History.of(owners, times, len(now)), who, when + horizon)
    labels = _summed_up(database, forecast, past, past.before_window(horizon))
    who, when, labels = (values[~np.isnan(labels)] for values in (who, when, labels))
    if not len(labels):
        raise InputError(
            f"No window of {duration_text(horizon, dates)} with anything to learn from fits before "
            f"{time_text(end, dates)}. Shorten --horizon, or give a longer history."
        )
    if labels.min() == labels.max():
        raise InputError(
            f"{options.forecast.strip()} is {labels[0]:g} in every window of "
            f"{duration_text(horizon, dates)}, so there is nothing to learn. Change --horizon."
        )

    name, ids = options.forecast.strip(), as_text(graph.keys)
    outcomes = pa.array(np.append(np.full(len(now), np.nan), labels), from_pandas=True)
    columns = {
        WHEN: time_column(np.append(now, when), dates),
        name: outcomes.cast(pa.int64()) if forecast.how in ("any", "count") else outcomes,
    }
    ids = pa.concat_arrays([ids, text_column(example_ids(ids.take(who).to_pylist(), when, dates))])
    examples = KeyedTable(len(ids), columns, Source("the forecast", decimal="."), ids, time=WHEN)
    database = with_examples(database, per, np.append(np.arange(len(now)), who), examples)
    remark = (
        f"{name} is learned from {len(labels):,} windows of {duration_text(horizon, dates)}, which "
        f"start from {time_text(when[0], dates)} to {time_text(when[-1], dates)}."
    )
    graph = examples_graph(database, graph, options, [remark])
    return replace(graph, source=replace(graph.source, target=name)), name, forecast


def _beginnings(database: Database, per: str) -> np.ndarray:
    """When each entity was first heard of. That it would ever exist was not known before."""
    began = np.full(database.tables[per].length, np.inf)
    if database.tables[per].time:
        began = np.fmin(began, times_of(database, per).values)
    for path in steps_down(database, per):
        if is_dated(database, path):
            owners, times = owners_and_times(database, path)
            np.fmin.at(began, owners[owners >= 0], times[owners >= 0])
    return began


def _cutoffs(began: np.ndarray, end: float, horizon: float, tick: float) -> np.ndarray:
    """Ascending. The last window closes at ``end``."""
    began = np.sort(began)
    for parts in (1, 2, 4):
        stride = horizon / parts
        if not horizon % tick:
            stride = max(stride // tick, 1) * tick
        cutoffs = end - horizon - stride * np.arange(_MOST_PERIODS)
        counts = np.searchsorted(began, cutoffs)
        if counts.sum() >= _ENOUGH and np.count_nonzero(counts) >= _FEWEST_PERIODS:
            break
    wanted = (np.cumsum(counts) <= _MOST) | (np.arange(_MOST_PERIODS) < _FEWEST_PERIODS)
    return cutoffs[wanted & (counts > 0)][::-1]


def _summed_up(database: Database, forecast: Forecast, past: Past, start: np.ndarray) -> np.ndarray:
    """NaN for the mean, the least or the greatest of nothing."""
    values = _numbers(database, forecast)[past.rows] if forecast.column else np.ones(len(past.rows))
    if forecast.how in ("min", "max"):
        extreme = np.fmin if forecast.how == "min" else np.fmax
        slots = np.full(len(past.times) + 1, np.nan)
        extreme.at(slots, past.slots, values)
        found = extreme.reduceat(slots, np.column_stack([start, past.last]).ravel() + 1)[::2]
        return np.where(past.last > start, found, np.nan)
    running = past.running(np.column_stack([np.nan_to_num(values), ~np.isnan(values)]))
    total, count = (running[past.last] - running[start]).T
    if forecast.how == "any":
        return (count > 0).astype(np.float64)
    if forecast.how == "mean":
        total = total / np.where(count > 0, count, np.nan)
    return np.array([float(f"{value:.10g}") for value in total.tolist()])  # as a plain sum reads


def _numbers(database: Database, forecast: Forecast) -> np.ndarray:
    table, column = database.tables[forecast.down[-1].table], forecast.column
    cells, where = table.columns[column], f"{table.source.name}, column {column!r}"
    if getattr(cells, "type", None) == pa.bool_():
        cells = cells.cast(pa.int64())
    if is_numeric(cells) or is_text(cells):
        values, strays = parse_numbers(cells, table.source.decimal, where)
        if not strays.any():
            return np.where(np.isfinite(values), values, np.nan).astype(np.float64)
        where = table.source.place(int(strays.argmax()), column)
    raise InputError(f"{where}: --forecast {forecast.how}(...) needs numbers. Blanks are fine.")
