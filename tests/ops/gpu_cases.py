"""What the Triton kernels must pass, in the interpreter and on a GPU alike."""

import numpy as np
import pytest
import torch

from nodewise import nn
from nodewise.ops import reference
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import edge_dots, neighbor_max, neighbor_sum
from nodewise.ops.attention import neighbor_attention
from nodewise.ops.messages import message_sum
from nodewise.ops.noise import MASK, noise
from nodewise.ops.pointwise import activate
from nodewise.ops.score import SCORES
from tests.ops.primitive_cases import PrimitiveCases, agree, attention_case, random


def run(function, inputs, device, dtype=torch.float32):
    """The outputs, then the gradients."""
    leaves = [t.detach().to(device, dtype).requires_grad_() for t in inputs]
    outputs = function(*leaves)
    outputs = [o for o in (outputs if isinstance(outputs, tuple) else [outputs]) if o is not None]
    return [*outputs, *torch.autograd.grad(outputs, leaves, [o.detach().cos() for o in outputs])]


def everything(adj, width, seed=3):
    """A function and its inputs for each primitive but attention."""
    x, targets = random(0, adj.shape[1], width), random(1, adj.shape[0], width)
    return [
        (lambda x, w: neighbor_sum(adj, x, w), [x, random(2, adj.num_edges)]),
        (lambda x, e: message_sum(adj, x, e), [x, random(4, adj.num_edges, width)]),
        (lambda a, b: edge_dots(adj, a, b), [targets, x]),
        (lambda x: neighbor_max(adj, x), [x]),
        (lambda x, b: activate(x, b, "elu", 0.3, seed), [x, random(3, width)]),
    ]


def star(leaves):
    """Node 0 hears from every node, and no other row has an entry."""
    return Adjacency(np.array([0] + [leaves] * leaves), np.arange(leaves), (leaves, leaves))


class TritonCases(PrimitiveCases):
    longest = 64

    @pytest.fixture(autouse=True)
    def triton_serves(self, monkeypatch):
        """Opt in, and fail a test whose float32 or half tensors went anywhere else."""
        from nodewise.ops import backend, gpu
        from nodewise.ops.gpu import plan

        loaded, load = [], backend._load
        monkeypatch.setenv("NODEWISE_KERNELS", "triton")
        monkeypatch.setattr(plan, "LONGEST", self.longest)
        monkeypatch.setattr(backend, "_load", lambda name: loaded.append(name) or load(name))
        yield
        assert {load(name) for name in loaded} == {gpu}

    def test_the_hub_is_merged_over_several_levels(self):
        from nodewise.ops.gpu.plan import plan

        adj = self.graph("hub", 0)
        for graph in (adj, adj.transpose):
            assert len(plan(graph, torch.device(self.device))) >= 3
        sums = neighbor_sum(adj, torch.ones(adj.shape[1], 1, device=self.device))
        assert sums[:, 0].tolist() == adj.counts.tolist()

    @pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
    def test_half_types(self, dtype):
        adj = self.graph("block", 1, weighted=True)
        cases = [attention_case(adj, score, 2, 8, score == "gatv2") for score in SCORES]
        for function, inputs in everything(adj, 24) + cases:
            inputs = [t.to(dtype) for t in inputs]
            ours = run(function, inputs, self.device, dtype)
            for got, exact in zip(ours, run(function, inputs, "cpu", torch.float64), strict=True):
                assert got.dtype == dtype
                assert (got.cpu() - exact).norm() <= 8 * torch.finfo(dtype).eps * exact.norm()

    def test_half_types_are_summed_in_float32(self):
        x = torch.ones(33, 2, dtype=torch.bfloat16, device=self.device)
        x[0] = 256  # in bfloat16, 256 + 1 is 256
        assert neighbor_sum(star(33), x)[0].tolist() == [288, 288]

    @pytest.mark.parametrize("seed", [0, 1, 16, 2**31 - 1, 2**31, MASK])
    def test_dropout_is_the_same_hash_bit_for_bit(self, seed):
        ids, ones = np.array([0, 1, 2**16, 2**31 - 2] * 4) + np.arange(16) // 8, torch.ones(16, 130)
        for rate in (0.1, 0.5, 0.9):  # thresholds on both sides of the sign bit
            ours = activate(ones.to(self.device), None, "none", rate, seed, ids=ids)
            expected = reference.activate(ones, None, "none", noise(rate, seed), ids)
            assert torch.equal(ours.cpu(), expected)

    @pytest.mark.parametrize("missing", ["query", "key"])
    def test_attention_where_the_value_stands_in_for_one_side(self, missing):
        adj = self.graph("block", 2)
        given, side = ("key", 1) if missing == "query" else ("query", 0)

        def function(value, other, scale):
            return neighbor_attention(adj, "cosine", value, scale=scale, **{given: other})

        inputs = [random(0, adj.shape[1], 2, 5), random(1, adj.shape[side], 2, 5), random(2, 2)]
        agree(function, inputs, self.device, 1e-4)

    @pytest.mark.parametrize(("heads", "width"), [(5, 1), (3, 64), (1, 1100)])
    def test_attention_with_extreme_heads(self, heads, width):
        adj = star(6)
        agree(*attention_case(adj, "gatv2", heads, width, False), self.device, 1e-4)

    def test_a_head_that_is_too_wide_is_refused(self):
        value, scale = torch.ones(2, 1, 8193, device=self.device), torch.ones(1, device=self.device)
        with pytest.raises(ValueError, match="up to 8192 channels"):
            neighbor_attention(star(2), "dot", value, scale=scale)

    def test_masked_edges_and_very_low_scores(self):
        count = 2 * self.longest + 1
        edge = torch.full((count, 1), -torch.inf)  # the whole first segment among them
        edge[-2:] = -1e30
        value = torch.arange(count, dtype=torch.float32).view(-1, 1, 1)
        value, scale, edge = (t.to(self.device) for t in (value, torch.zeros(1), edge))
        out, weights = neighbor_attention(
            star(count), "dot", value, scale=scale, edge=edge, return_weights=True
        )
        assert weights.flatten().tolist() == pytest.approx([0] * (count - 2) + [0.5, 0.5])
        assert out.flatten().tolist() == pytest.approx([count - 1.5] + [0] * (count - 1))

    def test_nan_and_infinity_reach_only_their_neighbours(self):
        adj = self.graph("hub", 0)
        x = random(0, adj.shape[1], 3)
        x[0] = torch.tensor([torch.nan, torch.inf, -torch.inf])  # masked lanes point at row 0
        for function in (neighbor_sum, neighbor_max):
            ours, exact = function(adj, x.to(self.device)), function(adj, x.double())
            torch.testing.assert_close(
                ours.cpu(), exact.float(), equal_nan=True, rtol=1e-3, atol=1e-2
            )

    @pytest.mark.parametrize(("rows", "width"), [(0, 4), (3, 0)])
    def test_nothing_to_do(self, rows, width):
        adj = Adjacency(np.arange(rows + 1), np.arange(rows), (rows, 3))
        for function, inputs in everything(adj, width):
            agree(function, inputs, self.device)

    def test_addresses_past_32_bits(self):
        count = 2**24 + 2  # 4 GB, of which the host touches only the page that is written
        if self.device != "cpu" and torch.cuda.mem_get_info()[0] < 5e9:
            pytest.skip("needs 5 GB of free GPU memory")
        x = torch.from_numpy(np.zeros((count, 128), np.float16)).to(self.device)
        x[-1] = 3
        adj = Adjacency(np.array([0, 1]), np.array([count - 1]), (1, count))
        out, _ = neighbor_attention(adj, "dot", x.view(count, 2, 64), scale=x[-1, :2])
        assert neighbor_sum(adj, x).flatten().tolist() == out.flatten().tolist() == [3] * 128

    @pytest.mark.parametrize(
        ("name", "arguments"),
        [
            ("AGNNConv", ()),
            ("GATConv", (6, 4, 2)),
            ("GATv2Conv", (6, 4, 2)),
            ("GCNConv", (6, 5)),
            ("SAGEConv", (6, 5, "mean")),
            ("SAGEConv", (6, 5, "max")),
        ],
    )
    def test_layers_match_pyg(self, name, arguments):
        pyg = pytest.importorskip("torch_geometric.nn", reason="PyG is not installed")
        adj = self.graph("hub", 0)
        edges = torch.tensor(np.stack([adj.indices, adj.targets()]), dtype=torch.int64)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)
            ours, theirs = getattr(nn, name)(*arguments), getattr(pyg, name)(*arguments)
        ours.load_state_dict(theirs.state_dict())
        layers = {torch.float32: ours.to(self.device), torch.float64: theirs.double()}
        x = random(0, adj.shape[1], 6) + 0.1  # PyG's gradient at a zero row is 1 / its epsilon
        agree(lambda x: layers[x.dtype](x, edges.to(x.device)), [x], self.device, 1e-4)
