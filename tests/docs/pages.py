"""A page of the docs as steps, each with the output that the page shows for it.

| Block     | Runs                     | Its output                                      |
|-----------|--------------------------|-------------------------------------------------|
| `console` | each line after `$ `     | is the lines below it, stdout and stderr as one |
| `python`  | in the page's namespace  | is the `text` block right after it, if any      |
| `sh`      | its `nodewise` lines     | is not shown                                    |

One line of `...` stands for any lines. A block inside an HTML comment runs too, so a page can check
a result without showing the check.
"""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```(?:\n\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
COMMAND = r"((?:.*\\\n)*.*)\n"
SHOWN = re.compile(rf"^\$ {COMMAND}((?:(?!\$ ).*\n)*)", re.MULTILINE)
UNSHOWN = re.compile(rf"^(?=nodewise ){COMMAND}", re.MULTILINE)
# Counts must be right. Scores differ a little with the processor; times and memory, freely.
FIGURE = re.compile(r"(\d[\d.,]* (?:ms|MB|GB)\b|[-+]?\d+\.\d+(?:e-\d+)?%?|\d+%)")
GAP = "..."


class Step(NamedTuple):
    code: str
    python: bool
    shown: slice | None  # where in the page's text its output stands


def steps(text: str) -> Iterator[Step]:
    for block in BLOCK.finditer(text):
        if block[1] == "python":
            yield Step(block[2], True, None if block[3] is None else slice(*block.span(3)))
        elif block[1] == "console":
            for found in SHOWN.finditer(text, *block.span(2)):
                yield Step(found[1], False, slice(*found.span(2)))
        elif block[1] in ("sh", "bash"):
            yield from (Step(line, False, None) for line in UNSHOWN.findall(block[2]))


def abridged(printed: str, shown: str) -> str:
    """What was printed, with a gap where the page has one."""
    lines, pattern = [line.rstrip() for line in printed.splitlines()], shown.splitlines()
    if GAP in pattern and len(lines) >= len(pattern):
        before = pattern.index(GAP)
        after = len(pattern) - before - 1
        lines[before : len(lines) - after] = [GAP]
    return "".join(line + "\n" for line in lines)


def agree(printed: str, shown: str) -> bool:
    """The same words, and about the same figures."""
    ours, theirs = (FIGURE.split(" ".join(text.split())) for text in (printed, shown))
    return ours[::2] == theirs[::2] and all(map(_close, ours[1::2], theirs[1::2]))


def _close(one: str, other: str) -> bool:
    if " " in one or " " in other:  # they have units
        return " " in one and " " in other
    a, b = float(one.rstrip("%")), float(other.rstrip("%"))
    if one.endswith("%"):
        return abs(a - b) <= 2
    return math.isclose(a, b, rel_tol=0.03, abs_tol=0.03)
