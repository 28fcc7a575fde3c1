"""Several tables and their keys, as arrays of a store."""

from collections.abc import Mapping
from typing import Any

from nodewise.graph.database import Database, Key, KeyedTable
from nodewise.graph.graph import Source
from nodewise.ops.adjacency import check_range
from nodewise.store.columns import Arrays, put_column, put_table, stored_column

_PLAIN = ("length", "padding", "time")
_OF_SOURCE = ("name", "decimal", "id_column", "display", "end_names")


def put_database(arrays: dict[str, Any], database: Database) -> dict[str, Any]:
    """Adds the arrays, and returns their description."""
    tables = []
    for number, (name, table) in enumerate(database.tables.items()):
        key = f"tables.{number}"
        about = {"name": name, "ends": table.ends} | {f: getattr(table, f) for f in _PLAIN}
        about["source"] = {field: getattr(table.source, field) for field in _OF_SOURCE}
        about["ids"] = None if table.ids is None else put_column(arrays, f"{key}.ids", table.ids)
        about["columns"] = put_table(arrays, f"{key}.columns", table.columns)
        arrays[f"{key}.lines"] = table.source.lines
        tables.append(about)
    arrays |= {f"keys.{number}": rows for number, rows in enumerate(database.keys.values())}
    return {"tables": tables, "keys": list(database.keys)}


def stored_database(arrays: Arrays, about: Mapping[str, Any]) -> Database:
    tables = {t["name"]: _table(arrays, f"tables.{n}", t) for n, t in enumerate(about["tables"])}
    keys = {Key(*key): arrays[f"keys.{number}"] for number, key in enumerate(about["keys"])}
    for key, parents in keys.items():
        check_range(parents + 1, tables[key.parent].length + 1, "row numbers")
        if len(parents) != tables[key.table].length:
            raise ValueError(f"the key {key.column} has not one entry for each row")
    return Database(tables, keys)


def _table(arrays: Arrays, key: str, about: Mapping[str, Any]) -> KeyedTable:
    length = about["length"]
    columns = {
        column["name"]: stored_column(arrays, f"{key}.columns.{position}", column, length)
        for position, column in enumerate(about["columns"])
    }
    source = Source(**about["source"], lines=arrays.get(f"{key}.lines"))
    ids = about["ids"] and stored_column(arrays, f"{key}.ids", about["ids"], length)
    ends = about["ends"] and tuple(about["ends"])
    return KeyedTable(length, columns, source, ids, about["padding"], about["time"], ends)
