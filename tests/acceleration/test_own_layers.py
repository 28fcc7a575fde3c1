"""Hand-written layers: which messages the kernels sum, and that the others run just as before."""

import pytest
import torch
from torch.nn import functional

from nodewise import accelerate
from tests.acceleration.compare import compare, in_form
from tests.nn.parity import EDGES, NODES, features, pyg, random_edges


class Layer(pyg.MessagePassing):
    def __init__(self, function, **options):
        super().__init__(**options)
        self.function, self.norm = function, torch.nn.BatchNorm1d(1)

    def forward(self, x, edge_index, w=None, e=None):
        return self.propagate(edge_index, x=x, w=w, e=e)

    def message(self, x_i, x_j, w, e):
        w = None if w is None else self.norm(w)  # its statistics would show a second call
        return self.function(x_i, x_j, w, e)

    def update(self, inputs, x):
        return inputs + x


class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 1.0

    @staticmethod
    def backward(ctx, grad):
        return -grad


def written_over(i, j, w, e):
    scaled = w.detach() * j
    j.mul_(2)
    return scaled + j


SUMMED = {
    "row": lambda i, j, w, e: j,
    "weighted": lambda i, j, w, e: w * j,
    "several factors": lambda i, j, w, e: torch.mul(j, w) / (2 + w.abs()) * 0.5,
    "masked": lambda i, j, w, e: (w > 0) * j,
    "gated by the target": lambda i, j, w, e: i.sum(1, keepdim=True).sigmoid() * j / j.size(-1),
    "edge vector": lambda i, j, w, e: w * functional.relu(e + j),
}
COMPUTED = {
    "per channel": lambda i, j, w, e: e * j,
    "one row for all": lambda i, j, w, e: e[0] * j,
    "relu last": lambda i, j, w, e: (w * (j + e)).relu(),
    "added last": lambda i, j, w, e: w * j + e,
    "reciprocal": lambda i, j, w, e: w / (j * j + 1),
    "joined": lambda i, j, w, e: torch.cat([i, j], 1)[:, 2:7],
    "scaled sum": lambda i, j, w, e: torch.add(j, e, alpha=2),
    "written over": written_over,
    "relu in place": lambda i, j, w, e: functional.relu(j + e, inplace=True),
    "random": lambda i, j, w, e: functional.dropout(w) * j.tanh(),
    "float64": lambda i, j, w, e: (w.double() * j).float(),
}


@pytest.mark.parametrize("name", SUMMED | COMPUTED)
def test_messages(name):
    layer = Layer((SUMMED | COMPUTED)[name], aggr="mean")
    paths = compare(layer, features(), random_edges(), features(EDGES, 1), features(EDGES))
    assert paths == ["aggregation" if name in SUMMED else "PyG"]


@pytest.mark.parametrize("form", ["EdgeIndex", "CSR", "COO"])
def test_forms_of_graph(form):
    edges = random_edges().unique(dim=1)
    per_edge = features(edges.shape[1], 1), features(edges.shape[1])
    layer = Layer(SUMMED["edge vector"])
    assert compare(layer, features(), in_form(form, edges), *per_edge) == ["aggregation"]


@pytest.mark.parametrize("node_dim", [0, -2])
def test_a_third_dimension_and_the_other_flow(node_dim):
    x = torch.randn((NODES, 2, 3) if node_dim == 0 else (2, NODES, 3), requires_grad=True)
    shape = (-1, 1, 1) if node_dim == 0 else (-1, 1)
    layer = Layer(lambda i, j, w, e: w.view(shape) * j, node_dim=node_dim, flow="target_to_source")
    assert compare(layer, x, random_edges(), features(EDGES, 1)) == ["aggregation"]


def test_an_autograd_function_keeps_its_gradient():
    layer = Layer(lambda i, j, w, e: Reversed.apply(j))
    assert compare(layer, features(), random_edges()) == ["PyG"]


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_operands_may_be_written_over_after_use(mode):
    def message(i, j, w, e):
        w, e = w.clone(), e.clone()
        out = w * (j + e)
        w.zero_(), e.zero_()
        return out

    with mode():
        given = [features(), random_edges(), features(EDGES, 1), features(EDGES)]
        layer = Layer(message).eval()
        expected = layer(*given)
        torch.testing.assert_close(accelerate(layer)(*given), expected)


@pytest.mark.parametrize(
    ("name", "aggr"), [("row", "max"), ("weighted", "sum"), ("edge vector", "sum")]
)
def test_the_input_may_be_written_over_afterwards(name, aggr):
    class Residual(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = Layer(SUMMED[name], aggr=aggr)

        def forward(self, x, *graph):
            x = 2 * x
            x += self.layer(x, *graph)
            return x

    given = features(), random_edges(), features(EDGES, 1), features(EDGES)
    assert compare(Residual(), *given) == ["aggregation"]


def test_a_row_that_message_keeps_is_usable_afterwards():
    kept, x, edges = [], features(), random_edges()
    accelerate(Layer(lambda i, j, w, e: kept.append(j) or j))(x, edges)
    assert torch.equal(kept[0], x[edges[0]])


def test_a_subclass_with_its_own_stage_is_not_taken_for_its_base():
    class Squared(pyg.GCNConv):
        def message(self, x_j, edge_weight):
            return edge_weight.view(-1, 1) ** 2 * x_j

    class Doubled(pyg.SAGEConv):
        def aggregate(self, inputs, index, dim_size):
            return 2 * super().aggregate(inputs, index, dim_size=dim_size)

    assert compare(Squared(5, 3), features(), random_edges()) == ["aggregation"]
    assert compare(Doubled(5, 3), features(), random_edges()) == ["PyG"]


@pytest.mark.parametrize("layer", [pyg.GCNConv(5, 3), pyg.GraphConv(5, 3)], ids=str)
def test_a_bad_index_raises_pygs_error(layer):
    edges = random_edges()
    edges[0, 7] = NODES
    with pytest.raises((IndexError, RuntimeError)) as expected:
        layer(features(), edges)
    with pytest.raises(expected.type) as found:
        accelerate(layer)(features(), edges)
    assert str(found.value) == str(expected.value)
