"""Which columns of an edge table are its ends: by the options, by name, or by shared ids."""

import re
from collections.abc import Container
from dataclasses import dataclass

from nodewise.errors import InputError
from nodewise.files.scratch import slices
from nodewise.io import lookalikes
from nodewise.io.keys import is_fractional, position_of
from nodewise.options.reading import ReadOptions, is_none
from nodewise.tables import names
from nodewise.tables.cells import is_flat, text_column
from nodewise.tables.ids import IdIndex, as_text
from nodewise.tables.numbers import counts_from, is_number
from nodewise.tables.table import Table

_MEASURES = re.compile(r"date|time|year|lat|lon|port$")
_TIME = re.compile(r"(19|20)\d\d|\d{4}-\d\d-\d\d(\b|T).*|\d\d?([./])\d\d?\1\d{4}\b.*")
_FEW_VALUES = 12
_SPANS, _SPAN_ROWS = 20, 2000  # of the rows that are searched for shared ids


@dataclass(frozen=True)
class EdgeColumns:
    src: int
    dst: int
    weight: int | None = None


def edge_columns(table: Table, options: ReadOptions, known: IdIndex | None) -> EdgeColumns:
    """``known`` holds the node table's ids, if there is one."""
    weight = names.usual_weight(table.names)
    if options.weight is not None:
        weight = None if is_none(options.weight) else position_of(table, options.weight)
    elif weight is not None:
        position_of(table, table.names[weight])  # refuses two of that name
    src, dst = (position_of(table, name) if name else None for name in (options.src, options.dst))
    if src is None or dst is None:
        found = _usual_ends(table) or _found_ends(table, weight, known)
        spare = [position for position in found if position not in (src, dst)]
        src, dst = spare[0] if src is None else src, spare[-1] if dst is None else dst
    if len({src, dst, weight}) < 3:
        raise InputError(f"{table.name}: --src, --dst and --weight must be different columns.")
    return EdgeColumns(src, dst, weight)


def named_ends(table: Table) -> tuple[int, int] | None:
    """The ends, where the names of the columns tell."""
    return _usual_ends(table) or _named_pair(table, range(len(table.names)))


def _usual_ends(table: Table) -> tuple[int, int] | None:
    """Not ``start`` and ``end``, or ``from`` and ``to``, where they are the times of a trip."""
    found = names.usual_ends(table.names)
    if found is None or _holds_times(table.sample(found[0]) + table.sample(found[1])):
        return None
    # A channel and a label may be called source and target too. They have few values, none alike.
    sources, targets = ({*table.sample(end)} for end in found)
    if sources.isdisjoint(targets) and len(sources | targets) <= _FEW_VALUES:
        _refuse_rivals(table, found, _named_pairs(table))
    return found


def konect_kind(table: Table) -> str | None:
    """KONECT's files say on their first line that they are ``sym``, ``asym`` or ``bip``."""
    found = re.match(r"%\s*(a?sym|bip)\b", table.comments[0]) if table.comments else None
    return found[1] if found else None


def overlap(table: Table, one: int, other: int) -> float:
    """Of the values that either column has, in rows from all over the table, the share in both."""

    def values(position: int) -> set[str]:
        spans = slices(table.num_rows, max(_SPAN_ROWS, table.num_rows // _SPANS))
        pieces = (table.columns[position][span][:_SPAN_ROWS] for span in spans)
        return {cell for piece in pieces for cell in as_text(piece.unique()).to_pylist() if cell}

    left, right = values(one), values(other)
    return len(left & right) / max(len(left | right), 1)


def _found_ends(table: Table, weight: int | None, known: IdIndex | None) -> tuple[int, int]:
    if konect_kind(table) and len(table.names) > 1:
        return 0, 1
    lookalikes.refuse_matrix(table)
    free = [k for k, column in enumerate(table.columns[:50]) if is_flat(column) and k != weight]
    free = [k for k in free if not (table.is_padding(k) and (table.headed or len(free) > 2))]
    matching = [k for k in free if known is not None and _among(table, k, known)]
    among = matching if len(matching) > 1 else free
    if pair := _named_pair(table, among):
        return pair
    own_id = names.usual_id(table.names)
    if own_id in free and table.names.count(table.names[own_id]) == 1:
        if known is None:
            raise _question(table, "or give it as --nodes if it lists nodes")
        if len(among) > 2:
            free, matching = ([k for k in some if k != own_id] for some in (free, matching))
    if len(free) < 2:
        raise _question(table, "or give it as --nodes if it lists nodes")
    lookalikes.refuse_brackets(table, free[0])
    likely = [k for k in free if k in matching or not _holds_measures(table.sample(k))]
    free = likely if len(likely) > 1 else free
    if len(free) > 2 and lookalikes.is_link(table, *free[:3]):
        del free[1]
    # Small numbers, such as ranks and counts, are among the ids of most graphs by chance.
    telling = [k for k in matching if not all(re.fullmatch(r"\d{0,3}", c) for c in table.sample(k))]
    for columns in (free, telling, matching if matching == free[:2] else []):
        if len(columns) == 2:
            return columns[0], columns[1]
    if _first_two_are_ends(table, *free[:3]):
        return free[0], free[1]
    raise _question(table, "and add --bipartite if they are two kinds of node")


def _named_pair(table: Table, among: Container[int]) -> tuple[int, int] | None:
    pairs = [(src, dst) for src, dst in _named_pairs(table) if src in among and dst in among]
    if not pairs:
        return None
    (src, dst), forms = pairs[0], [re.sub(r"[._]\d$", "", name) for name in table.names]
    if src + 1 < dst < len(forms) - 1 and forms[src + 1] == forms[dst + 1]:
        pairs.append((src + 1, dst + 1))  # as in From Bank, Account, To Bank, Account
    _refuse_rivals(table, pairs[0], pairs[1:])
    return src, dst


def _named_pairs(table: Table) -> list[tuple[int, int]]:
    """Such as ``from_user`` and ``to_user``."""
    return [
        (src, dst)
        for src, dst in names.paired_ends(table.names)
        if not _MEASURES.search(names.folded(table.names[src]))
        if not _holds_times(table.sample(src) + table.sample(dst))
    ]


def _refuse_rivals(table: Table, ends: tuple[int, int], rivals: list[tuple[int, int]]) -> None:
    """If a pair tells far more things apart, as accounts do after banks, either may be meant."""
    things = {*table.sample(ends[0]), *table.sample(ends[1])}
    for src, dst in rivals:
        cells = table.sample(src) + table.sample(dst)
        if len(set(cells)) > 2 * len(things) and not is_fractional(cells):
            raise _question(table, f"as in --src {table.label(src)} --dst {table.label(dst)}")


def _first_two_are_ends(table: Table, first: int, second: int, third: int) -> bool:
    """Whether they are words before a number, or share ids better than the next two. Without a
    header the ends usually come first, so there about as well is enough."""
    cells = [list(filter(None, table.sample(position))) for position in (first, second, third)]
    if [all(map(is_number, column)) for column in cells] == [False, False, True]:
        return True
    shared, rival = overlap(table, first, second), overlap(table, second, third)
    numbers_rows = counts_from(0, cells[0]) or counts_from(1, cells[0])
    return shared > (rival if numbers_rows or table.headed else rival / 2) or not table.num_rows


def _holds_measures(cells: list[str]) -> bool:
    return is_fractional(cells) or _holds_times(cells)


def _holds_times(cells: list[str]) -> bool:
    return any(cells) and all(map(_TIME.fullmatch, filter(None, cells)))


def _among(table: Table, position: int, known: IdIndex) -> bool:
    codes = known.find(text_column(table.sample(position)))
    return 2 * (codes >= 0).sum() > len(codes)


def _question(table: Table, otherwise: str) -> InputError:
    shown = [title for k, title in enumerate(table.titles) if not table.is_padding(k)]
    return InputError(
        f"{table.name} has {names.listing(shown) or 'no columns'}, and nothing says which are the "
        f"source and the target. Name them with --src and --dst, {otherwise}."
    )
