"""Rows in order of time under the row that owns them, and sums over those before a cut-off."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nodewise.ops.adjacency import check_range
from nodewise.ops.cpu.simd import prefetch
from nodewise.ops.csr import frozen, group, offsets, spans
from nodewise.ops.jit import kernel

_AHEAD = 16  # owners whose rows are requested from memory before they are searched


@dataclass(frozen=True, eq=False)
class History:
    """An adjacency whose rows are sorted by time. It ends with an empty row, which -1 names."""

    indptr: np.ndarray
    rows: np.ndarray
    times: np.ndarray

    @classmethod
    def of(cls, owners: np.ndarray, times: np.ndarray, count: int) -> Self:
        """Rows with no owner (-1) or no time (NaN) are left out."""
        rows = np.flatnonzero((owners >= 0) & ~np.isnan(times))
        rows = rows[np.argsort(times[rows], kind="stable")]
        indptr, order = group(owners[rows], count + 1)
        return cls(indptr, rows[order], times[rows[order]])

    def without(self, rows: np.ndarray) -> "History":
        shown = ~np.isin(self.rows, rows)
        return History(offsets(shown)[self.indptr], self.rows[shown], self.times[shown])

    def latest(
        self, owners: np.ndarray, cutoffs: np.ndarray, fanout: int | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Temporal neighbour sampling: each owner's last ``fanout`` rows before its own cut-off.

        Returns the offsets that group them by owner, the rows, and their times.
        """
        check_range(owners + 1, len(self.indptr) - 1, "owners")
        assert len(owners) == len(cutoffs)
        most = len(self.rows) if fanout is None else fanout
        asked = frozen(owners, np.int64), frozen(cutoffs, np.float64)
        indptr, ends = _count_before(self.indptr, self.times, *asked, most)
        rows, times = np.empty(indptr[-1], np.int64), np.empty(indptr[-1])
        _copy_latest((self.rows, self.times), indptr, ends, (rows, times))
        return indptr, rows, times


class Past:
    """What some examples may see of a history: their owner's rows, strictly before their cut-off.

    An owner's rows of one time are an *occasion*, so that the order of ties decides nothing. Each
    owner has a run of slots: an empty one, and then one for each occasion. A stretch of the past
    is a pair of slots, and its sum is the difference of two running totals. Those start afresh
    for each owner and run forwards, so a later row cannot move even their last bit.

    Attributes:
        rows, slots: the owners' rows, at any time, and the slot of each.
        times: of each slot.
        first, last: for each example, its owner's empty slot, and the latest that it may see.
    """

    def __init__(
        self,
        history: History,
        owners: np.ndarray,
        cutoffs: np.ndarray,
        hidden: np.ndarray | None = None,
    ) -> None:
        distinct, numbers = np.unique(owners % (len(history.indptr) - 1), return_inverse=True)
        bounds, picked = spans(history.indptr, distinct)
        if hidden is not None:
            shown = ~np.isin(history.rows[picked], hidden)
            bounds, picked = offsets(shown)[bounds], picked[shown]
        counts = np.diff(bounds)
        self.rows, times = history.rows[picked], history.times[picked]
        opens = np.diff(times, prepend=np.nan) != 0
        opens[bounds[:-1][counts > 0]] = True
        opened = np.append(0, np.cumsum(opens))
        self.slots = opened[1:] + np.repeat(np.arange(len(distinct)), counts)
        self._runs = opened[bounds] + np.arange(len(bounds))
        self.times = np.full(self._runs[-1], np.nan)
        self.times[self.slots] = times
        self.cutoffs, self.first = cutoffs, self._runs[numbers]
        self.last = _last_before(self.times, self.first, self._runs[numbers + 1] - 1, cutoffs)

    def before_window(self, length: float) -> np.ndarray:
        """The slot after which come the rows of [cut-off - length, cut-off)."""
        return _last_before(self.times, self.first, self.last, self.cutoffs - length)

    def before_latest(self, occasions: int) -> np.ndarray:
        return np.maximum(self.last - occasions, self.first)

    def running(self, values: np.ndarray) -> np.ndarray:
        """Slots × columns, from ``values``, which has a row for each of ``rows``."""
        assert len(values) == len(self.rows)
        return _running(self._runs, self.slots, np.ascontiguousarray(values, np.float64))

    def greatest(self, values: np.ndarray) -> np.ndarray:
        """Of the latest occasion's whole numbers, which are -1 for blank, as is the answer."""
        found = np.full(len(self.times), -1)
        np.maximum.at(found, self.slots, values)
        return found[self.last]


@kernel
def _count_before(indptr: Any, times: Any, owners: Any, cutoffs: Any, most: int) -> Any:
    """The offsets of the sample, and where each owner's earlier rows end."""
    taken, ends = np.zeros(len(owners) + 1, np.int64), np.zeros(len(owners), np.int64)
    words = times.view(np.int64)  # a kernel prefetches one type of element
    for at in range(len(owners)):
        prefetch((), indptr, max(owners[min(at + 2 * _AHEAD, len(owners) - 1)], 0))
        prefetch((), words, indptr[max(owners[min(at + _AHEAD, len(owners) - 1)], 0)])
        start = end = indptr[max(owners[at], 0)]
        left = indptr[owners[at] + 1] - start  # none for the owner -1
        while left > 0:
            half = left // 2
            end += (left - half) * (times[np.uint64(end + half)] < cutoffs[at])
            left = half
        ends[at], taken[at + 1] = end, taken[at] + min(end - start, most)
    return taken, ends


@kernel
def _copy_latest(history: Any, taken: Any, ends: Any, out: Any) -> None:
    for at in range(len(ends)):
        prefetch((), history[0], max(ends[min(at + _AHEAD, len(ends) - 1)] - 1, 0))
        shift = ends[at] - taken[at + 1]
        for place in range(taken[at], taken[at + 1]):
            entry = np.uint64(place + shift)
            out[0][np.uint64(place)], out[1][np.uint64(place)] = (
                history[0][entry],
                history[1][entry],
            )


@kernel
def _last_before(
    times: np.ndarray, first: np.ndarray, last: np.ndarray, cutoffs: np.ndarray
) -> np.ndarray:
    found = np.empty(len(first), np.int64)
    for example in range(len(first)):
        low, high = first[example], last[example]
        while low < high:
            middle = (low + high + 1) // 2
            if times[middle] < cutoffs[example]:
                low = middle
            else:
                high = middle - 1
        found[example] = low
    return found


@kernel
def _running(runs: np.ndarray, slots: np.ndarray, values: np.ndarray) -> np.ndarray:
    totals = np.zeros((runs[-1], values.shape[1]))
    for row in range(len(slots)):
        for column in range(values.shape[1]):
            totals[slots[row], column] += values[row, column]
    for owner in range(len(runs) - 1):
        for slot in range(runs[owner] + 1, runs[owner + 1]):
            for column in range(values.shape[1]):
                totals[slot, column] += totals[slot - 1, column]
    return totals
