import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodewise.graph.walks import RandomWalker
from tests.graphs import of_edges


def first_steps(graph, start, repeats=4000):
    walker = RandomWalker(graph.topology)
    steps = [walker.walks(np.array([start]), 1, seed)[0, 0] for seed in range(repeats)]
    return np.bincount(steps, minlength=graph.num_nodes) / repeats


@pytest.mark.parametrize(
    ("weights", "shares"),
    [(None, [0, 1 / 3, 1 / 3, 1 / 3]), ([1, 2, 5], [0, 1 / 8, 2 / 8, 5 / 8])],
)
def test_a_step_follows_the_weights(weights, shares):
    graph = of_edges(4, [(0, 1), (0, 2), (0, 3)], weights)
    assert first_steps(graph, 0) == pytest.approx(shares, abs=0.025)


def test_heavy_links_elsewhere_do_not_round_light_ones_away():
    graph = of_edges(5, [(0, 1), (2, 3), (2, 4)], [1e30, 1e-20, 3e-20])
    assert first_steps(graph, 2) == pytest.approx([0, 0, 0, 0.25, 0.75], abs=0.025)


def test_directed_walks_go_forwards_and_start_again_at_a_dead_end():
    graph = of_edges(4, [(0, 1), (1, 2)], directed=True)
    walks = RandomWalker(graph.topology).walks(np.arange(4), 5, seed=0)
    assert walks.tolist() == [[1, 2, 1, 2, 1], [2] * 5, [2] * 5, [3] * 5]


def test_negatives_are_drawn_by_degree_to_the_three_quarters():
    graph = of_edges(19, [(1, leaf) for leaf in range(2, 18)])  # 0 and 18 are isolated
    counts = np.bincount(RandomWalker(graph.topology).negatives(48_000, seed=3), minlength=19)
    assert counts[0] == counts[18] == 0
    assert counts[1:18] == pytest.approx([16_000] + [2_000] * 16, rel=0.08)  # 16^0.75 = 8


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**40), st.booleans())
def test_walks_follow_links_and_are_the_same_in_any_batch(seed, weighted):
    rng = np.random.default_rng(seed)
    pairs = [(n, (n + 1) % 12) for n in range(12)] + rng.integers(12, size=(15, 2)).tolist()
    graph = of_edges(12, pairs, rng.random(len(pairs)) + 0.1 if weighted else None)
    walker, links = RandomWalker(graph.topology), {frozenset(pair) for pair in pairs}
    walks = walker.walks(np.arange(12), 6, seed)
    paths = np.column_stack([np.arange(12), walks])
    assert {frozenset(p) for p in zip(paths[:, :-1].flat, walks.flat, strict=True)} <= links
    some = rng.permutation(12)[:5]
    assert np.array_equal(walker.walks(some, 6, seed), walks[some])
    assert not np.array_equal(walker.walks(np.arange(12), 6, seed + 1), walks)


def test_a_start_outside_the_graph_is_refused():
    with pytest.raises(IndexError):
        RandomWalker(of_edges(2, [(0, 1)]).topology).walks(np.array([2]), 1, 0)
