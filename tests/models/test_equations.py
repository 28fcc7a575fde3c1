"""Each network against its equation, written out with dense matrices."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from nodewise import InputError
from nodewise.graph.sampling import Sampler
from nodewise.models import AGNN, GAT, GCN, GLN, NETWORKS, Diffusion, GraphSAGE
from nodewise.models.inputs import Constant, Context
from tests.graphs import of_edges

N = 12
RNG = np.random.default_rng(0)
PAIRS = sorted({(a, b) for a, b in RNG.integers(N - 1, size=(30, 2)).tolist() if a < b})
GRAPH = of_edges(N, PAIRS)
X = torch.tensor(RNG.normal(size=(N, 5)) * (RNG.random((N, 5)) < 0.7), dtype=torch.float32)
ARCS = torch.zeros(N, N)  # [target, source]
ARCS[[b for _, b in PAIRS], [a for a, _ in PAIRS]] = 1
A, EYE = ARCS + ARCS.T, torch.eye(N)


def mean(matrix):
    return matrix / matrix.sum(1, True).clamp(min=1)


def symmetric(matrix):
    return matrix / (matrix.sum(1, True) * matrix.sum(0, True)).sqrt().clamp(min=1)


def softmax(scores, links):
    return scores.masked_fill(links == 0, -torch.inf).softmax(1)


def matrices(network):
    return [p.detach() for name, p in network.named_parameters() if name.endswith("matrix")]


def check(network, expected, graph=GRAPH):
    for x in (X, csr_array(X.numpy()), X.to_sparse()):
        torch.testing.assert_close(network.eval()(x, graph), expected, atol=1e-4, rtol=1e-4)


RULES = {
    "sum": A,
    "sum-loops": A + EYE,
    "mean": mean(A),
    "mean-loops": mean(A + EYE),
    "symmetric": symmetric(A + EYE),
}


@pytest.mark.parametrize("rule", RULES)
def test_gcn_and_gln(rule):
    p = RULES[rule]
    w0, w1 = matrices(network := GCN(5, 3, propagation=rule, seed=0))
    check(network, p @ (p @ X @ w0).relu() @ w1)
    w0, w1 = matrices(network := GLN(5, 3, layers=3, propagation=rule, seed=0))
    check(network, p @ p @ p @ X @ w0 @ w1)


def test_gcn_with_a_self_weight_and_directed():
    others, own = matrices(network := GCN(5, 3, layers=1, self_weight=True, seed=0))
    check(network, X @ own + symmetric(A) @ X @ others)
    incoming, outgoing, own = matrices(network := GCN(5, 3, layers=1, directed=True, seed=0))
    p = symmetric(ARCS)
    check(network, X @ own + p @ X @ incoming + p.T @ X @ outgoing, of_edges(N, PAIRS, None, True))


def test_agnn():
    w0, w1 = matrices(network := AGNN(5, 3, layers=2, seed=0))
    network.hops[1].conv.beta.data.fill_(2.5)
    h = mean(A + EYE) @ (X @ w0).relu()
    unit = torch.nn.functional.normalize(h)
    check(network, softmax(2.5 * unit @ unit.T, A + EYE) @ h @ w1)
    assert [hop.conv.beta.requires_grad for hop in network.hops] == [False, True]


@pytest.mark.parametrize("score", ["additive", "gatv2", "dot"])
def test_gat_averages_its_output_heads(score):
    network = GAT(5, 3, layers=1, output_heads=2, attention_score=score, seed=0)
    value, *others = ((X @ w).view(N, 2, 3) for w in matrices(network))
    vectors = [v.detach() for v in network.hops[0].conv.sides[0].vectors]
    leaky = lambda z: torch.nn.functional.leaky_relu(z, 0.2)  # noqa: E731
    if score == "additive":
        scores = leaky((value * vectors[0]).sum(2)[:, None] + (value * vectors[1]).sum(2)[None])
    elif score == "gatv2":
        scores = (leaky(others[0][:, None] + value[None]) * vectors[0]).sum(3)
    else:
        scores = torch.einsum("ihc,jhc->ijh", *others) / 3**0.5
    check(network, sum(softmax(scores[..., h], A + EYE) @ value[:, h] for h in range(2)) / 2)


def test_graphsage_concatenates_then_adds():
    w0, b0, w1, b1 = matrices(network := GraphSAGE(5, 3, hidden=8, seed=0))
    h = torch.cat([mean(A) @ X @ w0, X @ b0], 1).relu()
    check(network, mean(A) @ h @ w1 + h @ b1)


@pytest.mark.parametrize("model", [GCN, GLN, AGNN])
def test_depth_adds_layers_to_each_hop(model):
    network = model(5, 3, layers=1, depth=2, seed=0)
    network.hops[0].more[0].weight.matrix.data.normal_(generator=torch.Generator().manual_seed(0))
    w0, more, w1 = matrices(network)
    expected = {
        GCN: ((RULES["symmetric"] @ X @ w0).relu() @ more).relu(),
        GLN: RULES["symmetric"] @ X @ w0 @ more,
        AGNN: (mean(A + EYE) @ (X @ w0).relu() @ more).relu(),
    }
    check(network, expected[model] @ w1)


def test_a_deep_gcn_starts_as_a_shallow_one_with_more_smoothing():
    w0, *_, w1 = matrices(network := GCN(5, 3, layers=3, depth=3, seed=0))
    p = RULES["symmetric"]
    check(network, p @ p @ (p @ X @ w0).relu() @ w1)


def test_a_mean_pool_starts_as_a_mean():
    network = GraphSAGE(5, 3, hidden=8, aggregator="mean-pool", seed=0)
    pool, _, own, *_ = matrices(network)
    expected = torch.cat([2**0.5 * mean(A) @ X @ pool[:, :4], X @ own], 1).relu()
    torch.testing.assert_close(network.embed(X, GRAPH), expected)


def test_max_pool():
    pool, w, b = matrices(network := GraphSAGE(5, 3, layers=1, aggregator="max-pool", seed=0))
    check(network, (A[..., None] * (X @ pool).relu()).amax(1) @ w + X @ b)


def test_diffusion_is_the_mean_of_the_powers():
    w0, w1 = matrices(network := Diffusion(5, 3, layers=3, seed=0))
    powers = sum(torch.matrix_power(RULES["symmetric"], k) for k in range(4)) / 4
    check(network, (powers @ X @ w0).relu() @ w1)


def test_direction_and_weights_in_a_mean():
    def means(graph, values):
        return graph.topology.rule("mean", "given")[0].to_scipy() @ np.array(values)

    assert means(of_edges(3, [(0, 1), (2, 1)], directed=True), [1, 10, 3])[1] == 2
    assert means(of_edges(3, [(0, 1), (0, 2)], [3, 1]), [0, 1, 5])[0] == 2


def test_repeats_and_a_listed_self_loop_change_nothing_for_gcn():
    network = GCN(5, 3, seed=0).eval()
    noisy = of_edges(2, [(0, 1), (1, 0), (0, 1), (0, 0)])
    assert torch.equal(network(X[:2], noisy), network(X[:2], of_edges(2, [(0, 1)])))


@pytest.mark.parametrize("aggregator", ["max-pool", "lstm"])
def test_weights_are_refused_by_name(aggregator):
    with pytest.raises(InputError, match=aggregator):
        GraphSAGE(5, 3, aggregator=aggregator)(X[:2], of_edges(2, [(0, 1)], [2.0]))


VARIANTS = [(name, {}) for name in NETWORKS] + [
    ("sage", {"aggregator": kind}) for kind in ("lstm", "max-pool", "mean-pool", "gcn")
]


@pytest.mark.parametrize(
    "extras", [{}, {"residual": True, "norm": True, "depth": 2, "directed": True}]
)
@pytest.mark.parametrize(("name", "settings"), VARIANTS)
def test_order_and_blocks_change_nothing(name, settings, extras):
    directed = bool(extras)
    graph = of_edges(N, PAIRS, None, directed)
    network = NETWORKS[name](5, 3, seed=0, **settings, **extras).eval()
    place = np.random.default_rng(1).permutation(N)
    shuffled = of_edges(N, place[np.array(PAIRS)], None, directed)
    torch.testing.assert_close(network(X[place.argsort()], shuffled)[place], network(X, graph))

    rows, training = np.array([7, 2]), Context(seed=5)
    for widest in (0.0, 0.6, 1.0):  # whole graph, mixed, and blocks throughout
        part = Sampler(graph.topology).neighborhood(rows, network.reach, widest)
        x = X if part.inputs is None else X[part.inputs.tolist()]
        torch.testing.assert_close(
            network.run(x, part, training), network.run(X, graph, training)[rows]
        )
    network.run(X, graph, training).square().sum().backward()
    assert all(p.grad is not None for p in network.parameters() if p.requires_grad)


@pytest.mark.parametrize("widest", [0.0, 0.8, 1.0])
@pytest.mark.parametrize("residual", [False, True])
def test_gln_propagates_constant_features_once(widest, residual):
    network, p = GLN(5, 3, input_dropout=0.0, residual=residual, seed=0), RULES["symmetric"]
    network.stem.bias.data.normal_(generator=torch.Generator().manual_seed(0))
    (w0, w1), p, rows = matrices(network), p + EYE * residual, np.array([7, 2])
    graph = Sampler(GRAPH.topology).neighborhood(rows, 2, widest)
    x = Constant(X if graph.inputs is None else X[graph.inputs.tolist()])
    out = network.run(x, replace(graph, lasting=True), Context())
    torch.testing.assert_close(out, (p @ p @ (X @ w0 + network.stem.bias) @ w1)[rows])
    assert len(x.sums) == 1
    dropped = network.run(x, replace(graph, lasting=True), Context(seed=1))
    torch.testing.assert_close(dropped, network.run(x, graph, Context(seed=1)))
