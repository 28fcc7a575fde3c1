"""Noticing that two tables spell their ids differently, or are not about the same nodes."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from decimal import Context, Decimal

import pyarrow as pa
import pyarrow.compute as pc

from nodewise.errors import InputError
from nodewise.tables.cells import Column, is_flat, is_text, text_column
from nodewise.tables.ids import as_text
from nodewise.tables.names import listing

_NUMBER = re.compile(r"[-+]?[0-9]{1,40}([.,][0-9]{0,40})?([eE][-+]?[0-9]{1,2})?")
_GROUPED = re.compile(r"[0-9]{1,3}([, ][0-9]{3})+")
_ROUNDED = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+[0-9]{1,2}")
_SHORTENED = re.compile(r"[1-9][.,][0-9]{1,5}E\+1[1-9]")
_WHOLE = re.compile(r"(0|[1-9][0-9]{0,39})\.0|[1-9](\.[0-9]+)?[eE]\+[0-9]{2}")


def check_spelling(strangers: pa.Array, known: pa.Array, here: str, there: str) -> None:
    """Refuse ids of ``here`` that are other spellings of the ``known`` ones of ``there``."""
    if not len(strangers) or not (is_text(strangers) or is_text(known)):
        return
    unknown, ids = as_text(strangers).to_pylist(), as_text(known).to_pylist()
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
            found, expected = zip(*pairs, strict=True)
            raise InputError(
                f"{here} has the id {listing(found, 3)} where {there} has {listing(expected, 3)}. "
                f"These {cause}, and ids are matched as exact text. Write them alike in both, or "
                f"if they really are different nodes, give each a row in {there}."
            )


def check_endpoints(ids: pa.Array, here: str) -> None:
    """Refuse ids, of no node table, among which one node seems to have become two, or two one."""
    if is_text(ids):
        _check_numerals(ids, here)
        _check_lookalikes(ids, here)


def _check_numerals(ids: pa.Array, here: str) -> None:
    """Refuse endpoints that a program took for amounts: ``7`` beside ``7.0``, ``100000`` beside
    R's ``1e+05``, and a spreadsheet's ``1.45647E+14``, which may stand for many ids."""
    amounts = ids.filter(pc.or_(pc.ends_with(ids, ".0"), pc.match_substring(ids, "+"))).to_pylist()
    fix = "or if they really are different nodes, list them in a node table."
    if rounded := list(filter(_SHORTENED.fullmatch, amounts)):
        raise InputError(
            f"{here} has the ids {listing(rounded, 3)}, as a spreadsheet rounds long numbers, so "
            f"different ids may have become one. Export those columns as text, {fix}"
        )
    plain = {f"{Decimal(id_):.0f}": id_ for id_ in amounts if _WHOLE.fullmatch(id_)}
    if plain and (both := ids.filter(pc.is_in(ids, text_column(list(plain)))).to_pylist()):
        raise InputError(
            f"{here} has both the ids {both[0]!r} and {plain[both[0]]!r}, and ids are matched as "
            f"exact text. Write them alike, {fix}"
        )


def _check_lookalikes(ids: pa.Array, here: str) -> None:
    """Refuse two endpoints that differ only in a kind of space, or in how an accent is encoded."""
    if not pc.string_is_ascii(ids).false_count:
        return
    shown = pc.replace_substring_regex(pc.utf8_normalize(ids, "NFD"), r"\p{Zs}", " ")
    shown = pc.replace_substring_regex(shown, "[\u200b\ufeff]", "")
    values, counts = pc.value_counts(shown).flatten()
    if len(values) < len(ids):
        one, other = ids.filter(pc.equal(shown, values.filter(pc.greater(counts, 1))[0]))[:2]
        raise InputError(
            f"{here} has the ids {one.as_py()!a} and {other.as_py()!a}, which look the same: they "
            "differ only in a no-break or invisible space, or in an accent's encoding. Write them "
            "alike, or if they really are different nodes, list them in a node table."
        )


def strays_among_numbers(ids: pa.Array, here: str) -> list[str]:
    """A remark on a few endpoints such as ``NA`` or ``#REF!``, where all others are numbers."""
    ids = as_text(ids)
    strays = ids.filter(pc.invert(pc.utf8_is_digit(ids)))[:6].to_pylist()
    remark = f"{here}: most ids are whole numbers, but these are nodes too: {listing(strays)}."
    return [remark] if 0 < len(strays) <= min(5, len(ids) // 10) else []


def share_held(column: Column, ids: pa.Array) -> float:
    """The share of ``ids`` that are among a column's cells."""
    if not is_flat(column) or not len(ids):
        return 0.0
    return pc.mean(pc.is_in(as_text(ids), as_text(column))).as_py()


def mostly_unknown(
    unknown: pa.Array, ids: pa.Array, here: str, there: str, columns: Mapping[str, Column], fix: str
) -> InputError:
    """The error for two tables that share few ids. ``columns`` are the others of ``there``."""
    for name, column in columns.items():
        if share_held(column, unknown[:1000]) > 0.5:
            fix = f"Its column {name!r} does hold them: say --id {name!r}."
            break
    return InputError(
        f"Most ids in {here} match no node in {there}: the first has {listing(unknown, 4)}, and "
        f"the second has {listing(ids, 4) or 'no rows'}. {fix}"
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
