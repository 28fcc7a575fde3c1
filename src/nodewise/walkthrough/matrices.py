"""Every matrix of one GCN layer and one AGNN hop, from the rules and primitives that models use."""

from dataclasses import replace

import numpy as np
import torch

from nodewise.graph.topology import RULES, Topology
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_sum
from nodewise.ops.attention import neighbor_attention
from nodewise.ops.pointwise import activate

BETA = 2.0


def matrices(links: Topology, x: np.ndarray, w: np.ndarray) -> dict[str, np.ndarray]:
    """In float64. Row ``i`` gathers from the nodes that ``i`` links to: its out-neighbours."""
    outward = replace(links, sides=links.sides[::-1], loop_weight=links.median_weight)
    rules = {"A": "sum", "Â": "sum-loops", "D⁻¹Â": "mean-loops", "P": "symmetric"}
    adjacency = {name: outward.rule(*RULES[rule])[0] for name, rule in rules.items()}
    found = {"X": torch.tensor(x), "W": torch.tensor(w)}
    for name, adj in adjacency.items():
        found[name], found[f"{name}X"] = _dense(adj), neighbor_sum(adj, found["X"])
    found["D"] = found["Â"].sum(1).diag()
    found["PXW"] = found["PX"] @ found["W"]
    found["H"] = activate(found["PXW"], activation="relu")

    unit = torch.nn.functional.normalize(found["H"])
    found["cos"] = unit @ unit.T
    looped, beta = adjacency["Â"], unit.new_tensor([BETA])
    mixed, shares = neighbor_attention(
        looped, "cosine", found["H"].unsqueeze(1), scale=beta, return_weights=True
    )
    assert shares is not None
    found["T"], found["TH"] = _dense(looped.with_weights(shares.numpy()[:, 0])), mixed.squeeze(1)
    return {name: matrix.numpy() for name, matrix in found.items()}


def _dense(adj: Adjacency) -> torch.Tensor:
    return torch.tensor(adj.to_scipy().toarray(), dtype=torch.float64)
