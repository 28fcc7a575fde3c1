"""The kernels against dense algebra, and the rules about what a pair may see."""

import networkx as nx
import numpy as np
import pytest
import torch

from nodewise.links.examples import ExampleSampler
from nodewise.links.graph import HUB, Pairs
from nodewise.links.overlap import common_neighbors, common_nodes, meetings
from nodewise.links.recency import Recency
from nodewise.links.walks import Walk
from tests.links.graphs import WHOLE, dense, features_of, link_graph, random_links

NARROW = Walk(8, (20, 20, 10))


def all_pairs(count):
    return Pairs(*np.nonzero(~np.eye(count, dtype=bool)))


def test_walks_meet_as_the_powers_of_the_transition_matrix_say():
    graph, pairs = random_links(0), all_pairs(30)
    visits = features_of(graph).prepare(np.arange(30)).visits
    products, _, (shortest, _) = meetings(30, pairs, visits, pairs[:2])

    links = dense(graph) + dense(graph).T
    degrees = np.maximum(links.sum(1), 1)
    steps = [0.8**k * np.linalg.matrix_power(links / degrees[:, None], k + 1) for k in range(6)]
    stages = np.array([steps[0], steps[1], steps[2] + steps[3], steps[4] + steps[5]])
    expected = np.einsum("auw,bvw->abuv", stages / degrees, stages)
    np.testing.assert_allclose(products, expected[:, :, pairs.source, pairs.target], atol=1e-6)
    lengths = nx.floyd_warshall_numpy(nx.from_numpy_array(links))[pairs[:2]]
    np.testing.assert_array_equal(shortest, np.minimum(lengths, 40))


def test_common_neighbours_agree_with_networkx():
    graph, pairs = random_links(1, directed=True), all_pairs(30)
    arcs, listed = dense(graph), list(zip(*pairs[:2], strict=True))
    plain, found = nx.from_numpy_array(arcs + arcs.T), common_neighbors(graph, pairs)
    common = [sorted(nx.common_neighbors(plain, *pair)) for pair in listed]
    np.testing.assert_array_equal(found[0], list(map(len, common)))
    assert common_nodes(graph, pairs).indices.tolist() == [n for nodes in common for n in nodes]
    allocation = [index for *_, index in nx.resource_allocation_index(plain, listed)]
    np.testing.assert_allclose(found[1], allocation, rtol=1e-5)
    by_direction = [arcs @ arcs.T, arcs @ arcs, arcs.T @ arcs.T, arcs.T @ arcs]
    np.testing.assert_array_equal(found[3:], [counts[pairs[:2]] for counts in by_direction])


@pytest.mark.parametrize("walk", [WHOLE, NARROW], ids=["whole", "narrow"])
@pytest.mark.parametrize("directed", [False, True])
def test_a_link_is_measured_as_if_the_graph_lacked_it_both_ways(directed, walk):
    graph = random_links(2, links=150, directed=directed, weighted=True)
    keys, table = graph.unordered_key(graph.links), features_of(graph, walk)(graph.links)
    assert not directed or len(np.unique(keys)) < len(keys)
    for row in range(0, graph.links.size, 3):
        without = features_of(graph.keep(keys != keys[row]), walk)
        np.testing.assert_allclose(table[[row]], without(graph.links.take([row])), rtol=1e-5)


@pytest.mark.parametrize("directed", [False, True])
def test_a_dated_pair_is_measured_as_if_nothing_came_at_or_after_its_time(directed):
    graph, pairs = random_links(3, links=300, directed=directed, dated=True), all_pairs(30)
    for time in (0.0, 7.0, 20.5, 39.0):
        asked, past = pairs._replace(time=np.full(pairs.size, time)), graph.links.time < time
        tables = [features_of(own, NARROW)(asked) for own in (graph, graph.keep(past))]
        np.testing.assert_allclose(*tables, rtol=1e-5)


def test_recency_counts_and_ages():
    links = Pairs(np.array([0, 0, 1, 0]), np.array([1, 2, 0, 1]), np.array([1.0, 2.0, 4.0, 6.0]))
    graph = link_graph(links, 3, directed=True)
    of_pair, of_ends = Recency(graph)(Pairs(np.array([0]), np.array([1]), np.array([6.0])))
    np.testing.assert_allclose(of_pair[:, 0], [1, 0.2, 0, 0, 0, 0, 0.2, 1, 0.5, 0, 0, 0, 0, 0.5])
    np.testing.assert_allclose(
        of_ends[0, :, 0], [2, 0.25, 0.2, 0, 0, 0, 0.2, 1, 0.5, 0, 0, 0, 0, 0.5]
    )


def test_numbering_ends_and_other_components_change_nothing():
    graph, other, pairs = random_links(4), random_links(5), all_pairs(30)
    new = np.random.default_rng(0).permutation(60)
    ends = (np.append(a, b + 30) for a, b in zip(graph.links[:2], other.links[:2], strict=True))
    larger = link_graph(Pairs(*(new[end] for end in ends)), 60)
    turned = Pairs(new[pairs.target], new[pairs.source])
    tables = features_of(graph, NARROW)(pairs), features_of(larger, NARROW)(turned)
    np.testing.assert_allclose(*tables, rtol=1e-5)


def test_threads_change_nothing():
    graph, threads, tables = random_links(7, count=90, links=900), torch.get_num_threads(), []
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            tables.append(features_of(graph, NARROW)(all_pairs(90)))
    finally:
        torch.set_num_threads(threads)
    np.testing.assert_array_equal(*tables)


def two_hubs(leaves, time=None):
    """Node 0 links to all the leaves, and node 1 to every other one."""
    targets = np.append(np.arange(leaves), np.arange(0, leaves, 2)) + 2
    sources = (np.arange(len(targets)) >= leaves).astype(int)
    links = Pairs(sources, targets, None if time is None else targets * time)
    return link_graph(links.take(np.argsort(targets, kind="stable")), leaves + 2)


def test_a_walk_follows_a_sample_of_a_hubs_links_which_stands_for_them_all():
    graph = two_hubs(6 * HUB)
    visits = features_of(graph, Walk(30, (10**6,))).prepare(np.arange(2)).visits
    assert visits.traits[:2, 4] == pytest.approx(HUB, rel=0.1)  # the nodes reached
    (place,) = np.flatnonzero(visits.nodes[0, : visits.lengths[0]] == 1)
    exact = 0.8 * 0.5 * 0.5 / np.sqrt(3 * HUB)  # half of its leaves lead on to node 1, by halves
    assert visits.chances[0, place, 1] == pytest.approx(exact, rel=0.1)


@pytest.mark.parametrize("leaves", [HUB + 1, 3 * HUB])
def test_a_hubs_sample_does_not_tell_of_a_hidden_or_a_later_link(leaves):
    graph, walk = two_hubs(leaves), Walk(30, (3 * HUB, HUB))
    for row in (0, 1, 2, 11):
        without = graph.keep(np.arange(graph.links.size) != row)
        tables = [features_of(own, walk)(graph.links.take([row])) for own in (graph, without)]
        np.testing.assert_allclose(*tables, rtol=1e-5)
    graph, asked = two_hubs(2 * leaves, 1.0), Pairs(np.arange(2), np.full(2, 3), np.full(2, leaves))
    past = graph.keep(graph.links.time < leaves)
    np.testing.assert_allclose(*(features_of(own, walk)(asked) for own in (graph, past)), rtol=1e-5)


def test_many_neighbours_leave_room_for_the_nodes_beyond_them():
    graph = link_graph(Pairs(*np.array(nx.gnm_random_graph(300, 9000, 0).edges).T), 300)
    visits = features_of(graph, Walk(30, (10**6,))).prepare(np.arange(300)).visits
    assert np.median(((visits.steps == 2) & visits.filled()).sum(1)) >= 5


@pytest.mark.parametrize("directed", [False, True])
def test_the_offsets_undo_the_sampling(directed):
    """Weighted by its offset, each drawn pair stands for all those that were not drawn."""
    graph = random_links(6, count=200, links=900, directed=directed)
    features, rng = features_of(graph, NARROW), np.random.default_rng(0)
    pairs, labels, offsets = ExampleSampler(features, Walk(30, (99,) * 2), 60, rng).draw(10**6)
    weights = np.exp(offsets[~labels]) * (1 if directed else 2)
    links = (dense(graph) + dense(graph).T) > 0
    apart, near = ~links & ~np.eye(200, dtype=bool), links @ links
    assert not links[pairs.take(~labels)[:2]].any()
    assert weights.sum() == pytest.approx(apart.sum(), rel=0.05)
    assert weights @ near[pairs.take(~labels)[:2]] == pytest.approx((apart & near).sum(), rel=0.05)


def test_with_times_the_offsets_undo_the_sampling_too():
    graph = random_links(8, count=60, links=1500, directed=True, dated=True)
    graph = graph.keep((graph.links.target < 10) | (graph.links.source < 10))  # some are popular
    sampler = ExampleSampler(features_of(graph), Walk(9, (99,)), 80, np.random.default_rng(0))
    pairs, labels, offsets = sampler.draw(10**6)
    totals = np.bincount(pairs.target[~labels] < 10, np.exp(offsets[~labels]))
    ends = np.append(*graph.links[:2])  # neither end of a link is drawn against it
    assert totals == pytest.approx(
        graph.links.size * np.array([50, 10]) - np.bincount(ends < 10), 0.03
    )
