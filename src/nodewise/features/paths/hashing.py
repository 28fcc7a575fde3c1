"""Hashes of encoded rows, and of multisets of hashes. All are uint64, and wrap."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array


def scrambled(values: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64."""
    values = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def row_totals(indptr: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """The sum of each row's entries, which their order cannot change."""
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes, dtype=np.uint64)])
    return np.diff(sums[indptr])


def row_hashes(matrix: Any) -> np.ndarray:
    matrix = csr_array(matrix, dtype=np.float32)
    cells = scrambled(scrambled(matrix.indices) + matrix.data.view(np.uint32))
    return row_totals(matrix.indptr, cells * (matrix.data != 0))
