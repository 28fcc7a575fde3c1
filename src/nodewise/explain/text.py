"""Numbers, tables and explanations as plain text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from nodewise.errors import printable

if TYPE_CHECKING:
    from nodewise.explain.results import Explanation

SHOWN = 10  # rows of each list


def number(value: float, sign: str = "") -> str:
    """To about four digits."""
    return f"{value:{sign},.0f}" if 1000 <= abs(value) < 1e12 else f"{value:{sign}.4g}"


def answer(value: str | int | float) -> str:
    """A predicted number, rounded; or a class as it is, which may be a whole number or a bool."""
    if isinstance(value, float):
        return number(value)
    return str(value) or "no label"


def chance(probability: float) -> str:
    """In percent, and never rounded to a certainty."""
    if probability >= 0.995:
        return "over 99%"
    if probability < 0.001:
        return "under 0.1%"
    return f"{probability:.1%}" if probability < 0.01 else f"{probability:.0%}"


def effect(value: float, probability: bool) -> str:
    """A change of probability, in points; or of a number, in its own units."""
    if not probability:
        return number(value, "+z")
    return format(100 * value, "+.1g" if 0 < abs(value) < 1e-4 else "+z.2f")


def shortened(text: str, most: int = 40) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def aligned(rows: Iterable[Sequence[Any]]) -> str:
    cells = [list(map(_one_line, row)) for row in rows]
    widths = [min(max(map(len, column)), 90) for column in zip(*cells, strict=True)]
    return "\n".join(("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells)


def described(one: "Explanation", most: int = SHOWN) -> str:
    return "\n".join([*map(_one_line, _answer(one)), *_reasons(one, most)])


def _one_line(text: Any) -> str:
    return printable(" ".join(str(text).split()))


def _answer(one: "Explanation") -> Iterator[str]:
    classes = one.explained is not None
    title = f"{one.id} ({one.name})" if one.name else one.id
    likelihood = f" The probability of {one.explained} is {one.value:.1%}." if classes else ""
    if one.lower is not None and one.upper is not None:
        likelihood = f" Its interval is {number(one.lower)} to {number(one.upper)}."
    yield f"{title}: predicted {answer(one.prediction)}.{likelihood}"
    if one.known_label is not None:
        yield f"Its known label, {one.known_label}, is not used as evidence here."
    if one.baseline is not None:
        start = f"{one.baseline:.1%}" if classes else number(one.baseline)
        own, graph = effect(one.from_node or 0.0, classes), effect(one.from_graph or 0.0, classes)
        unit = " points" if classes else ""
        yield f"From a baseline of {start}, the node itself adds {own} and the graph {graph}{unit}."
    falls = "falls, in points," if classes else "falls"
    yield f"An effect is how much the answer {falls} without that one thing."


def _reasons(one: "Explanation", most: int) -> Iterator[str]:
    links = [
        {
            "effect": link.effect,
            "log_odds": link.log_odds,
            "attention": None if link.attention is None else f"{link.attention:.0%}",
            "id": link.id,
            "direction": link.direction,
            "known": link.known_label,
            "predicted": answer(link.prediction) if link.known_label is None else None,
            "name": link.name,
        }
        for link in one.neighbors[:most]
    ]
    sections: dict[str, list[dict[str, Any]]] = {
        f"Neighbours ({len(links):,} of {one.links:,})": links,
        "Rows of other tables": list(map(vars, one.rows[:most])),
        "Columns, on every node": [
            vars(column) | {"value": column.value and shortened(column.value)}
            for column in one.columns[:most]
        ],
        "Its own words": list(map(vars, one.words[:most])),
    }
    for title, rows in sections.items():
        if rows:
            yield f"\n{title}\n{_effect_table(rows, one.explained is not None)}"


def _effect_table(rows: list[dict[str, Any]], probability: bool) -> str:
    """The effect first, then the columns that are not blank throughout, and the log-odds."""
    others = [key for key in rows[0] if key not in ("effect", "log_odds")]
    used = [key for key in others if any(row[key] is not None for row in rows)]
    lines = [["effect", *used, "log-odds" if probability else ""]]
    for row in rows:
        cells = ["" if row[key] is None else row[key] for key in used]
        odds = "" if row["log_odds"] is None else f"{row['log_odds']:+z.2f}"
        lines.append([effect(row["effect"], probability), *cells, odds])
    return aligned(lines)
