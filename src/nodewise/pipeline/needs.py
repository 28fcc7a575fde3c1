"""The memory that a fit takes, part by part. All sizes are in bytes."""

import mmap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.sparse import issparse

from nodewise.features.cells import evenly
from nodewise.features.encoder import Encoder
from nodewise.features.target import Labels
from nodewise.graph.graph import Graph
from nodewise.graph.sampling import widened
from nodewise.graph.topology import Topology
from nodewise.training.batches import WIDEST
from nodewise.training.footprint import Footprint, Settings, entries, network_footprint
from nodewise.training.memory import Budget

PROCESS = 600_000_000  # the interpreter, the libraries, compiling kernels, and the report
_CUDA_BUILD = 270_000_000 if torch.version.cuda else 0  # its further libraries, mostly mapped
_NODE, _EDGE = 300, 20  # ids, labels and the like; a link as read
_READING = 3  # copies of the tables while they are read
_STORED_VALUE = 20  # in a sparse matrix: also transposed, and with its coordinates
# Rows of one number per class. A fifth of the training rows is held out, and calibrated in float64.
_COPIES_OF_TRAIN, _COPIES_OF_VAL, _COPIES_OF_TEST = 4, 20, 3
_COPIES_OF_SEVERAL = 5
_COMPARED = 10_000  # unlabelled nodes, whose outputs are set beside the held-out ones
_PIECES_AT_ONCE = 5


class OtherMembers(NamedTuple):
    """What a fit of several members takes beside its largest network.

    Attributes:
        kept, passing: per node of a whole graph, throughout and while one member works.
        blending: in all, for their held-out scores.
        networks: on a whole graph, any network is tried.
    """

    kept: float = 0
    passing: float = 0
    blending: float = 0
    networks: bool = True


ALONE = OtherMembers()


def footprint(
    topology: Topology,
    encoder: Encoder,
    networks: Iterable[Settings],
    device: torch.device,
    stored: float = 200,
) -> Footprint:
    """The most that any of the networks takes. A sparse row holds about ``stored`` values."""
    width = encoder.width
    features = _STORED_VALUE * min(width / 4, stored) if encoder.sparse else 4 * width
    sides = len(topology.sides)
    each = [network_footprint(settings, width, features, sides, device) for settings in networks]
    return Footprint(*map(max, zip(*each, strict=True)))


@dataclass(frozen=True, eq=False)
class Needs:
    """What a fit takes whichever way it trains, and what each way adds.

    Attributes:
        rows: the nodes whose outputs a step on the whole graph computes; None for all.
        tables: the graph as read, unless it is mapped from a store.
        labels: the matrices of labelled nodes by classes.
    """

    topology: Topology
    footprint: Footprint
    rows: np.ndarray | None
    tables: float
    labels: float
    others: OtherMembers = ALONE

    @classmethod
    def of(
        cls,
        graph: Graph,
        encoder: Encoder,
        network: Settings,
        labels: Labels | None,
        device: torch.device,
        others: OtherMembers = ALONE,
    ) -> Self:
        sizes = footprint(graph.topology, encoder, [network], device, _stored(graph, encoder))
        if labels is None:
            return cls(graph.topology, sizes, None, _table_bytes(graph), 0)
        rows = np.flatnonzero(labels.train | labels.val)
        unlabelled = graph.num_nodes - len(rows)
        copies = (
            _COPIES_OF_TRAIN * np.count_nonzero(labels.train)
            + _COPIES_OF_VAL * np.count_nonzero(labels.val)
            + _COPIES_OF_TEST * max(int(labels.test.sum()), min(unlabelled, _COMPARED))
        )
        if labels.values.ndim == 2:  # several labels a node are such rows from the start
            copies += _COPIES_OF_SEVERAL * graph.num_nodes
        per_row = 4 * network["outputs"]
        return cls(graph.topology, sizes, rows, _table_bytes(graph), int(copies) * per_row, others)

    @property
    def held(self) -> float:
        """What is there before training starts."""
        return self.tables + _NODE * self.topology.shape[0]

    @property
    def fixed(self) -> float:
        """What sampling does not spare."""
        return self.labels + self.others.blending + self.footprint.optimizing

    def whole(self) -> float:
        """Training on the whole graph, and then predicting every node."""
        sizes, topology, nodes = self.footprint, self.topology, self._reached()
        degree = entries(topology) / topology.shape[0]
        training = sizes.step(nodes, [degree * count for count in nodes[1:]])
        network = max(training, sizes.prediction(topology)) if self.others.networks else 0
        kept, passing = (
            topology.shape[0] * size for size in (self.others.kept, self.others.passing)
        )
        return sizes.graph(topology) + kept + max(network, passing)

    def sampled(self, budget: Budget) -> float:
        """Training on samples, and then predicting in pieces, of which a hub is at least one."""
        sizes, topology = self.footprint, self.topology
        step = budget.step(topology, sizes.hops, budget.batch(topology, sizes.hops))
        hub = sum(int(side.counts.max(initial=0)) for side in topology.sides)
        pieces = _PIECES_AT_ONCE * budget.piece + hub * (sizes.source + sizes.edge)
        return max(step, pieces)

    def peak(self, work: float) -> float:
        """Of the whole process, where ``work`` is :meth:`whole` or :meth:`sampled`."""
        busiest = max(self.fixed + work, (_READING - 1) * self.tables)
        return PROCESS + _CUDA_BUILD + self.held + busiest

    def _reached(self) -> list[int]:
        """The nodes that a step computes, and then those within each hop of them."""
        everyone, hops, rows = self.topology.shape[0], self.footprint.hops, self.rows
        counts: list[int] = []
        while rows is not None and len(counts) <= hops:
            count = len(rows)
            if len(counts) < hops:
                rows = widened(self.topology, rows)
            if len(rows) > WIDEST * everyone:  # this hop and the rest take the whole graph
                break
            counts.append(count)
        return counts + [everyone] * (hops + 1 - len(counts))


def _stored(graph: Graph, encoder: Encoder) -> float:
    """The mean number of values in a row of sparse features."""
    if not encoder.sparse:
        return encoder.width
    sample = encoder.transform(graph, evenly(graph.num_nodes, 200))
    return sample.matrix.size / sample.matrix.shape[0]


def _table_bytes(graph: Graph) -> float:
    if _is_mapped(graph.topology.sides[0].indptr):
        return 0
    matrices = [column for column in graph.table.values() if issparse(column)]
    others = [column for column in graph.table.values() if not issparse(column)]
    columns = sum(column.nbytes for column in others) + sum(8 * matrix.nnz for matrix in matrices)
    return columns + _EDGE * entries(graph.topology)


def _is_mapped(array: np.ndarray) -> bool:
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return isinstance(owner.obj if isinstance(owner, memoryview) else owner, mmap.mmap)
