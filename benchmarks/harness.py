"""Time ours and each peer alternately in one process, once they are seen to agree.

A suite is a module of this folder with a ``main``::

    def main(bench):
        if bench.wants("GCN, cora"):
            bench.compare("GCN, cora", ours, {"PyG": pyg, "DGL": dgl})

Each contender is a *builder*: called once with no arguments, outside the timings, it does the
set-up and returns a *step*. The step does the work and returns its result (an array, a tensor,
a number, or a list or dict of those). The first call of a step warms it up, so compilation is
not timed, and it is that call's result which must agree with ours. A builder that raises
``ImportError`` or :class:`Unavailable` is left out, with a remark. So is a peer that differs from
ours, but only if another agrees with ours.

Time is the median over the rounds. Memory (Linux only) is how far the resident size rises
during a warm step, plus what the contender holds between steps: its graph formats and caches.
Suites that measure something else print with :func:`table`.
"""

import argparse
import ctypes
import gc
import platform
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import torch

Step = Callable[[], Any]
Builder = Callable[[], Step]

OURS = "nodewise"
_HEADER = ("Work", "nodewise", "Fastest peer", "Speed-up", "Memory, MB", "Ratio", "Other peers")
_ROUND = 0.1  # seconds: a quicker step is repeated to fill a round
_FAR = 1.5  # a slow peer this many times behind the fastest one is timed only once
_PROC = Path("/proc/self")


class Unavailable(Exception):
    """A peer cannot do this case; the message says why."""


@dataclass
class Measure:
    times: list[float] = field(default_factory=list)
    rise: float = float("nan")  # MB, during a step
    held: float = 0.0  # MB, between steps

    @property
    def megabytes(self) -> float:
        return self.rise + self.held

    @property
    def memory(self) -> str:
        return f"{self.rise:.0f} + {self.held:.0f}"

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)


def close(ours: Any, theirs: Any, tolerance: float = 2e-3) -> None:
    """Raise unless the results agree, each array to ``tolerance`` of its own norm."""
    if isinstance(ours, Mapping):
        ours, theirs = list(ours.values()), [theirs[key] for key in ours]
    if isinstance(ours, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            close(*pair, tolerance)
        return
    a, b = (torch.as_tensor(value).detach().double() for value in (ours, theirs))
    if a.shape != b.shape:
        raise AssertionError(f"the shapes are {tuple(a.shape)} and {tuple(b.shape)}")
    if not (error := (a - b).norm()) <= tolerance * b.norm():
        raise AssertionError(f"the results differ by {error / b.norm():.2g} of their norm")


class Bench:
    """The command's options, and the table being printed."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self._started = False

    def wants(self, name: str) -> bool:
        return re.search(self.args.only, name, re.IGNORECASE) is not None

    def compare(
        self,
        name: str,
        ours: Builder,
        peers: Mapping[str, Builder],
        *,
        agree: Callable[[Any, Any], None] = close,
        per: int = 1,
    ) -> dict[str, Measure]:
        """Measure one case and print its row.

        Args:
            agree: given our first result and a peer's, raises AssertionError if they differ.
            per: how many units of work (epochs, say) a step does; times are per unit.
        """
        gc.freeze()  # or each collection would walk the peers' modules, for half a second
        wanted = {k: v for k, v in peers.items() if re.search(self.args.peers, k, re.IGNORECASE)}
        steps = _warmed(name, ours, wanted, agree)
        measures = _measure(steps, self.args.repeats, per)
        gc.unfreeze()
        lines = table(_HEADER, [_row(name, measures)]).splitlines()
        print("\n".join(lines[2:] if self._started else lines), flush=True)
        self._started = True
        return measures


def _warmed(
    case: str, ours: Builder, peers: Mapping[str, Builder], agree: Callable[[Any, Any], None]
) -> dict[str, Step]:
    steps = {OURS: ours()}
    expected, faults = steps[OURS](), []
    for name, build in peers.items():
        try:
            steps[name] = build()
        except (ImportError, Unavailable) as reason:
            print(f"{case}: without {name}: {reason}", file=sys.stderr)
            continue
        try:
            agree(expected, steps[name]())
        except AssertionError as error:
            faults.append(f"{case}: {name} computes something else: {error}")
            del steps[name]
    if faults and len(steps) == 1:
        raise AssertionError("\n".join(faults))
    for fault in faults:
        print(f"{fault}; it is left out, since another peer agrees with us", file=sys.stderr)
    return steps


def _measure(steps: dict[str, Step], repeats: int, per: int) -> dict[str, Measure]:
    """Empties ``steps``, to see how much memory each gives back."""
    measures, first = {name: Measure() for name in steps}, {}
    for name in steps:
        resting = _resting()
        first[name] = _time(steps[name])
        measures[name].rise = _status("VmHWM") - resting
    limit = max(_FAR * min((first[n] for n in first if n != OURS), default=0), 5 * _ROUND)
    for name, seconds in first.items():
        if seconds > 5 * _ROUND:  # a quick step is slowed by the memory just handed back
            measures[name].times.append(seconds / per)
    for _ in range(repeats):
        for name, measure in measures.items():
            if len(measure.times) < repeats and (name == OURS or first[name] <= limit):
                measure.times.append(_time(steps[name], _ROUND) / per)
    for name, measure in measures.items():
        holding = _resting()
        del steps[name]
        measure.held = max(0.0, holding - _resting())
    return measures


def _time(step: Step, at_least: float = 0.0) -> float:
    """The median time of one call, from as many as fit in ``at_least`` seconds."""
    marks = [time.perf_counter()]
    while len(marks) < 2 or marks[-1] - marks[0] < at_least:
        step()
        marks.append(time.perf_counter())
    return float(np.median(np.diff(marks)))


def _resting() -> float:
    """Hand free memory back to the system, and restart the record of the peak."""
    gc.collect()
    if platform.libc_ver()[0] != "glibc":
        return float("nan")
    ctypes.CDLL(None).malloc_trim(0)
    (_PROC / "clear_refs").write_text("5")
    return _status("VmRSS")


def _status(key: str) -> float:
    text = (_PROC / "status").read_text() if _PROC.exists() else ""
    found = re.search(rf"{key}:\s*(\d+) kB", text)
    return int(found[1]) * 1024 / 1e6 if found else float("nan")


def _row(name: str, measures: Mapping[str, Measure]) -> list[str]:
    ours = measures[OURS]
    peers = sorted((n for n in measures if n != OURS), key=lambda n: measures[n].seconds)
    if not peers:
        return [name, duration(ours.seconds), "", "", ours.memory, "", ""]
    best, times = measures[peers[0]], [f"{n} {duration(measures[n].seconds)}" for n in peers]
    return [
        name,
        duration(ours.seconds),
        times[0],
        f"{best.seconds / ours.seconds:.1f}x",
        f"{ours.memory} / {best.memory}",
        f"{ours.megabytes / best.megabytes:.2f}" if best.megabytes >= 1 else "",
        ", ".join(times[1:]),
    ]


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """A Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    versions = [f"numpy {np.__version__}", f"torch {torch.__version__}"]
    for package in ("numba", "torch-geometric", "dgl"):
        versions += [f"{package} {d.version}" for d in metadata.distributions(name=package)][:1]
    processor = found[1] if found else platform.processor()
    return f"{processor}, {torch.get_num_threads()} threads, float32; {', '.join(versions)}"
