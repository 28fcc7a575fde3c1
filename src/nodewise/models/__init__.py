"""Whole networks as public torch modules: ``GCN(inputs, classes)(x, graph)``."""

from nodewise.models.agnn import AGNN
from nodewise.models.diffusion import Diffusion
from nodewise.models.gat import GAT
from nodewise.models.gcn import GCN
from nodewise.models.gln import GLN
from nodewise.models.mlp import MLP
from nodewise.models.network import Network
from nodewise.models.sage import GraphSAGE
from nodewise.models.typed_networks import TypedAGNN, TypedGAT, TypedGCN, TypedSAGE

# Model files name their networks by these keys.
NETWORKS: dict[str, type[Network]] = {
    "agnn": AGNN,
    "diffusion": Diffusion,
    "gat": GAT,
    "gcn": GCN,
    "gln": GLN,
    "mlp": MLP,
    "sage": GraphSAGE,
}
# With those that follow a schema, and so cannot be called on a plain graph.
ALL_NETWORKS: dict[str, type[Network]] = {
    **NETWORKS,
    "typed agnn": TypedAGNN,
    "typed gat": TypedGAT,
    "typed gcn": TypedGCN,
    "typed sage": TypedSAGE,
}

__all__ = ["AGNN", "GAT", "GCN", "GLN", "MLP", "NETWORKS", "Diffusion", "GraphSAGE", "Network"]
