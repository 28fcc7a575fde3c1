"""Options that say how files become a graph."""

from dataclasses import dataclass
from typing import Any

from nodewise.options.field import option


@dataclass(kw_only=True)
class ReadOptions:
    """Saved with a model, so that ``predict`` reads new files as ``fit`` read the first."""

    id: str | None = option(
        None, "The node table's id column; none numbers its rows from 0.", metavar="COL"
    )
    src: str | None = option(None, "The edge table's source column.", metavar="COL")
    dst: str | None = option(None, "The edge table's target column.", metavar="COL")
    weight: str | None = option(None, "The edge table's weight column, or none.", metavar="COL")
    directed: bool | None = option(None, "Keep in- and out-neighbours apart.")
    bipartite: bool | None = option(
        None, "Sources and targets are two kinds of node, so user 1 is not item 1."
    )
    header: str | None = option(
        None,
        "Which tables start with column names; found by default.",
        choices=("both", "nodes", "edges", "none"),
    )
    decimal: str | None = option(
        None, "The decimal mark, where a file leaves it open.", choices=("point", "comma")
    )
    encoding: str | None = option(
        None, "The encoding of files that are not UTF-8, such as cp1251.", metavar="NAME"
    )
    node_sheet: str | None = option(None, "The workbook's sheet of nodes.", metavar="NAME")
    edge_sheet: str | None = option(None, "The workbook's sheet of edges.", metavar="NAME")
    schema: str | dict[str, Any] | None = option(  # noqa: RUF009 - it is a field
        None, "A manifest of the keys between --tables; found by default.", metavar="FILE"
    )
    per: str | None = option(
        None, "The table whose rows are answered; by default the target's.", metavar="TABLE"
    )


def is_none(option: str | None) -> bool:
    """Whether the user typed ``none`` in place of a column's name."""
    return (option or "").casefold() == "none"
