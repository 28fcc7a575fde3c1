"""Run a serial kernel over ranges of rows, on as many threads as torch is set to use.

Numba's own thread pools overwrite torch's thread count, or do not survive a fork or concurrent
callers. Where torch has an OpenMP team we borrow it, because its idle threads spin and would
take the cores from a second pool.
"""

import ctypes
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from nodewise.ops.adjacency import Adjacency

# Work is counted in floats moved. Below this much (about 40 µs), a second thread does not pay.
_GRAIN = 600_000
_Task = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_forked = False


def _after_fork() -> None:
    global _forked
    _forked = True  # the parent's threads do not exist here


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _parts(work: int) -> int:
    threads = torch.get_num_threads()
    if work < 2 * _GRAIN or threads == 1:
        return 1
    # Long jobs get spare parts, so that a thread that falls behind is made up for.
    return min(threads, work // _GRAIN) * min(4, 1 + work // (threads * 30 * _GRAIN))


def even_split(rows: int, work_per_row: int) -> list[int]:
    parts = _parts(rows * work_per_row)
    return [rows * part // parts for part in range(parts + 1)]


def edge_split(adj: Adjacency, work_per_edge: int) -> list[int]:
    """Row boundaries with about equal numbers of edges between them, a row counting as two."""
    rows = adj.shape[0]
    parts = _parts((adj.num_edges + 2 * rows) * work_per_edge)
    if parts == 1:
        return [0, rows]

    def balance() -> list[int]:
        cost = adj.indptr + 2 * np.arange(rows + 1)
        return np.searchsorted(cost, cost[-1] * np.arange(parts + 1) // parts).tolist()

    return adj.derived(("split", parts), balance)


def run(kernel: Callable[..., None], bounds: Sequence[int], *args: Any) -> None:
    """Call ``kernel(part, start, stop, *args)`` for each range. Parts must not share an output."""
    if len(bounds) == 2:
        return kernel(0, *bounds, *args)
    pending = list(enumerate(pairwise(bounds)))
    jobs, errors = iter(pending), []

    def work(_: Any = None) -> None:
        try:
            for part, (start, stop) in jobs:
                kernel(part, start, stop, *args)
        except BaseException as error:  # it cannot cross the OpenMP runtime
            errors.append(error)

    threads = torch.get_num_threads()
    if _forked:
        work()
    elif team := _openmp():
        team(_Task(work), None, threads, 0)
    else:
        list(_pool(threads).map(work, range(threads)))
    if errors:
        raise errors[0]


@cache
def _openmp() -> Any:
    return getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="nodewise")
