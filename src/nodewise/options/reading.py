"""Options that say how files become a graph."""

from dataclasses import dataclass
from typing import Any

from nodewise.options.field import like, option
from nodewise.options.time import TimeOptions

TIME_OPTIONS = ("time", "forecast", "horizon", "as_of", "label_delay")


@dataclass(kw_only=True)
class ReadOptions:
    """Saved with a model, so that ``predict`` reads new files as ``fit`` read the first."""

    id: str | None = option(
        None, "The node table's id column; none numbers its rows from 0.", metavar="COL"
    )
    src: str | None = option(None, "The edge table's source column.", metavar="COL")
    dst: str | None = option(None, "The edge table's target column.", metavar="COL")
    weight: str | None = option(None, "The edge table's weight column, or none.", metavar="COL")
    directed: bool | None = option(None, "Links have a direction; keep the two ways apart.")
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
    # Once the times are settled, this holds each dated table's column.
    time: str | dict[str, str] | None = like(TimeOptions, "time")  # noqa: RUF009 - it is a field
    forecast: str | None = option(
        None, "Predict any(TABLE), count(TABLE), or sum, mean, min, max(TABLE.COL).", metavar="WHAT"
    )
    horizon: str | float | None = option(
        None, "How far ahead a forecast or a dated label looks, such as 30d.", metavar="LENGTH"
    )
    as_of: str | float | None = option(
        None, "When to forecast from; by default the data's end.", metavar="TIME"
    )
    label_delay: str | float | None = option(
        None, "Use earlier labels as inputs, once they are this old.", metavar="LENGTH"
    )


def is_none(option: str | None) -> bool:
    """Whether the user typed ``none`` in place of a column's name."""
    return (option or "").casefold() == "none"
