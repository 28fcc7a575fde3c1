"""Each primitive against the reference in float64, on any device: shared by every back end."""

import numpy as np
import pytest
import torch

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import edge_dots, neighbor_max, neighbor_sum
from nodewise.ops.attention import neighbor_attention
from nodewise.ops.linear import linear, sparse_product
from nodewise.ops.messages import message_sum
from nodewise.ops.pointwise import activate
from nodewise.ops.unit import unit_rows

KINDS = ["random", "empty", "hub", "block"]
WIDTHS = [1, 7, 16, 33, 100, 150]


def make_graph(kind, seed, weighted=False, size=1):
    """Repeats, self-loops and isolated nodes throughout; a block has fewer rows, and ids."""
    rng = np.random.default_rng(seed)
    columns = 23 * size
    rows = 9 * size if kind == "block" else columns
    edges = 0 if kind == "empty" else 70 * size
    source, target = rng.integers(columns - 1, size=edges), rng.integers(rows - 2, size=edges)
    if kind == "hub":
        target[: edges * 2 // 3] = source[edges // 2 :] = 3
    weights = rng.random(edges) * (rng.random(edges) > 0.1) if weighted else None
    adj = Adjacency.from_edges(source, target, (rows, columns), weights)
    if kind != "block":
        return adj
    ids = rng.integers(2**31 - 1, size=columns)
    return Adjacency(
        adj.indptr, adj.indices, adj.shape, adj.weights, row_ids=ids[:rows], col_ids=ids
    )


def random(seed, *shape):
    """Not contiguous, and with a zero row."""
    generator = torch.Generator().manual_seed(seed)
    tensor = torch.randn(*shape[::-1], generator=generator).permute(*range(len(shape))[::-1])
    if len(shape) > 1 and shape[0] > 8:
        tensor[4] = 0
    return tensor


def agree(function, inputs, device, tolerance=2e-5):
    """Outputs and gradients match float64's, under a random upstream gradient."""
    results = []
    for where, dtype in ((device, torch.float32), ("cpu", torch.float64)):
        leaves = [t.detach().to(where, dtype).requires_grad_() for t in inputs]
        outputs = function(*leaves)
        outputs = [
            o for o in (outputs if isinstance(outputs, tuple) else [outputs]) if o is not None
        ]
        upstream = [random(99, *o.shape).to(where, dtype) for o in outputs]
        grads = torch.autograd.grad(outputs, leaves, upstream, materialize_grads=True)
        results.append([t.detach().cpu().double() for t in (*outputs, *grads)])
    for ours, exact in zip(*results, strict=True):
        size = max(1.0, float(exact.abs().max())) if exact.numel() else 1.0
        torch.testing.assert_close(ours, exact, rtol=0, atol=tolerance * size)


def attention_case(adj, score, heads, width, extras, beta=1.0):
    """A function of tensors and its inputs; ``extras`` turns every optional part on."""
    rows, columns = adj.shape
    per_node = (heads,) if score == "additive" else (heads, width)
    per_edge = (heads, width) if score == "gatv2" else (heads,)
    shapes = {"value": (columns, heads, width)}
    if extras or score == "additive":
        shapes |= {"query": (rows, *per_node), "key": (columns, *per_node)}
    if score != "additive":
        shapes["scale"] = per_edge
    if extras:
        shapes["edge"] = (adj.num_edges, *per_edge)
    tensors = {name: random(n, *shape) for n, (name, shape) in enumerate(shapes.items())}
    if score != "additive":
        tensors["scale"] *= beta if score == "cosine" else beta / width**0.5
    options = {"dropout": 0.4, "seed": 5, "return_weights": True} if extras else {}

    def function(*leaves):
        return neighbor_attention(adj, score, **dict(zip(shapes, leaves, strict=True)), **options)

    return function, list(tensors.values())


class PrimitiveCases:
    device = "cpu"
    size = 1

    def graph(self, kind, seed, weighted=False):
        return make_graph(kind, seed, weighted, self.size)

    @pytest.mark.parametrize("width", WIDTHS)
    @pytest.mark.parametrize("kind", KINDS)
    def test_sum(self, kind, width):
        adj = self.graph(kind, width, weighted=width % 2)
        x = random(0, adj.shape[1], width)
        agree(lambda x: neighbor_sum(adj, x), [x], self.device)
        agree(lambda x, w: neighbor_sum(adj, x, w), [x, random(1, adj.num_edges)], self.device)

    @pytest.mark.parametrize(
        ("kind", "width", "activation"),
        [("random", 7, "relu"), ("hub", 100, "elu"), ("block", 16, "none"), ("empty", 7, "relu")],
    )
    def test_message_sum(self, kind, width, activation):
        adj = self.graph(kind, width, weighted=kind == "hub")
        inputs = [random(0, adj.shape[1], width), random(1, adj.num_edges, width)]
        agree(lambda x, e: message_sum(adj, x, e, activation), inputs, self.device)
        inputs.append(random(2, adj.num_edges))
        agree(lambda *t: message_sum(adj, *t[:2], "relu", t[2], listed=True), inputs, self.device)

    def test_message_sum_where_entries_share_edge_rows(self):
        adj = Adjacency(np.array([0, 2, 2, 3]), np.array([0, 1, 1]), (3, 2), order=[2, 0, 2])
        x = torch.tensor([[1.0], [-3.0]], device=self.device, requires_grad=True)
        edge = torch.tensor([[2.0], [9.0], [4.0]], device=self.device, requires_grad=True)
        out = message_sum(adj, x, edge, listed=True)
        grads = torch.autograd.grad(out, [x, edge], out.new_tensor([[1.0], [5.0], [10.0]]))
        assert [t.flatten().tolist() for t in (out, *grads)] == [[5, 0, 1], [1, 10], [0, 0, 11]]
        with pytest.raises(IndexError, match="edge features"):
            message_sum(adj, x, edge[:2], listed=True)

    @pytest.mark.parametrize("width", [7, 100])
    @pytest.mark.parametrize("kind", KINDS)
    def test_dots(self, kind, width):
        adj = self.graph(kind, width, weighted=True)
        inputs = [random(side, adj.shape[side], width) for side in (0, 1)]
        agree(lambda a, b: edge_dots(adj, a, b), inputs, self.device)

    @pytest.mark.parametrize("width", [7, 100])
    @pytest.mark.parametrize("kind", KINDS)
    def test_max_with_ties(self, kind, width):
        adj = self.graph(kind, width)
        agree(lambda x: neighbor_max(adj, x), [random(0, adj.shape[1], width).round()], self.device)

    @pytest.mark.parametrize("extras", [False, True])
    @pytest.mark.parametrize(
        ("kind", "heads", "width"),
        [
            ("random", 1, 16),
            ("hub", 3, 7),
            ("block", 9, 8),
            ("random", 2, 16),
            ("block", 2, 100),
            ("empty", 1, 5),
        ],
    )
    @pytest.mark.parametrize("score", ["cosine", "dot", "additive", "gatv2"])
    def test_attention(self, score, kind, heads, width, extras):
        adj = self.graph(kind, heads, weighted=extras)
        agree(*attention_case(adj, score, heads, width, extras), self.device, 1e-4)

    def test_additive_attention_with_dropout_and_nothing_per_edge(self):
        adj = self.graph("block", 0, weighted=True)
        inputs = attention_case(adj, "additive", 9, 8, False)[1]
        agree(
            lambda *t: neighbor_attention(adj, "additive", *t, dropout=0.4, seed=5),
            inputs,
            self.device,
        )

    def test_attention_with_large_beta(self):
        case = attention_case(self.graph("hub", 0), "cosine", 3, 7, False, beta=300.0)
        agree(*case, self.device, 2e-3)

    @pytest.mark.parametrize("dropout", [0.0, 0.3, 1.0])
    @pytest.mark.parametrize("activation", ["none", "relu", "elu"])
    @pytest.mark.parametrize("width", [5, 48])
    def test_activate(self, width, activation, dropout):
        rows = 19 * self.size
        ids = np.arange(rows)[::-1] * 1001 if width == 5 else None

        def function(x, bias):
            copy = x.contiguous() * 1
            return activate(copy, bias, activation, dropout, 3, ids=ids, inplace=ids is None)

        agree(function, [random(0, rows, width), random(1, width)], self.device)

    @pytest.mark.parametrize("width", [1, 16, 37])
    def test_unit_rows(self, width):
        x = random(0, 19 * self.size, width)
        agree(unit_rows, [x[5:]], self.device)
        agree(unit_rows, [x], self.device)  # the zero row's gradient dwarfs the others

    @pytest.mark.parametrize("dropout", [0.0, 0.5])
    @pytest.mark.parametrize("kind", KINDS)
    def test_sparse_product(self, kind, dropout):
        x = self.graph(kind, 0, weighted=kind != "hub")
        agree(lambda w: sparse_product(x, w, dropout, 8), [random(0, x.shape[1], 11)], self.device)

    @pytest.mark.parametrize(
        ("rows", "inputs", "outputs"),
        [(0, 3, 4), (1, 1, 1), (5, 0, 3), (101, 13, 29), (200, 70, 131)],
    )
    def test_linear(self, rows, inputs, outputs):
        rows *= self.size
        shapes = (rows, inputs), (outputs, inputs), (outputs,), (rows, outputs)
        tensors = [random(n, *shape) for n, shape in enumerate(shapes)]
        agree(lambda x, w, b, add: linear(x, w, b, add=add), tensors, self.device)
        agree(linear, tensors[:2], self.device)
