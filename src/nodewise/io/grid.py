"""Tables that are only rows of text, so that their header has to be found: CSV and sheets."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.graph import Column
from nodewise.io.columns import text_columns
from nodewise.io.layout import MARKS, Layout, Row, usual_width
from nodewise.io.names import listing
from nodewise.io.session import Session
from nodewise.io.table import Table
from nodewise.io.texts import Texts
from nodewise.ops.csr import offsets

_BATCH_ROWS = 256  # so few lists are alive at once that the garbage collector stays idle
_BATCH_CELLS = 1 << 20
_ODD_START = np.isin(np.arange(256), [mark.encode()[0] for mark in (*MARKS, "\ufeff")])


class Rows(NamedTuple):
    """Row ``k`` starts on ``lines[k]``, and has the stripped ``cells[bounds[k]:bounds[k + 1]]``."""

    cells: Texts
    bounds: np.ndarray
    lines: np.ndarray


def batched(rows: Iterable[Row], width: int) -> Iterator[Rows]:
    rows = iter(rows)
    while batch := list(islice(rows, min(_BATCH_ROWS, 1 + _BATCH_CELLS // width))):
        lists = [cells or [""] for _, cells in batch]
        cells = Texts.of(list(chain.from_iterable(lists))).stripped()
        bounds = offsets(np.fromiter(map(len, lists), np.int64))
        yield Rows(cells, bounds, np.array([line for line, _ in batch]))


class GridTable(Table):
    """Every row is data, the header again, blank or a comment; anything else is refused."""

    def __init__(self, layout: Layout, session: Session) -> None:
        super().__init__(layout.name, [""] * len(layout.first), session)
        self.layout, self.width, self._settled = layout, len(layout.first), False
        if titles := [cells for _, cells in layout.skipped if not cells[0].startswith(MARKS)]:
            first = listing([next(filter(None, titles[0]))])
            self.remarks.append(
                f"{self.name}: the table starts at row {layout.first_line}, below {first}."
            )

    @abstractmethod
    def rows(self) -> Iterator[Rows]:
        """Every row from the table's first on, with at least one cell each."""

    @abstractmethod
    def is_comment(self, cells: list[str]) -> bool:
        """Asked of rows that start with a comment's mark."""

    @property
    def top(self) -> list[str]:
        return self.layout.first

    def settle(self, known: Container[str] | None) -> None:
        if self._settled:
            return
        self.headed, self._settled = self.layout.has_header(known), True
        if not self.headed:
            self.remarks.append(f"{self.name} has no header, so its columns go by their numbers.")
            return
        self.names = list(self.layout.first)
        self.header_guessed = not (self.layout.options.header or self.layout.named(self.names))
        width = usual_width(self.layout.rows[1:])
        body = [cells for cells in self.layout.body if len(cells) == width]
        if len(body) > 1 and width > self.width and not any(any(c[self.width :]) for c in body):
            self.width = width  # a separator after each row's last cell
        elif len(body) > 1 and width < self.width and not any(self.names[width:]):
            self.names, self.width = self.names[:width], width

    def sample(self, position: int) -> list[str]:
        rows = self.layout.body if self.headed else [self.layout.first, *self.layout.body]
        return [cells[position] for cells in rows if position < len(cells)]

    def read(self, positions: Sequence[int]) -> list[Column]:
        def blocks() -> Iterator[Texts]:
            lines = [np.empty(0, np.int64)]
            for cells, numbers in self._data():
                lines.append(numbers.copy())
                starts, ends = (
                    at.reshape(-1, self.width).T[list(positions)].ravel()
                    for at in (cells.starts, cells.ends)
                )
                yield Texts(cells.data, starts, ends, len(ends))
            self.lines = np.concatenate(lines)

        return self.attempt(lambda: text_columns(blocks(), len(positions), self.session))

    def batches(self, positions: Sequence[int]) -> Iterator[list[Column]]:
        for cells, _ in self._data():
            yield [cells.take(slice(position, None, self.width)) for position in positions]

    def place(self, row: int, position: int) -> str:
        if self.lines is None:  # batches do not keep them
            self.read([])
        return super().place(row, position)

    def _data(self) -> Iterator[tuple[Texts, np.ndarray]]:
        """The cells of the rows of data, row by row, and those rows' lines."""
        passed: Counter[str] = Counter()
        for number, (cells, bounds, lines) in enumerate(self.rows()):
            widths, kept = np.diff(bounds), np.ones(len(lines), bool)
            kept[0] = number or not self.headed
            doubtful = (widths != self.width) | self._odd(cells, bounds[:-1])
            doubtful[:2] |= number == 0  # where a rule may be
            if (doubtful := doubtful & kept).any():
                texts = iter(cells.take(np.repeat(doubtful, widths)).strings())
                rows = zip(lines[doubtful].tolist(), widths[doubtful].tolist(), strict=True)
                kept[doubtful] = [self._is_data(at, [*islice(texts, n)], passed) for at, n in rows]
            yield (cells, lines) if kept.all() else (cells.take(kept.repeat(widths)), lines[kept])
        remarks = [f"{self.name}: {what} passed over: {count:,}." for what, count in passed.items()]
        self.remarks += [remark for remark in remarks if remark not in self.remarks]

    def _odd(self, cells: Texts, firsts: np.ndarray) -> np.ndarray:
        """Which rows may be blank, a comment or the header, by a look at one or two bytes."""
        starts = cells.starts[firsts]
        odd = (starts == cells.ends[firsts]) | _ODD_START[cells.data[starts]]
        if self.headed:
            key, name = next((k, n.encode()) for k, n in enumerate(self.layout.first) if n)
            starts, ends = (at.take(firsts + key, mode="clip") for at in (cells.starts, cells.ends))
            odd |= (ends - starts == len(name)) & (cells.data[starts] == name[0])
        return odd

    def _is_data(self, line: int, cells: list[str], passed: Counter[str]) -> bool:
        if not any(cells):
            return False
        if self.headed and [cell.lstrip("\ufeff") for cell in cells] == self.layout.first:
            passed["repeats of the header"] += 1
            return False
        if line == self.layout.rule:
            return False
        if cells[0].startswith(MARKS) and self.is_comment(cells):
            passed["comment lines"] += 1
            return False
        if len(cells) == self.width:
            return True
        fix = "Add the missing cells (they may be blank), or delete the row"
        if len(cells) > self.width:
            fix = 'Delete the extra cells, or put "quotes" around a cell that holds the separator'
        raise InputError(
            f"{self.name}, row {line} has {len(cells)} cell{'s' * (len(cells) != 1)} "
            f"({listing(cells, 6)}), but the table has {self.width} columns. {fix}."
        )
