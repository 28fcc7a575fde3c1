"""Where a table starts among its first rows, and whether it starts with a header."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import pairwise

from nodewise.errors import InputError
from nodewise.io import names
from nodewise.io.numbers import is_number
from nodewise.options.reading import ReadOptions

Row = tuple[int, list[str]]  # the line it starts on, and its stripped cells
MARKS = ("#", "%")
_PREAMBLE_ROWS = 20
_VOTING_COLUMNS = 40
_RULE = re.compile(r"[:+]*--[-:+]{2,}")
_NO_VALUE = {"", "na", "n/a", "nan", "null", "none", "?", "-", "unknown"}


def filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def usual_width(rows: Sequence[Row]) -> int:
    plain = [cells for _, cells in rows if not cells[0].startswith(MARKS)]
    widths = Counter(map(len, plain or [cells for _, cells in rows]))
    return max(widths, key=lambda width: (widths[width], width > 1), default=0)


@dataclass
class Layout:
    """The first non-blank ``rows`` of a table of nodes, edges or labels (its ``role``)."""

    name: str
    rows: list[Row]
    role: str
    options: ReadOptions

    def __post_init__(self) -> None:
        if not self.rows:
            raise InputError(f"{self.name} has no rows. Export it again, with at least its header.")
        self.skipped: list[Row] = []
        self._drop_comments()
        start = self._start()
        self.skipped, self.rows = self.skipped + self.rows[:start], self.rows[start:]
        self.first_line, self.first = self.rows[0]
        self.rule = None  # the line of dashes under a header, as Markdown and databases print
        if len(self.rows) > 1 and _RULE.fullmatch("".join(self.rows[1][1])):
            self.rule, _ = self.rows.pop(1)
        self.body = [cells for _, cells in self.rows[1:]]
        numbered = [(cells[0], len(cells) - 1) for cells in self.body if cells[-1]]
        by_r = [(str(k + 1), len(self.first)) for k in range(max(len(self.body), 2))]
        if numbered == by_r and not any(map(is_number, self.first)):
            self.first = ["", *self.first]  # R gives its row numbers no cell in the header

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

    def has_header(self, known: Container[str] | None) -> bool:
        """``known`` holds ids from the other table, if there is one."""
        if self.options.header and self.role != "labels":
            return self.options.header in ("both", self.role)
        first, body = self.first, self.body
        if self.rule or self.named(first) or names.usual_id(first) is not None:
            return True
        keys = first[: 2 if self.role == "edges" else 1]
        if _counts_up(first) and not any(map(_counts_up, body)):
            return True  # the names that pandas gives to columns
        if known is not None and any(key in known for key in keys):
            return False
        if not first[0] or _words_above_numbers(first, body):
            return True
        if any(map(is_number, first)):
            return False
        return self._header_among_words(keys, known)

    def _header_among_words(self, keys: list[str], known: Container[str] | None) -> bool:
        first, body = self.first, self.body
        if self.role == "edges":
            seen = Counter(cell for cells in body for cell in cells[:2])
            if any(key in seen for key in keys):
                return False
            if known is not None:
                return True
        elif any(a == b != "" for cells in body for a, b in zip(first, cells, strict=False)):
            return False
        elif any(b and not a for cells in body for a, b in zip(first, cells, strict=False)):
            return False  # a header would name every column that has values
        shapes = {_shape(cell) for cells in body for cell in cells[: len(keys)]}
        if all(_shape(key) in shapes and re.search(r"\d", key) for key in keys):
            return False
        if self.role != "edges" or not body or names.paired_ends(first):
            return True
        if not all(_shape(key) in shapes for key in keys):
            return True
        # Names stand alone. So may a first edge, but seldom where hardly any other does.
        lonely = sum(all(seen[cell] == 1 for cell in cells[:2]) for cells in body)
        if len(body) >= 20 and lonely <= len(body) // 50:
            return True
        raise InputError(
            f"{self.name}, row {self.first_line}: {names.listing(first)} could be column names or "
            "an edge. Say --header edges if they are names, or --header none if not."
        )

    def _drop_comments(self) -> None:
        width = usual_width(self.rows)
        while self.rows and self.rows[0][1][0].startswith(MARKS):
            line, cells = self.rows[0]
            rest = cells[0].lstrip("#% ")
            words = [rest, *cells[1:]] if rest else cells[1:]
            # "# FromNodeId  ToNodeId"; or NumPy's "# a,b,c" straight above the numbers
            tokens = cells[0].startswith("# ") and width > 1 and " " not in "".join(words)
            above = tokens and len(self.rows) > 1 and is_number(self.rows[1][1][0])
            if len(words) == width and (above or self.named(words)):
                self.rows[0] = (line, words)
                return
            below = [row[0] for _, row in self.rows[1:] if not row[0].startswith(MARKS)]
            spaced = re.match(r"[#%]+\s", cells[0]) or (not rest and len(cells) != width)
            if not (spaced or len(cells) != width or (below and all(map(is_number, below[:20])))):
                return  # an id that is a hashtag
            if (
                cells[0] == "#"
                and len(cells) == width
                and self.role != "edges"
                and self.named(cells)
            ):
                return
            self.skipped.append(self.rows.pop(0))
        if not self.rows:
            raise InputError(f"{self.name} holds only comments. Export it again, with its rows.")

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
                best = k if _words_above_numbers(cells, body) else best
        if best is not None:
            return best
        sparse = 2 * sum(filled(cells) == 1 for _, cells in rows) > len(rows)
        for k, ((line, cells), (below, _)) in enumerate(pairwise(rows)):
            sentence = len(cells) < width or (" " in cells[0] and not sparse) or below > line + 1
            title = filled(cells) == 1 < width and sentence and re.search(r"[^\W\d]", cells[0])
            if not title or k == _PREAMBLE_ROWS:
                return k
        return len(rows) - 1 if len(rows[-1][1]) == width else 0


def _words_above_numbers(cells: Sequence[str], body: Sequence[list[str]]) -> bool:
    for position, cell in enumerate(cells[:_VOTING_COLUMNS]):
        if cell.casefold() in _NO_VALUE or is_number(cell):
            continue
        below = [row[position] for row in body[:50] if len(row) == len(cells)]
        below = [value for value in below if value.casefold() not in _NO_VALUE]
        if below and all(map(is_number, below)):
            return True
    return False


def _counts_up(cells: Sequence[str]) -> bool:
    tail = cells[1:]
    return len(cells) > 3 and any(tail == [str(k + s) for k in range(len(tail))] for s in (0, 1))


def _shape(cell: str) -> str:
    """``User_17`` and ``Item_3`` have one shape; ``user_id`` has another."""
    return re.sub(r"[A-Z]+", "A", re.sub(r"[^\W\dA-Z_]+", "a", re.sub(r"\d+", "0", cell)))
