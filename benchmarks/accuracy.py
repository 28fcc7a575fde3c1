"""The named models' test accuracy on the citation graphs, with each paper's recipe.

``--splits public`` varies the seed. ``random`` draws 20 training labels per class, 500 for
validation and 1,000 for testing. ``kfold`` tests on each fifth in turn, and learns from the rest.
"""

from dataclasses import replace

import numpy as np

import nodewise as nw
from benchmarks import graphs
from benchmarks.harness import table

GRAPHS = ("cora", "citeseer", "pubmed")
MODELS = {
    "GCN": {"model": "gcn"},
    "GLN": {"model": "gln"},
    "AGNN": {"model": "agnn"},
    "GAT": {"model": "gat"},
    **{
        f"GraphSAGE {kind}": {"model": "sage", "aggregator": kind}
        for kind in ("mean", "gcn", "max-pool", "mean-pool", "lstm")
    },
}
# Where a paper's recipe differs from Cora's, which is the default.
RECIPES = {
    ("AGNN", "citeseer"): {"layers": 4, "lr": 0.005, "first_beta": "learned"},
    ("AGNN", "pubmed"): {"layers": 4, "lr": 0.008, "first_beta": "learned", "epochs": 500},
    ("GAT", "pubmed"): {"output_heads": 8, "lr": 0.01, "weight_decay": 1e-3},
}


def arguments(parser):
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--splits", nargs="+", default=["public", "random", "kfold"])


def with_split(graph, train, val, test):
    nodes = np.arange(graph.num_nodes)
    parts = {"train": train, "val": val, "test": test}
    masks = {name: np.isin(nodes, part)[None] for name, part in parts.items()}
    return replace(graph, source=replace(graph.source, masks=masks))


def random_split(graph, seed):
    labels = graph.columns["y"]
    order = np.random.default_rng(seed).permutation(np.flatnonzero(labels != None))  # noqa: E711
    train = np.concatenate([order[labels[order] == c][:20] for c in set(labels[order])])
    rest = order[~np.isin(order, train)]
    return with_split(graph, train, rest[:500], rest[500:1500])


def fold_split(graph, seed):
    known = np.flatnonzero(graph.columns["y"] != None)  # noqa: E711
    folds = np.array_split(np.random.default_rng(seed // 5).permutation(known), 5)
    test = folds.pop(seed % 5)
    return with_split(graph, np.concatenate(folds), [], test)


SPLITS = {"public": lambda graph, seed: graph, "random": random_split, "kfold": fold_split}


def spread(scores):
    return f"{100 * np.mean(scores):.1f} ± {100 * np.std(scores):.1f}"


def main(bench):
    loaded = {name: nw.read_graph(graphs.source(name)) for name in GRAPHS}

    def cell(split, model, name):
        if not bench.wants(f"{model}, {name}"):
            return ""
        options = MODELS[model] | RECIPES.get((model, name), {})
        fits = (
            nw.NodeClassifier(seed=seed, **options).fit(SPLITS[split](loaded[name], seed))
            for seed in range(bench.args.seeds)
        )
        return spread([fit.metrics_["test"]["accuracy"] for fit in fits])

    for split in bench.args.splits:
        print("\n" + table([f"{split}, {bench.args.seeds} runs", *GRAPHS], []))
        for model in MODELS:
            if any(cells := [cell(split, model, name) for name in GRAPHS]):
                print("| " + " | ".join([model, *cells]) + " |", flush=True)
