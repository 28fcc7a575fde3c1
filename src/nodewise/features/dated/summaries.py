"""One fact about an example's past, such as "orders in the last 30 days"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from nodewise.features.blocks.numbers import Number, truth, with_bounds
from nodewise.features.dated.reader import Reader
from nodewise.features.dated.routes import Route
from nodewise.features.encoder import Encoder
from nodewise.features.paths.related import frame_of
from nodewise.graph.history import Past
from nodewise.graph.paths import path_name
from nodewise.graph.timeline import at_rows, column_times
from nodewise.tables.dates import DAY
from nodewise.tables.times import duration_text

YEAR = 364 * DAY  # in whole weeks, so that weekdays match
DURATIONS = ("age", "since last", "since first", "gap")
_WORDING = {
    "count": "{rows} {span}",
    "occasions": "{rows} {span}: number of different times",
    "since last": "{rows}: time since the last",
    "since first": "{rows}: time since the first",
    "gap": "{rows} {span}: mean time between",
    "mean": "{rows} {span}: mean {column}",
    "sum": "{rows} {span}: total {column}",
    "spread": "{rows} {span}: spread of {column}",
    "excess": "{rows} {span}: how far this {column} is above their mean",
    "filled": "{rows} {span}: share with a {column}",
    "usual": "{rows} {span}: share whose {column} is {level:g}",
    "shares": "{rows} {span}: mix of {column}",
    "labels": "{rows} {span}: mean known label",
    "labelled": "{rows} {span}: number of known labels",
}


class Span(NamedTuple):
    """A ``window`` of time, or the ``latest`` so many occasions, or with neither all the past.

    A window ends at the example's time. A ``seasonal`` one starts a year before it instead.
    """

    window: float = 0.0
    latest: int = 0
    seasonal: bool = False

    def slots(self, past: Past) -> tuple[np.ndarray, np.ndarray]:
        """The slot before its first, and its last."""
        if self.seasonal:
            return past.before_window(YEAR), past.before_window(YEAR - self.window)
        if self.window:
            return past.before_window(self.window), past.last
        return past.before_latest(self.latest) if self.latest else past.first, past.last

    def text(self, dates: bool) -> str:
        if self.seasonal:
            return f"in the coming {duration_text(self.window, dates)}, a year ago"
        if self.window:
            return f"in the last {duration_text(self.window, dates).removeprefix('1 ')}"
        if self.latest:
            return "the last time" if self.latest == 1 else f"over the last {self.latest} times"
        return "so far"


class Sources(NamedTuple):
    """What summaries read: through the ``reader``, with each table's converters."""

    reader: Reader
    encoders: Mapping[str, Encoder]
    labels: np.ndarray  # examples × outputs; NaN where a label may not be an input


@dataclass(frozen=True)
class Summary:
    """``levels`` are a category's places in its vocabulary, or a number's most usual value."""

    route: Route
    how: str
    span: Span = Span()  # noqa: RUF009 - it is immutable
    column: str = ""
    levels: Sequence[float] = ()

    @property
    def reads_labels(self) -> bool:
        return self.how in ("labels", "labelled")

    @property
    def width(self) -> int:
        return max(len(self.levels), 1)

    def name(self, dates: bool, ends: Mapping[str, str]) -> str:
        """``ends`` has the user's names for the source and the target of an edge."""
        if self.how == "age":
            return f"time since {path_name(self.route.anchor)}.{self.column}".replace(" .", " ")
        rows, span, level = self.route.name(ends), self.span.text(dates), (*self.levels, 0)[0]
        return _WORDING[self.how].format(rows=rows, span=span, column=self.column, level=level)

    def values(self, sources: Sources) -> np.ndarray:
        """Examples × ``width``, in the column's own units; NaN where there is nothing."""
        reader = sources.reader
        if self.how == "age":
            table = self.route.end(reader.root)
            times = column_times(reader.database, table, self.column).values
            ages = reader.cutoffs - at_rows(times, reader.readable(self.route.anchor))
            return np.where(ages >= 0, ages, np.nan)[:, None]
        past = reader.seen(self.route, self.reads_labels).past
        start, end = reader.once((past, self.span), lambda: self.span.slots(past))
        if self.how in ("occasions", *DURATIONS):
            return self._of_times(past, start)[:, None]
        key = past, self.column, tuple(self.levels)
        running = reader.while_asked(key, lambda: past.running(self._terms(sources)))
        totals = running.take(end, axis=0) - running.take(start, axis=0)
        counts = np.where(totals[:, :1] > 0, totals[:, :1], np.nan)
        if self.how in ("count", "labelled"):
            return totals[:, :1]
        if self.how == "sum":
            return totals[:, 1:2]
        means = totals[:, 1:] / counts
        if self.how == "spread":
            variance = means[:, 1] - means[:, 0] ** 2
            return np.sqrt(np.where(variance < 1e-9 * means[:, 1], 0, variance))[:, None]
        if self.how == "excess":
            return self._column(sources, reader.rows) - means[:, :1]
        if self.how == "filled":
            return totals[:, :1] / np.where(totals[:, 3:] > 0, totals[:, 3:], np.nan)
        return means[:, : self.width]

    def _of_times(self, past: Past, start: np.ndarray) -> np.ndarray:
        occasions = past.last - start
        if self.how == "occasions":
            return occasions.astype(np.float64)
        earliest, latest = past.times[np.minimum(start + 1, past.last)], past.times[past.last]
        if self.how == "gap":
            return (latest - earliest) / np.where(occasions > 1, occasions - 1, np.nan)
        return past.cutoffs - (latest if self.how == "since last" else earliest)

    def _terms(self, sources: Sources) -> np.ndarray:
        """What is summed for each row: first whether it has a value, and then that value."""
        ends = sources.reader.seen(self.route, self.reads_labels).ends
        if self.how == "count":
            return np.ones((len(ends), 1))
        values = sources.labels[ends] if self.reads_labels else self._column(sources, ends)
        filled = np.isfinite(values[:, :1])
        if self.how == "usual":
            values = values == self.levels[0]
        values = np.where(filled, values, 0.0)
        if self.levels:
            return np.hstack([filled, values])
        return np.hstack([filled, values, values**2, np.ones_like(values)])

    def _column(self, sources: Sources, rows: np.ndarray) -> np.ndarray:
        table = self.route.end(sources.reader.root)
        places = self.levels if self.how == "shares" else ()
        return read_column(sources, table, self.column, rows, places)

    def state(self) -> list[Any]:
        return [self.route, self.how, self.span, self.column, list(self.levels)]

    @classmethod
    def from_state(cls, state: Sequence[Any]) -> Self:
        route, how, span, column, levels = state
        return cls(Route.restored(route), how, Span(*span), column, tuple(levels))


def read_column(
    sources: Sources, table: str, column: str, rows: np.ndarray, places: Sequence[float] = ()
) -> np.ndarray:
    """Numbers as they were written; or for a category, 0 or 1 for each of ``places``."""
    encoder, frame = sources.encoders[table], frame_of(sources.reader.database, table)
    if not len(rows):
        return np.zeros((0, max(len(places), 1)))
    block = next(block for block in encoder.blocks if block.name == column)
    whole = 2 * len(rows) > frame.length
    cells = encoder.select(frame).cells(column, slice(None) if whole else rows)
    if places:
        matrix, filled = block.encode(cells)
        values = csr_array(matrix)[:, np.array(places, int)].toarray()
        values[~filled] = np.nan
    elif isinstance(block, Number):
        cells = cells.with_decimal(block.decimal)
        numbers, strays = with_bounds(cells)
        if not block.lenient:
            cells.refuse(strays, "numbers")
        values = numbers.clip(-1e100, 1e100)[:, None]
    else:
        values = np.where((answers := truth(cells)) < 0, np.nan, answers)[:, None]
    return values[rows] if whole else values
