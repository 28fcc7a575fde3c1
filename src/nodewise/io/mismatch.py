"""Noticing that two tables spell their ids differently, or are not about the same nodes."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from decimal import Context, Decimal
from itertools import filterfalse, islice

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.graph import Column
from nodewise.io.cells import text
from nodewise.io.names import listing

_NUMBER = re.compile(r"[-+]?[0-9]{1,40}([.,][0-9]{0,40})?([eE][-+]?[0-9]{1,2})?")
_GROUPED = re.compile(r"[0-9]{1,3}([, ][0-9]{3})+")
_ROUNDED = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+[0-9]{1,2}")
_SHORTENED = re.compile(r"[1-9][.,][0-9]{1,5}E\+1[1-9]")
_WHOLE = re.compile(r"(0|[1-9][0-9]{0,39})\.0|[1-9](\.[0-9]+)?[eE]\+[0-9]{2}")


def check_spelling(unknown: Sequence[str], ids: np.ndarray, here: str, there: str) -> None:
    """Refuse ``unknown`` ids (of ``here``) that are other spellings of ``ids`` (of ``there``)."""
    if not len(unknown):
        return
    tests: list[tuple[str, Callable[[str], object], Sequence[str]]] = [
        ("differ only in letter case, accents' encoding or quotes", _loose, unknown),
        ("are the same number written differently", _number, unknown),
    ]
    rounded = [cell for cell in unknown if _ROUNDED.fullmatch(cell)]
    for digits in sorted({len(re.sub(r"[.,]|[eE].*", "", cell)) for cell in rounded})[-3:]:
        tests.append(("are a number and a spreadsheet's rounding of it", _rounder(digits), rounded))
    for cause, form, cells in tests:
        forms = {form(cell): cell for cell in cells}
        forms.pop(None, None)
        pairs = [(forms[key], id_) for id_ in ids if (key := form(id_)) in forms] if forms else []
        if pairs:
            ours, theirs = zip(*pairs, strict=True)
            raise InputError(
                f"{here} has the id {listing(ours, 3)} where {there} has {listing(theirs, 3)}. "
                f"These {cause}, and ids are matched as exact text. Write them alike in both, or "
                f"if they really are different nodes, give each a row in {there}."
            )


def check_numerals(ids: Sequence[str], here: str) -> None:
    """Refuse endpoints that a program took for amounts: ``7`` beside ``7.0``, ``100000`` beside
    R's ``1e+05``, and a spreadsheet's ``1.45647E+14``, which may stand for many ids."""
    dressed = [id_ for id_ in ids if id_.endswith(".0") or "+" in id_]
    fix = "or if they really are different nodes, list them in a node table."
    if rounded := list(filter(_SHORTENED.fullmatch, dressed)):
        raise InputError(
            f"{here} has the ids {listing(rounded, 3)}, as a spreadsheet rounds long numbers, so "
            f"different ids may have become one. Export those columns as text, {fix}"
        )
    plain = {f"{Decimal(id_):.0f}": id_ for id_ in dressed if _WHOLE.fullmatch(id_)}
    if plain and (both := sorted(plain.keys() & ids)):
        raise InputError(
            f"{here} has both the ids {both[0]!r} and {plain[both[0]]!r}, and ids are matched as "
            f"exact text. Write them alike, {fix}"
        )


def strays_among_numbers(ids: Sequence[str], here: str) -> list[str]:
    """A remark on a few endpoints such as ``NA`` or ``#REF!``, where all others are numbers."""
    strays = list(islice(filterfalse(str.isdigit, ids), 6))
    remark = f"{here}: most ids are whole numbers, but these are nodes too: {listing(strays)}."
    return [remark] if 0 < len(strays) <= min(5, len(ids) // 10) else []


def mostly_unknown(
    unknown: Sequence[str],
    ids: np.ndarray,
    here: str,
    there: str,
    columns: Mapping[str, Column],
    fix: str,
) -> InputError:
    """The error for two tables that share few ids. ``columns`` are the others of ``there``."""
    wanted = set(unknown[:1000])
    for name, column in columns.items():
        if column.ndim == 1 and 2 * len(wanted.intersection(map(text, column))) > len(wanted):
            fix = f"Its column {name!r} does hold them: say --id {name!r}."
            break
    return InputError(
        f"Most ids in {here} match no node in {there}: the first has {listing(unknown, 4)}, and "
        f"the second has {listing(ids.tolist(), 4) or 'no rows'}. {fix}"
    )


def _loose(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u200b", "").replace("\ufeff", "")
    return cell.casefold().strip("\"'")


def _number(cell: str) -> Decimal | None:
    if _GROUPED.fullmatch(cell):
        return Decimal(re.sub("[, ]", "", cell))
    return Decimal(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def _rounder(digits: int) -> Callable[[str], Decimal | None]:
    context = Context(prec=digits, rounding="ROUND_HALF_UP")
    return lambda cell: None if (number := _number(cell)) is None else context.plus(number)
