"""When two spellings are one value, and which words stand for blank, yes and no."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress

from nodewise.tables.blanks import MISSING
from nodewise.tables.names import listing
from nodewise.tables.numbers import plain_number

LONGEST_BLANK = max(map(len, MISSING))
YES = frozenset({"1", "true", "yes", "y", "t", "wahr", "vrai", "verdadero"})
NO = frozenset({"0", "false", "no", "n", "f", "falsch", "faux", "falso"})
DELIMITERS = "|;,"


def fold(text: str) -> str:
    """One key for ``Spam`` and ``spam ``, and one for ``1``, ``1.0`` and ``1.0e+00``."""
    key = unicodedata.normalize("NFC", text).casefold().strip()
    if "  " in key or not key.isprintable():
        key = " ".join(key.split())
    number = plain_number(key)
    if number is None or (key.isalnum() and "e" in key):  # 1E2 and 10E1 may be two seats
        return key
    plain = format(number, "f")
    plain = plain.rstrip("0").rstrip(".") if "." in plain else plain
    return "0" if plain == "-0" else plain


def in_order(keys: Iterable[str]) -> list[str]:
    """Folded keys: numbers by value, then words."""
    return sorted(keys, key=lambda key: (plain_number(key) is None, plain_number(key) or 0, key))


def is_code(word: str, others: Collection[str]) -> bool:
    """``NA`` beside ``EU`` and ``AF`` is North America or Namibia; ``Na`` beside ``Cl`` sodium."""

    def shape(text: str) -> tuple[bool, int, bool, bool]:
        return text.isalpha(), len(text), text.isupper(), text.istitle()

    if not word.isalpha() or len(word) > 3 or word.islower():
        return False
    return sum(shape(other) == shape(word) for other in others) >= max(2, 0.7 * len(others))


def are_codes(texts: Collection[str]) -> bool:
    """``105,114,126`` beside ``112`` is a list. Amounts would also start shorter, or hold a 0xx."""
    if not all(re.fullmatch(r"[1-9]\d\d(,[1-9]\d\d)*", text) for text in texts):
        return False
    return len(texts) >= 5 and len({len(text) for text in texts}) > 1 and max(map(len, texts)) > 7


def is_missing(text: str) -> bool:
    """For free text, where ``Nan`` is a town and ``Null`` a surname."""
    return (
        len(text) <= LONGEST_BLANK
        and text.casefold() in MISSING
        and not (text.isalpha() and text.istitle())
    )


def is_bracketed(cell: str) -> bool:
    return cell[:1] + cell[-1:] in ("[]", "{}")


def items(cell: str | tuple[str, ...], delimiters: str = DELIMITERS) -> list[str]:
    """The parts of ``a|b``, of ``["a", "b"]``, of ``['a' 'b']`` or of a real list."""
    parts: Iterable[object]
    if not isinstance(cell, str):
        parts = cell
    elif is_bracketed(cell):
        parts = _listed(cell[1:-1], delimiters)
    elif len(delimiters) == 1:
        parts = cell.split(delimiters)
    else:
        parts = re.split(f"[{re.escape(delimiters)}]", cell)
    return [text for part in parts if (text := str(part).strip())]


def _listed(inside: str, delimiters: str) -> Iterable[object]:
    with suppress(ValueError, RecursionError):
        return json.loads(f"[{inside}]", parse_float=str, parse_int=str)
    if inside.lstrip()[:1] in ("'", '"'):
        return [quoted[1:-1] for quoted in re.findall(r"'[^']*'|\"[^\"]*\"", inside)]
    marks = f"[{re.escape(delimiters)},]"
    return re.split(marks, inside) if re.search(marks, inside) else inside.split()


def quote(values: Iterable[object], most: int = 4) -> str:
    """A few values for a message, with control characters escaped and long ones cut."""
    return listing(list(values), most)
