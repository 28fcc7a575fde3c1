"""The Triton kernels against PyG on one NVIDIA GPU: ``python -m benchmarks gpu``.

Both libraries run the same model from the same weights, and must agree before they are timed.
Contenders hold the card one at a time, so that one may run out of memory without the others.
Memory is the peak that torch allocates, the contender's inputs and graph formats included.
"""

import gc
import os
import re
import sys
from functools import partial
from importlib import import_module
from unittest import mock

import numpy as np
import torch
from torch.nn import functional

from benchmarks import graphs
from benchmarks.gpu_bandwidth import WIDTH, bandwidths, timed
from benchmarks.harness import OURS, close, duration, table
from nodewise import nn
from nodewise.ops.backend import kernels_for

PEERS = ("PyG eager", "PyG CSR", "PyG compiled")
# Self-loops are added to the graph beforehand, which spares PyG that work at every call.
LAYERS = {
    "AGNN": lambda library: library.AGNNConv(add_self_loops=False),
    "GAT": lambda library: library.GATConv(WIDTH, 8, heads=8, add_self_loops=False),
    "GATv2": lambda library: library.GATv2Conv(WIDTH, 8, heads=8, add_self_loops=False),
}
NETWORKS = {
    "GCN": lambda library, *widths: library.GCNConv(*widths, cached=True),
    "SAGE": lambda library, *widths: library.SAGEConv(*widths),
}


def arguments(parser):
    parser.add_argument("--device", default="cuda", help="cpu, with TRITON_INTERPRET=1, to try it")


def main(bench):
    device, scale = torch.device(bench.args.device), bench.args.scale
    if device.type == "cuda" and not torch.cuda.is_available():
        sys.exit("The gpu suite needs an NVIDIA GPU, and a build of torch with CUDA.")
    with mock.patch.dict(os.environ, NODEWISE_KERNELS="triton"):
        if kernels_for(torch.ones(1, device=device)).__name__ != "nodewise.ops.gpu":
            sys.exit("Off a GPU, the Triton kernels run only with TRITON_INTERPRET=1.")
        card = torch.cuda.get_device_name(device) if device.type == "cuda" else "No GPU: a dry run"
        print(f"{card}; triton {import_module('triton').__version__}")
        for size, make, hidden in (
            ("Cora's shape", partial(cora_shaped, scale), [16]),
            ("large", partial(graphs.large, scale), [256, 256]),
            ("10 x large", partial(graphs.large, 10 * scale), [256, 256]),
        ):
            cases = {f"{name} layer, {size}": partial(layer, name) for name in LAYERS}
            cases |= {f"{name} epoch, {size}": partial(epoch, name, hidden) for name in NETWORKS}
            cases = {name: case for name, case in cases.items() if bench.wants(name)}
            alone = bench.wants(f"kernels, {size}")
            data = make() if cases or alone else None
            if cases:
                header = "Work", OURS, "Fastest peer", "Speed-up", "MB", "Same bytes", "Others"
                rows = [compare(bench.args, *case, data, device) for case in cases.items()]
                print(f"\n{table(header, rows)}", flush=True)
            if alone:
                header = f"Kernels, {size}", "Time", "GB/s", "Share of a copy's"
                print(f"\n{table(header, bandwidths(data, device, bench.args))}", flush=True)


def cora_shaped(scale):
    """2,708 nodes, 10,556 directed edges, 1,433 features and 7 classes."""
    data = graphs.large(scale * 2708 / 169_343, features=1433, classes=7)
    links = data.edge_index[:, data.edge_index[0] < data.edge_index[1]]
    links = np.random.default_rng(0).permutation(links, axis=1)[:, : round(5278 * scale)]
    edges = np.hstack([links, links[::-1]])
    data.edge_index = edges[:, np.lexsort(edges)]
    return data


class Network(torch.nn.Module):
    def __init__(self, convolution, widths):
        super().__init__()
        self.layers = torch.nn.ModuleList(map(convolution, widths, widths[1:]))

    def forward(self, x, edges):
        for convolution in self.layers[:-1]:
            x = functional.dropout(convolution(x, edges).relu(), 0.5, self.training)
        return self.layers[-1](x, edges)


def prepared(make, edge_index, nodes, form, device):
    """The module with our initial weights, the way to call it, and the graph in its format."""
    torch.manual_seed(0)
    module, edges = make(nn), torch.from_numpy(edge_index).to(device)
    if form != OURS:
        weights, module = module.state_dict(), make(import_module("torch_geometric.nn"))
        module.load_state_dict(weights)
    if form == "PyG CSR":
        utils = import_module("torch_geometric.utils")
        edges = utils.to_torch_csr_tensor(edges.flip(0), size=(nodes, nodes))
    module.to(device)
    return module, torch.compile(module) if form == "PyG compiled" else module, edges


def layer(name, data, form, device):
    """Forward and backward. A step returns the output and the input's gradient."""
    count = data.num_nodes
    edges = np.hstack([data.edge_index, np.tile(np.arange(count), (2, 1))])
    edges = edges[:, np.argsort(edges[1], kind="stable")]
    module, call, edges = prepared(LAYERS[name], edges, count, form, device)
    x, upstream = torch.randn(2, count, WIDTH, generator=torch.Generator().manual_seed(0))
    x, upstream = x.to(device).requires_grad_(), upstream.to(device)

    def step():
        out = call(x, edges)
        return [out.detach(), torch.autograd.grad(out, [x, *module.parameters()], upstream)[0]]

    return step


def epoch(name, hidden, data, form, device):
    """One full-graph training step. The first has no dropout, so that the libraries can agree."""
    widths = [data.x.shape[1], *hidden, int(data.y.max()) + 1]

    def make(library):
        return Network(partial(NETWORKS[name], library), widths)

    module, call, edges = prepared(make, data.edge_index, data.num_nodes, form, device)
    x = torch.from_numpy(data.x).to(device)
    y = torch.from_numpy(np.where(data.masks["train"], data.y, -100)).to(device)
    optimiser = torch.optim.Adam(module.eval().parameters(), 0.01, fused=True)

    def step():
        optimiser.zero_grad()
        out = call(x, edges)
        functional.cross_entropy(out, y).backward()
        optimiser.step()
        if not module.training:
            module.train()
        return [out.detach(), torch.cat([p.grad.flatten() for p in module.parameters()])]

    return step


def compare(args, name, case, data, device):
    """A row of the table."""
    again = measure(partial(case, data, OURS, device), device, 0)[0]  # also warms cuBLAS up
    results, seconds, megabytes = measure(partial(case, data, OURS, device), device, args.repeats)
    same = all(map(torch.equal, results[-1], again[-1]))
    peers, absent = [], []
    for form in (form for form in PEERS if re.search(args.peers, form, re.IGNORECASE)):
        try:
            theirs, *cost = measure(partial(case, data, form, device), device, args.repeats)
        except Exception as error:  # out of memory, or a format that this layer does not take
            print(f"{name}: without {form}: {error!r:.300}", file=sys.stderr)
            absent.append(f"{form}: {type(error).__name__}")
            continue
        close(results[0], theirs[0])
        peers.append((*cost, f"{form} {duration(cost[0])}"))
    peers.sort()
    best = peers[0] if peers else (np.nan, np.nan, "none")
    ratios = f"{best[0] / seconds:.1f}x", f"{megabytes:.0f} / {best[1]:.0f}"
    others = ", ".join([peer[2] for peer in peers[1:]] + absent)
    return name, duration(seconds), best[2], *ratios, "yes" if same else "NO", others


def measure(build, device, repeats):
    """The results of the first three steps, then a step's median seconds and peak megabytes."""
    nn.clear_cache()
    torch.compiler.reset()  # or torch stops compiling after a few shapes
    gc.collect()
    on_gpu = device.type == "cuda"
    if on_gpu:
        torch.cuda.empty_cache()
    before = torch.cuda.memory_allocated(device) if on_gpu else np.nan
    step = build()
    results = [[tensor.cpu() for tensor in step()] for _ in range(3)]
    if on_gpu:
        torch.cuda.reset_peak_memory_stats(device)
    seconds = timed(step, device, repeats) if repeats else np.nan
    peak = torch.cuda.max_memory_allocated(device) if on_gpu else np.nan
    return results, seconds, (peak - before) / 1e6
