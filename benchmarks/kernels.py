"""Each CPU kernel on the large graph, as a share of what this machine is measured to do.

Bandwidth is that of adding one large tensor to another in place. A gather is charged for every
row that it fetches, so caches can put it above 100%. The arithmetic peak is a loop of
multiply-adds on registers.
"""

import timeit

import numpy as np
import torch

from benchmarks import graphs
from benchmarks.harness import duration, table
from nodewise.ops import cpu
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.attention import neighbor_attention
from nodewise.ops.cpu.buffers import empty
from nodewise.ops.cpu.simd import WIDE, lanes, load, store
from nodewise.ops.jit import kernel
from nodewise.ops.noise import noise
from nodewise.ops.pool import reusing_memory
from nodewise.ops.threads import run

_LANES = 64 if WIDE else 16
_TILE, _ROUNDS = lanes(_LANES), 10_000_000


@kernel
def _multiply_add(part, start, stop, memory):
    x = load(_TILE, memory, 0, _LANES)
    a, b, c, d, e = x, x + 1.0, x + 2.0, x + 3.0, x + 4.0
    for _ in range(_ROUNDS):
        a, b, c, d, e = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x
    store(memory, (part + 1) * _LANES, _LANES, a + b + c + d + e)


def main(bench):
    data, threads = graphs.load("large", bench.args.scale), torch.get_num_threads()
    nodes, edges = data.num_nodes, data.edge_index.shape[1]
    adj = Adjacency.from_edges(*data.edge_index, (nodes, nodes))
    a, b, x = (empty(nodes, width).uniform_() for width in (256, 256, 64))
    weight, memory = torch.rand(256, 256), np.full((threads + 1) * _LANES, 0.5, np.float32)

    def seconds(step):
        return min(timeit.repeat(step, number=1, repeat=bench.args.repeats + 2))

    bandwidth = 12 * a.numel() / seconds(lambda: b.add_(a))
    peak = (
        10
        * _LANES
        * _ROUNDS
        * threads
        / seconds(lambda: run(_multiply_add, range(threads + 1), memory))
    )

    def attention(score, heads, backward):
        value = x.view(nodes, heads, -1).detach().requires_grad_(backward)
        scalars = torch.rand(nodes, heads) if score == "additive" else None
        scale = torch.ones(heads) if score == "cosine" else None

        def step():
            out, _ = neighbor_attention(adj, score, value, scalars, scalars, scale=scale)
            return backward and torch.autograd.grad(out, value, value)

        return step

    def moved(width, per_edge, per_node):
        return 4 * (edges * (1 + width * per_edge) + nodes * width * per_node) / bandwidth

    product = 2 * nodes * 256 * 256 / peak
    cases = {  # the step, and the seconds it would take at the limit
        "Neighbour sum, 64": (lambda: cpu.neighbor_sum(adj, x, None), moved(64, 1, 1)),
        "Neighbour sum, 256": (lambda: cpu.neighbor_sum(adj, a, None), moved(256, 1, 1)),
        "Neighbour max, 64": (lambda: cpu.neighbor_max(adj, x, True), moved(64, 1, 2)),
        "Edge dot products, 64": (lambda: cpu.edge_dots(adj, x, x), moved(64, 1, 1)),
        "Cosine attention, 64": (attention("cosine", 1, False), moved(64, 1, 3)),
        "The same with its gradient": (attention("cosine", 1, True), moved(64, 4, 13)),
        "Additive attention, 8 x 8": (attention("additive", 8, False), moved(64, 1.125, 2)),
        "The same with its gradients": (attention("additive", 8, True), moved(64, 3.75, 9)),
        "Bias, ReLU, dropout, 256": (
            lambda: cpu.activate(b, weight[0], 1, noise(0.5, 0), None, True),
            8 * a.numel() / bandwidth,
        ),
        "Dense product, 256 x 256 (arithmetic)": (
            lambda: cpu.product(a, weight, None, None),
            product,
        ),
        "Its weight gradient (arithmetic)": (lambda: cpu.gram(a, a), product),
        "torch's own product (arithmetic)": (lambda: torch.mm(a, weight, out=b), product),
    }
    print(f"Bandwidth {bandwidth / 1e9:.0f} GB/s, arithmetic peak {peak / 1e9:.0f} GFLOP/s\n")
    with reusing_memory():
        timed = {name: seconds(step) for name, (step, _) in cases.items() if bench.wants(name)}
    rows = [(name, duration(t), f"{cases[name][1] / t:.0%}") for name, t in timed.items()]
    print(table(["Kernel, width", "Time", "Share of the limit"], rows))
