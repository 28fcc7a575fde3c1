"""Where a table starts among the first rows of a text file or a sheet, and how wide it is."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from nodewise.errors import InputError
from nodewise.options.reading import ReadOptions
from nodewise.tables import names
from nodewise.tables.blanks import NO_VALUE
from nodewise.tables.numbers import counts_from, is_number

Row = tuple[int, list[str]]  # the line it starts on, and its stripped cells
MARKS = ("#", "%")
_PREAMBLE_ROWS = 20
_VOTING_COLUMNS = 40
_RULE = re.compile(r"[:+]*--[-:+]{2,}")
_NO_VALUE = NO_VALUE | {""}


def filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def usual_width(rows: Sequence[Row]) -> int:
    plain = [cells for _, cells in rows if not cells[0].startswith(MARKS)]
    widths = Counter(map(len, plain or [cells for _, cells in rows]))
    return max(widths, key=lambda width: (widths[width], width > 1), default=0)


@dataclass
class Layout:
    """The first non-blank ``rows`` of a table of nodes, edges or labels (its ``role``).

    Attributes:
        first: the table's first row, which may be its header.
        body: the rows after it.
        skipped: the comments and titles above it.
        ruled: whether a line of dashes is under it, as Markdown and databases print.
    """

    name: str
    rows: list[Row]
    role: str
    options: ReadOptions

    def __post_init__(self) -> None:
        if not self.rows:
            raise InputError(f"{self.name} has no rows. Export it again, with at least its header.")
        self.rows, self.skipped = list(self.rows), list[Row]()
        self._drop_comments()
        start = self._start()
        self.skipped, self.rows = self.skipped + self.rows[:start], self.rows[start:]
        self.first_line, self.first = self.rows[0]
        self.ruled = len(self.rows) > 1 and bool(_RULE.fullmatch("".join(self.rows[1][1])))
        if self.ruled:
            del self.rows[1]
        self.body = [cells for _, cells in self.rows[1:]]
        self.listed = self.first  # as the file has it
        self.first = self._fitted(self.first)

    def _fitted(self, first: list[str]) -> list[str]:
        """The first row at the width of the others, where they differ for a known reason."""
        width = usual_width(self.rows[1:])
        body = [cells for cells in self.body if len(cells) == width]
        if len(body) < 2 or width == len(first):
            return first
        if not any(any(cells[min(width, len(first)) :]) for cells in [first, *body]):
            return (first + [""] * width)[:width]  # a separator after the last cell
        if width != len(first) + 1 or any(map(is_number, first)):
            return first
        # R gives its row names no cell in the header.
        row_names = [cells[0] for cells in body]
        ids = self.role != "edges" and not self.named(first) and len(set(row_names)) == len(body)
        return ["", *first] if counts_from(1, row_names) or ids else first

    def named(self, cells: Sequence[str]) -> bool:
        """Whether a row holds the usual names for this kind of table, or names the user gave."""
        options = self.options
        given = (options.src, options.dst) if self.role == "edges" else (options.id,)
        words = [names.folded(names.bare(name)) for name in given if name and not is_number(name)]
        if words and set(words) <= {names.folded(names.bare(cell)) for cell in cells}:
            return True
        if self.role == "edges":
            return names.usual_ends(cells) is not None
        return names.usual_id(cells) is not None

    def _drop_comments(self) -> None:
        width = usual_width(self.rows)
        while self.rows and self.rows[0][1][0].startswith(MARKS):
            line, cells = self.rows[0]
            rest = cells[0].lstrip("#% ")
            words = [rest, *cells[1:]] if rest else cells[1:]
            if len(words) == width and self._commented_header(cells, words):
                self.rows[0] = (line, words)
                return
            below = [row[0] for _, row in self.rows[1:] if not row[0].startswith(MARKS)]
            spaced = re.match(r"[#%]+\s", cells[0]) or (not rest and len(cells) != width)
            if not (spaced or len(cells) != width or (below and all(map(is_number, below[:20])))):
                return  # an id that is a hashtag
            numbering = cells[0] == "#" and len(cells) == width and self.role != "edges"
            if numbering and self.named(cells):
                return
            self.skipped.append(self.rows.pop(0))
        if not self.rows:
            raise InputError(f"{self.name} holds only comments. Export it again, with its rows.")

    def _commented_header(self, cells: list[str], words: list[str]) -> bool:
        """``# FromNodeId  ToNodeId``, ``#id1 id2``, or NumPy's ``# a,b,c`` above the numbers."""
        if self.named(words):
            return True
        if len(self.rows) < 2 or len(words) < 2 or not is_number(self.rows[1][1][0]):
            return False
        return bool(names.paired_ends(words)) or (
            cells[0].startswith("# ") and " " not in "".join(words)
        )

    def _start(self) -> int:
        """How many rows are a title, export details or group names above the table."""
        rows, width = self.rows, usual_width(self.rows)
        best, widest = None, 0
        for k, (line, cells) in enumerate(rows[:_PREAMBLE_ROWS]):
            if len(cells) == width and is_number(cells[0]):
                break  # data, so no header can follow
            body = [other for _, other in rows[k + 1 :]]
            fuller = filled(cells) > widest
            apart = k > 0 and line > rows[k - 1][0] + 1
            widest = max(widest, filled(cells))
            lone = len(cells) == 1 < width  # a title such as "Node"
            if (fuller or apart or self.role == "edges") and not lone and self.named(cells):
                return k
            if (fuller or (apart and best is None)) and len(cells) == width:
                best = k if words_above_numbers(cells, body) else best
        if best is not None:
            return best
        sparse = 2 * sum(filled(cells) == 1 for _, cells in rows) > len(rows)
        for k, ((line, cells), (below, _)) in enumerate(pairwise(rows)):
            sentence = len(cells) < width or (" " in cells[0] and not sparse) or below > line + 1
            title = filled(cells) == 1 < width and sentence and re.search(r"[^\W\d]", cells[0])
            if not title or k == _PREAMBLE_ROWS:
                return k
        return len(rows) - 1 if len(rows[-1][1]) == width else 0


def words_above_numbers(cells: Sequence[str], body: Sequence[list[str]]) -> bool:
    for position, cell in enumerate(cells[:_VOTING_COLUMNS]):
        if cell.casefold() in _NO_VALUE or is_number(cell):
            continue
        below = [row[position] for row in body[:50] if len(row) == len(cells)]
        below = [value for value in below if value.casefold() not in _NO_VALUE]
        if below and all(map(is_number, below)):
            return True
    return False
