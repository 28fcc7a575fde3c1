"""Small seeded graphs for tests."""

import numpy as np
import pandas as pd

import nodewise as nw
from nodewise.graph.build import build_graph


def of_edges(count, pairs, weights=None, directed=False):
    source, target = np.array(pairs, np.int64).reshape(-1, 2).T
    ids = np.array([f"n{node}" for node in range(count)], object)
    weights = None if weights is None else np.array(weights, np.float64)
    return build_graph(ids, {}, source, target, weights, directed=directed)


def communities(count=150, known=0.4, seed=0, prefix="n", signal=1.0):
    """Three groups that mostly link within themselves: the two tables, and every true label."""
    rng = np.random.default_rng(seed)
    group = np.arange(count) % 3
    ids, truth = np.array([f"{prefix}{n}" for n in range(count)]), np.array(["a", "b", "c"])[group]
    nodes = pd.DataFrame(
        {
            "id": ids,
            "x": rng.normal(signal * (group == 0), 1),
            "y": rng.normal(signal * (group == 1), 1),
            "colour": rng.choice(["red", "green"], count),
            "label": np.where(rng.random(count) < known, truth, None),
        }
    )
    source = np.repeat(np.arange(count), 4)
    inside = (source + 3 * rng.integers(1, count // 3, len(source))) % count
    target = np.where(rng.random(len(source)) < 0.9, inside, rng.integers(count, size=len(source)))
    return nodes, pd.DataFrame({"source": ids[source], "target": ids[target]}), truth


def read(nodes, edges, **options):
    return nw.read_graph(nodes=nodes, edges=edges, **options)


def papers(count=600, seed=0, homophily=0.85, taste=2.5):
    """Three topics, each with a faint taste in words: a graph with blank labels, and the truth."""
    rng = np.random.default_rng(seed)
    topic = rng.integers(3, size=count)
    liking = np.where(np.arange(300) % 3 == np.arange(3)[:, None], taste, 1)
    words = rng.random((count, 300)) < 0.025 * liking[topic]
    source = np.repeat(np.arange(count), rng.integers(1, 5, count))
    wanted = np.where(
        rng.random(len(source)) < homophily, topic[source], rng.integers(3, size=len(source))
    )
    target = np.array([rng.choice(np.flatnonzero(topic == t)) for t in wanted])
    nodes = pd.DataFrame(
        {"id": [f"p{n}" for n in range(count)], "words": list(words.astype(np.float32))}
    )
    ids = nodes.id.to_numpy()
    return (
        nodes,
        pd.DataFrame({"source": ids[source], "target": ids[target]}),
        np.array(["a", "b", "c"])[topic],
    )


def knowing(nodes, edges, truth, known):
    """The graph with the labels of just the ``known`` rows."""
    return read(
        nodes.assign(label=np.where(np.isin(np.arange(len(nodes)), known), truth, None)), edges
    )
