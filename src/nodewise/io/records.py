"""Tables in JSON, an object for each row."""

import json
import re
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.io.files import File, chunks
from nodewise.io.session import Session
from nodewise.io.table import MemoryTable, Table


def holds_both(file: File) -> bool:
    """Whether a JSON file is one object with a list of nodes, as NetworkX and D3 write."""
    return any(re.search(rb'"nodes"\s*:\s*\[\s*\{', chunk) for chunk in chunks(file.path))


def json_table(name: str, content: str, role: str, session: Session) -> Table:
    """JSON Lines, one list of records, or an object with a list of nodes and one of edges."""
    numbered = [(n, line) for n, line in enumerate(content.split("\n"), 1) if line.strip()]
    by_line = bool(numbered) and numbered[0][1].strip().startswith("{")
    by_line = by_line and numbered[0][1].strip().endswith("}")
    records = [_parse(name, line, n) for n, line in (numbered if by_line else [(1, content)])]
    if len(records) == 1 and isinstance(records[0], dict) and "nodes" in records[0]:
        keys = ("edges", "links") if role == "edges" else ("nodes",)
        records, by_line = next((records[0][key] for key in keys if key in records[0]), []), False
    elif not by_line:
        records = records[0]
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError(f'{name} must hold one object per row, such as {{"id": "a", "age": 3}}.')
    table = MemoryTable.from_records(name, records, session)
    table.lines = np.array([n for n, _ in numbered]) if by_line else None
    return table


def _parse(name: str, content: str, line: int) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        place = f"{name}, row {line + error.lineno - 1}, character {error.colno}"
        raise InputError(f"{place}: this is not valid JSON ({error.msg}). Mend it.") from error
