"""Each Triton primitive alone, against the card's own copy bandwidth. Part of the gpu suite."""

import statistics
import time
from functools import partial
from importlib import import_module

import torch

from benchmarks.harness import duration
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.noise import noise
from nodewise.ops.score import SCORES, Operands, Settings

WIDTH = 64


def timed(step, device, repeats):
    """Rounds of about 0.2 s, which wait for the device only at their ends."""

    def round_of(calls):
        torch.get_device_module(device).synchronize(device)
        start = time.perf_counter()
        for _ in range(calls):
            step()
        torch.get_device_module(device).synchronize(device)
        return (time.perf_counter() - start) / calls

    step()
    calls = max(1, round(0.2 / round_of(1)))
    return statistics.median(round_of(calls) for _ in range(repeats))


def bandwidths(data, device, args):
    """Each primitive's traffic, counting a neighbour's row once per edge, against a plain copy's.

    The cache serves some of those rows, so a share can pass 100%.
    """
    gpu = import_module("nodewise.ops.gpu")
    adj = Adjacency.from_edges(*data.edge_index, (data.num_nodes,) * 2)
    x, grad = torch.randn(2, data.num_nodes, WIDTH, device=device)
    draw, edges = noise(0.5, 0), adj.num_edges
    weights, (best, ties) = torch.rand(edges, device=device), gpu.neighbor_max(adj, x, True)
    source, target = torch.ones(2, round(2**28 * min(args.scale, 1)), device=device)
    # Floats moved: one pass over the nodes, and one over the edges with their indices.
    dense, sparse = x.numel(), edges * (WIDTH + 1)
    work = {
        "copy": (partial(target.copy_, source), 2 * len(source)),
        "weighted sum": (partial(gpu.neighbor_sum, adj, x, weights), sparse + edges + dense),
        "sum with dropout": (partial(gpu.dropped_sum, adj, x, draw, False), sparse + dense),
        "edge dots": (partial(gpu.edge_dots, adj, grad, x), sparse + edges + dense),
        "max": (partial(gpu.neighbor_max, adj, x, True), sparse + 2 * dense),
        "max, backward": (
            partial(gpu.neighbor_max_backward, adj, x, best, ties, grad),
            2 * sparse + 5 * dense,
        ),
        "activate": (partial(gpu.activate, x, x[0], 1, draw, None, False), 2 * dense),
        "activate, backward": (partial(gpu.activate_backward, grad, x, 1, draw, None), 3 * dense),
    }
    value, grad = x.unsqueeze(1), grad.unsqueeze(1)
    for score in SCORES:
        side = x[:, :1].contiguous() if score == "additive" else None
        scale = {"additive": None, "gatv2": x[:1] / WIDTH}.get(score, x[0, :1] / WIDTH)
        call = (
            adj,
            Settings(score, 0.2, noise(0, 0), False),
            Operands(value, side, side, scale, None),
        )
        out, _, stats = gpu.attention(*call)
        backward = partial(gpu.attention_backward, *call, stats, out, None, grad, None)
        gathers, passes = (2, 4) if score == "additive" else (3, 7)
        work[f"{score} attention"] = (
            partial(gpu.attention, *call),
            sparse + (1 + (side is None)) * dense,
        )
        work[f"{score} attention, backward"] = backward, gathers * sparse + passes * dense
    seconds = {name: timed(step, device, args.repeats) for name, (step, _) in work.items()}
    rates = {name: 4e-9 * work[name][1] / seconds[name] for name in work}
    return [
        (name, duration(seconds[name]), f"{rate:.0f}", f"{rate / rates['copy']:.0%}")
        for name, rate in rates.items()
    ]
