"""The memory that a network takes, from its settings. ``benchmarks/memory.py`` checks the sums."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch

from nodewise.graph.topology import Topology

Settings = Mapping[str, Any]  # of a network's constructor
ENTRY = 40  # bytes: an adjacency's entry is kept as it is, weighed, and transposed
_WEIGHT_COPIES = 9  # with the gradient, Adam's two moments, the best epoch's, and temporaries
_OUTPUT_COPIES = 5  # scores, probabilities, their gradients, and the answers
# For each aggregator, the hidden states that it makes for a source node, and its further matrices.
_AGGREGATORS = {"max-pool": (3, 1), "mean-pool": (2, 1), "lstm": (7, 9)}
_EXTRA_STATES = {"norm": 2, "standardize": 2, "residual": 1}


class Footprint(NamedTuple):
    """In bytes.

    Attributes:
        features, outputs: one node's.
        source, target, edge: what a hop keeps for a node that it reads, for a node that it
            computes, and for an edge.
        weights: all of them, once.
    """

    features: float = 512
    outputs: float = 0
    source: float = 1024
    target: float = 2048
    edge: float = 0
    hops: int = 2
    weights: float = 0

    @property
    def optimizing(self) -> float:
        return _WEIGHT_COPIES * self.weights

    def step(self, nodes: Sequence[float], edges: Sequence[float]) -> float:
        """A training step. ``nodes`` counts the rows asked for, then those within each hop."""
        hops = [
            targets * self.target + sources * self.source + links * self.edge
            for targets, sources, links in zip(nodes, nodes[1:], edges, strict=False)
        ]
        gradients = max(hops, default=0)  # of one hop at a time
        ends = nodes[0] * self.outputs * _OUTPUT_COPIES + nodes[-1] * self.features
        return sum(hops) + gradients + ends

    def graph(self, topology: Topology) -> float:
        """The whole graph, encoded."""
        return topology.shape[0] * self.features + entries(topology) * ENTRY

    def prediction(self, topology: Topology) -> float:
        """One pass over the whole graph, which keeps one hop at a time."""
        per_node = self.features + self.source + 2 * self.target + _OUTPUT_COPIES * self.outputs
        return topology.shape[0] * per_node + entries(topology) * self.edge


def entries(topology: Topology) -> int:
    return sum(side.num_edges for side in topology.sides)


def network_footprint(
    settings: Settings, inputs: int, features: float, sides: int, device: torch.device
) -> Footprint:
    """``inputs`` is the number of feature columns, and ``features`` one node's bytes of them."""
    hidden = settings["hidden"] * settings.get("heads", 1)
    outputs = settings.get("outputs", 1) * settings.get("output_heads", 1)
    hops, depth = settings.get("layers", 0), settings.get("depth", 1)
    aggregator, attends = settings.get("aggregator", ""), "heads" in settings

    source, inner_matrices = _AGGREGATORS.get(aggregator, (1, 0))
    matrices = 1  # on each side, from a hop's inputs
    if attends:
        matrices = {"gatv2": 2, "dot": 3}.get(settings.get("attention_score", ""), 1)
        source = (2 + matrices) * max(1, outputs / hidden)
    elif "first_beta" in settings:  # AGNN keeps the states at length 1 too
        source = 2
    extras = sum(states for name, states in _EXTRA_STATES.items() if settings.get(name))
    target = depth + extras + (sides - 1) + (attends or bool(aggregator))

    unfused = device.type != "cpu" and os.environ.get("NODEWISE_KERNELS") != "triton"
    edge = 8 * hidden * unfused
    if aggregator == "lstm":  # on the CPU, only the order in which it reads the neighbours
        edge += 24 if device.type == "cpu" else 32 * hidden

    own = bool(aggregator or settings.get("self_weight") or sides == 2)
    matrices = sides * matrices + own
    # In the plain form the first hop reads the features and the last one gives the outputs.
    inner_hops = hops if extras or depth > 1 else max(hops - 2, 0)
    inner_share = 1 if settings.get("combine") == "concat" else matrices  # the sides share a width
    if "first_beta" in settings:
        inner_share = 0
    between = hidden * ((inputs + outputs) * matrices + inner_hops * hidden * inner_share)
    within = hidden**2 * hops * (depth - 1 + sides * inner_matrices)
    return Footprint(
        features=features,
        outputs=4 * outputs,
        source=4 * hidden * source * sides,
        target=4 * hidden * target,
        edge=edge,
        hops=hops,
        weights=4 * (between + within),
    )
