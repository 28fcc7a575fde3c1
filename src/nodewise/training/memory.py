"""How much memory there is, and how to sample within it.

Only totals are read, never what is free now, so one machine always makes the same choice.
"""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import torch

from nodewise.graph.topology import Topology
from nodewise.training.footprint import ENTRY, Footprint

_BATCH, _SMALLEST_BATCH = 512, 16
_FANOUTS = {1: (25,), 2: (25, 10), 3: (15, 10, 5)}
_DEEP = (10, 5, 3, 2, 1)
SMALLEST_STEP = 1 << 27  # beside the interpreter and torch, planning for less gains nothing
_PIECES = (1 << 22, 1 << 27)


@dataclass(frozen=True)
class Budget:
    """What sampled training and bounded prediction work within. None is the default.

    Attributes:
        spare: the memory that the rest of the fit leaves for a step.
    """

    memory: int = 8 << 30
    fanout: tuple[int | None, ...] | None = None
    batch_size: int | None = None
    footprint: Footprint = Footprint()  # noqa: RUF009 - immutable
    spare: float = math.inf

    @property
    def piece(self) -> int:
        """The bytes of a piece of work, and of the largest array that is not spilled to disk."""
        return min(max(self.memory // 16, _PIECES[0]), _PIECES[1])

    def fanouts(self, hops: int) -> tuple[int | None, ...]:
        """The last one given holds for any further hops."""
        given = self.fanout or _FANOUTS.get(hops, _DEEP)
        return tuple(given[min(hop, len(given) - 1)] for hop in range(hops))

    def batch(self, topology: Topology, hops: int) -> int:
        """Nodes per step."""
        return self.fitting(lambda size: self.step(topology, hops, size))

    def fitting(self, step: Callable[[int], float]) -> int:
        """The size asked for, or the default, halved until its ``step`` fits in half the memory."""
        if self.batch_size:
            return self.batch_size
        size, room = _BATCH, max(min(self.memory / 2, self.spare), SMALLEST_STEP)
        while size > _SMALLEST_BATCH and step(size) > room:
            size //= 2
        return size

    def step(self, topology: Topology, hops: int, size: int) -> float:
        """The bytes of a step, if no two nodes drew the same neighbour."""
        count, links = topology.shape[0], topology.sides[0].num_edges
        nodes: list[float] = [min(size, count)]
        edges: list[float] = []
        for fanout in self.fanouts(hops):
            edges.append(min(nodes[-1] * (fanout or links / count), links) * len(topology.sides))
            nodes.append(min(nodes[-1] + edges[-1], count))
        return self.footprint.step(nodes, edges) + ENTRY * sum(edges)


def total_memory(device: torch.device, root: Path = Path("/")) -> int:
    """The least of the machine's memory, its containers' limits and the GPU's, per process."""
    limits = [psutil.virtual_memory().total, *_group_limits(root)]
    host = min(limits) // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    if device.type != "cuda":
        return host
    return min(host, torch.cuda.get_device_properties(device).total_memory)


def _group_limits(root: Path) -> list[int]:
    """Those of this process's control group and of every group above it, in versions 1 and 2."""
    limits, membership = [], root / "proc/self/cgroup"
    lines = membership.read_text().splitlines() if membership.exists() else []
    for line in lines:
        _, controllers, group = line.split(":", 2)
        if controllers not in ("", "memory"):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (own := Path(group.lstrip("/")), *own.parents):
            limit = root / "sys/fs/cgroup" / controllers / folder / name
            with suppress(OSError, ValueError):  # absent, or "max"
                limits.append(int(limit.read_text()))
    return limits


def readable(size: float) -> str:
    units = ("GB", 1e9), ("MB", 1e6)
    unit, scale = next((pair for pair in units if size >= pair[1]), ("kB", 1e3))
    value = size / scale
    return f"{value:,.1f} {unit}" if value < 10 else f"{value:,.0f} {unit}"
