"""Whether the first row of a text file or a sheet is names or data."""

import re
from collections import Counter
from collections.abc import Container, Sequence

from nodewise.errors import InputError
from nodewise.io.layout import Layout, words_above_numbers
from nodewise.tables import names
from nodewise.tables.numbers import is_number


def has_header(layout: Layout, known: Container[str] | None) -> bool:
    """``known`` holds ids from the other table, if there is one."""
    first, body = layout.first, layout.body
    if layout.options.header and layout.role != "labels":
        return layout.options.header in ("both", layout.role)
    if layout.ruled or layout.named(first) or names.usual_id(first) is not None:
        return True
    if _counts_up(first) and not any(map(_counts_up, body)):
        return True  # the names that pandas gives to columns
    keys = first[: 2 if layout.role == "edges" else 1]
    if known is not None and any(key in known for key in keys):
        return False
    if not first[0] or words_above_numbers(first, body) or _numbered_names(first, body):
        return True
    if any(map(is_number, first)):
        return False
    shapes = {_shape(cell) for cells in body for cell in cells[: len(keys)]}
    like_ids = all(_shape(key) in shapes and re.search(r"\d", key) for key in keys)
    if layout.role != "edges":
        # A header names every column that has values, and is not itself among them.
        pairs = [pair for cells in body for pair in zip(first, cells, strict=False)]
        return not like_ids and not any(below and top in ("", below) for top, below in pairs)
    seen = Counter(cell for cells in body for cell in cells[:2])
    if any(key in seen for key in keys):
        return False
    if known is not None:
        return True
    if like_ids:
        return False
    if not body or names.paired_ends(first) or not any(_shape(key) in shapes for key in keys):
        return True
    # Names stand alone. So may a first edge, but seldom where hardly any other does.
    lonely = sum(all(seen[cell] == 1 for cell in cells[:2]) for cells in body)
    if len(body) >= 20 and lonely <= len(body) // 50:
        return True
    raise InputError(
        f"{layout.name}, row {layout.first_line}: {names.listing(first)} could be column names or "
        "an edge. Say --header edges if they are names, or --header none if not."
    )


def _counts_up(cells: Sequence[str], stem: str = "", least: int = 4) -> bool:
    counted = ([f"{stem}{k + start}" for k in range(len(cells))] for start in (-1, 0, 1))
    return len(cells) >= least and any(cells[1:] == numbers[1:] for numbers in counted)


def _numbered_names(first: Sequence[str], body: Sequence[list[str]]) -> bool:
    """R's ``V1 V2``, Spark's ``_c0 _c1``, pandas' ``0 1``; unless ids below are numbered so too."""
    stem = first[0].rstrip("01")
    alike = re.compile(re.escape(stem) + r"[-+.]?\d").match
    if not (alike(first[0]) and _counts_up(first, stem, 2)):
        return False
    return bool(body) and not any(alike(cell) for cells in body for cell in cells[:2])


def _shape(cell: str) -> str:
    """``User_17`` and ``Item_3`` have one shape; ``user_id`` has another."""
    return re.sub(r"[A-Z]+", "A", re.sub(r"[^\W\dA-Z_]+", "a", re.sub(r"\d+", "0", cell)))
