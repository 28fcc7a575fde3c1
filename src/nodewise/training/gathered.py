"""Some rows of a large matrix as a layer's input, without copying more of them than it reads."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nodewise.models.inputs import Constant
from nodewise.ops.adjacency import Adjacency, check_range
from nodewise.ops.aggregate import neighbor_sum
from nodewise.ops.cpu.buffers import empty, flat
from nodewise.ops.cpu.simd import lanes, load, prefetch, store
from nodewise.ops.csr import frozen
from nodewise.ops.jit import kernel
from nodewise.ops.linear import product
from nodewise.ops.threads import even_split, run

Times = Callable[[Tensor], np.ndarray]
_AHEAD = 12


@kernel
def _gather(
    _: int, start: int, stop: int, tile: Any, rows: Any, x: Any, width: int, out: Any
) -> None:
    for i in range(start, stop):
        ahead = rows[min(i + _AHEAD, stop - 1)]
        for c in range(0, width, 1 << len(tile)):
            prefetch(tile, x, ahead * width + c)
            store(out, i * width + c, width - c, load(tile, x, rows[i] * width + c, width - c))


class Gathered(Constant):
    """Most of a block's columns are only summed, and the sum can read them where they lie.

    ``times``, if given, multiplies the whole matrix by a weight, once for all the blocks. Then
    the neighbours' rows are fetched at the narrower width.
    """

    def __init__(self, whole: np.ndarray, rows: np.ndarray, times: Times | None) -> None:
        check_range(rows, len(whole), "rows")
        self._whole = torch.from_numpy(np.require(whole, np.float32, ["C", "W"]))
        self._rows, self._times = frozen(rows, np.int32), times

    @cached_property
    def matrix(self) -> Tensor:
        return self._copy(self._rows)

    def first_rows(self, count: int) -> Tensor:
        return self.matrix[:count] if "matrix" in vars(self) else self._copy(self._rows[:count])

    def over(self, adj: Adjacency, weight: Tensor) -> Tensor:
        shape, sources = (adj.shape[0], len(self._whole)), self._rows.take(adj.indices)
        links = Adjacency(adj.indptr, sources, shape, adj.weights, trusted=True)
        if self._times and 4 * weight.shape[1] <= 3 * weight.shape[0]:
            return neighbor_sum(links, torch.from_numpy(self._times(weight)))
        return product(neighbor_sum(links, self._whole), weight)

    def _copy(self, rows: np.ndarray) -> Tensor:
        width = self._whole.shape[1]
        out, bounds = empty(len(rows), width), even_split(len(rows), 2 * width)
        run(_gather, bounds, lanes(32), rows, flat(self._whole), width, flat(out))
        return out


def rows_as_layer_input(
    whole: np.ndarray, rows: np.ndarray, device: torch.device, times: Times | None = None
) -> Constant:
    gathered = Gathered(whole, rows, times)
    return gathered if device.type == "cpu" else Constant(gathered.matrix.to(device))
