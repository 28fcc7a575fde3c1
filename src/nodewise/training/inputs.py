"""An encoded graph, as members read it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from nodewise.features.dated.branches import Neighbors
from nodewise.features.encoder import Features
from nodewise.features.paths.related import Related
from nodewise.files.container import crc32
from nodewise.graph.sampling import Sampler
from nodewise.graph.topology import Topology
from nodewise.models.inputs import Constant, LayerInput, Sparse
from nodewise.models.network import Network
from nodewise.ops.adjacency import Adjacency
from nodewise.training.gathered import rows_as_layer_input
from nodewise.training.known import KnownLabels
from nodewise.training.memory import Budget
from nodewise.training.states import States

T = TypeVar("T")
WORD_ROLES = ("bag", "text", "tags", "patterns")


@dataclass(frozen=True, eq=False)
class Inputs:
    """Links, features and evidence. Variations made from it share what they can of its work.

    Attributes:
        sampled: the graph is too large to work on whole. Networks then train on samples and
            predict layer by layer, within ``budget``, and the features may be mapped from disk.
        states: records a pass over the whole graph, or recalls it for a part.
        related: the edges' columns or the other tables, with their keys, if the model reads any.
        neighbors: for a network on dated examples, the earlier rows that each may read.
        silent, table_features: by table, the rows that send a typed network nothing, and features
            that replace the table's own. Explanations set these, after :meth:`with_graph`.
    """

    topology: Topology
    features: Features
    evidence: KnownLabels
    device: torch.device
    _of_features: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    _of_graph: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    sampled: bool = False
    budget: Budget = field(default_factory=Budget)
    states: States = field(default_factory=States)
    related: Related | None = None
    neighbors: Neighbors | None = None
    silent: Mapping[str, np.ndarray] = field(default_factory=dict)
    table_features: Mapping[str, Features] = field(default_factory=dict)

    @property
    def count(self) -> int:
        return self.topology.shape[0]

    @property
    def mostly_words(self) -> bool:
        """Most of the features are words, of which any one can be missed."""
        groups = self.features.groups
        words = sum(place.stop - place.start for _, role, place in groups if role in WORD_ROLES)
        return 2 * words > groups[-1][2].stop

    @property
    def sampler(self) -> Sampler:
        return self.once("sampler", lambda: Sampler(self.topology))

    @property
    def structural(self) -> bool:
        """The features come from the links, not from any column."""
        return self.features.groups[0][1] == "structure"

    @property
    def aggregates(self) -> np.ndarray:
        """The feature columns that summarise edges' columns or other tables."""
        places = [at for _, role, at in self.features.groups if role in ("aggregate", "patterns")]
        return np.arange(places[0].start, places[-1].stop) if places else np.zeros(0, np.int64)

    @property
    def has_label_paths(self) -> bool:
        """Paths of keys lead from nodes to other nodes, and so to known labels."""
        return self.related is not None and bool(self.related.label_paths)

    def with_evidence(self, evidence: KnownLabels) -> "Inputs":
        return replace(self, evidence=evidence)

    def seen_by(self, node: int) -> "Inputs":
        """With only the labels that may reach this node's answer."""
        (fold,) = self.evidence.hidden_from(np.array([node]))
        return self.with_evidence(self.evidence.without_fold(fold))

    def with_graph(self, topology: Topology, features: Features) -> "Inputs":
        shared = self._of_features if features is self.features else {}
        return replace(
            self, topology=topology, features=features, _of_features=shared, _of_graph={}
        )

    def once(self, key: Hashable, make: Callable[[], T], *, links: bool = True) -> T:
        """Something computed from the features (and the ``links``), but not from the evidence."""
        kept = self._of_graph if links else self._of_features
        if key not in kept:
            kept[key] = make()
        return kept[key]

    def matrix(self, unit: bool = False) -> Any:
        """The features. With ``unit``, each bag of words has length 1 instead of sum 1."""
        if not (unit and (bags := self._bags())):
            return self.features.matrix
        return self.once("unit", lambda: _unit_bags(self.features.matrix, bags), links=False)

    def as_stored(self, unit: bool) -> np.ndarray | None:
        """The features, if they are dense and a network can read them just as they are."""
        matrix = self.features.matrix
        plain = isinstance(matrix, np.ndarray) and not (unit and self._bags())
        return np.require(matrix, np.float32, ["C", "W"]) if plain else None

    def layer_input(self, nodes: np.ndarray | None = None, unit: bool = False) -> LayerInput:
        """The features of ``nodes`` (by default all), ready for a network."""
        if self.sampled and nodes is not None and unit and (bags := self._bags()):
            part = _unit_bags(self.features.matrix[nodes], bags)  # never a copy of them all
            if isinstance(part, np.ndarray):
                return Constant(self.tensor(part))
            return Sparse(
                Adjacency(part.indptr, part.indices, part.shape, part.data, row_ids=nodes)
            )
        matrix = self.matrix(unit)
        if isinstance(matrix, np.ndarray):
            if self.sampled and nodes is not None:
                return rows_as_layer_input(matrix, nodes, self.device)
            return Constant(self.tensor(matrix if nodes is None else matrix[nodes]))
        whole = self.once(("sparse", unit), lambda: Adjacency.from_scipy(matrix), links=False)
        return Sparse(whole if nodes is None else whole.take(nodes))

    def label_input(self, network: Network, nodes: np.ndarray | None) -> Tensor | None:
        """The known labels of ``nodes`` (None is all), if the network reads labels."""
        if not network.common.evidence:
            return None
        return self.tensor(self.evidence.table(self.count, nodes))

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array if array.flags.writeable else array.copy()).to(self.device)

    def checksum(self, *more: np.ndarray | None) -> int:
        matrix, links = self.features.matrix, self.topology.sides[0]
        dense = isinstance(matrix, np.ndarray)
        features = [matrix] if dense else [matrix.indptr, matrix.indices, matrix.data]
        edges = links.indptr, links.indices, links.weights, self.topology.loops
        return crc32([*features, *edges, *more])

    def _bags(self) -> list[slice]:
        return [place for _, role, place in self.features.groups if role == "bag"]


def _unit_bags(matrix: Any, bags: list[slice]) -> Any:
    matrix = matrix.copy()
    for bag in bags:
        lengths = np.sqrt((matrix[:, bag] ** 2).sum(axis=1))
        lengths[lengths == 0] = 1
        if isinstance(matrix, np.ndarray):
            matrix[:, bag] /= lengths[:, None]
        else:
            inside = (matrix.indices >= bag.start) & (matrix.indices < bag.stop)
            matrix.data[inside] /= np.repeat(lengths, np.diff(matrix.indptr))[inside]
    return matrix
