"""Which nodes have something to go on."""

import numpy as np
import torch

from nodewise.graph.topology import Topology
from nodewise.ops.aggregate import neighbor_sum
from nodewise.training.inputs import Inputs
from nodewise.training.states import RIM

Rows = np.ndarray | slice
ALL = slice(None)
LABEL_REACH = 6  # a node farther than this from every known label is predicted without labels


def within(topology: Topology, marked: np.ndarray, hops: int, rows: Rows = ALL) -> np.ndarray:
    """Which of ``rows`` are at most ``hops`` links from a marked node, in either direction."""
    for _ in range(hops if marked.any() else 0):
        if marked[rows].all():
            break
        marked, before = _widened(topology, marked), marked
        if np.array_equal(marked, before):
            break
    return marked[rows]


def reached(
    inputs: Inputs, name: str, marked: np.ndarray, hops: int, rows: Rows = ALL
) -> np.ndarray:
    """:func:`within`, also where the inputs are a part and the marked node lies beyond it."""
    if inputs.states.in_use and hops > RIM:
        marked, hops = inputs.states.either(name, within(inputs.topology, marked, hops - RIM)), RIM
    return within(inputs.topology, marked, hops, rows)


def near_labels(inputs: Inputs, rows: Rows = ALL) -> np.ndarray:
    known = _known(inputs)
    near = reached(inputs, "labels", known, LABEL_REACH, rows)
    for walk in inputs.related.label_walks if inputs.related else ():
        if not near.all():
            near = near | (walk.total(known[walk.ends].astype(np.float64))[rows] > 0)
    return near


def distances_to_labels(inputs: Inputs) -> np.ndarray:
    """For every node, the links to the nearest known label; at most ``LABEL_REACH`` + 1."""
    marked = _known(inputs)
    distances = (~marked).astype(np.int8)
    for _ in range(LABEL_REACH):
        if not marked.all():
            marked = _widened(inputs.topology, marked)
            distances += ~marked
    return distances


def _known(inputs: Inputs) -> np.ndarray:
    marked = np.zeros(inputs.count, bool)
    marked[inputs.evidence.nodes] = True
    return marked


def _widened(topology: Topology, marked: np.ndarray) -> np.ndarray:
    sent = torch.from_numpy(marked[:, None].astype(np.float32))
    touched = [neighbor_sum(side, sent).numpy()[:, 0] > 0 for side in topology.sides]
    return np.logical_or.reduce([marked, *touched])
