"""``--labels`` as rows of (who, when, label), and ``--forecast``."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.database import Database, KeyedTable, database_of
from nodewise.graph.dating import (
    named_times,
    the_one,
    time_candidates,
    with_evident_times,
    with_times,
)
from nodewise.graph.forecast import entities_now, example_ids, examples_graph, with_examples
from nodewise.graph.graph import Graph
from nodewise.graph.naming import find_table, qualified, singular
from nodewise.graph.timeline import EXAMPLES, times_of
from nodewise.io import mismatch
from nodewise.io.database.linking import keyed_table
from nodewise.io.database.manifest import TableKeys
from nodewise.io.files import File, open_file
from nodewise.io.joining import DECIMAL_MARKS
from nodewise.io.keys import position_of
from nodewise.io.opening import read_table
from nodewise.options.reading import ReadOptions, is_none
from nodewise.tables.cells import text_column
from nodewise.tables.ids import IdIndex, as_text, check_ids
from nodewise.tables.names import folded, listing
from nodewise.tables.spill import Spill
from nodewise.tables.table import Table, first_blank


def dated_examples(whole: Graph, labels: Any, options: ReadOptions, spill: Spill) -> Graph | None:
    """None if the options and the labels ask for no table of examples."""
    if options.forecast:
        if labels is not None:
            raise InputError("--forecast makes its own labels. Drop --labels.")
        if not options.per:
            raise InputError("--forecast needs --per TABLE: whom it is for, such as customers.")
        if not options.horizon:
            raise InputError("--forecast needs --horizon: how far ahead to look, such as 30d.")
        return entities_now(whole, options)
    asked = options.time
    as_at_fit = isinstance(asked, Mapping) and EXAMPLES in asked
    if labels is None and as_at_fit:
        prepared = whole.node_table == EXAMPLES and options.as_of is None  # with its labels
        return whole if prepared else entities_now(whole, options)
    if options.as_of is not None:
        raise InputError(
            "--as-of is for --forecast, or for a model of dated labels that is given no --labels. "
            "Other rows are answered as of their own times. Drop it."
        )
    if labels is None:
        return None
    if not as_at_fit and (isinstance(asked, Mapping) or is_none(asked)):
        return None
    if asked is None and whole.database is None:
        return None
    if isinstance(labels, str | os.PathLike):
        labels = open_file(labels, spill.folder)
    table = read_table(labels, "labels", replace(options, header="both"), spill)
    if isinstance(labels, File):
        paths = (*whole.source.paths, *labels.paths)
        whole = replace(whole, source=replace(whole.source, paths=paths))
    return _of_labels(whole, table, options)


def _of_labels(whole: Graph, table: Table, options: ReadOptions) -> Graph | None:
    asked, remarks = options.time, list(table.remarks)
    if isinstance(asked, Mapping):
        when, named = asked[EXAMPLES], dict(asked)
    else:
        entries = [asked] if asked in table.names else (asked or "").split(",")
        others = [entry for entry in entries if qualified(whole, entry.strip())[0]]
        own = [entry.strip() for entry in entries if entry and entry not in others]
        if own and folded(own[0]) not in map(folded, table.names) and own[0] in whole.table:
            return None  # the nodes have the time
        if not own:
            own = time_candidates(dict(zip(table.titles, table.columns, strict=True)))
            remarks += [
                f"{name!r} is taken for the labels' time; --time none says not." for name in own
            ]
        if not (when := the_one(own, "the labels") or ""):
            return None
        named = named_times(whole, ",".join(others), whole.node_table)
    if options.per is None and whole.database is not None:
        raise InputError(
            f"Whose are the dated labels in {table.name}? Name their table with --per."
        )
    per = find_table(whole, options.per) if options.per else whole.node_table
    database = whole.database or database_of(whole)
    key = _key(database, per, table, options.id)
    who = _rows(database.tables[per], per, table, key, remarks)
    keys = TableKeys(None, table.names[position_of(table, when)], {key: per})
    examples = keyed_table(table, keys, None, DECIMAL_MARKS[options.decimal])
    assert examples.time is not None
    database, named[EXAMPLES] = with_examples(database, per, who, examples), examples.time
    if not isinstance(asked, Mapping):
        named, more = with_evident_times(database, named, EXAMPLES)
        remarks += more
    times, dates = times_of(database, EXAMPLES)
    names = as_text(table.columns[position_of(table, key)]).to_pylist()
    ids = text_column(example_ids(names, np.nan_to_num(times), dates))
    database = with_examples(database, per, who, replace(examples, ids=ids))
    return examples_graph(with_times(database, named), whole, replace(options, per=per), remarks)


def _key(database: Database, per: str, table: Table, asked: str | None) -> str:
    """The labels' column of ids: named as the table's own is, or as any key to it."""
    own, word = database.tables[per].source.id_column, singular(per)
    others = [key.column for key in sorted(database.keys) if key.parent == per]
    for wanted in (asked, f"{word}id", own, word, *others, "id"):
        for name in table.names:
            if wanted and folded(name) == folded(wanted):
                return name
    raise InputError(
        f"Which column of {table.name} holds the ids of {per}: {listing(table.names)}? "
        "Name it with --id."
    )


def _rows(entities: KeyedTable, per: str, table: Table, key: str, remarks: list[str]) -> np.ndarray:
    if entities.ids is None:
        raise InputError(f"--per {per}: that table has no ids. Name one that others refer to.")
    position, index = position_of(table, key), IdIndex()
    cells = table.columns[position]
    check_ids(cells, f"{table.name}, column {key!r}")
    if (row := first_blank(cells)) is not None:
        raise InputError(f"{table.place(row, position)}: the id is blank. Fill it in.")
    index.add(entities.ids)
    rows = index.find(cells)
    if (rows < 0).any():
        strangers = as_text(cells.filter(rows < 0).unique())
        mismatch.check_spelling(strangers, entities.ids, table.name, per)
        said = (
            f"{np.count_nonzero(rows < 0):,} rows of {table.name} name ids that {per} lacks "
            f"({listing(strangers, 3)})."
        )
        if np.mean(rows < 0) > 0.5:
            raise InputError(f"{said} Check --per, and that the files belong together.")
        remarks.append(f"{said} They have no history.")
    return rows
