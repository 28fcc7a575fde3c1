"""Memory for kernels' outputs. Touching fresh pages can cost more than the kernel itself."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

_ROOMIEST = 2  # times the size asked for
_SLACK = 1.1  # how much larger than at its busiest moment the pool may grow


class _Buffer:
    def __init__(self, size: int) -> None:
        # NumPy asks for huge pages, whose first touch costs a fraction of what torch's memory does.
        self.memory, self.size = np.empty(size + 16, np.float32), size
        self.start = -self.memory.ctypes.data % 64 // 4
        self._alone = sys.getrefcount(self.memory)

    def free(self) -> bool:
        """Every view of the memory, and so every tensor on it, holds a reference to it."""
        return sys.getrefcount(self.memory) == self._alone

    def view(self, size: int) -> np.ndarray:
        return self.memory[self.start : self.start + size]


class _Pool:
    def __init__(self) -> None:
        self.buffers: list[_Buffer] = []  # the last is the latest used, and likeliest in cache
        self.busiest = 0

    def take(self, size: int) -> _Buffer:
        for buffer in reversed(self.buffers):
            if size <= buffer.size <= _ROOMIEST * size and buffer.free():
                self.buffers.remove(buffer)
                self.buffers.append(buffer)
                return buffer
        self.busiest = max(self.busiest, size + sum(b.size for b in self.buffers if not b.free()))
        excess = size + sum(b.size for b in self.buffers) - _SLACK * self.busiest
        for buffer in [b for b in self.buffers if b.free()]:
            if excess > 0:
                excess -= buffer.size
                self.buffers.remove(buffer)
        self.buffers.append(_Buffer(size))
        return self.buffers[-1]


_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Within this block, in this thread, kernels write to buffers that earlier steps have let go.

    The caller promises one backward pass per forward pass, after which no hidden state is read,
    so a gradient may also take the place of the activation that it belongs to.
    """
    token = _pool.set(_Pool())
    try:
        yield
    finally:
        _pool.reset(token)


def reusing() -> bool:
    return _pool.get() is not None


def allocate(size: int) -> np.ndarray:
    """Uninitialised float32s that start on a cache line."""
    pool = _pool.get()
    return (_Buffer(size) if pool is None else pool.take(size)).view(size)
