"""Tables that have an object for each row: JSON, and Python's lists of dicts."""

import json
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.io import limits
from nodewise.io.files import File, reading
from nodewise.io.utf8 import as_utf8
from nodewise.options.reading import ReadOptions
from nodewise.tables.cells import text
from nodewise.tables.convert import as_columns
from nodewise.tables.names import listing
from nodewise.tables.table import Table


def records_table(name: str, records: Sequence[Mapping[Any, Any]]) -> Table:
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    limits.check_blanks(len(keys) * len(records), sum(map(len, records)), name)
    columns = as_columns([[record.get(key) for record in records] for key in keys])
    return Table(name, [text(str(key)) or "" for key in keys], columns)


def holds_both(file: File, options: ReadOptions) -> bool:
    """Whether a JSON file is one object with a list of nodes, as NetworkX and D3 write."""
    return isinstance(_content(file, options), dict)


def json_table(file: File, role: str, options: ReadOptions) -> Table:
    """JSON Lines, one list of records, or an object with a list of nodes and one of edges."""
    records = _content(file, options)
    with reading(file.name, "JSON"):
        if isinstance(records, dict):
            records = _edges(file.name, records) if role == "edges" else records["nodes"]
        if not isinstance(records, list) or not all(isinstance(r, dict) for r in records):
            raise InputError(
                f'{file.name} must hold one object per row, such as {{"id": "a", "age": 3}}.'
            )
        if all(isinstance(record.get("data"), dict) and "id" not in record for record in records):
            records = [record["data"] for record in records]  # as Cytoscape wraps them
        if all(isinstance(record.get("attributes", {}), dict) for record in records):
            records = [record.pop("attributes", {}) | record for record in records]  # Sigma's
        table = records_table(file.name, records)
    table.lines, table.remarks = file.parsed["lines"], list(file.parsed["remarks"])
    return table


def _content(file: File, options: ReadOptions) -> Any:
    """The records, or the object that has ``nodes``."""
    if not file.parsed:
        data, remarks = as_utf8(file, options.encoding)
        whole = str(data, "utf-8")
        rows = {n: line for n, line in enumerate(whole.split("\n"), 1) if line.strip()}
        first = next(iter(rows.values()), "").strip()
        by_line = first.startswith("{") and first.endswith("}")
        values = [_parse(file.name, row, n) for n, row in (rows if by_line else {1: whole}).items()]
        content, lines = (values, np.array(list(rows))) if by_line else (values[0], None)
        if len(values) == 1 and isinstance(values[0], dict):
            graph = values[0].get("elements", values[0])
            if isinstance(graph, dict) and "nodes" in graph:
                content, lines = graph, None
            elif not by_line or any(map(_holds_objects, values[0].values())):
                raise _unknown_layout(file.name, values[0])
        file.parsed.update(content=content, lines=lines, remarks=remarks)
    return file.parsed["content"]


def _holds_objects(value: Any) -> bool:
    return any(isinstance(item, dict) for item in (value if isinstance(value, list) else [value]))


def _edges(name: str, graph: dict[str, Any]) -> Any:
    for key in ("edges", "links"):
        if key in graph:
            return graph[key]
    if "adjacency" not in graph:
        raise _unknown_layout(name, graph)
    return [
        {"source": node["id"], "target": link.pop("id"), **link}
        for node, links in zip(graph["nodes"], graph["adjacency"], strict=True)
        for link in links
    ]


def _unknown_layout(name: str, content: dict[str, Any]) -> InputError:
    return InputError(
        f"{name} is one JSON object with the keys {listing(list(content))}, a layout that is not "
        "read. Give a list of records, or an object with the lists nodes and edges."
    )


def _parse(name: str, content: str, line: int) -> Any:
    with reading(name, "JSON"):
        try:
            return json.loads(content)
        except json.JSONDecodeError as error:
            place = f"{name}, row {line + error.lineno - 1}, character {error.colno}"
            raise InputError(f"{place}: this is not valid JSON ({error.msg}). Mend it.") from error
