"""DGL's layers, with our parameters, on a graph that is built beforehand."""

import os
from functools import partial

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


def imported():
    os.environ.setdefault("DGLBACKEND", "pytorch")
    import dgl

    dgl.utils.set_num_threads(torch.get_num_threads())
    return dgl


def _graph(edge_index, x, loops=False):
    dgl = imported()
    graph = dgl.graph(tuple(edge_index.int()), num_nodes=len(x))
    graph = dgl.add_self_loop(graph) if loops else graph
    graph.create_formats_()
    return graph


def layer_like(ours, name, args, options, edge_index, x, unseen=False):
    """A function of ``x``, and the module that holds its parameters, copied from ``ours``."""
    dgl = imported()
    if name == "GATv2Conv" or options.get("aggr") == "lstm":
        check_messages_fit(edge_index, x)
    build = partial(_graph, edge_index, x, loops=name != "SAGEConv")
    graph = None if unseen else build()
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
    return lambda x: layer(build() if unseen else graph, x).flatten(1), layer


def reducer(kind, edge_index, x, lstm=None):
    """A sum, mean or maximum over the neighbours, or the last state of an ``lstm``."""
    dgl, graph = imported(), _graph(edge_index, x, kind in ("symmetric", "mean with loops"))
    degrees = graph.in_degrees().clamp(min=1)[:, None].float()
    root, isolated = degrees.rsqrt(), graph.in_degrees()[:, None] == 0

    def recurrence(x):
        check_messages_fit(edge_index, x)
        with graph.local_scope():
            graph.ndata["h"] = x
            last = lambda nodes: {"h": lstm(nodes.mailbox["m"])[1][0][0]}  # noqa: E731
            graph.update_all(dgl.function.copy_u("h", "m"), last)
            return graph.ndata["h"]

    if kind == "symmetric":
        return lambda x: dgl.ops.copy_u_sum(graph, x * root) * root
    if kind == "max":
        return lambda x: dgl.ops.copy_u_max(graph, x).masked_fill(isolated, 0)
    return recurrence if kind == "lstm" else lambda x: dgl.ops.copy_u_sum(graph, x) / degrees


def pair_dots(pairs, x):
    """Each row's first node with each of its others, with no tensor per pair and channel."""
    ends = torch.stack([pairs[:, 1:], pairs[:, :1].expand_as(pairs[:, 1:])]).flatten(1)
    dgl, graph = imported(), _graph(ends, x)
    return lambda z: dgl.ops.u_dot_v(graph, z, z).view(len(pairs), -1)


def _renamed(name, key):
    for ours, theirs in _NAMES.get(name, {}).items():
        if key.startswith(ours):
            return theirs + key.removeprefix(ours)
    return key
