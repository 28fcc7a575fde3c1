"""Graph layers that take PyTorch Geometric's arguments and give its results."""

from nodewise.nn.agnn import AGNNConv
from nodewise.nn.cache import clear_cache
from nodewise.nn.drop import Dropout, dropout
from nodewise.nn.gat import GATConv
from nodewise.nn.gatv2 import GATv2Conv
from nodewise.nn.gcn import GCNConv
from nodewise.nn.loader import NeighborLoader
from nodewise.nn.sage import SAGEConv

__all__ = [
    "AGNNConv",
    "Dropout",
    "GATConv",
    "GATv2Conv",
    "GCNConv",
    "NeighborLoader",
    "SAGEConv",
    "clear_cache",
    "dropout",
]
