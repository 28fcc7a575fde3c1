from types import SimpleNamespace

import pytest
import torch

from nodewise.nn import GATConv, GCNConv, NeighborLoader, SAGEConv
from tests.graphs import of_edges


@pytest.fixture
def data():
    """Directed, with self-loops and an isolated node."""
    torch.manual_seed(0)
    edges = torch.randint(39, (2, 150)).unique(dim=1)
    weights = torch.rand(edges.shape[1]) + 0.1
    return SimpleNamespace(edge_index=edges, w=weights, x=torch.randn(40, 5), y=torch.arange(40))


@pytest.mark.parametrize("kind", [SAGEConv, GATConv])
def test_all_neighbours_give_the_whole_graph_result_in_both_forms(data, kind):
    first, second = kind(5, 4), kind(4, 3)
    expected = second(first(data.x, data.edge_index), data.edge_index)
    for batch in NeighborLoader(data, [-1, -1], batch_size=7, shuffle=True):
        own, x = batch.y[: batch.batch_size], batch.x
        merged = second(first(x, batch.edge_index), batch.edge_index)[: batch.batch_size]
        for conv, block in zip((first, second), batch.blocks, strict=True):
            x = conv((x, x[: block.shape[0]]), block)
        torch.testing.assert_close(merged, expected[own])
        torch.testing.assert_close(x, expected[own])


@pytest.mark.parametrize("weighted", [False, True])
def test_gcn_edges_carry_whole_graph_degrees(data, weighted):
    whole, part = GCNConv(5, 5), GCNConv(5, 5, normalize=False)
    part.load_state_dict(whole.state_dict())
    graph = data.edge_index, data.w if weighted else None
    expected = whole(whole(data.x, *graph), *graph)
    for batch in NeighborLoader(
        data, [-1, -1], batch_size=3, weight_attr="w" if weighted else None
    ):
        found = part(part(batch.x, *batch.gcn_edges()), *batch.gcn_edges())[: batch.batch_size]
        torch.testing.assert_close(found, expected[batch.n_id[: batch.batch_size]])


def test_epochs_cover_the_input_nodes_and_follow_the_seed(data):
    def epoch(loader):
        return [batch.n_id.tolist() for batch in loader]

    mask, options = data.y % 2 == 0, {"batch_size": 8, "shuffle": True, "seed": 3}
    loader = NeighborLoader(data, [2], mask, **options)
    first, second = epoch(loader), epoch(loader)
    assert first != second and first == epoch(NeighborLoader(data, [2], mask, **options))
    assert sorted(n for b in loader for n in b.y[: b.batch_size].tolist()) == list(range(0, 40, 2))
    assert (len(loader), len(NeighborLoader(data, [2], mask, drop_last=True, **options))) == (3, 2)
    source, target = next(iter(loader)).edge_index
    assert target[source != target].bincount().max() == 2


def test_a_graph_with_tensors():
    graph = of_edges(4, [(0, 1), (1, 2)], [2.0, 3.0])
    (batch,) = NeighborLoader(graph, [-1], [1], x=torch.arange(4.0)[:, None])
    assert batch.to("cpu").x.tolist() == [[1], [0], [2]] and batch.edge_weight.tolist() == [2, 3]
    assert not hasattr(batch, "y")


def test_bad_arguments(data):
    with pytest.raises(TypeError, match="num_workers"):
        NeighborLoader(data, [2], num_workers=2)
    with pytest.raises(ValueError, match="repeats"):
        NeighborLoader(data, [2], [1, 1])
    with pytest.raises(IndexError, match="input_nodes"):
        NeighborLoader(data, [2], [40])
