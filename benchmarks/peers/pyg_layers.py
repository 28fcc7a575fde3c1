"""PyG's layers on an edge index, on a CSR tensor, and compiled.

Whatever can be done once is done outside the timings, as PyG's guides advise: self-loops are
added, GCN's weights are normalised and the CSR tensor is built beforehand.
"""

import torch

from benchmarks.harness import Unavailable

FORMS = ("PyG", "PyG CSR", "PyG compiled")
_MOST_FLOATS = 4e8  # in one per-edge tensor, of which a backward pass holds several


def layer_like(ours, name, args, options, edge_index, x, form):
    """A function of ``x``, and the module that holds its parameters, copied from ``ours``."""
    from torch_geometric import nn, utils
    from torch_geometric.nn.conv.gcn_conv import gcn_norm

    count, weights, fused = len(x), None, name in ("GCNConv", "SAGEConv")
    lstm = options.get("aggr") == "lstm"
    if form != "PyG" and (lstm or (form == "PyG CSR" and not fused)):
        raise Unavailable("this layer has no such path")
    if lstm and (degrees := edge_index[1].bincount(minlength=count)).min() != degrees.max():
        raise Unavailable("its LSTM pads every node to the largest degree, and reads the padding")
    width = args[0] if name == "SAGEConv" else ours(x[:1], edge_index[:, :0]).shape[1]
    if form == "PyG" and edge_index.shape[1] * width > _MOST_FLOATS:
        raise Unavailable("its per-edge tensors would not fit in memory")

    if name == "GCNConv":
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
