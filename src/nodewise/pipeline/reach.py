"""Which nodes have something to go on."""

import numpy as np
import torch

from nodewise.graph.topology import Topology
from nodewise.ops.aggregate import neighbor_sum
from nodewise.training.inputs import Inputs

LABEL_REACH = 6  # a node farther than this from every known label is predicted without labels


def within(topology: Topology, marked: np.ndarray, hops: int) -> np.ndarray:
    """The nodes at most ``hops`` links from a marked one, in either direction."""
    for _ in range(hops if marked.any() else 0):
        if marked.all():
            break
        signal = torch.from_numpy(marked[:, None].astype(np.float32))
        touched = [neighbor_sum(side, signal).numpy()[:, 0] > 0 for side in topology.sides]
        marked, before = np.logical_or.reduce([marked, *touched]), marked
        if np.array_equal(marked, before):
            break
    return marked


def near_labels(inputs: Inputs) -> np.ndarray:
    marked = np.zeros(inputs.count, bool)
    marked[inputs.evidence.nodes] = True
    return within(inputs.topology, marked, LABEL_REACH)


def informed(inputs: Inputs, hops: int, structural: bool, uses_labels: bool) -> np.ndarray:
    """The nodes with features, or with a neighbour that leads to features or to a label."""
    if structural:
        return np.logical_or.reduce([side.counts for side in inputs.topology.sides])
    found = within(inputs.topology, inputs.features.present, max(hops, 1))
    return found | near_labels(inputs) if uses_labels and not found.all() else found
