"""Sampled batches for a training loop of your own."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nodewise.graph.graph import Graph
from nodewise.graph.sampling import Neighborhood, Sampler
from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import Adjacency, check_range
from nodewise.ops.noise import MASK, derive


class SampledBatch:
    """The nodes ``n_id``, of which the first ``batch_size`` were asked for.

    Each per-node tensor of the loader, such as ``x`` or ``y``, is an attribute: their rows of it.
    """

    def __init__(self, around: Neighborhood, tensors: Mapping[str, Tensor]) -> None:
        self.neighborhood, self._tensors, self._device = around, tensors, torch.device("cpu")
        self.batch_size, self.num_nodes = around.blocks[-1].shape[0], around.blocks[0].shape[1]

    def __getattr__(self, name: str) -> Tensor:
        if name not in vars(self).get("_tensors", ()):
            raise AttributeError(f"a batch has no {name!r}, because the loader's data has none")
        whole = self._tensors[name]
        vars(self)[name] = whole.index_select(0, self.n_id.to(whole.device)).to(self._device)
        return vars(self)[name]

    def to(self, device: Any) -> "SampledBatch":
        self._device = torch.device(device)
        vars(self).update({k: v.to(device) for k, v in vars(self).items() if isinstance(v, Tensor)})
        return self

    @cached_property
    def n_id(self) -> Tensor:
        return torch.tensor(self.neighborhood.nodes, dtype=torch.int64, device=self._device)

    @cached_property
    def blocks(self) -> list[Adjacency]:
        """One per layer, for ``conv((x, x[: block.shape[0]]), block)``: the least work."""
        return [
            b.sides[0] if b.loops is None else b.sides[0].with_diagonal(b.loops[: b.shape[0]])
            for b in self.neighborhood.blocks
        ]

    @cached_property
    def edge_index(self) -> Tensor:
        """One graph for all layers, as PyG gives: each node's neighbours where it was first met."""
        return self._merged(self.blocks)[0]

    @cached_property
    def edge_weight(self) -> Tensor | None:
        return self._merged(self.blocks)[1]

    def gcn_edges(self) -> tuple[Tensor, Tensor | None]:
        """``edge_index`` and weights for ``GCNConv(normalize=False)``, with self-loops, scaled by
        the degrees in the whole graph. A batch's own degrees would give other results."""
        return self._merged([b.rule("symmetric", "added")[0] for b in self.neighborhood.blocks])

    def _merged(self, blocks: list[Adjacency]) -> tuple[Tensor, Tensor | None]:
        pairs, weights, met = [], [], 0
        for block in reversed(blocks):
            new, met = slice(block.indptr[met], None), block.shape[0]
            pairs.append(np.stack([block.indices[new], block.targets()[new]]))
            weights.append(
                np.ones(pairs[-1].shape[1]) if block.weights is None else block.weights[new]
            )
        edge_index = torch.from_numpy(np.hstack(pairs, dtype=np.int64)).to(self._device)
        if all(block.weights is None for block in blocks):
            return edge_index, None
        return edge_index, torch.from_numpy(np.hstack(weights, dtype=np.float32)).to(self._device)


class NeighborLoader:
    """Batches of nodes, each with a sample of the nodes that link to it, hop by hop.

    Args:
        data: a PyG ``Data`` (anything with an ``edge_index``), or a :class:`~nodewise.Graph`.
        num_neighbors: how many to draw at each hop, nearest first; -1 is all.
        input_nodes: distinct node numbers, or a mask; by default every node.
        weight_attr: the attribute of ``data`` that holds edge weights. Heavy edges are then the
            likelier, and those drawn stand for all. A ``Graph`` brings its own.
        seed: decides every epoch's batches; by default drawn from torch's generator.
        tensors: more per-node tensors, such as the ``x`` and ``y`` of a ``Graph``.

    Attributes:
        epoch: the passes begun so far. Set it to repeat or resume one.
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Sequence[int],
        input_nodes: Any = None,
        *,
        batch_size: int = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        weight_attr: str | None = None,
        seed: int | None = None,
        **tensors: Tensor,
    ) -> None:
        if batch_size < 1 or not len(num_neighbors) or min(num_neighbors) < -1:
            raise ValueError(
                "expected a batch_size from 1, and num_neighbors from 0, or -1 for all"
            )
        self._topology = _incoming(data) if isinstance(data, Graph) else _of(data, weight_attr)
        count = self._topology.shape[0]
        for name in (name for name, value in tensors.items() if not _per_node(value, count)):
            raise TypeError(f"{name} is neither an option of this loader nor a row per node")
        own = data.to_dict() if hasattr(data, "to_dict") else vars(data)
        self._tensors = {k: v for k, v in own.items() if _per_node(v, count)} | tensors
        self._nodes = np.arange(count) if input_nodes is None else _numbers(input_nodes, count)
        self._fanouts = [None if most == -1 else int(most) for most in num_neighbors]
        self.batch_size, self.shuffle, self.drop_last = batch_size, shuffle, drop_last
        self.seed, self.epoch = int(torch.randint(MASK, ())) if seed is None else seed, 0

    def __len__(self) -> int:
        whole, rest = divmod(len(self._nodes), self.batch_size)
        return whole + (rest > 0 and not self.drop_last)

    def __iter__(self) -> Iterator[SampledBatch]:
        seed, sampler = derive(self.seed, self.epoch), Sampler(self._topology)
        nodes, size = self._nodes, self.batch_size
        if self.shuffle:
            nodes = np.random.default_rng(seed).permutation(nodes)
        self.epoch += 1
        for step in range(len(self)):
            rows = nodes[step * size : (step + 1) * size]
            around = sampler.sample(rows, self._fanouts, derive(seed, step))
            yield SampledBatch(around, self._tensors)


def _per_node(value: Any, count: int) -> bool:
    return isinstance(value, Tensor) and value.shape[:1] == (count,)


def _numbers(given: Any, count: int) -> np.ndarray:
    nodes = torch.as_tensor(given).numpy(force=True)
    if nodes.dtype == bool and nodes.shape == (count,):
        return np.flatnonzero(nodes)
    check_range(nodes, count, "input_nodes")
    if nodes.ndim != 1 or len(np.unique(nodes)) < len(nodes):
        raise ValueError("input_nodes must be a flat list without repeats, or a mask")
    return nodes


def _incoming(graph: Graph) -> Topology:
    return Topology(graph.topology.sides[:1], graph.topology.loops)


def _of(data: Any, weight_attr: str | None) -> Topology:
    count = getattr(data, "num_nodes", None) or len(data.x)
    source, target = data.edge_index.numpy(force=True)
    weights = None if weight_attr is None else getattr(data, weight_attr).numpy(force=True)
    if weights is not None and not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"{weight_attr} must be finite, and 0 or more")
    other = source != target
    kept = None if weights is None else weights[other]
    links, loops = Adjacency.from_edges(source[other], target[other], (count, count), kept), None
    if not other.all():
        check_range(source[~other], count, "source indices")
        loops = np.zeros(count)
        loops[source[~other]] = 1 if weights is None else weights[~other]
    return Topology((links,), loops)
