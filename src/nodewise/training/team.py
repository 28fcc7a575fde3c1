"""The processes that train one model together, through torch.distributed.

Every process holds the whole graph and runs the same code, so each makes the same calls here in
the same order. Only gradients, and in prediction each layer's outputs, pass between them.
"""

import os
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from nodewise.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class ProcessGroup:
    rank: int = 0
    size: int = 1

    def average(self, tensors: Sequence[Tensor], weight: float) -> None:
        """Replace each tensor by its weighted mean over the group, in one exchange."""
        flat = torch.cat([*(tensor.reshape(-1) for tensor in tensors), tensors[0].new_ones(1)])
        flat = flat * weight if weight else torch.zeros_like(flat)
        torch.distributed.all_reduce(flat)
        means = (flat[:-1] / flat[-1]).split([tensor.numel() for tensor in tensors])
        for tensor, mean in zip(tensors, means, strict=True):
            tensor.copy_(mean.view_as(tensor))

    def numbers(self, *own: int) -> np.ndarray:
        """Everybody's numbers, a row per rank."""
        table = np.zeros((self.size, len(own)), np.int64)
        table[self.rank] = own
        if self.size > 1:
            torch.distributed.all_reduce(torch.from_numpy(table))
        return table

    def spread(self, jobs: Sequence[T], work: Callable[[T], np.ndarray]) -> Iterator[np.ndarray]:
        """Every job's float32 matrix, in order, each computed by one process."""
        if self.size == 1:
            yield from map(work, jobs)
            return
        for first in range(0, len(jobs), self.size):
            turn = jobs[first : first + self.size]
            own = work(turn[self.rank]) if self.rank < len(turn) else np.empty((0, 0), np.float32)
            for rank, shape in enumerate(self.numbers(*own.shape)[: len(turn)]):
                result = own if rank == self.rank else np.empty(shape, np.float32)
                yield self._broadcast(np.ascontiguousarray(result), rank)

    def from_first(self, make: Callable[[], bytes | None]) -> bytes:
        """What the first process alone makes. If it finds the input at fault, all do."""
        if self.size == 1:
            return make() or b""
        try:
            failed, content = False, (make() or b"") if self.rank == 0 else b""
        except InputError as error:
            failed, content = True, str(error).encode(errors="backslashreplace")
        failed, size = self.numbers(failed, len(content))[0]
        content = self._broadcast(np.frombuffer(bytearray(content or size), np.uint8), 0).tobytes()
        if failed:
            raise InputError(content.decode())
        return content

    def agree(self, what: str, checksum: Callable[[], int]) -> None:
        """Processes with different inputs would wait for each other, or train on nonsense."""
        sums = self.numbers(checksum() if self.size > 1 else 0)[:, 0]
        if (sums != sums[0]).any():
            raise InputError(
                f"Process {np.argmax(sums != sums[0])} has other {what} than process 0. Give every "
                "machine the same command, the same version of nodewise and the same files."
            )

    def _broadcast(self, array: np.ndarray, origin: int) -> np.ndarray:
        if array.size:
            torch.distributed.broadcast(torch.from_numpy(array), origin)
        return array


ALONE = ProcessGroup()
_current = ContextVar("process group", default=ALONE)


def current_group() -> ProcessGroup:
    return _current.get()


@contextmanager
def joined(device: str = "cpu") -> Iterator[ProcessGroup]:
    """Within this block, the processes that ``torchrun`` started fit and predict as one.

    A process group that already exists is used, and left open; it needs a back end for the CPU.
    Without one, and without ``torchrun``, this does nothing.
    """
    distributed = torch.distributed
    given = distributed.is_available() and distributed.is_initialized()
    if not given and not ("RANK" in os.environ and int(os.environ.get("WORLD_SIZE", "1")) > 1):
        yield ALONE
        return
    if not given:
        _start(device)
    group = ProcessGroup(distributed.get_rank(), distributed.get_world_size())
    token = _current.set(group)
    try:
        yield group
    finally:
        _current.reset(token)
        if not given:
            distributed.destroy_process_group()


def _start(device: str) -> None:
    distributed, on_gpu = torch.distributed, device.startswith("cuda") and torch.cuda.is_available()
    if on_gpu:
        index = torch.device(device).index
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")) if index is None else index)
    store, rank, size = next(distributed.rendezvous("env://"))
    store = distributed.PrefixStore(_attempt(store, rank, size), store)
    backend = "cpu:gloo,cuda:nccl" if on_gpu else "gloo"
    distributed.init_process_group(backend, store=store, rank=rank, world_size=size)


def _attempt(store: Any, rank: int, size: int) -> str:
    """A name that no earlier attempt had, which the first process tells the others.

    torchrun keeps its key-value store across restarts, so without one a process could read a dead
    peer's address. Its count of restarts will not do: that differs from machine to machine.
    """
    name = secrets.token_hex(8)
    if rank:
        store.set(f"nodewise/asks/{rank}", name)
        name = store.get(f"nodewise/answer/{name}").decode()
        store.add(f"nodewise/told/{name}", 1)
        return name
    deadline = time.monotonic() + store.timeout.total_seconds()
    while store.add(f"nodewise/told/{name}", 0) < size - 1:
        if time.monotonic() > deadline:
            raise TimeoutError(f"not all of the {size} processes have started")
        for asked in store.multi_get([f"nodewise/asks/{other}" for other in range(1, size)]):
            store.set(f"nodewise/answer/{asked.decode()}", name)
        time.sleep(0.05)
    return name
