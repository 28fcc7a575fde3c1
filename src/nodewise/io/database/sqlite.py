"""The tables of a SQLite database, and the keys that it declares."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nodewise.io import limits
from nodewise.io.database.manifest import Schema, TableKeys
from nodewise.io.files import reading
from nodewise.tables.convert import as_columns
from nodewise.tables.table import Table

_TABLES = (
    "SELECT name FROM sqlite_master WHERE type = 'table' AND substr(name, 1, 7) != 'sqlite_' "
    "AND sql NOT LIKE 'CREATE VIRTUAL%' ORDER BY name"
)


def is_sqlite(path: Path) -> bool:
    if not path.is_file():
        return False
    with reading(str(path), "SQLite"), path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    address = f"{path.resolve().as_uri()}?mode=ro"
    with reading(str(path), "SQLite"), closing(sqlite3.connect(address, uri=True)) as connection:
        yield connection


def declared_keys(path: Path) -> tuple[Schema, list[str]]:
    """Every table's keys, and remarks on those that cannot be followed."""
    schema, remarks = Schema(), []
    with _connected(path) as connection:
        for (name,) in connection.execute(_TABLES).fetchall():
            found = connection.execute("SELECT name FROM pragma_table_info(?) WHERE pk", [name])
            primary = [column for (column,) in found]
            schema[name] = TableKeys(primary[0] if len(primary) == 1 else None)
        spelled = {name.lower(): name for name in schema}  # SQL ignores case
        for name, keys in schema.items():
            query = 'SELECT id, "from", "table", "to" FROM pragma_foreign_key_list(?)'
            rows = connection.execute(query, [name]).fetchall()
            widths = Counter(row[0] for row in rows)
            for number, column, table, wanted in reversed(rows):
                parent = spelled.get(table.lower(), table)
                own = (schema[parent].pkey or "") if parent in schema else wanted or ""
                if widths[number] == 1 and (wanted or own).lower() == own.lower():
                    keys.fkeys[column] = parent
                else:
                    remarks.append(
                        f"{name}.{column} is not followed to {parent}: a key must be one column, "
                        "and hold the other table's primary key."
                    )
    return schema, remarks


def sqlite_table(path: Path, name: str) -> Table:
    quoted, title = '"' + name.replace('"', '""') + '"', f"{path}, table {name!r}"
    with _connected(path) as connection:
        (count,) = connection.execute(f"SELECT count(*) FROM {quoted}").fetchone()
        limits.check_count(count, limits.NODES, "rows", title)
        cursor = connection.execute(f"SELECT * FROM {quoted}")
        names, rows = [column[0] for column in cursor.description], cursor.fetchall()
    return Table(title, names, as_columns([[row[k] for row in rows] for k in range(len(names))]))
