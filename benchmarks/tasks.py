"""Public prediction tasks. Where a graph has several splits, run ``k`` takes split ``k``."""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

import nodewise as nw
from benchmarks import graphs
from benchmarks.accuracy import with_split
from nodewise.graph.build import build_graph

FILES = graphs.SHARED.parent / "files"
BY_AUC = ("minesweeper", "tolokers", "twitch", "amlsim")
TABLES = {
    "facebook_pages": ("facebook_target.csv", "facebook_edges.csv", "page_type"),
    "amlsim": ("nodes.csv", "transactions.csv", "isFraud"),
    "air_routes": ("air-routes-latest-nodes.csv", "air-routes-latest-edges.csv", "longest"),
}


@dataclass
class Case:
    graph: nw.Graph
    metric: str
    target: str | None = None
    options: dict = field(default_factory=dict)

    def fit(self, **options):
        estimator = nw.NodeRegressor if self.metric == "r2" else nw.NodeClassifier
        return estimator(**self.options, **options).fit(self.graph, self.target)


@cache
def _read(name):
    if name not in TABLES:
        return nw.read_graph(graphs.source(name))
    nodes, edges, _ = TABLES[name]
    return nw.read_graph(nodes=FILES / name / nodes, edges=FILES / name / edges)


def load(name, run):
    graph, metric = _read(name), "auc" if name in BY_AUC else "accuracy"
    if name not in TABLES:
        splits = len(graph.source.masks["train"])
        metric = "micro_f1" if graph.columns["y"].ndim == 2 else metric
        return Case(graph, metric, options={"split_index": run % splits})
    order, target = np.random.default_rng(run).permutation(graph.num_nodes), TABLES[name][2]
    if name == "facebook_pages":  # 5% known and no validation rows, as a user would have it
        known = len(order) // 20
        return Case(with_split(graph, order[:known], [], order[known:]), metric, target)
    graph = with_split(graph, *np.split(order, [len(order) // 2, len(order) * 3 // 4]))
    if name == "amlsim":
        return Case(graph, metric, target, {"ignore": ["fraudStep"]})
    return Case(graph, "r2", target)


def shuffled(case, seed):
    """The same nodes, with links that say nothing about them."""
    graph = case.graph
    place, links = np.random.default_rng(seed).permutation(graph.num_nodes), graph.adjacency
    ends = place[links.indices], place[links.targets()]
    return replace(case, graph=build_graph(graph.ids, graph.columns, *ends, source=graph.source))


def part(graph, kept):
    """The graph of just the ``kept`` nodes."""
    links = graph.adjacency.to_scipy()[kept][:, kept].tocoo()
    masks = {name: mask[:, kept] for name, mask in graph.source.masks.items()}
    columns = {name: column[kept] for name, column in graph.columns.items()}
    source = replace(graph.source, masks=masks)
    return build_graph(graph.ids[kept], columns, links.col, links.row, source=source)
