"""Known labels as inputs, and how each is kept from its own node."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from nodewise.ops.noise import mix

FOLDS = 5


def hashes_of(ids: Iterable[str]) -> np.ndarray:
    """32 random bits for each id, which no other node, and no order of the rows, can change."""
    sums = np.fromiter((zlib.crc32(name.encode(errors="surrogatepass")) for name in ids), np.int64)
    return mix(sums)


def folds_of(ids: Iterable[str]) -> np.ndarray:
    return hashes_of(ids) % FOLDS


@dataclass(frozen=True, eq=False)
class KnownLabels:
    """Labels that may be inputs: their nodes (ascending), values, and folds.

    ``encode`` makes ``Task.matrix`` rows of the values. With many classes those are large, so they
    are made only when they are read.

    A label that is spread over the links comes back to its own node. So a known node is answered
    with the labels of its whole fold hidden, which takes a pass for each fold and not each node.
    """

    nodes: np.ndarray
    values: np.ndarray
    folds: np.ndarray
    encode: Callable[[np.ndarray], np.ndarray] = np.asarray

    @classmethod
    def none(cls, width: int = 0) -> "KnownLabels":
        nobody = np.zeros(0, np.int64)
        return cls(nobody, np.zeros((0, width), np.float32), nobody)

    @property
    def matrix(self) -> np.ndarray:
        return self.encode(self.values)

    def keep(self, wanted: np.ndarray) -> "KnownLabels":
        return KnownLabels(self.nodes[wanted], self.values[wanted], self.folds[wanted], self.encode)

    def places(self, nodes: np.ndarray) -> np.ndarray:
        """Where each of ``nodes`` stands among the known ones; -1 if it is not known."""
        if not len(self.nodes):
            return np.full(len(nodes), -1)
        at = np.minimum(np.searchsorted(self.nodes, nodes), len(self.nodes) - 1)
        return np.where(self.nodes[at] == nodes, at, -1)

    def hidden_from(self, nodes: np.ndarray) -> np.ndarray:
        """The fold that each of ``nodes`` may not see; -1 if it may see every label."""
        return np.append(self.folds, -1)[self.places(nodes)]

    def without_fold(self, fold: int) -> "KnownLabels":
        return self if fold < 0 else self.keep(self.folds != fold)

    def table(self, count: int, nodes: np.ndarray | None = None) -> np.ndarray:
        """A row per node (or for each of ``nodes``): its label and a 1, or all zeros."""
        rows, values = self.nodes, self.values
        if nodes is not None:
            at = self.places(nodes)
            count, rows, values = len(nodes), np.flatnonzero(at >= 0), values[at[at >= 0]]
        given = self.encode(values)
        table = np.zeros((count, given.shape[1] + 1), np.float32)
        table[rows, :-1], table[rows, -1] = given, 1
        return table
