"""The drawing of the tables and their keys. Each table stands left of those that it refers to."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from nodewise.explain.text import shortened

WIDTH, HEIGHT = 150, 42  # of a table's box
_ACROSS, _DOWN, _MARGIN = 220, 62, 24
_LONGEST_NAME = 20


def key_drawing(data: Mapping[str, Any]) -> dict[str, Any] | None:
    """``data`` is what ``describe`` gives."""
    if not data.get("keys"):
        return None
    columns, filled, boxes = _columns(data), Counter[int](), {}
    for name, table in sorted(data["tables"].items()):
        x, y = _ACROSS * columns[name] + 2, _DOWN * filled[columns[name]] + _MARGIN
        filled[columns[name]] += 1
        shown = shortened(name, _LONGEST_NAME)
        boxes[name] = {"x": x, "y": y, "name": name, "shown": shown, "rows": table["rows"]}
    between = defaultdict(list)
    for key in data["keys"]:
        between[key["table"], key["parent"]].append(key["column"])
    arrows = [
        {"path": _curve(boxes[table], boxes[parent]), "title": f"{table}: {', '.join(names)}"}
        for (table, parent), names in between.items()
    ]
    return {
        "width": _ACROSS * max(columns.values()) + WIDTH + 12,
        "height": _DOWN * max(filled.values()) + _MARGIN,
        "box": (WIDTH, HEIGHT),
        "boxes": list(boxes.values()),
        "arrows": arrows,
    }


def _columns(data: Mapping[str, Any]) -> dict[str, int]:
    """The longest chain of keys that ends at each table. A cycle is cut where it closes."""
    children, columns = defaultdict(list), dict[str, int]()
    for key in data["keys"]:
        children[key["parent"]].append(key["table"])

    def column(name: str) -> int:
        if name not in columns:
            columns[name] = -1
            columns[name] = 1 + max(map(column, children[name]), default=-1)
        return columns[name]

    return {name: column(name) for name in sorted(data["tables"])}


def _curve(start: Mapping[str, Any], end: Mapping[str, Any]) -> str:
    x, y = start["x"], start["y"]
    if start is end:
        return f"M{x + WIDTH - 50} {y}c0 -22 30 -22 30 0"
    x, y, to_x, to_y = x + WIDTH, y + HEIGHT // 2, end["x"], end["y"] + HEIGHT // 2
    return f"M{x} {y}C{x + 40} {y} {to_x - 40} {to_y} {to_x} {to_y}"
