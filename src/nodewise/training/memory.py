"""How much memory there is, how much the whole graph would take, and how to sample within it.

Only totals are read, never what is free now, so one machine always makes the same choice.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch

from nodewise.graph.topology import Topology

_BATCH, _SMALLEST_BATCH = 512, 16
_FANOUTS = {1: (25,), 2: (25, 10), 3: (15, 10, 5)}
_DEEP = (10, 5, 3, 2, 1)
_LEAST = 1 << 28  # the interpreter and torch take this much, so planning for less gains nothing
_PIECES = (1 << 22, 1 << 27)
_ASSUMED = 8 << 30  # where the system does not say


class Footprint(NamedTuple):
    """In bytes: one node's features, and what a network keeps per hop for a node and an edge."""

    features: float = 512
    node: float = 3072
    edge: float = 0
    hops: int = 2

    def whole(self, topology: Topology) -> float:
        """Training on the whole graph. An entry is kept as it is, weighed, and transposed."""
        entries = sum(side.num_edges for side in topology.sides)
        per_node = 2 * self.features + (self.hops + 1) * self.node
        return topology.shape[0] * per_node + entries * (40 + self.hops * self.edge)


@dataclass(frozen=True)
class Budget:
    """What sampled training and bounded prediction work within. None is the default."""

    memory: int = _ASSUMED
    fanout: tuple[int | None, ...] | None = None
    batch_size: int | None = None
    footprint: Footprint = Footprint()  # noqa: RUF009 - immutable

    @property
    def piece(self) -> int:
        """The bytes of a piece of work, and of the largest array that is not spilled to disk."""
        return min(max(self.memory // 16, _PIECES[0]), _PIECES[1])

    def fanouts(self, hops: int) -> tuple[int | None, ...]:
        """The last one given holds for any further hops."""
        given = self.fanout or _FANOUTS.get(hops, _DEEP)
        return (*given, *given[-1:] * hops)[:hops]

    def batch(self, topology: Topology, hops: int) -> int:
        """Nodes per step: as asked, or the default, halved until a step fits in half the memory."""
        size = self.batch_size or _BATCH
        while not self.batch_size and size > _SMALLEST_BATCH:
            if self._step(topology, hops, size) <= max(self.memory / 2, _LEAST):
                break
            size //= 2
        return size

    def _step(self, topology: Topology, hops: int, nodes: float) -> float:
        count, edges, total = topology.shape[0], topology.sides[0].num_edges, 0.0
        for fanout in self.fanouts(hops):
            nodes = min(nodes, count)
            drawn = min(nodes * (fanout or edges / count), edges) * len(topology.sides)
            total += nodes * self.footprint.node + drawn * (40 + self.footprint.edge)
            nodes += drawn
        return total + min(nodes, count) * (self.footprint.features + self.footprint.node / 3)


def total_memory(device: torch.device, root: Path = Path("/")) -> int:
    """The least of the machine's memory, its containers' limits and the GPU's, per process."""
    limits = [_ASSUMED]
    with suppress(AttributeError, ValueError, OSError):
        limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    host = min(limits + _group_limits(root)) // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    if device.type != "cuda":
        return host
    return min(host, torch.cuda.get_device_properties(device).total_memory)


def _group_limits(root: Path) -> list[int]:
    """Those of this process's control group and of every group above it, in versions 1 and 2."""
    limits, membership = [], root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers not in ("", "memory"):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (own := Path(group.lstrip("/")), *own.parents):
            with suppress(OSError, ValueError):  # absent, or "max"
                limits.append(
                    int((root / "sys/fs/cgroup" / controllers / folder / name).read_text())
                )
    return limits


def readable(size: float) -> str:
    unit, scale = next(u for u in (("GB", 1e9), ("MB", 1e6), ("kB", 0)) if size >= u[1])
    value = size / (scale or 1e3)
    return f"{value:,.{int(value < 10)}f} {unit}"
