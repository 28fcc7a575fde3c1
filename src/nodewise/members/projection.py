"""Any features as at most a few hundred dense columns, chosen without labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from nodewise.features.cells import evenly
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_sum
from nodewise.ops.unit import unit_rows
from nodewise.training.inputs import WORD_ROLES, Inputs

_DIRECTIONS = 128  # of the words, and of the other columns
_SPARE, _ITERATIONS = 16, 3  # of the randomised singular value decomposition
_SAMPLE = 25_000  # nodes


@dataclass(frozen=True, eq=False)
class Projection:
    """Words are weighted by their rarity, projected on their main directions and brought to length
    1. The other columns are projected if they are many, and scaled to a total variance near 1.

    Attributes:
        basis: feature columns × directions, those of the words first.
        words: how many directions are of the words.
    """

    basis: np.ndarray
    words: int
    center: np.ndarray

    @classmethod
    def of(cls, inputs: Inputs) -> "Projection":
        """Every member and fold of a fit gets the same one."""
        return inputs.once("projection", lambda: cls.fit(inputs), links=False)

    @classmethod
    def fit(cls, inputs: Inputs, count: int = _DIRECTIONS) -> Self:
        sample = inputs.matrix(unit=True)[evenly(inputs.count, _SAMPLE)]
        is_word, weights = np.zeros(sample.shape[1], bool), rarity(sample, inputs.features.groups)
        for _, role, place in inputs.features.groups:
            is_word[place] = role in WORD_ROLES
        parts = [directions(sample, weights, chosen, count) for chosen in (is_word, ~is_word)]
        basis, words = np.hstack(parts), parts[0].shape[1]
        rows = times(sample, torch.from_numpy(basis))
        spread = float(rows[:, words:].var(0, correction=0).sum().sqrt()) if ~is_word.all() else 0
        basis[:, words:] /= spread or 1
        uncentered = cls(basis, words, np.zeros(basis.shape[1], np.float32))
        return cls(basis, words, uncentered._applied(sample).mean(0).numpy())

    def __call__(self, inputs: Inputs) -> Tensor:
        """Nodes × directions. Do not change it in place."""
        key = "projected", id(self.basis)  # the kept value holds the basis, so its id stays its own
        return inputs.once(
            key, lambda: (self._applied(inputs.matrix(unit=True)), self.basis), links=False
        )[0]

    def _applied(self, matrix: Any) -> Tensor:
        rows, center = times(matrix, torch.tensor(self.basis)), torch.tensor(self.center)
        if self.words:
            words = unit_rows(rows[:, : self.words].contiguous())
            # A node without words stays at the centre, where it says nothing.
            rows[:, : self.words] = words + center[: self.words] * ~words.any(1, keepdim=True)
        return rows.sub_(center)

    def state(self) -> dict[str, Any]:
        return {"basis": self.basis, "words": self.words, "center": self.center}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(state["basis"], state["words"], state["center"])


def rarity(
    matrix: Any, groups: Sequence[tuple[str, str, slice]], roles: Sequence[str] = ("bag",)
) -> np.ndarray:
    """The inverse document frequency of each word of a bag, and 1 for any other column: a text's
    terms are weighted already."""
    weights = np.ones(matrix.shape[1], np.float32)
    for _, role, place in groups:
        if role in roles:
            holders = (matrix[:, place] != 0).sum(axis=0)
            weights[place] = 1 + np.log((1 + matrix.shape[0]) / (1 + holders))
    return weights


def directions(
    sample: Any, weights: np.ndarray, chosen: np.ndarray, count: int = _DIRECTIONS
) -> np.ndarray:
    """A row for every feature column, zero outside the ``chosen`` ones."""
    columns = np.flatnonzero(chosen)
    if len(columns) <= count:
        found = np.eye(len(columns), dtype=np.float32)
    else:
        matrix = sample[:, columns] * weights[columns]
        matrix = matrix if isinstance(matrix, np.ndarray) else csr_array(matrix)
        found = _singular_vectors(matrix, count)
    basis = np.zeros((len(chosen), found.shape[1]), np.float32)
    basis[columns] = found * weights[columns, None]
    return basis


def _singular_vectors(matrix: Any, count: int) -> np.ndarray:
    """The leading right ones, by subspace iteration (Halko et al., 2011)."""
    shape = matrix.shape[1], count + _SPARE
    vectors = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    transposed = matrix.T if isinstance(matrix, np.ndarray) else csr_array(matrix.T)
    for _ in range(_ITERATIONS):
        vectors = times(transposed, times(matrix, vectors))
        lengths, turn = _axes(vectors)
        vectors = vectors @ (turn / lengths)
    return (vectors @ _axes(times(matrix, vectors))[1][:, :count]).numpy()


def _axes(columns: Tensor) -> tuple[Tensor, Tensor]:
    """The singular values and right vectors of a tall matrix, the largest first."""
    tall = columns.double()
    squares, vectors = torch.linalg.eigh(tall.T @ tall)
    lengths = squares.clamp(min=1e-12 * float(squares[-1]) + 1e-30).sqrt()
    return lengths.flip(0).float(), vectors.flip(1).float()


def times(matrix: Any, dense: Tensor) -> Tensor:
    """``matrix`` is an array, a SciPy matrix or an Adjacency."""
    if isinstance(matrix, np.ndarray):
        return torch.from_numpy(np.require(matrix, np.float32, "W")) @ dense
    sparse = matrix if isinstance(matrix, Adjacency) else Adjacency.from_scipy(matrix)
    return neighbor_sum(sparse, dense.contiguous())
