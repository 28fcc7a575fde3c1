"""Numbers, tables and explanations as plain text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from nodewise.errors import printable

if TYPE_CHECKING:
    from nodewise.explain.results import Explanation

SHOWN = 10  # rows of each list


def number(value: Any, sign: str = "") -> str:
    """A number to about four digits; text as it is."""
    if isinstance(value, str):
        return value
    return f"{value:{sign},.0f}" if 1000 <= abs(value) < 1e12 else f"{value:{sign}.4g}"


def effect(value: float, probability: Any) -> str:
    """A change of probability, in points; or of a number, in its own units."""
    if not probability:
        return number(value, "+z")
    return format(100 * value, "+.1g" if 0 < abs(value) < 1e-4 else "+z.2f")


def aligned(rows: Iterable[Sequence[Any]]) -> str:
    cells = [list(map(_one_line, row)) for row in rows]
    widths = [min(max(map(len, column)), 40) for column in zip(*cells, strict=True)]
    return "\n".join(("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells)


def described(one: "Explanation", most: int = SHOWN) -> str:
    return "\n".join([*map(_one_line, _answer(one)), *_reasons(one, most)])


def _one_line(text: Any) -> str:
    return printable(" ".join(str(text).split()))


def _answer(one: "Explanation") -> Iterator[str]:
    title = f"{one.id} ({one.name})" if one.name else one.id
    chance = f" The probability of {one.explained} is {one.value:.1%}." if one.explained else ""
    yield f"{title}: predicted {number(one.prediction) or 'no label'}.{chance}"
    if one.known_label:
        yield f"Its known label, {one.known_label}, is not used as evidence here."
    unit = " points" if one.explained else ""
    if one.baseline is not None:
        start = f"{one.baseline:.1%}" if one.explained else number(one.baseline)
        own, graph = (effect(x or 0.0, one.explained) for x in (one.from_node, one.from_graph))
        yield f"From a baseline of {start}, the node itself adds {own} and the graph {graph}{unit}."
    yield f"An effect is how much the answer falls{unit and ', in points,'} without that one thing."


def _reasons(one: "Explanation", most: int) -> Iterator[str]:
    links = [
        {
            "effect": link.effect,
            "attention": None if link.attention is None else f"{link.attention:.0%}",
            "id": link.id,
            "direction": link.direction,
            "known": link.known_label,
            "predicted": None if link.known_label else number(link.prediction),
            "name": link.name,
        }
        for link in one.neighbors[:most]
    ]
    sections: dict[str, list[dict[str, Any]]] = {
        f"Neighbours ({len(links):,} of {one.links:,})": links,
        "Columns, on every node": list(map(vars, one.columns[:most])),
        "Its own words": list(map(vars, one.words[:most])),
    }
    for title, rows in sections.items():
        if rows:
            used = [key for key in rows[0] if key != "effect" and any(row[key] for row in rows)]
            body = [[effect(r["effect"], one.explained), *(r[k] or "" for k in used)] for r in rows]
            yield f"\n{title}\n{aligned([['effect', *used], *body])}"
