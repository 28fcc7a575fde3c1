"""An explanation as plain data.

Every ``effect`` is the explained value less its value without the thing named, so it is positive
for what speaks for the answer. Its ``log_odds`` is the same difference in the class's log-odds,
or None for regression.
"""

from dataclasses import asdict, dataclass, field
from typing import Any

from nodewise.explain.html import render
from nodewise.explain.text import described


@dataclass(frozen=True)
class Neighbor:
    """One link. ``direction`` is ``in`` or ``out`` on a directed graph."""

    id: str
    name: str | None
    known_label: str | None
    prediction: str | float
    direction: str | None
    attention: float | None
    effect: float
    log_odds: float | None = None


@dataclass(frozen=True)
class ColumnEffect:
    """A column, blanked for every node. ``value`` is the node's own cell, if it has one."""

    column: str
    effect: float
    log_odds: float | None = None
    value: str | None = None


@dataclass(frozen=True)
class WordEffect:
    """A word or tag, deleted from the node's own cell."""

    column: str
    word: str
    effect: float
    log_odds: float | None = None


@dataclass(frozen=True)
class RowEffect:
    """An edge's row or another table's, left out of the node's aggregates."""

    table: str
    id: str
    name: str | None
    effect: float
    log_odds: float | None = None


@dataclass(frozen=True)
class Explanation:
    """Why one node got its answer, with its own label treated as unknown.

    Attributes:
        explained: the class whose probability is ``value``; None for regression.
        baseline: the value with neither features nor links.
        from_node, from_graph: their shares of ``value - baseline``, which they add up to.
        links: how many links the node has; around a hub, ``neighbors`` holds only some.
        neighbors, columns, words, rows: strongest first.
        log_odds: of the explained class.
        lower, upper: for regression, the interval around ``value``, if it is bounded.
    """

    id: str
    name: str | None
    known_label: str | None
    prediction: str | float
    explained: str | None
    value: float
    baseline: float | None
    from_node: float | None
    from_graph: float | None
    links: int
    neighbors: list[Neighbor]
    columns: list[ColumnEffect]
    words: list[WordEffect]
    log_odds: float | None = None
    lower: float | None = None
    upper: float | None = None
    rows: list[RowEffect] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """What ``nodewise explain --json`` prints."""
        return asdict(self)

    def __str__(self) -> str:
        return described(self)

    def _repr_html_(self) -> str:
        return Explanations([self])._repr_html_()


class Explanations(list[Explanation]):
    def __str__(self) -> str:
        return "\n\n".join(map(str, self))

    def _repr_html_(self) -> str:
        return render("explain/explanations", explanations=self)
