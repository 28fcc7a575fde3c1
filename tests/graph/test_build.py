import numpy as np
import pytest

from nodewise import InputError
from nodewise.graph.build import build_graph, oriented


def make(pairs, weights=None, count=3, **how):
    src, dst = zip(*pairs, strict=True) if pairs else ((), ())
    return build_graph([f"n{k}" for k in range(count)], {}, src, dst, weights, **how)


def dense(adjacency):
    return adjacency.to_scipy().toarray()


def test_in_neighbour_mean():
    graph = make([(0, 1), (2, 1)], directed=True)
    incoming, outgoing = map(dense, graph.topology.rule("mean", "none"))
    assert (incoming @ [1, 10, 3]).tolist() == [0, 2, 0]
    assert (outgoing @ [1, 10, 3]).tolist() == [10, 0, 10]


def test_weighted_mean():
    graph = make([(0, 1), (2, 1)], [3, 1])
    assert (dense(graph.topology.rule("mean", "none")[0]) @ [1, 0, 5])[1] == 2


def test_repeats_and_a_loop_give_gcn_the_same_matrix():
    messy, clean = make([(0, 1), (1, 0), (0, 1), (0, 0)]), make([(0, 1)])
    matrices = [dense(graph.topology.rule("symmetric", "added")[0]) for graph in (messy, clean)]
    np.testing.assert_array_equal(*matrices)
    assert messy.source.counts == {"edge_rows": 4, "zero_weights": 0, "repeats": 1, "self_loops": 1}


@pytest.mark.parametrize(
    ("weights", "rule", "expected"), [([2, 2, 5], "once", [2, 5]), ([2, 3, 5], "add", [5, 5])]
)
def test_a_pair_listed_both_ways(weights, rule, expected):
    graph = make([(0, 1), (1, 0), (1, 2)], weights)
    assert graph.both_ways == rule
    assert dense(graph.adjacency)[1, [0, 2]].tolist() == expected


def test_a_saved_choice_is_applied_to_a_new_graph():
    graph = make([(0, 1), (1, 0)], [2, 2])
    assert oriented(graph, False, "once") is oriented(graph, False) is graph
    assert dense(oriented(graph, False, "add").adjacency)[0, 1] == 4
    assert dense(oriented(make([(0, 1), (1, 0)], [2, 4]), False, "once").adjacency)[0, 1] == 3
    directed = oriented(graph, True)
    assert directed.num_edges == 2
    assert [line for line in directed.source.remarks if "undirected" in line] == []


def test_a_declared_undirected_edge_holds_both_ways_and_is_never_doubled():
    graph = make([(0, 1), (2, 2)], [2, 7], symmetric=True, directed=True)
    expected = [[0, 2, 0], [2, 0, 0], [0, 0, 7]]
    assert dense(graph.adjacency).tolist() == expected
    assert dense(oriented(graph, False, "add").adjacency).tolist() == expected


def test_weights_that_are_all_one_are_no_weights():
    assert not make([(0, 1), (1, 0), (1, 2)], [1, 1, 1]).topology.weighted
    assert make([(0, 1), (0, 1)], [1, 1]).topology.weighted


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, 1e300])
def test_bad_weights_are_refused(weight):
    with pytest.raises(InputError, match="weigh"):
        make([(0, 1)], [weight])


@pytest.mark.parametrize("pair", [(0, 3), (-1, 0)])
def test_a_node_number_out_of_range_is_an_exception(pair):
    with pytest.raises(IndexError):
        make([pair])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_random_edges_match_a_dense_count_in_any_order(weighted, directed):
    rng = np.random.default_rng(0)
    for _ in range(100):
        count, size = rng.integers(1, 9), rng.integers(0, 30)
        src, dst = rng.integers(count, size=(2, size))
        weights = rng.integers(0, 4, size) / 2 if weighted else None
        listed = np.zeros((count, count))
        np.add.at(listed, (dst, src), 1 if weights is None else weights)
        expected = listed = listed if weighted else np.minimum(listed, 1)
        if not directed:
            agree = (listed == listed.T)[(listed > 0) & (listed.T > 0)].all()
            expected = np.maximum(listed, listed.T) if agree else listed + listed.T
            np.fill_diagonal(expected, listed.diagonal())
        ids, order = list(map(str, range(count))), rng.permutation(size)
        graph = build_graph(ids, {}, src, dst, weights, directed=directed)
        np.testing.assert_array_equal(dense(graph.adjacency), expected)
        np.testing.assert_array_equal(dense(graph.arcs), listed)
        np.fill_diagonal(expected, 0)
        np.testing.assert_array_equal(dense(graph.topology.sides[-1]), expected.T)
        shuffled = (src[order], dst[order], None if weights is None else weights[order])
        other = oriented(build_graph(ids, {}, *shuffled, directed=not directed), directed)
        for ours, theirs in zip(graph.topology.sides, other.topology.sides, strict=True):
            np.testing.assert_array_equal(ours.indices, theirs.indices)
            np.testing.assert_array_equal(ours.weights, theirs.weights)
