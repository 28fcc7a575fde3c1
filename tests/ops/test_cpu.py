import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from nodewise.ops import pieces, threads
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_max, neighbor_sum
from nodewise.ops.attention import neighbor_attention
from nodewise.ops.cpu.mostly_zero import is_mostly_zero
from nodewise.ops.cpu.simd_attention import CHUNK
from nodewise.ops.linear import linear, sparse_product
from nodewise.ops.messages import message_sum
from nodewise.ops.pointwise import activate
from tests.ops.primitive_cases import PrimitiveCases, agree, attention_case, make_graph, random


@pytest.fixture
def two_threads(monkeypatch):
    """Two threads, and work split however small it is."""
    before = torch.get_num_threads()
    monkeypatch.setattr(threads, "_GRAIN", 10)
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


class TestOneThread(PrimitiveCases):
    pass


@pytest.mark.usefixtures("two_threads")
class TestTwoThreads(PrimitiveCases):
    size = 3


def test_the_reference_is_the_dense_equation():
    adj = make_graph("random", 1, weighted=True)
    dense = torch.tensor(adj.to_scipy().toarray()).double()
    x = random(0, 23, 5).double()
    torch.testing.assert_close(neighbor_sum(adj, x), dense @ x)
    unit = torch.nn.functional.normalize(x)
    shares = dense * (2 * unit @ unit.T).exp()
    out, _ = neighbor_attention(adj, "cosine", x[:, None], scale=torch.tensor([2.0]))
    torch.testing.assert_close(out[:, 0], (shares / shares.sum(1, True)).nan_to_num() @ x)


def test_dropout_is_fair_independent_and_the_same_when_sparse():
    ones = torch.ones(2000, 64)
    first, second = (activate(ones, dropout=0.25, seed=seed) > 0 for seed in (1, 2))
    assert first.float().mean() == pytest.approx(0.75, abs=0.005)
    for other in (second, first.roll(1, 0), first.roll(1, 1)):
        assert (first & other).float().mean() == pytest.approx(0.75**2, abs=0.006)
    sparse = Adjacency(np.arange(2001) * 64, np.tile(np.arange(64), 2000), (2000, 64))
    assert torch.equal(sparse_product(sparse, torch.eye(64), dropout=0.25, seed=1) > 0, first)


@pytest.mark.parametrize("bad", [-1, 3, 2**32, 2**40 + 1])
def test_an_index_out_of_range_is_an_exception(bad):
    for source, target in (([0, bad], [1, 1]), ([0, 1], [bad, 1])):
        with pytest.raises(IndexError):
            Adjacency.from_edges(np.array(source), np.array(target), (3, 3))
    with pytest.raises(IndexError):
        Adjacency(np.array([0, 1]), np.array([bad]), (1, 3))
    with pytest.raises(IndexError):
        Adjacency(np.array([0, bad, 1]), np.array([0]), (2, 3))


def test_a_wrong_shape_is_an_exception():
    adj = make_graph("random", 0)
    with pytest.raises(ValueError, match="x has shape"):
        neighbor_sum(adj, torch.ones(22, 4))
    with pytest.raises(ValueError, match="weights has shape"):
        neighbor_sum(adj, torch.ones(23, 4), torch.ones(3))
    with pytest.raises(ValueError, match="key has shape"):
        neighbor_attention(
            adj, "additive", torch.ones(23, 2, 4), torch.ones(23, 2), torch.ones(23, 1)
        )


@pytest.mark.usefixtures("two_threads")
@pytest.mark.parametrize("openmp", [True, False])
def test_calls_from_several_threads(openmp, monkeypatch):
    if not openmp:
        monkeypatch.setattr(threads, "_openmp", lambda: None)
    adj, x = make_graph("hub", 0, size=20), random(0, 460, 33)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: neighbor_sum(adj, x), range(16)))
    for result in results:
        np.testing.assert_allclose(result, adj.to_scipy() @ x.double().numpy(), 1e-5, 1e-4)


@pytest.mark.usefixtures("two_threads")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child():
    adj, x = make_graph("hub", 0, size=20), random(0, 460, 33).contiguous()
    expected = neighbor_sum(adj, x).numpy()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(neighbor_sum(adj, x), expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(300, 130, 33), (257, 700, 150)])
def test_products_skip_the_zeros_of_a_bag_of_words(rows, inputs, outputs):
    x = random(0, rows, inputs) * (random(1, rows, inputs) > 2.4)
    x[0, -1] = x[-1, 0] = x[9] = -1.5
    assert is_mostly_zero(x.contiguous().numpy().ravel(), rows, inputs, outputs)
    rest = [random(2, outputs, inputs), random(3, outputs), random(4, rows, outputs)]
    agree(lambda x, w, b, add: linear(x, w, b, add=add), [x, *rest], "cpu")
    x[7, 64] = torch.nan
    assert linear(x, rest[0]).isnan().any(1).nonzero().tolist() == [[7]]


@pytest.mark.parametrize("weighted", [False, True])
def test_a_crowded_graph_sums_as_a_sparse_one(weighted):
    rng = np.random.default_rng(0)
    ends, weights = rng.integers(200, size=(2, 21_000)), rng.random(21_000) if weighted else None
    adj, x = Adjacency.from_edges(*ends, (205, 200), weights), random(0, 200, 9)
    agree(lambda x: neighbor_sum(adj, x), [x], "cpu")
    x[3, 0] = torch.inf
    reached = (~neighbor_sum(adj, x).isfinite()).any(1).nonzero()[:, 0].tolist()
    assert reached == sorted(set(ends[1][ends[0] == 3]))


def test_large_pieces_are_cut_and_joined_as_torch_does(monkeypatch):
    monkeypatch.setattr(pieces, "_SMALL", 0)
    inputs = [random(0, 30, 5), random(1, 12, 3)]
    agree(lambda a, b: pieces.side_by_side(pieces.head(a, 12), b, b), inputs, "cpu")


@pytest.mark.parametrize("extras", [False, True])
@pytest.mark.parametrize(("heads", "width"), [(1, 16), (9, 8), (2, 100)])
@pytest.mark.parametrize("score", ["cosine", "additive", "gatv2"])
def test_attention_on_rows_that_end_anywhere_in_a_chunk(score, heads, width, extras, two_threads):
    rng = np.random.default_rng(heads)
    counts = [0, CHUNK, 0, CHUNK + 1, 1, CHUNK - 1, 2 * CHUNK, 3, 3 * CHUNK + 5, 0, 0]
    targets = np.repeat(np.arange(22), [*counts, *rng.permutation(counts)])
    sources = rng.permutation(targets)  # so that the transpose has such rows too
    weights = rng.random(len(targets)) * (rng.random(len(targets)) > 0.1) if extras else None
    adj = Adjacency.from_edges(sources, targets, (22, 22), weights)
    agree(*attention_case(adj, score, heads, width, extras), "cpu", 1e-4)


def test_a_nan_in_attention_reaches_only_its_neighbours():
    adj, x = make_graph("random", 0, size=5), random(0, 115, 1, 16)
    x[7] = torch.nan
    out, _ = neighbor_attention(adj, "cosine", x, scale=torch.ones(1))
    reached = {7, *adj.targets()[adj.indices == 7].tolist()}
    assert out.isnan().flatten(1).any(1).nonzero()[:, 0].tolist() == sorted(reached)


@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize("width", [7, 100])
def test_max_over_long_rows(width, rounded, two_threads):
    rng, x = np.random.default_rng(width), random(0, 4000, width)
    adj = Adjacency.from_edges(
        rng.permutation(4000)[:900], rng.integers(1, 9, size=900), (10, 4000)
    )
    agree(lambda x: neighbor_max(adj, x), [x.round() if rounded else x], "cpu")
    x[adj.indices[0], 0] = torch.nan
    out = neighbor_max(adj, x.requires_grad_())
    assert out.isnan().nonzero().tolist() == [[1, 0]]
    assert torch.autograd.grad(out.sum(), x)[0].sum().round() == 8 * width - 1


def test_second_derivatives_of_the_message_sum():
    adj, found = make_graph("hub", 0), []
    for dtype in (torch.float32, torch.float64):
        x = random(0, adj.shape[1], 3).to(dtype).requires_grad_()
        edge = x[adj.targets()].sin()  # an input that follows from the other
        loss = message_sum(adj, x, edge, "elu").tanh().sum()
        (slope,) = torch.autograd.grad(loss, x, create_graph=True)
        found.append(torch.autograd.grad(slope.square().sum(), x)[0].float())
    torch.testing.assert_close(*found, atol=1e-3, rtol=1e-3)
