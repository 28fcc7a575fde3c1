"""Nodes' states from a pass over the whole graph, which stand in for whatever a part of it lacks.

An answer is computed on a *part*: the node, its neighbours, and theirs, which are the *rim*. A
member that looks farther tells :meth:`States.pinned` what it has after each hop. On the whole graph
that is recorded, and on a part the rim gets the recorded values back. This is the idea of
historical embeddings (Fey et al., 2021).
"""

from collections.abc import Hashable, Mapping

import numpy as np
import torch
from torch import Tensor

RIM = 2  # hops from an answered node


class States:
    """An ordinary pass, which neither records nor recalls."""

    in_use = False

    def pinned(self, key: Hashable, values: Tensor, left: int = RIM, scale: float = 1.0) -> Tensor:
        """``values`` has a row for each node, and may be changed in place.

        A diffusion uses one key for all its hops, and says how many are ``left``. Its state
        settles, so the one that an answer takes from the rim serves for the other hops too, in
        proportion to ``scale``.
        """
        return values

    def keep(self, key: Hashable, values: np.ndarray) -> None:
        """Record an array that will not change, and that may lie on disk."""

    def either(self, key: Hashable, marked: np.ndarray) -> np.ndarray:
        """The nodes that are marked now, or were in the recorded pass."""
        return marked


class Recording(States):
    in_use = True

    def __init__(self) -> None:
        self.kept: dict[Hashable, np.ndarray] = {}

    def pinned(self, key: Hashable, values: Tensor, left: int = RIM, scale: float = 1.0) -> Tensor:
        if left == RIM:
            self.keep(key, (values / scale).cpu().numpy())
        return values

    def keep(self, key: Hashable, values: np.ndarray) -> None:
        self.kept[key] = values

    def either(self, key: Hashable, marked: np.ndarray) -> np.ndarray:
        self.keep(key, marked)
        return marked


class Replay(States):
    """For a part whose first nodes are the recorded ``nodes``. ``rim`` is places among those."""

    in_use = True

    def __init__(
        self, kept: Mapping[Hashable, np.ndarray], nodes: np.ndarray, rim: np.ndarray
    ) -> None:
        self.kept, self.nodes, self.rim = kept, nodes, rim
        self._on_rim: dict[Hashable, np.ndarray] = {}

    def pinned(self, key: Hashable, values: Tensor, left: int = RIM, scale: float = 1.0) -> Tensor:
        if left and key in self.kept:
            if key not in self._on_rim:
                self._on_rim[key] = self.kept[key][self.nodes[self.rim]]
            values[self.rim] = torch.from_numpy(self._on_rim[key] * scale).to(values.device)
        return values

    def either(self, key: Hashable, marked: np.ndarray) -> np.ndarray:
        marked = marked.copy()
        marked[: len(self.nodes)] |= self.kept[key][self.nodes]
        return marked
