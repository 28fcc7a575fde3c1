"""Run a serial kernel over ranges of rows, on as many threads as torch is set to use.

Numba's own thread pools overwrite torch's thread count, or do not survive a fork or concurrent
callers. Where torch has an OpenMP team we borrow it, because its idle threads spin and would
take the cores from a second pool.
"""

import ctypes
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import torch

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.launch import launcher

# Work is counted in floats moved. Below this much (about 10 µs), a second thread does not pay.
_GRAIN = 100_000
_forked = False


def _after_fork() -> None:
    global _forked
    _forked = True  # the parent's threads do not exist here


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def leave_parents_threads() -> None:
    """In a forked child, torch and LightGBM would wait for ever for the parent's OpenMP team."""
    if _forked and torch.get_num_threads() > 1:
        torch.set_num_threads(1)


def _parts(work: int) -> int:
    threads = torch.get_num_threads()
    if work < 2 * _GRAIN or threads == 1:
        return 1
    # Long jobs get spare parts, so that a thread that falls behind is made up for.
    return min(threads, work // _GRAIN) * min(4, 1 + work // (threads * 100 * _GRAIN))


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


def run(kernel: Any, bounds: Sequence[int], *args: Any) -> None:
    """Call ``kernel(part, start, stop, *args)`` for each range. Parts must not share an output."""
    launch, ends = launcher(kernel.py_func), np.array(bounds, np.int64)
    threads = torch.get_num_threads()
    if len(ends) == 2 or _forked:
        failed = launch(0, 1, 0, ends, args)
    elif team := _openmp():
        failed = launch(team, threads, 0, ends, args)
    else:
        parts = range(len(ends) - 1)
        failed = sum(_pool(threads).map(lambda p: launch(0, 1, p, ends[p : p + 2], args), parts))
    if failed:
        raise RuntimeError(f"the kernel {kernel.py_func.__name__} failed")


@cache
def _openmp() -> int | None:
    fork = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
    return fork and ctypes.cast(fork, ctypes.c_void_p).value


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="nodewise")
