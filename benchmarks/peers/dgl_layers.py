"""DGL's layers, with our parameters, on a graph that is built beforehand."""

import os

import torch

from benchmarks.peers import check_messages_fit

_NAMES = {  # the start of our parameter's name, and DGL's
    "GATConv": {"lin.": "fc.", "att_src": "attn_l", "att_dst": "attn_r"},
    "GATv2Conv": {"lin_l.": "fc_src.", "lin_r.": "fc_dst.", "att": "attn"},
    "SAGEConv": {
        "lin.": "fc_pool.",
        "lin_l.weight": "fc_neigh.weight",
        "lin_l.bias": "fc_self.bias",
        "lin_r.": "fc_self.",
        "aggr_module.": "",
    },
}


def layer_like(ours, name, args, options, edge_index, x):
    """A function of ``x``, and the module that holds its parameters, copied from ``ours``."""
    os.environ.setdefault("DGLBACKEND", "pytorch")
    import dgl

    dgl.utils.set_num_threads(torch.get_num_threads())
    if name == "GATv2Conv" or options.get("aggr") == "lstm":
        check_messages_fit(edge_index, x)
    graph = dgl.graph(tuple(edge_index.int()), num_nodes=len(x))
    graph = graph if name == "SAGEConv" else dgl.add_self_loop(graph)
    graph.create_formats_()
    state = {_renamed(name, key): value for key, value in ours.state_dict().items()}
    unchecked = {"allow_zero_in_degree": True}  # skips a pass over the degrees at each call
    if name == "GCNConv":
        layer = dgl.nn.GraphConv(*args, **unchecked)
        state["weight"] = state.pop("lin.weight").t()
    elif name == "SAGEConv":
        layer = dgl.nn.SAGEConv(*args, options["aggr"].replace("max", "pool"))
    elif name == "AGNNConv":
        layer = dgl.nn.AGNNConv(**unchecked)
    else:
        layer = getattr(dgl.nn, name)(*args, **unchecked)
        if name == "GATv2Conv":
            del state["bias"]  # DGL's has none after the sum, and ours starts at zero
    layer.load_state_dict(state)
    return lambda x: layer(graph, x).flatten(1), layer


def _renamed(name, key):
    for ours, theirs in _NAMES.get(name, {}).items():
        if key.startswith(ours):
            return theirs + key.removeprefix(ours)
    return key
