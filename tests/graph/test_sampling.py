from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import chisquare

from nodewise.graph.sampling import Sampler, nodes_of, widened
from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import MAX_NODES, Adjacency
from tests.graphs import of_edges


def random_graph(seed, weighted=False, directed=False, count=60):
    rng = np.random.default_rng(seed)
    pairs = (count * rng.random((400, 2)) ** 2).astype(int)
    return of_edges(
        count + 2, pairs, rng.random(400) + 0.1 if weighted else None, directed
    ).topology


def drawn(block, side=0):
    """Each row's neighbours, by whole-graph numbers."""
    adj = block.sides[side]
    parts = np.split(adj.col_ids[adj.indices], adj.indptr[1:-1])
    return dict(zip(adj.row_ids.tolist(), (part.tolist() for part in parts), strict=True))


def hubs(count, degree, weights=None):
    """``count`` rows with the same ``degree`` neighbours, so that one block holds many draws."""
    indptr = np.minimum(np.arange(count + degree + 1), count) * degree
    indices, shape = np.tile(count + np.arange(degree), count), (count + degree,) * 2
    weights = None if weights is None else np.tile(weights, count)
    return Sampler(Topology((Adjacency(indptr, indices, shape, weights),)))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("fanout", [0, 1, 4, 10**12, None])
def test_a_block_holds_distinct_true_neighbours(weighted, directed, fanout):
    graph, rows = random_graph(1, weighted, directed), np.array([61, 0, 7, 3, 40])
    block = Sampler(graph).block(rows, fanout, seed=5)
    nodes = nodes_of(block)
    assert nodes[:5].tolist() == rows.tolist() and len(set(nodes)) == len(nodes)
    for side, adj in enumerate(graph.sides):
        dense = adj.to_scipy().toarray()
        for row, found in drawn(block, side).items():
            true = set(np.flatnonzero(dense[row]))
            assert set(found) <= true
            assert len(found) == len(set(found)) == min(len(true), 99 if fanout is None else fanout)
        np.testing.assert_allclose(block.degrees[side], dense.sum(1)[nodes], rtol=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_draw_depends_on_the_seed_and_node_but_not_on_the_batch(weighted):
    graph = random_graph(2, weighted)
    sampler = Sampler(graph)
    everyone = drawn(sampler.block(np.arange(62), 3, seed=9))
    for rows in ([5, 0], [0], [30, 2, 1]):
        assert drawn(Sampler(graph).block(np.array(rows), 3, 9)).items() <= everyone.items()
    assert drawn(sampler.block(np.arange(62), 3, seed=10)) != everyone


def test_hops_chain_and_draw_independently():
    near, far = Sampler(random_graph(3)).sample(np.arange(4), [3, 3], seed=0).blocks[::-1]
    assert far.sides[0].row_ids.tolist() == nodes_of(near).tolist()
    assert all(set(drawn(far)[row]) != set(drawn(near)[row]) for row in range(4))


@pytest.mark.parametrize("weights", [None, np.full(7, 0.3)])
def test_every_subset_of_neighbours_is_equally_likely(weights):
    sampler, rows = hubs(7000, 7, weights), np.arange(7000)
    across_nodes = drawn(sampler.block(rows, 3, seed=0)).values()
    across_seeds = [drawn(sampler.block(rows[:1], 3, seed))[0] for seed in range(1500)]
    for draws in (across_nodes, across_seeds):
        seen = Counter(tuple(sorted(found)) for found in draws)
        counts = [seen[subset] for subset in combinations(range(7000, 7007), 3)]
        assert sum(counts) == len(draws) and chisquare(counts).pvalue > 0.001


def test_a_hub_is_sampled_uniformly_and_without_repeats():
    draws = drawn(hubs(100, 9000).block(np.arange(100), 2000, seed=0)).values()
    assert all(len(set(found)) == 2000 for found in draws)
    counts = np.bincount(np.concatenate(list(draws)) - 100).reshape(90, 100).sum(1)
    assert chisquare(counts).pvalue > 0.001


def test_weighted_samples_favour_heavy_edges_and_stand_for_the_whole_row():
    weights = np.array([100.0, 4, 4, 2, 2, *[1] * 15])
    block = hubs(20_000, 20, weights).block(np.arange(20_000), 6, seed=0)
    adj = block.sides[0]
    sources = adj.col_ids[adj.indices] - 20_000
    chances = np.bincount(sources) / 20_000
    assert chances[0] > 0.99 and chances[3] / chances[5:].mean() == pytest.approx(2, rel=0.1)
    np.testing.assert_allclose(adj.row_sums, weights.sum(), rtol=1e-5)
    np.testing.assert_allclose(np.bincount(sources, adj.weights) / 20_000, weights, rtol=0.12)


def test_offsets_past_two_to_the_31(tmp_path):
    """Rows 0 and 1 fill the first 2³¹ entries of a file that is nearly all holes."""
    start = 2**31 + 10
    indices = np.memmap(tmp_path / "indices", np.int32, "w+", shape=start + 8)
    indices[start:] = [3, 4, 5, 6, 7, 2, 8, 9]
    indptr = np.array([0, 2**30, start, start + 5, *[start + 8] * 7])
    graph = Topology((Adjacency(indptr, indices, (10, 10), trusted=True),))
    assert drawn(Sampler(graph).block(np.array([3, 2]))) == {3: [2, 8, 9], 2: [3, 4, 5, 6, 7]}
    sample = drawn(Sampler(graph).block(np.array([2, 1]), 4, seed=1))
    assert len(set(sample[2]) & {3, 4, 5, 6, 7}) == 4 and sample[1] == [0] * 4
    assert widened(graph, np.array([3])).tolist() == [2, 3, 8, 9]


def test_numbering_survives_its_counter_wrapping():
    sampler, rows = Sampler(random_graph(4)), np.array([9, 1])
    expected, sampler._base = drawn(sampler.block(rows)), MAX_NODES - 100
    assert all(drawn(sampler.block(rows)) == expected for _ in range(8))


def test_bad_rows_are_refused_and_leave_the_sampler_usable():
    sampler = Sampler(of_edges(3, [(0, 1)]).topology)
    for rows, error in (
        ([1, 1], ValueError),
        ([0, 0, 1], ValueError),
        ([3], IndexError),
        ([2**32], IndexError),
    ):
        with pytest.raises(error):
            sampler.block(np.array(rows))
    assert drawn(sampler.block(np.array([1, 2]))) == {1: [0], 2: []}
