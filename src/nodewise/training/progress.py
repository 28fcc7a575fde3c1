"""Progress on stderr: a bar on a terminal, and elsewhere a line now and then."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Called with what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, float, float], None]
_FIRST_LINE, _BETWEEN_LINES = 10, 30  # seconds


def silent(label: str, done: float, total: float) -> None:
    pass


@contextmanager
def progress_bar(wanted: bool) -> Iterator[Progress]:
    if not wanted or sys.stderr is None:
        yield silent
        return
    if not sys.stderr.isatty():
        yield _lines()
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("")
        yield lambda label, done, total: bar.update(
            task, description=label, completed=done, total=total
        )


def _lines() -> Progress:
    start = time.monotonic()
    due = start + _FIRST_LINE

    def report(label: str, done: float, total: float) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + _BETWEEN_LINES
            share = done / total if total else 0
            print(f"{label}: {share:.0%}, after {now - start:,.0f} s", file=sys.stderr, flush=True)

    return report
