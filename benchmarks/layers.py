"""One layer, forward and backward. Ours is given an ``edge_index``, which it checks each time.

The gradients of the input and of the parameters are computed, from a random upstream gradient.
The output and the input's gradient must agree with each peer's.
"""

import sys
import weakref
from functools import partial

import torch

import nodewise.nn
from benchmarks import graphs
from benchmarks.harness import Unavailable
from benchmarks.peers import dgl_layers, pyg_layers

MAIN = ("cora", "large", "twitter_ego")
ODD = ("star", "grid", "dense", "tiny_graphs")


def arguments(parser):
    add = parser.add_argument_group("layers").add_argument
    add("--odd", action="store_true", help="the odd graphs, at widths 7, 100 and 602")
    add("--widths", type=int, nargs="+", help="channels in and out (default 64)")
    add("--unseen", action="store_true", help="everybody meets the graph anew at each call")


def layers(width):
    """Each case's class, arguments and options."""
    heads = 8 if width % 8 == 0 else 1
    return {
        "GCN": ("GCNConv", (width, width), {}),
        "SAGE mean": ("SAGEConv", (width, width), {"aggr": "mean"}),
        "SAGE max-pool": ("SAGEConv", (width, width), {"aggr": "max", "project": True}),
        "SAGE LSTM": ("SAGEConv", (width, width), {"aggr": "lstm"}),
        "GAT": ("GATConv", (width, width // heads, heads), {}),
        "GATv2": ("GATv2Conv", (width, width // heads, heads), {}),
        "AGNN": ("AGNNConv", (), {}),
    }


def main(bench):
    widths = bench.args.widths or ((7, 100, 602) if bench.args.odd else (64,))
    for name in ODD if bench.args.odd else MAIN:
        cases = {
            f"{label}, {name}, width {width}": (width, *layer)
            for width in widths
            for label, layer in layers(width).items()
        }
        if not any(map(bench.wants, cases)):
            continue
        try:
            graph = graphs.load(name, bench.args.scale)
        except Unavailable as reason:
            print(f"without {name}: {reason}", file=sys.stderr)
            continue
        for title in filter(bench.wants, cases):
            _compare(bench, title, graph, *cases[title])


def _compare(bench, title, graph, width, name, args, options):
    torch.manual_seed(0)
    layer = getattr(nodewise.nn, name)(*args, **options)
    x, upstream = torch.randn(2, graph.num_nodes, width).unbind()
    edge_index = torch.from_numpy(graph.edge_index)

    def step_of(forward, module):
        def step():
            leaf = x.detach().requires_grad_()
            out = forward(leaf)
            return out.detach(), torch.autograd.grad(out, [leaf, *module.parameters()], upstream)[0]

        return step

    def ours():
        own = edge_index.clone()  # so that it counts in our memory, as a peer's graph does

        def forward(x):
            if bench.args.unseen:
                nodewise.nn.clear_cache()
            return layer(x, own)

        step = step_of(forward, layer)
        weakref.finalize(step, nodewise.nn.clear_cache)
        return step

    def peer(library, *form):
        spec = layer, name, args, options, edge_index, x, *form
        return step_of(*library.layer_like(*spec, unseen=bench.args.unseen))

    peers = {form: partial(peer, pyg_layers, form) for form in pyg_layers.FORMS}
    bench.compare(title, ours, peers | {"DGL": partial(peer, dgl_layers)})
