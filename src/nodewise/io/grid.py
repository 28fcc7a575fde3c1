"""Tables that are only rows of text, so that their header has to be found: CSV and sheets."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import chain, compress, islice

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.graph import Column
from nodewise.io.cells import objects
from nodewise.io.layout import MARKS, Layout, Row, usual_width
from nodewise.io.names import listing
from nodewise.io.session import Session
from nodewise.io.table import Table

_BLOCK_ROWS = 256  # so few lists are alive at once that the garbage collector stays idle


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
    def rows(self) -> Iterator[Row]:
        """Every row from the table's first on. Cells need not be stripped."""

    def is_comment(self, cells: list[str]) -> bool:
        """Asked of rows that start with a comment's mark."""
        return len(cells) != self.width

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
        return [cells[position] for cells in self.layout.body if position < len(cells)]

    def blocks(self) -> Iterator[np.ndarray]:
        """The data, a few rows at a time, stripped. Sets ``lines`` at the end."""
        lines: list[np.ndarray] = [np.empty(0, np.int64)]
        passed: Counter[str] = Counter()
        rows = islice(self.rows(), int(self.headed), None)
        while block := list(islice(rows, _BLOCK_ROWS)):
            numbers, cells = zip(*block, strict=True)
            if not self._all_data(cells):
                data = [self._is_data(*row, passed) for row in block]
                numbers, cells = tuple(compress(numbers, data)), tuple(compress(cells, data))
            lines.append(np.array(numbers, np.int64))
            stripped = [cell.strip() or None for cell in chain.from_iterable(cells)]
            yield objects(stripped).reshape(-1, self.width)
        self.lines = np.concatenate(lines)
        remarks = [f"{self.name}: {what} passed over: {count:,}." for what, count in passed.items()]
        self.remarks += [remark for remark in remarks if remark not in self.remarks]

    def read(self, positions: Sequence[int]) -> list[Column]:
        parts = [block[:, positions].T for block in self.blocks()]
        columns = np.empty((len(positions), sum(part.shape[1] for part in parts)), object)
        return list(np.concatenate(parts, axis=1, out=columns) if parts else columns)

    def _all_data(self, rows: Sequence[list[str]]) -> bool:
        """A quick look at many rows, which may err only towards no."""
        if set(map(len, rows)) != {self.width}:
            return False
        firsts = [row[0].strip() for row in rows]
        joined = "".join(firsts)
        marked = any(mark in joined for mark in (*MARKS, "\ufeff"))
        return all(firsts) and not marked and self.names[0] not in firsts

    def _is_data(self, line: int, cells: list[str], passed: Counter[str]) -> bool:
        if not "".join(cells).strip():
            return False
        if self.headed and [cell.strip().lstrip("\ufeff") for cell in cells] == self.layout.first:
            passed["repeats of the header"] += 1
            return False
        if cells[0].lstrip().startswith(MARKS) and self.is_comment(cells):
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
