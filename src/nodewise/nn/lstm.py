"""An LSTM over each node's neighbours, with no padding.

On the CPU nothing is kept per edge: the backward pass replays the recurrence one *wave* of rows
at a time, on a tape that stays in cache. The first wave, which has the hubs, runs last in the
forward pass, and so needs no replay.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import Function

from nodewise.nn import lstm_kernels as kernels
from nodewise.ops import cpu
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.autograd import first_order
from nodewise.ops.backend import expect, kernels_for
from nodewise.ops.cpu.buffers import empty, flat, zeroed
from nodewise.ops.cpu.simd import WIDE, lanes
from nodewise.ops.csr import group, offsets
from nodewise.ops.linear import linear
from nodewise.ops.threads import even_split, run

_GROUP = 384  # edges that a thread takes at a time
_WAVE = 4096  # edges per thread between two reductions of the gradients
_TILE = 64 if WIDE else 16


def lstm_aggregate(lstm: torch.nn.LSTM, adj: Adjacency, x: Tensor) -> Tensor:
    """The last hidden state over each row's neighbours in stored order, and 0 without any."""
    if lstm.num_layers != 1 or lstm.bidirectional or lstm.proj_size:
        raise NotImplementedError("the LSTM must have one layer, one direction and no projection")
    expect("x", x, (adj.shape[1], lstm.input_size), x)
    tensors: Any = lstm  # it names its parameters at run time
    bias = tensors.bias_ih_l0 + tensors.bias_hh_l0 if lstm.bias else None
    inputs = linear(x, tensors.weight_ih_l0, bias)  # once per node, not per edge
    if kernels_for(inputs) is cpu and adj.num_edges:
        return _Recurrence.apply(adj, inputs, tensors.weight_hh_l0)
    return _step_by_step(adj, inputs, tensors.weight_hh_l0)


def _longest_first(adj: Adjacency) -> np.ndarray:
    most = int(adj.counts.max(initial=0))
    return adj.derived("longest first", lambda: group(most - adj.counts, most + 1)[1])


def _step_by_step(adj: Adjacency, inputs: Tensor, weight: Tensor) -> Tensor:
    """In plain torch, for any device and type."""
    rows = _longest_first(adj)
    live = np.cumsum(np.bincount(adj.counts)[:0:-1])[::-1]  # rows still running at each step
    steps = np.repeat(np.arange(len(live)), live)
    entries = adj.indptr[rows[np.arange(adj.num_edges) - offsets(live)[steps]]] + steps
    h = cell = inputs.new_zeros(len(rows), weight.shape[1])
    inputs, finished = inputs[torch.tensor(adj.indices[entries], device=inputs.device)], []
    for step in inputs.split(live.tolist() or [0]):
        finished.append(h[len(step) :].clone())  # a view would keep the whole step alive
        i, f, g, o = linear(h[: len(step)], weight, add=step).chunk(4, dim=1)
        cell = f.sigmoid() * cell[: len(step)] + i.sigmoid() * g.tanh()
        h = o.sigmoid() * cell.tanh()
    return torch.cat([h, *finished[::-1]])[torch.tensor(np.argsort(rows), device=h.device)]


class _Schedule:
    """The rows with neighbours, longest first, cut into groups and those into waves."""

    def __init__(self, adj: Adjacency, width: int) -> None:
        rows = _longest_first(adj)[: np.count_nonzero(adj.counts)]
        slots = offsets(adj.counts[rows])
        sixes = np.append(np.arange(0, len(rows), 6), len(rows))  # a product takes six rows
        groups = sixes[_cuts(slots[sixes], _GROUP)]
        self.starts = slots[groups]
        self.waves = _cuts(self.starts, _WAVE * torch.get_num_threads())
        self.longest = int(np.diff(self.starts[self.waves]).max())
        self.plan = adj.indices, rows, adj.indptr[rows], adj.counts[rows], slots, groups, width
        states = (flat(empty(self.longest, size)) for size in (4 * width, width, width))
        self.tape = *states, np.empty(self.longest, np.int32)

    def __iter__(self) -> Iterator[tuple[list[int], int, int]]:
        """Each wave's bounds between threads, first slot and number of slots."""
        parts = 3 * torch.get_num_threads() - 2  # spare ones, since groups differ in size
        for first, last in pairwise(self.waves.tolist()):
            origin, end = int(self.starts[first]), int(self.starts[last])
            marks = origin + (end - origin) * np.arange(parts + 1) // parts
            yield np.unique(np.searchsorted(self.starts, marks)).tolist(), origin, end - origin


def _cuts(starts: np.ndarray, size: int) -> np.ndarray:
    """Positions in rising ``starts``, with both ends, between which it rises by about ``size``."""
    marks = np.append(np.arange(0, starts[-1], size), starts[-1])
    return np.unique(np.searchsorted(starts, marks))


def _panels(matrix: Tensor) -> np.ndarray:
    """Each tile's columns made contiguous."""
    padded = torch.nn.functional.pad(matrix, (0, -matrix.shape[1] % _TILE))
    return flat(padded.unflatten(1, (-1, _TILE)).transpose(0, 1))


class _Recurrence(Function):
    @staticmethod
    def forward(ctx: Any, adj: Adjacency, inputs: Tensor, weight: Tensor) -> Tensor:
        ctx.adj = adj
        ctx.save_for_backward(inputs, weight)
        schedule, out = _Schedule(adj, weight.shape[1]), zeroed(adj.shape[0], weight.shape[1])
        given, tile = (flat(inputs), _panels(weight.t()), flat(out)), lanes(_TILE)
        for bounds, origin, _ in reversed(list(schedule)):
            tensors = *given, origin == 0
            run(kernels.forward, bounds, tile, schedule.plan, origin, tensors, schedule.tape)
        ctx.recorded = [schedule]
        return out.to(inputs.dtype)

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tensor) -> Any:
        inputs, weight = ctx.saved_tensors
        width = weight.shape[1]
        recorded, tile = bool(ctx.recorded), lanes(_TILE)
        schedule = ctx.recorded.pop() if recorded else _Schedule(ctx.adj, width)  # it is used up
        gates, before, _, sources = schedule.tape
        replay = flat(inputs), _panels(weight.t()), flat(None), True
        tensors = flat(grad), _panels(weight), *(flat(empty(len(before))) for _ in range(2))
        grad_inputs, grad_weight = zeroed(*inputs.shape), zeroed(width, 4 * width)
        owners = even_split(len(inputs), 4 * width)
        for bounds, origin, count in schedule:
            if origin or not recorded:
                run(kernels.forward, bounds, tile, schedule.plan, origin, replay, schedule.tape)
            run(kernels.backward, bounds, tile, schedule.plan, origin, tensors, schedule.tape)
            run(kernels.scatter, owners, sources[:count], gates, 4 * width, flat(grad_inputs))
            used = (torch.from_numpy(a).view(len(sources), -1)[:count] for a in (before, gates))
            grad_weight += cpu.gram(*used)
        return None, grad_inputs, grad_weight.t()
