"""Tensors as kernels take them: flat float32 arrays, empty where a tensor is absent."""

import math

import numpy as np
import torch
from torch import Tensor

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.csr import frozen
from nodewise.ops.pool import allocate

NOTHING = np.empty(0, np.float32)
_NO_IDS = frozen(np.empty(0), np.int32)
_FLOAT = torch.from_numpy(NOTHING)
_SMALL = 1 << 15


def flat(tensor: Tensor | None) -> np.ndarray:
    """A view where the tensor is contiguous float32, and otherwise a copy."""
    if tensor is None:
        return NOTHING
    if tensor.dtype is not torch.float32 or not tensor.is_contiguous():
        tensor = empty(*tensor.shape).copy_(tensor.detach())
    return tensor.numpy(force=True).ravel()


def finite(tensor: Tensor) -> bool:
    """True only if every value is. A sum that overflows gives False too."""
    return math.isfinite(tensor.detach().sum())


def empty(*shape: int) -> Tensor:
    size = math.prod(shape)
    if size < _SMALL:
        return _FLOAT.new_empty(shape)
    return torch.from_numpy(allocate(size).reshape(shape))


def scratch(size: int) -> np.ndarray:
    """Memory that no tensor will see."""
    return np.empty(size, np.float32) if size < _SMALL // 16 else allocate(size)


def zeroed(*shape: int) -> Tensor:
    return empty(*shape).zero_()


def partial_sums(bounds: list[int], size: int) -> np.ndarray:
    """A zeroed row per part, padded so that whole vectors fit and no two share a cache line."""
    sums = allocate((len(bounds) - 1) * ((size + 127) // 64 * 64))
    sums.fill(0)
    return sums.reshape(len(bounds) - 1, -1)


def total(sums: np.ndarray, *shape: int) -> Tensor:
    """The parts' rows added up."""
    return torch.from_numpy(np.add.reduce(sums[:, : math.prod(shape)]).reshape(shape))


def csr(adj: Adjacency, weights: Tensor | None = None) -> tuple[np.ndarray, ...]:
    if weights is None:
        return adj.arrays
    return adj.indptr, adj.indices, frozen(flat(weights), np.float32)


def numbering(ids: np.ndarray | None) -> np.ndarray:
    return _NO_IDS if ids is None else frozen(ids, np.int32)
