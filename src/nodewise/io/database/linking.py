"""Tables and a schema to a Database: ids checked, and each key as its parents' row numbers."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from nodewise.errors import InputError
from nodewise.graph.database import Database, Key, KeyedTable
from nodewise.graph.graph import Source
from nodewise.io import limits, mismatch
from nodewise.io.database.discovery import end_names
from nodewise.io.database.evidence import has_point, without_point
from nodewise.io.database.manifest import Schema, TableKeys
from nodewise.io.decimals import column_mark
from nodewise.io.keys import position_of
from nodewise.io.nodes import display_column, refuse_totals
from nodewise.tables.cells import single_chunk, text
from nodewise.tables.ids import IdIndex, check_ids, number_ids
from nodewise.tables.names import listing
from nodewise.tables.table import Table, first_blank, with_blanks

_ADVICE = "Keep one row for each, or name the right column as pkey in a manifest."


def linked(
    tables: Mapping[str, Table], schema: Schema, decimal: str | None
) -> tuple[Database, list[str]]:
    """The database, and remarks. A key to a table that is not listed makes rows of bare ids."""
    keys = [Key(name, *pair) for name, own in schema.items() for pair in own.fkeys.items()]
    ids, parents, remarks = dict[str, pa.Array](), dict[Key, np.ndarray](), []
    for name in dict.fromkeys([*schema, *(key.parent for key in keys)]):
        inward = [key for key in keys if key.parent == name]
        if name in schema and schema[name].pkey is None:
            if inward:
                raise InputError(
                    f"{inward[0].table}.{inward[0].column} refers to {name}, which has no primary "
                    "key. Name its pkey in the manifest."
                )
            continue
        index = _index(tables[name], schema[name].pkey) if name in schema else IdIndex()
        listed = len(index)
        cells = [_key_cells(tables[key.table], key.column) for key in inward]
        if not has_point(index.ids):
            cells = list(map(without_point, cells))
        numbers, ids[name] = number_ids([column.drop_null() for column in cells], index)
        for key, column, found in zip(inward, cells, numbers, strict=True):
            parents[key] = np.full(len(column), -1, np.int32)
            parents[key][np.asarray(column.is_valid())] = found
            if name in schema and (dangling := found[found >= listed]).size:
                strangers = ids[name].take(np.unique(dangling))
                remarks.append(_dangling(key, len(dangling), strangers, ids[name][:listed], tables))
    keyed = {
        name: keyed_table(tables[name], own, ids.get(name), decimal) for name, own in schema.items()
    }
    for name in sorted(ids.keys() - schema.keys()):
        source = Source(f"table {name!r}", id_column=next(k for k in keys if k[2] == name).column)
        keyed[name] = KeyedTable(len(ids[name]), {}, source, ids[name])
    for key in keys:
        parents[key] = np.pad(parents[key], (0, keyed[key.table].padding), constant_values=-1)
    return Database(keyed, {key: parents[key] for key in keys}), remarks


def _key_cells(table: Table, column: str) -> pa.Array:
    position = position_of(table, column)
    check_ids(table.columns[position], f"{table.name}, column {table.label(position)}")
    return table.columns[position]


def _index(table: Table, pkey: str | None) -> IdIndex:
    assert pkey is not None
    ids, index, position = _key_cells(table, pkey), IdIndex(), position_of(table, pkey)
    if (row := first_blank(ids)) is not None:
        raise InputError(f"{table.place(row, position)}: the primary key is blank. Fill it in.")
    codes = index.add(ids)
    if len(index) < len(ids):
        row = int(np.argmax(codes != np.arange(len(ids))))
        raise InputError(
            f"{table.place(row, position)}: the primary key {listing([text(ids[row].as_py())])} "
            f"is repeated from row {table.line(codes[row])}. {_ADVICE}"
        )
    refuse_totals(table, position)
    return index


def _dangling(
    key: Key, rows: int, strangers: pa.Array, listed: pa.Array, tables: Mapping[str, Table]
) -> str:
    mismatch.check_spelling(strangers, listed, tables[key.table].name, tables[key.parent].name)
    return (
        f"Dangling keys in {key.table}.{key.column}: {rows:,} rows name {len(strangers):,} ids "
        f"that {key.parent} lacks ({listing(strangers, 3)})."
    )


def keyed_table(
    table: Table, keys: TableKeys, ids: pa.Array | None, decimal: str | None
) -> KeyedTable:
    limits.check_count(table.num_rows, limits.NODES, "rows", table.name)
    taken = {position_of(table, name) for name in [keys.pkey, *keys.fkeys] if name}
    kept = [k for k in range(len(table.names)) if k not in taken and not table.is_padding(k)]
    titles = table.titles
    for name, count in Counter(titles[k] for k in kept).items():
        if count > 1:
            raise InputError(f"{table.name} has two columns named {name!r}. Rename or delete one.")
    padding = 0 if ids is None else len(ids) - table.num_rows
    columns = {titles[k]: table.columns[k] for k in kept}
    columns = {
        n: single_chunk(with_blanks(c, padding) if padding else c) for n, c in columns.items()
    }
    source = Source(
        table.name,
        lines=table.lines,
        decimal=decimal or column_mark(table, kept),
        id_column=keys.pkey,
        display=display_column(columns),
    )
    time = keys.time_col and titles[position_of(table, keys.time_col)]
    return KeyedTable(table.num_rows + padding, columns, source, ids, padding, time, ends_of(keys))


def ends_of(keys: TableKeys) -> tuple[str, str] | None:
    """An edge table has two keys to one table, which are named as a source and a target are."""
    ends = end_names(list(keys.fkeys))
    return ends if ends and keys.fkeys[ends[0]] == keys.fkeys[ends[1]] else None
