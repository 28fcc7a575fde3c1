"""A named network with a pair head, which sees the vectors of the common neighbours.

    odds(u, v) = MLP(the pair's table, h_u * h_v, mean of h_w over common neighbours w)

After Neural Common Neighbours (Wang et al. 2024). A network would carry a link to its own ends, so
pairs fall in folds by their ids, and each is scored on the graph without the links of its fold.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from nodewise.features.encoder import Features
from nodewise.graph.topology import Topology
from nodewise.links.features import PairFeatures
from nodewise.links.graph import Pairs
from nodewise.links.objective import PairObjective
from nodewise.links.overlap import common_nodes
from nodewise.links.perceptron import TableNetwork, table_network, weights_of
from nodewise.links.scorer import Dataset, Scorer
from nodewise.members.network import NetworkMember
from nodewise.models.inputs import Context
from nodewise.models.recipe import Recipe
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_sum
from nodewise.ops.noise import derive
from nodewise.options.links import LinkOptions
from nodewise.training.inputs import Inputs
from nodewise.training.known import FOLDS, KnownLabels
from nodewise.training.progress import Progress

_WIDTH, _BATCH = 32, 4096
_RECIPE = Recipe(lr=0.01, epochs=60, weight_decay=1e-4)


def _folds(features: PairFeatures, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    return (features.graph.hashes[source] + features.graph.hashes[target]) % FOLDS


def _without_fold(features: PairFeatures, fold: int) -> Inputs:
    """Links go both ways. Without columns, a node's input is its degree."""
    graph, matrix = features.graph, features.graph.neighbors
    whole = Adjacency(matrix.indptr, matrix.indices, (graph.count, graph.count))
    links = whole.keep(_folds(features, graph.rows, matrix.indices) != fold)
    if features.columns is not None:
        own = features.columns.features
    else:
        degrees = np.column_stack([np.ones(graph.count), np.log1p(links.counts)]).astype(np.float32)
        own = Features(degrees, links.counts > 0, (("structure", "structure", slice(0, 2)),))
    return Inputs(Topology((links,)), own, KnownLabels.none(), torch.device("cpu"))


@dataclass(eq=False)
class PairNetwork(Scorer):
    kind = "network"
    name: str
    encoder: NetworkMember
    head: TableNetwork = field(init=False, repr=False)

    @classmethod
    def named(cls, options: LinkOptions) -> Self:
        settings = {"hidden": 8 if options.model == "gat" else 64, "dropout": 0.3}
        member = NetworkMember(options.model, options.model, settings, _RECIPE, unit=True)
        return cls(options.model, member.with_options(options))

    def fit(self, features: PairFeatures, data: Dataset, seed: int, progress: Progress) -> None:
        self.encoder.build(self._inputs(features, 0), _WIDTH, seed)
        self.head = TableNetwork(data.table.shape[1], (64,), 2 * _WIDTH)
        self.head.adapt(data, seed)
        both = TableNetwork(0, ())  # the loop trains one module
        both.matrices, both.biases = self.head.matrices, self.head.biases
        both.add_module("encoder", self.encoder.network)
        recipe, objective = self.encoder.recipe, _Objective(self, features, data)
        objective.train(both, recipe, seed, lambda *done: progress(self.name, *done))
        features.once.clear()

    def _inputs(self, features: PairFeatures, fold: int) -> Inputs:
        if fold not in features.once:
            features.once[fold] = _without_fold(features, fold)
        return features.once[fold]

    def vectors(self, features: PairFeatures, fold: int, seed: int | None) -> Tensor:
        inputs = self._inputs(features, fold)
        x = inputs.once("x", lambda: inputs.layer_input(None, unit=True))
        vectors = self.encoder.network.run(x, inputs.topology, Context(seed))
        # With nothing but degrees to read, they would only show where links are hidden.
        return vectors * 0 if features.degree_free and features.columns is None else vectors

    def odds(self, features: PairFeatures, vectors: Tensor, pairs: Pairs, scaled: Tensor) -> Tensor:
        one, other = (vectors.index_select(0, torch.tensor(end).long()) for end in pairs[:2])
        common = common_nodes(features.graph, pairs)
        shared = neighbor_sum(common.scaled(1 / np.maximum(common.counts, 1)), vectors)
        return self.head.odds(torch.cat([scaled, one * other, shared], 1))

    @torch.no_grad()
    def __call__(self, features: PairFeatures, pairs: Pairs, table: np.ndarray) -> np.ndarray:
        folds, out = _folds(features, *pairs[:2]), np.empty(pairs.size, np.float32)
        for fold in np.unique(folds).tolist():
            if (self, fold) not in features.once:
                features.once[self, fold] = self.vectors(features, fold, None)
            rows, vectors = folds == fold, features.once[self, fold]
            out[rows] = self.odds(
                features, vectors, pairs.take(rows), self.head.scaled(table[rows])
            )
        return out

    def state(self) -> dict[str, Any]:
        return {"encoder": self.encoder.state(), "head": weights_of(self.head)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        member = cls(state["encoder"]["name"], NetworkMember.from_state(state["encoder"]))
        member.head = table_network(state["head"])
        return member


class _Objective(PairObjective):
    """An epoch takes a step on each fold."""

    def __init__(self, member: PairNetwork, features: PairFeatures, data: Dataset) -> None:
        super().__init__(data, FOLDS)
        self._member, self._features, self._pairs = member, features, data.examples.pairs
        self._scaled = member.head.scaled(data.table)
        self._folds = _folds(features, *self._pairs[:2])

    def _losses(self, rows: np.ndarray, seed: int | None) -> Iterator[Tensor]:
        for fold in np.unique(self._folds[rows]).tolist():
            own = np.sort(rows[self._folds[rows] == fold][:_BATCH])
            noise = None if seed is None else derive(seed, fold)
            vectors = self._member.vectors(self._features, fold, noise)
            odds = self._member.odds(
                self._features, vectors, self._pairs.take(own), self._scaled[own]
            )
            yield self.loss(odds, own)

    def losses(self, seed: int) -> Iterator[Tensor]:
        return self._losses(np.random.default_rng(seed).permutation(self.training), seed)

    def validate(self) -> dict[str, float]:
        losses = list(self._losses(self.validation, None))
        return {"criterion": float(torch.stack(losses).mean())} if losses else {}
