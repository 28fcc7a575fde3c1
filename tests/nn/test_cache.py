import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from nodewise.nn import GATConv, GCNConv, cache, clear_cache
from nodewise.nn.weights import _scaled
from nodewise.ops.adjacency import Adjacency
from tests.nn.parity import EDGES, LAYERS, features, random_edges, twins


@pytest.fixture
def conversions(monkeypatch):
    """A weak reference to each adjacency that is made from a list of edges."""
    made, convert = [], Adjacency.from_edges

    def watched(*args):
        made.append(weakref.ref(adj := convert(*args)))
        return adj

    clear_cache()
    monkeypatch.setattr(Adjacency, "from_edges", watched)
    return made


@pytest.mark.parametrize("name", LAYERS)
def test_a_write_that_torch_does_not_count_is_noticed(name, device):
    ours, theirs = twins(name, device=device)
    x, edges = features(device=device), random_edges(device=device)
    before = ours(x, edges)
    edges.data[:, -1] = torch.tensor([21, 22])
    torch.testing.assert_close(ours(x, edges), theirs(x, edges))
    assert not torch.allclose(ours(x, edges), before)


def test_cached_true_is_never_stale():
    ours, theirs = twins("GCNConv")
    ours.cached = True
    x, edges, weights = features(), random_edges(), torch.rand(EDGES)
    ours(x, edges, weights)
    weights.numpy()[:] = weights.numpy()[::-1].copy()
    torch.testing.assert_close(ours(x, edges, weights), theirs(x, edges, weights))
    torch.testing.assert_close(ours(x, edges.flip(0), weights), theirs(x, edges.flip(0), weights))
    torch.testing.assert_close(ours(x, edges), theirs(x, edges))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("part", ["col_indices", "values"])
def test_a_write_to_a_csr_tensor_is_noticed(part):
    ours, theirs = twins("SAGEConv")
    indptr, indices = torch.tensor([0, 1, 2, 2]).int(), torch.tensor([1, 0]).int()
    x, adj_t = features(3), torch.sparse_csr_tensor(indptr, indices, [1.0, 1.0], (3, 3))
    untouched = adj_t.clone()
    ours(x, adj_t)
    getattr(adj_t, part)().numpy()[0] = 2
    torch.testing.assert_close(ours(x, adj_t), theirs(x, adj_t))
    torch.testing.assert_close(ours(x, untouched), theirs(x, untouched))


@pytest.mark.parametrize("position", [0, 4095, 4096, 249_999, 250_000, 499_999])
def test_every_position_is_compared(position):
    values = torch.zeros(500_000, dtype=torch.int64)
    assert cache.remember("test", values, [values], lambda: "old") == "old"
    assert cache.remember("test", values, [values], lambda: "again") == "old"
    values.numpy()[position] = 1
    assert cache.remember("test", values, [values], lambda: "new") == "new"
    clear_cache()


def test_layers_and_equal_tensors_share_one_conversion(conversions):
    x, edges = features(), random_edges()
    for layer in (GCNConv(5, 2), GATConv(5, 2), GCNConv(5, 3)):
        layer(x, edges.clone())
    assert len(conversions) == 1


def test_constant_weights_are_normalised_once(monkeypatch):
    calls = []
    monkeypatch.setattr("nodewise.nn.weights._scaled", lambda *a: calls.append(1) or _scaled(*a))
    x, edges, weights = features(), random_edges(), torch.rand(EDGES)
    for width in (2, 3):
        GCNConv(5, width)(x, edges, weights)
    assert len(calls) == 1


def test_the_number_of_graphs_is_bounded(conversions):
    layer, x = GCNConv(5, 2), features()
    graphs = [random_edges() for _ in range(cache.MAX_ENTRIES + 9)]
    for edges in graphs:
        layer(x, edges)
    assert sum(adj() is not None for adj in conversions) == cache.MAX_ENTRIES


def test_dead_graphs_are_freed_beyond_the_allowance(conversions, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ORPHANED_EDGES", 2 * EDGES)
    graphs = [random_edges() for _ in range(5)]
    for number in range(5):
        GCNConv(5, 2)(features(), graphs[number])
    del graphs[1:]
    assert [adj() is not None for adj in conversions] == [True, False, False, True, True]


def test_a_rewritten_tensor_replaces_its_entry(conversions):
    edges = random_edges()
    for _ in range(3):
        GCNConv(5, 2)(features(), edges.copy_(random_edges()))
    assert [adj() is not None for adj in conversions] == [False, False, True]


def test_threads_with_different_graphs(monkeypatch):
    monkeypatch.setattr(cache, "MAX_ENTRIES", 3)
    (ours, theirs), x = twins("GCNConv"), features()
    graphs = [random_edges() for _ in range(6)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda edges: ours(x, edges), graphs * 30))
    torch.testing.assert_close(found, [theirs(x, edges) for edges in graphs] * 30)
