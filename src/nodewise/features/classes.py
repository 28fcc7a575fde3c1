"""Which values of the target are labels, and what each class is called."""

from collections import Counter
from collections.abc import Iterable

from nodewise.errors import InputError
from nodewise.features.cells import Cells
from nodewise.features.words import fold, in_order, is_code, items, quote
from nodewise.tables.blanks import MISSING, NO_VALUE
from nodewise.tables.numbers import is_number, plain_number

MAX_CLASSES = 10_000
_DOUBTFUL = frozenset({"-1", "unknown", "unlabeled", "unlabelled", "missing"})


class Tally:
    """How often each value occurs, by folded key and by spelling."""

    def __init__(self, entries: Iterable[tuple[str, str, int]]) -> None:
        self.counts: Counter[str] = Counter()
        self.spellings: dict[str, Counter[str]] = {}
        for key, text, count in entries:
            self.counts[key] += count
            self.spellings.setdefault(key, Counter())[text] += count

    @classmethod
    def of(cls, cells: Cells) -> "Tally":
        values = cells.values
        return cls(zip(values.keys, values.texts, values.counts.tolist(), strict=True))

    @classmethod
    def of_items(cls, cells: Cells, delimiters: str) -> "Tally":
        """Of the labels inside cells that hold several."""
        lists = zip(cells.values.distinct, cells.values.counts.tolist(), strict=True)
        return cls((fold(tag), tag, n) for cell, n in lists for tag in items(cell, delimiters))

    def without(self, keys: Iterable[str]) -> "Tally":
        for key in keys:
            self.counts.pop(key, None)
        return self

    def name(self, key: str) -> str:
        """The commonest spelling; for a number its plain form, leading zeros kept."""
        spellings = self.spellings[key]
        text = min(spellings, key=lambda text: (-spellings[text], text))
        numeral = plain_number(key) is not None and not text.isalnum()
        return key if numeral or fold(text) != key else text

    def names(self) -> tuple[str, ...]:
        return tuple(self.name(key) for key in in_order(self.counts))


def blank_words(tally: Tally, unlabeled: set[str], kept: set[str]) -> tuple[set[str], list[str]]:
    """The keys that mean no label, and a remark on each doubtful word that occurs."""
    others = [key for key in tally.counts if key not in NO_VALUE and key not in unlabeled]
    blanks, remarks = set(MISSING), []
    if len(others) > 1 and all(is_number(key) for key in others):
        blanks |= NO_VALUE - _DOUBTFUL
    for key in sorted((NO_VALUE & tally.counts.keys()) - unlabeled - kept - _DOUBTFUL):
        name, rows = tally.name(key), f"{tally.counts[key]:,} rows"
        if key in blanks and not is_code(name, [tally.name(other) for other in others]):
            remarks.append(
                f"{name!r} in the target ({rows}) is read as no label; "
                f"--keep-label={name} makes it a class."
            )
        else:
            blanks.discard(key)
            remarks.append(_taken_as_label(name, rows))
    return (blanks - kept) | unlabeled, remarks


def _taken_as_label(name: str, rows: str) -> str:
    return (
        f"{name!r} in the target ({rows}) is taken as a real label; "
        f"if it means no label, add --unlabeled={name}."
    )


def check_doubtful(
    tally: Tally, cells: Cells, kept: set[str], asked: str | None, amounts: bool
) -> list[str]:
    """Ask what ``-1`` or ``unknown`` means among classes; among amounts, if it is the commonest."""
    remarks, most, total = [], max(tally.counts.values()), tally.counts.total()
    for key in sorted((_DOUBTFUL & tally.counts.keys()) - kept):
        name, count, two = tally.name(key), tally.counts[key], len(tally.counts) == 2
        signed = key == "-1" and any(k[:1] == "-" and k != key for k in tally.counts)
        if (two and asked == "binary") or (signed and count < 0.1 * total):
            continue
        commonest = count == most and (count > 1 or key != "-1")
        # -1 is a label beside -2, and beside a single other class, which could not stand alone.
        plausible = amounts or signed or (two and key == "-1")
        if commonest or not plausible:
            which = "the commonest value" if commonest else "one of the classes"
            raise InputError(
                f"{cells.where}: {which} is {name!r} ({count:,} of {total:,} labels), which "
                f"often means no label. If it does, add --unlabeled={name}; if it is a real "
                f"label, add --keep-label={name}."
            )
        remarks.append(_taken_as_label(name, f"{count:,} rows"))
    return remarks


def class_names(tally: Tally, cells: Cells) -> tuple[tuple[str, ...], list[str]]:
    check_class_count(len(tally.counts), cells)
    merged = [key for key in in_order(tally.counts) if len(tally.spellings[key]) > 1]
    remarks = [
        f"{quote(sorted(tally.spellings[key]))} are read as one class, {tally.name(key)!r}."
        for key in merged[:5]
    ]
    if len(merged) > 5:
        remarks.append(f"{len(merged) - 5:,} more classes have several spellings.")
    return tally.names(), remarks


def check_class_count(count: int, cells: Cells) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"{cells.where} has {count:,} classes; the limit is {MAX_CLASSES:,}. "
            "Merge the rare ones, or use --task regression if these are amounts."
        )
