"""Some rows of a large matrix as a layer's input, without copying more of them than it reads."""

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
from nodewise.ops.threads import even_split, run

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
    """Most of a block's columns are only summed, and the sum can read them where they lie."""

    _whole: Tensor
    _rows: np.ndarray

    def __init__(self, whole: np.ndarray, rows: np.ndarray) -> None:
        check_range(rows, len(whole), "rows")
        whole = np.require(whole, np.float32, ["C", "W"])
        vars(self).update(_whole=torch.from_numpy(whole), _rows=frozen(rows, np.int32), sums={})

    @cached_property
    def matrix(self) -> Tensor:
        return self._copy(self._rows)

    def first_rows(self, count: int) -> Tensor:
        return self.matrix[:count] if "matrix" in vars(self) else self._copy(self._rows[:count])

    def summed(self, adj: Adjacency) -> Tensor:
        shape, sources = (adj.shape[0], len(self._whole)), self._rows.take(adj.indices)
        return neighbor_sum(
            Adjacency(adj.indptr, sources, shape, adj.weights, trusted=True), self._whole
        )

    def _copy(self, rows: np.ndarray) -> Tensor:
        width = self._whole.shape[1]
        out, bounds = empty(len(rows), width), even_split(len(rows), 2 * width)
        run(_gather, bounds, lanes(32), rows, flat(self._whole), width, flat(out))
        return out


def rows_as_signal(whole: np.ndarray, rows: np.ndarray, device: torch.device) -> Constant:
    gathered = Gathered(whole, rows)
    return gathered if device.type == "cpu" else Constant(gathered.matrix.to(device))
