"""Small graphs whose links have a known cause."""

import numpy as np
import pandas as pd

import nodewise as nw
from nodewise.links.features import PairFeatures
from nodewise.links.graph import LinkGraph, Pairs
from nodewise.links.walks import Walk
from nodewise.training.known import hashes_of

WHOLE = Walk(200, (10**6,) * 5)  # it leaves nothing out of a small graph


def random_links(seed, count=30, links=90, directed=False, dated=False, weighted=False):
    rng = np.random.default_rng(seed)
    source, target = rng.integers(count, size=(2, links))
    if not (directed or dated):
        source, target = np.minimum(source, target), np.maximum(source, target)
    rows = np.c_[source, target][source != target]
    rows = rows if dated else np.unique(rows, axis=0)
    time = np.sort(rng.integers(40, size=len(rows))).astype(float) if dated else None
    weights = rng.integers(1, 9, len(rows)).astype(np.float32) if weighted else None
    return link_graph(Pairs(*rows.T, time), count, directed, weights)


def link_graph(links, count, directed=False, weights=None):
    everyone, hashes = np.ones(count, bool), hashes_of(map(str, range(count)))
    return LinkGraph(links, everyone, everyone, hashes, directed, False, weights)


def features_of(graph, walk=WHOLE):
    return PairFeatures(graph, walk, None, False)


def dense(graph):
    matrix = np.zeros((graph.count, graph.count))
    matrix[graph.links.source, graph.links.target] = 1
    return matrix


def communities(seed=0, count=120, groups=6):
    """Nodes and edges. Links stay within a group, which the column ``club`` names."""
    rng = np.random.default_rng(seed)
    group, activity = np.arange(count) % groups, rng.uniform(0.3, 1, count)
    linked = rng.random((count, count)) < 0.8 * np.outer(activity, activity)
    source, target = np.nonzero(np.triu(linked & (group[:, None] == group), 1))
    ids = np.array([f"n{k}" for k in range(count)])
    nodes = pd.DataFrame({"id": ids, "club": [f"club {k}" for k in group]})
    return nodes, pd.DataFrame({"source": ids[source], "target": ids[target]})


def purchases(seed=0, users=90, items=60, each=None):
    """Users and items are both numbered from 0. A user buys items of its own number modulo 3."""
    rng = np.random.default_rng(seed)
    rows = [
        (user, 3 * item + user % 3)
        for user in range(users)
        for item in rng.choice(items // 3, each or rng.integers(2, 12), replace=False)
    ]
    return pd.DataFrame(rows, columns=["user", "item"])


def messages(seed=0, count=40, rows=900):
    """Most messages answer the one before. Times are whole minutes, some of them equal."""
    rng = np.random.default_rng(seed)
    pairs = [(0, 1)]
    while len(pairs) < rows:
        fresh = tuple(rng.choice(count, 2, replace=False))
        pairs.append(pairs[-1][::-1] if rng.random() < 0.7 else fresh)
    minutes = np.cumsum(rng.integers(0, 9, rows))
    sent = pd.Timestamp("2024-03-01") + pd.to_timedelta(minutes, "min")
    return pd.DataFrame(pairs, columns=["source", "target"]).assign(sent=sent)


def fast(graph, **options):
    return nw.LinkPredictor(effort="fast", **options).fit(graph)
