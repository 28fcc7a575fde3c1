"""Examples of (who, when): those that a forecast answers, and those that it learns from."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from nodewise.errors import InputError
from nodewise.graph.database import ENDS, Database, Key, KeyedTable, Relation, database_of
from nodewise.graph.dating import (
    dated_graph,
    named_times,
    the_one,
    time_candidates,
    with_evident_times,
    with_times,
)
from nodewise.graph.focus import as_at_fit
from nodewise.graph.graph import Graph, Source
from nodewise.graph.naming import find_table, qualified
from nodewise.graph.timeline import EXAMPLES, is_dated, owners_and_times, times_of
from nodewise.options.reading import ReadOptions
from nodewise.tables.cells import Column
from nodewise.tables.dates import DAY
from nodewise.tables.names import find_column, folded, listing
from nodewise.tables.times import moment, time_text

WHEN = "as of"
_FORM = re.compile(r"(?i)\s*(any|count|sum|mean|min|max)\s*\(\s*(.+?)(?: by (.+?))?\s*\)\s*")


class Forecast(NamedTuple):
    """``how`` the rows at the end of the steps ``down`` are summed up, perhaps by a ``column``."""

    how: str
    down: tuple[Relation, ...]
    column: str

    @classmethod
    def of(cls, graph: Graph, text: str, per: str) -> Self:
        if not (match := _FORM.fullmatch(text)):
            raise InputError(
                f"--forecast is {text!r}. Write any(TABLE) or count(TABLE), or one of sum, mean, "
                "min and max, as in sum(TABLE.COL)."
            )
        how, database = match[1].lower(), graph.database or database_of(graph)
        table, column = qualified(graph, match[2])
        if (table is None) != (how in ("any", "count")):
            form = "TABLE" if table else "TABLE.COL"
            advice = (
                " To forecast a date, list those dates in a table of their own." if table else ""
            )
            raise InputError(f"--forecast is {text!r}. Write it as {how}({form}).{advice}")
        if table:
            column = find_column(database.tables[table].columns, column, f"Table {table!r}")
        else:
            table, column = find_table(graph, column), ""
        paths = [path for path in steps_down(database, per) if path[-1].table == table]
        # An edge table's keys are source and target, whatever its file calls them.
        own = dict(zip(ENDS, database.tables[table].source.end_names, strict=True))
        by = {folded(name): end for end, name in own.items()}.get(folded(match[3] or ""), match[3])
        paths = [path for path in paths if not by or folded(by) == folded(path[-1].columns[0])]
        paths = [path for path in paths if len(path) == len(paths[0])]
        if not paths:
            raise InputError(
                f"No such key leads from {table} to {per}, directly or through one other table. "
                "Check --per, or add the key to a manifest."
            )
        if len(paths) > 1:
            keys = [own.get(path[-1].columns[0], path[-1].columns[0]) for path in paths]
            raise InputError(
                f"{table} refers to {per} by {listing(keys)}. Say which, as in "
                f"--forecast '{how}({match[2]} by {keys[0]})'."
            )
        return cls(how, paths[0], column)


def steps_down(database: Database, table: str) -> list[tuple[Relation, ...]]:
    """To the tables that refer to this one, and then to those that refer to them."""
    steps = [step for step in database.relations(True) if step.down and step.table != EXAMPLES]
    near = [step for step in steps if step.parent == table]
    far = [(a, b) for a in near for b in steps if b.parent == a.table not in (table, b.table)]
    return [*((step,) for step in near), *far]


def with_examples(database: Database, per: str, who: np.ndarray, examples: KeyedTable) -> Database:
    keys = {**database.keys, Key(EXAMPLES, per, per): who.astype(np.int32)}
    return Database({**database.tables, EXAMPLES: examples}, keys)


def example_ids(who: list[str], times: np.ndarray, dates: bool) -> list[str]:
    """Such as ``c17@2024-03-01``; a repeat ends in ``#2``."""
    texts = {time: time_text(time, dates) for time in np.unique(times).tolist()}
    ids, seen = [], Counter[str]()
    for name, time in zip(who, times.tolist(), strict=True):
        seen[own := f"{name}@{texts[time]}"] += 1
        ids.append(own if seen[own] == 1 else f"{own}#{seen[own]}")
    return ids


def time_column(times: np.ndarray, dates: bool) -> Column:
    return pa.array(times.astype("datetime64[s]") if dates else times)


def just_after(times: np.ndarray, dates: bool) -> float:
    """Where the data end: a day, a second or a unit after the last time, by how fine they are."""
    times = times[np.isfinite(times)]
    if not len(times):
        raise InputError("No row has a time, so there is nothing to forecast from.")
    for tick in (DAY, 1.0) if dates else (1.0,):
        if not (times % tick).any():
            return float(max(times.max() + tick, np.nextafter(times.max(), np.inf)))
    return float(np.nextafter(times.max(), np.inf))


def entities_now(graph: Graph, options: ReadOptions) -> Graph:
    """An example for each row of the table ``options.per``, as of ``as_of`` or the data's end."""
    assert options.per is not None
    per, database = find_table(graph, options.per), graph.database or database_of(graph)
    entities, remarks = database.tables[per], list[str]()
    if entities.ids is None:
        raise InputError(f"--per {per}: that table has no ids. Name one that others refer to.")
    forecast = Forecast.of(graph, options.forecast, per) if options.forecast else None
    if isinstance(options.time, Mapping):
        times = dict(options.time)
    else:
        assert forecast is not None
        times, remarks = _forecast_times(graph, database, forecast, options.time)
    database = with_times(database, times)
    paths = [forecast.down] if forecast else steps_down(database, per)
    ended = [owners_and_times(database, path)[1] for path in paths if is_dated(database, path)]
    if not ended:
        raise InputError(f"No dated rows refer to {per}. Name their time with --time TABLE.COL.")
    dates = any(times_of(database, n).dates for n, table in database.tables.items() if table.time)
    now, said = _as_of(options, np.concatenate(ended), dates)
    remarks.append(f"Answering for every row of {per}, as of {time_text(now, dates)}.{said}")
    when = times.get(EXAMPLES, WHEN)
    columns = {when: time_column(np.full(entities.length, now), dates)}
    examples = KeyedTable(entities.length, columns, Source(per), entities.ids, time=when)
    database = with_examples(database, per, np.arange(entities.length), examples)
    return examples_graph(database, graph, replace(options, per=per), remarks)


def _as_of(options: ReadOptions, times: np.ndarray, dates: bool) -> tuple[float, str]:
    """The time to answer for, and a caution if it is after the rows' ``times`` end."""
    if options.as_of is None:
        return just_after(times, dates), ""
    now, times = moment(options.as_of, dates, "--as-of"), times[np.isfinite(times)]
    if not len(times) or now <= times.max() + (DAY if dates else 1):
        return now, ""
    return now, f" The last row is of {time_text(times.max(), dates)}, so all seem idle since."


def examples_graph(
    database: Database, whole: Graph, options: ReadOptions, remarks: list[str]
) -> Graph:
    """``whole`` is what was read. Of ``options``, those about time are kept, and ``per``."""
    source = replace(whole.source, remarks=(*whole.source.remarks, *remarks))
    graph = dated_graph(database, EXAMPLES, source, whole.directed)
    names = "per", "forecast", "horizon", "as_of", "label_delay"
    kept = replace(graph.source.options, **{name: getattr(options, name) for name in names})
    return replace(graph, source=replace(graph.source, options=kept))


def _forecast_times(
    graph: Graph, database: Database, forecast: Forecast, asked: str | None
) -> tuple[dict[str, str], list[str]]:
    tables = [step.table for step in reversed(forecast.down)]
    named = named_times(graph, asked, tables[0])
    for table in tables:
        if table in named:
            return with_evident_times(database, named, table)
        if column := the_one(time_candidates(database.tables[table].columns, True), table):
            times, remarks = with_evident_times(database, named | {table: column}, table)
            return times, [f"{table}.{column} is taken for the time.", *remarks]
    raise InputError(f"A forecast needs to know when each of {tables[0]} was. Add --time COL.")


def dated_as_at_fit(graph: Graph, options: ReadOptions) -> Graph:
    """For a model of dated examples, whose saved ``options`` hold each table's time."""
    assert isinstance(options.time, dict)
    if EXAMPLES in options.time and graph.node_table != EXAMPLES:
        return entities_now(graph, options)
    if graph.dated and graph.source.options.time == options.time:
        return graph
    if EXAMPLES in options.time:
        own = database_of(graph).tables[EXAMPLES].time or WHEN
        database = with_times(database_of(graph), options.time | {EXAMPLES: own})
        return examples_graph(database, graph, options, [])
    graph = as_at_fit(graph, options)
    database = with_times(database_of(graph), options.time)
    return dated_graph(database, graph.node_table, graph.source, graph.directed)
