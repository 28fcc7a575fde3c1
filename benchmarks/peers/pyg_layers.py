"""PyG's layers on an edge index, on a CSR tensor, and compiled.

Whatever can be done once is done outside the timings, as PyG's guides advise: self-loops are
added, GCN's weights are normalised and the CSR tensor is built beforehand.
"""

import torch

from benchmarks.harness import Unavailable
from benchmarks.peers import check_messages_fit

FORMS = ("PyG", "PyG CSR", "PyG compiled")


def layer_like(ours, name, args, options, edge_index, x, form, unseen=False):
    """A function of ``x``, and the module that holds its parameters, copied from ``ours``."""
    from torch_geometric import nn, utils
    from torch_geometric.nn.conv.gcn_conv import gcn_norm

    count, weights, fused = len(x), None, name in ("GCNConv", "SAGEConv")
    lstm = options.get("aggr") == "lstm"
    if form != "PyG" and (lstm or (form == "PyG CSR" and not fused)):
        raise Unavailable("this layer has no such path")
    if lstm and (degrees := edge_index[1].bincount(minlength=count)).min() != degrees.max():
        raise Unavailable("its LSTM pads every node to the largest degree, and reads the padding")
    if form != "PyG CSR":
        check_messages_fit(edge_index, x)

    if unseen:
        if form == "PyG CSR":
            raise Unavailable("a batch comes as an edge index")
    elif name == "GCNConv":
        edge_index, weights = gcn_norm(edge_index, num_nodes=count)
        options = options | {"normalize": False}
    elif not fused:
        edge_index, _ = utils.add_self_loops(edge_index, num_nodes=count)
        options = options | {"add_self_loops": False}
    graph = (edge_index.clone(),) if weights is None else (edge_index, weights)
    if form == "PyG CSR":
        graph = (utils.to_torch_csr_tensor(edge_index.flip(0), weights, size=count),)
    layer = getattr(nn, name)(*args, **options)
    layer.load_state_dict(ours.state_dict())
    if form == "PyG compiled":
        torch.compiler.reset()  # or it would fall back to dynamic shapes, then to eager mode
        layer.compile()
    return lambda x: layer(x, *graph), layer


def reducer(kind, edge_index, x, form, lstm=None):
    """A sum, mean or maximum over the neighbours, with nothing to learn."""
    from torch_geometric import nn, utils
    from torch_geometric.nn.conv.gcn_conv import gcn_norm

    if kind == "lstm":
        raise Unavailable("its LSTM pads every node to the largest degree, and reads the padding")
    count, weights = len(x), None
    if kind == "symmetric":
        edge_index, weights = gcn_norm(edge_index, num_nodes=count)
    elif kind == "mean with loops":
        edge_index, _ = utils.add_self_loops(edge_index, num_nodes=count)
    layer, graph = nn.SimpleConv(kind.replace("symmetric", "sum").split()[0]), (edge_index, weights)
    if form == "PyG CSR":
        graph = (utils.to_torch_csr_tensor(edge_index.flip(0), weights, size=count),)
    else:
        check_messages_fit(edge_index, x)
    if form == "PyG compiled":
        layer.compile()
    return lambda x: layer(x, *graph)


def pair_dots(pairs, x):
    """Each row's first node with each of its others, as PyG's Node2Vec computes them."""
    check_messages_fit(pairs.view(1, -1), x)
    return lambda z: (z[pairs[:, :1]] * z[pairs[:, 1:]]).sum(-1)
