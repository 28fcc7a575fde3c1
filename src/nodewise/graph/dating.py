"""Which column dates each table, and the graph whose nodes are dated examples."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.database import Database, database_of
from nodewise.graph.focus import graph_of_table
from nodewise.graph.graph import Graph, Source
from nodewise.graph.naming import qualified
from nodewise.graph.timeline import at_rows, column_times, marks_a_beginning, times_of
from nodewise.options.reading import is_none
from nodewise.tables.cells import Column, is_arrow, is_numeric, is_text
from nodewise.tables.names import bare, find_column, folded, listing, matching
from nodewise.tables.numbers import is_number
from nodewise.tables.times import holds_dates

_CLOCKS = ("time", "timestamp", "ts", "unixtime", "step", "timestep", "date", "datetime")
# A birth is no event of the row, and a date that is kept up to date would show who stayed.
_NEVER = re.compile("birth|born|^dob$|last|latest|recent|updat|modif|edited|expir|due|until")
_AFTERWARDS = re.compile(
    "(?<!member)ship|deliver|clos|cancel|return|resol|churn|delet|complet|finish"
    "|^end|end(ed)?(at|on|date|time)?$"
)
_PERIODS = 20
STRAY = 0.01  # of the rows; fewer that are out of order are taken for slips


def time_candidates(columns: Mapping[str, Column], any_name: bool = False) -> list[str]:
    """Columns of dates, or else of numbers that are named as a time is. Those named for something
    that comes after the row count only with ``any_name``, and where there is no other."""
    dates = [n for n in columns if not _NEVER.search(folded(n)) and holds_dates(columns[n])]
    found = [name for name in dates if not _AFTERWARDS.search(folded(name))]
    if found or (dates and any_name):
        return [name for name in found if folded(bare(name)) in _CLOCKS] or found or dates
    return [n for n in columns if folded(bare(n)) in _CLOCKS and _holds_numbers(columns[n])]


def _holds_numbers(cells: Column) -> bool:
    if is_text(cells):
        some = cells[:200].drop_null().to_pylist()
        return bool(some) and all(map(is_number, some))
    return is_numeric(cells)


def the_one(candidates: list[str], table: str) -> str | None:
    if len(candidates) > 1:
        raise InputError(
            f"Which column says when each row of {table} happened: {listing(candidates)}? Name "
            f"it as --time {table}.{candidates[0]} (several tables' with commas between), or as "
            "time_col in a manifest."
        )
    return candidates[0] if candidates else None


def named_times(graph: Graph, asked: str | Mapping[str, str] | None, lead: str) -> dict[str, str]:
    """The times that the manifest and ``--time`` name. A bare column is the ``lead`` table's."""
    tables = (graph.database or database_of(graph)).tables
    if isinstance(asked, Mapping):
        return dict(asked)
    named = {name: table.time for name, table in tables.items() if table.time}
    columns = graph.table if lead == graph.node_table else tables[lead].columns
    for entry in [] if not asked else [asked] if asked in columns else asked.split(","):
        table, column = qualified(graph, entry.strip())
        own = columns if table in (None, lead) else tables[table or lead].columns
        named[table or lead] = find_column(own, column, f"--time: table {table or lead!r}")
    return named


def with_evident_times(
    database: Database, named: Mapping[str, str], lead: str
) -> tuple[dict[str, str], list[str]]:
    """``named``, and the evident time of each other table on ``lead``'s clock; and remarks."""
    dates, times = column_times(database, lead, named[lead]).dates, dict(named)
    for name in sorted(database.tables.keys() - named.keys()):
        columns, keys = database.tables[name].columns, database.keys
        if not any(name in (key.table, key.parent) for key in keys):
            continue
        candidates = time_candidates(columns, all(key.parent != name for key in keys))
        if named[lead] in columns and not dates:
            candidates = [named[lead]]
        candidates = [c for c in candidates if holds_dates(columns[c]) == dates]
        candidates = [
            c for c in candidates if not _comes_later(database, name, c, lead, named[lead])
        ]
        if column := the_one(candidates, name):
            times[name] = column
    found = [f"{name}.{column}" for name, column in times.items() if name not in named]
    return times, [f"Taken for the rows' times: {listing(found)}."] if found else []


def _comes_later(database: Database, name: str, column: str, lead: str, time: str) -> bool:
    """Rows of ``lead`` refer to this table's before the column's time, so it is not their start."""
    keys = [rows for key, rows in database.keys.items() if (key.table, key.parent) == (lead, name)]
    if not keys or marks_a_beginning(database, name, column):
        return False
    own, theirs = column_times(database, name, column), column_times(database, lead, time)
    return any(np.mean(at_rows(own.values, rows) > theirs.values) > STRAY for rows in keys)


def with_times(database: Database, times: Mapping[str, str]) -> Database:
    """Tables that the input lacks are passed over: the model says which of them it needs."""
    tables = {name: replace(table, time=None) for name, table in database.tables.items()}
    for name in times.keys() & tables.keys():
        column = find_column(tables[name].columns, times[name], tables[name].source.name)
        tables[name] = replace(tables[name], time=column)
    dated = Database(tables, database.keys)
    clocks = {}
    for name, table in tables.items():
        if table.time and not np.isnan((found := times_of(dated, name)).values).all():
            clocks[found.dates] = f"{name}.{table.time}"
    if len(clocks) > 1:
        raise InputError(
            f"{clocks[True]} holds dates and {clocks[False]} plain numbers, so neither can be put "
            "before the other. Write all times in one way."
        )
    return dated


def dated_graph(database: Database, name: str, whole: Source, directed: bool) -> Graph:
    """The rows of a dated table. They have no links: whatever reaches them does so by its time."""
    times = {own: table.time for own, table in sorted(database.tables.items()) if table.time}
    graph = graph_of_table(database, name, whole, directed, linked=False)
    if (blank := np.isnan(times_of(database, name).values[: graph.num_nodes])).any():
        raise InputError(
            f"{graph.source.place(int(blank.argmax()), times[name])}: the time is blank, but each "
            "row that is answered needs one. Fill it in, or delete the row."
        )
    options = replace(graph.source.options, time=times)
    return replace(graph, source=replace(graph.source, options=options), dated=True)


def dated_if_timed(
    graph: Graph, ignored: Collection[str] = (), targets: Collection[str] = ()
) -> Graph:
    """The graph as a dated task, if its nodes have a time: a named one, or in ``--tables`` and
    on edges an evident one. Otherwise the graph as it is."""
    dated, options = _dated(graph, ignored, targets), graph.source.options
    if not dated.dated and (options.horizon, options.label_delay) != (None, None):
        raise InputError(
            "--horizon and --label-delay need examples that have a time. Name it with --time."
        )
    return dated


def _dated(graph: Graph, ignored: Collection[str], targets: Collection[str]) -> Graph:
    asked, root, source = graph.source.options.time, graph.node_table, graph.source
    if graph.dated or (isinstance(asked, str) and is_none(asked)):
        return graph
    if graph.database is None and asked is None:
        return graph
    database, remarks = database_of(graph), []
    named = named_times(graph, asked, root)
    if root not in named:
        skipped = {folded(qualified(graph, entry)[1]) for entry in (*ignored, *targets)}
        candidates = time_candidates({n: graph.table[n] for n in graph.table})
        candidates = [name for name in candidates if folded(name) not in skipped]
        column = the_one([c for c in candidates if not marks_a_beginning(database, root, c)], root)
        if column is None and asked:
            raise InputError(
                f"--time gives no time to the rows of {root}, which are predicted. Name one of its "
                "columns, or give dated labels with --labels, or use --forecast."
            )
        if column is None:
            return graph
        options = source.options
        unasked = not (asked or named or options.horizon or options.label_delay)
        if unasked and _gaps_throughout(graph, column, targets):
            remark = (
                f"The blank labels are spread evenly over {root}.{column}, so they are filled in "
                f"from earlier and later rows alike. To score future rows, say --time {column}."
            )
            return replace(graph, source=replace(source, remarks=(*source.remarks, remark)))
        named[root] = column
        remarks.append(
            f"{root}.{column} is taken for the time, so each row is predicted from earlier rows "
            "only. --time none treats it as any other column."
        )
    times, more = with_evident_times(database, named, root)
    source = replace(source, remarks=(*source.remarks, *remarks, *more))
    return dated_graph(with_times(database, times), root, source, graph.directed)


def _gaps_throughout(graph: Graph, column: str, targets: Collection[str]) -> bool:
    """Most labels are known, and about as many are blank in every period, the last one too. The
    rows to predict then lie in the past."""
    found = [name for target in targets for name in matching(graph.table, target)]
    if not found or not is_arrow(cells := graph.table[found[0]]):
        return False
    times = column_times(database_of(graph), graph.node_table, column).values
    blank = np.asarray(cells.is_null(nan_is_null=True))[np.argsort(times, kind="stable")]
    if blank.sum() < 5 * _PERIODS or blank.mean() > 0.5:
        return False
    shares = np.array([period.mean() for period in np.array_split(blank, _PERIODS)])
    return bool(np.abs(shares / blank.mean() - 1).max() < 0.5 and not blank[-20:].all())
