"""``--ignore`` and ``--column``, dealt out to the tables that they name."""

from contextlib import suppress
from dataclasses import replace

from nodewise.errors import InputError
from nodewise.features.frame import lookup
from nodewise.graph.database import EDGES, database_of
from nodewise.graph.graph import Graph
from nodewise.graph.naming import qualified
from nodewise.options.columns import FeatureOptions, several
from nodewise.options.field import pick
from nodewise.options.reading import is_none
from nodewise.tables.names import find_column, usual_weight


def options_by_table(graph: Graph, options: FeatureOptions) -> dict[str, FeatureOptions]:
    """Each table's own, with bare names of columns. ``*`` stands for a whole table."""
    tables = database_of(graph).tables
    ignore, column = ({name: list[str]() for name in tables} for _ in range(2))
    for entry in several(options.ignore):
        for wanted in [entry] if lookup(graph.table, entry) else entry.split(","):
            table, name = _located(graph, wanted.strip())
            ignore[table].append(name)
    for entry in several(options.column):
        wanted, mark, role = entry.rpartition("=")
        table, name = _located(graph, wanted)
        column[table].append(f"{name}{mark}{role}")
    weight = _weight_column(graph) if graph.database is None else None
    if weight and not any(lookup([weight], entry.rpartition("=")[0]) for entry in column[EDGES]):
        ignore[EDGES].append(weight)
    plain = pick(FeatureOptions, options)
    return {name: replace(plain, ignore=ignore[name], column=column[name]) for name in tables}


def _located(graph: Graph, wanted: str) -> tuple[str, str]:
    """A column without a table is the nodes' own, unless just one other table has it."""
    table, name = qualified(graph, wanted)
    if table is None and name and not lookup(graph.table, name):
        tables = database_of(graph).tables
        holders = [other for other in tables if lookup(tables[other].columns, name)]
        table = holders[0] if len(holders) == 1 else None
    return table or graph.node_table, name


def _weight_column(graph: Graph) -> str | None:
    """It is an input already, or ``--weight none`` has set it aside."""
    names, wanted = list(graph.edges.table if graph.edges else ()), graph.source.options.weight
    if wanted and not is_none(wanted):
        with suppress(InputError):
            return find_column(names, wanted, EDGES)
    usual = usual_weight(names)
    return lookup(names, "edge_weight") if usual is None else names[usual]
