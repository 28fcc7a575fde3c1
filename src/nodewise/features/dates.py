"""Dates and times as people write them, whatever the machine's locale and time zone.

Texts that differ only in their digits have one shape, such as ``00/00/0000``. A shape is parsed
once, to a matrix that takes the digits of all its texts to their fields.
"""

import re
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nodewise.features.words import NO_VALUE
from nodewise.io.index import IdIndex
from nodewise.io.texts import Texts
from nodewise.ops.csr import group

_LONGEST = 48
_SHAPE = bytes.maketrans(b"123456789", b"000000000")
_FIELDS = _YEAR, _MONTH, _DAY, _HOUR, _SECONDS, _HALF, _ORDER = range(7)
_OPEN, _DOTTED = 1, 2  # 03/04/2020 and 03.04.2020, whose 03 is held as the month
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(
    r"[T ,]{1,3}(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([ap]m)? ?"
    r"(?:z|utc|gmt|([+-])(\d\d):?(\d\d)?)?$",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)|(\d{4})-(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)")
_NAMED = re.compile(r"(?:(\d\d?)[- ])?([a-z]{3,9})\.?[- ](?:(\d\d?),? )?(\d{4}|\d\d)")


class Moments(NamedTuple):
    """``fields`` has a column per text, of zeros where that is no date."""

    fields: np.ndarray
    stated: np.ndarray  # neither blank nor a word for blank

    @classmethod
    def of(cls, texts: Texts) -> "Moments":
        data, bounds = texts.packed()
        shapes = np.frombuffer(data.tobytes().translate(_SHAPE), np.uint8)
        codes = (index := IdIndex()).add(Texts.between(shapes, bounds))
        firsts, order = group(codes, len(index.texts))
        fields, digits = np.zeros((len(_FIELDS), len(texts)), np.int32), data - shapes
        for number, shape in enumerate(index.texts):
            if len(shape) <= _LONGEST and (matrix := _matrix(shape)) is not None:
                rows = order[firsts[number] : firsts[number + 1]]
                own = sliding_window_view(digits, len(matrix) - 1)[bounds[rows]]
                place = rows if len(rows) < len(texts) else slice(None)
                fields[:, place] = (own @ matrix[:-1] + matrix[-1]).T
        stated = [bool(shape) and shape.casefold() not in NO_VALUE for shape in index.texts]
        return cls(fields, np.array(stated, bool)[codes])

    @property
    def day_first(self) -> bool | None:
        """Whether the day comes first in 03/04/2020, if another date tells."""
        year_last = self.fields[_ORDER] > 0
        days, months = (np.count_nonzero(year_last & (self.fields[k] > 12)) for k in (_MONTH, _DAY))
        return None if days == months else bool(days > months)

    @property
    def ambiguous(self) -> bool:
        unsure = (self.fields[_ORDER] == _OPEN) & (self.fields[_MONTH] != self.fields[_DAY])
        return bool(unsure.any()) and self.day_first is None

    def seconds(self, day_first: bool) -> np.ndarray:
        """Since 1970; NaN for what is no date."""
        year, month, day, hour, seconds, half, order = self.fields
        if (swapped := order >= (_OPEN if day_first else _DOTTED)).any():
            month, day = np.where(swapped, day, month), np.where(swapped, month, day)
        if (year < 100).any():
            year = year + np.select([year < 69, year < 100], [2000, 1900])
        if half.any():
            hour = np.where(half > 0, hour % 12 + 12 * (half - 1), hour)
        months = 12 * (year - 1970) + month - 1
        least = months.min(initial=0)
        firsts = np.arange(least, months.max(initial=0) + 2).astype("M8[M]").astype("M8[D]")
        start, end = (firsts.view(np.int64)[k:].take(months - least) for k in (0, 1))
        real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
        return np.where(real, (start + (day - 1)) * 86_400 + (hour * 3_600 + seconds), np.nan)


def _matrix(shape: str) -> np.ndarray | None:
    """What a unit of each byte adds to each field, and in a last row what the shape itself does."""
    clock = _CLOCK.search(shape)
    text = shape[: clock.start()] if clock else shape
    date = (
        _YEAR_FIRST.fullmatch(text) or _YEAR_LAST.fullmatch(text) or _NAMED.fullmatch(text.lower())
    )
    if date is None or (date.re is _NAMED and date[2][:3] not in _MONTHS):
        return None
    matrix = np.zeros((len(shape.encode()) + 1, len(_FIELDS)), np.float32)

    def add(field: int, match: re.Match[str], *choices: int, unit: int = 1) -> bool:
        for part in (part for part in choices if match[part]):
            end, size = len(shape[: match.end(part)].encode()), len(match[part])
            matrix[end - size : end, field] += unit * 10 ** np.arange(size)[::-1]
            matrix[-1, field] += unit * int(match[part])  # digits of other scripts stay in a shape
            return True
        return False

    if date.re is _YEAR_LAST:
        for field, part in ((_MONTH, 1), (_DAY, 3), (_YEAR, 4)):
            add(field, date, part)
        matrix[-1, _ORDER] = _DOTTED if date[2] == "." else _OPEN
    else:
        named = date.re is _NAMED
        add(_YEAR, date, *((4,) if named else (1, 5)))
        if named:
            matrix[-1, _MONTH] = _MONTHS.index(date[2][:3]) + 1
        else:
            add(_MONTH, date, 3, 6)
        if not add(_DAY, date, *((1, 3) if named else (4,))):
            matrix[-1, _DAY] = 1
    if clock:
        add(_HOUR, clock, 1)
        behind = 1 if clock[5] == "-" else -1
        for part, unit in ((2, 60), (3, 1), (6, behind * 3_600), (7, behind * 60)):
            add(_SECONDS, clock, part, unit=unit)
        matrix[-1, _HALF] = ["", "am", "pm"].index((clock[4] or "").lower())
    return matrix
