"""Tensors as kernels take them: flat float32 arrays, empty where a tensor is absent."""

import math

import numpy as np
import torch
from torch import Tensor

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.csr import frozen
from nodewise.ops.pool import allocate

NOTHING = np.empty(0, np.float32)
_NO_WEIGHTS = frozen(NOTHING, np.float32)
_NO_IDS = frozen(np.empty(0), np.int32)
_SMALL = 1 << 15


def flat(tensor: Tensor | None) -> np.ndarray:
    """A view where the tensor is contiguous float32, and otherwise a copy."""
    if tensor is None:
        return NOTHING
    if tensor.dtype != torch.float32 or not tensor.is_contiguous():
        tensor = empty(*tensor.shape).copy_(tensor.detach())
    return tensor.numpy(force=True).reshape(-1)


def empty(*shape: int) -> Tensor:
    size = math.prod(shape)
    if size < _SMALL:
        return torch.empty(shape, dtype=torch.float32, device="cpu")
    return torch.from_numpy(allocate(size).reshape(shape))


def zeroed(*shape: int) -> Tensor:
    return empty(*shape).zero_()


def partial_sums(bounds: list[int], size: int) -> Tensor:
    """A zeroed row per part, padded so that whole vectors fit and no two share a cache line."""
    return zeroed(len(bounds) - 1, (size + 127) // 64 * 64)


def csr(adj: Adjacency, weights: Tensor | None = None) -> tuple[np.ndarray, ...]:
    if weights is not None:
        return adj.indptr, adj.indices, frozen(flat(weights), np.float32)
    return adj.indptr, adj.indices, _NO_WEIGHTS if adj.weights is None else adj.weights


def numbering(ids: np.ndarray | None) -> np.ndarray:
    return _NO_IDS if ids is None else frozen(ids, np.int32)
