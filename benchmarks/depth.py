"""Whether the named networks learn when made deeper, and on other graphs than their papers'.

``--parts deeper``: test accuracy on the public split, with one option changed from the default.
``--parts start``: 120 random training labels and 500 for validation. A network has *started* at
the first epoch whose validation accuracy is 20 points above that of the commonest class.
"""

import numpy as np

import nodewise as nw
from benchmarks import graphs
from benchmarks.accuracy import MODELS, with_split
from benchmarks.harness import Unavailable, table

SHAPES = {
    "default": {},
    "depth 2": {"depth": 2},
    "depth 3": {"depth": 3},
    "layers 4": {"layers": 4},
}
OTHER_GRAPHS = ("acm", "citeseer_full", "amazon_photo")
STARTERS = {
    "GCN": {"model": "gcn"},
    "GCN, depth 3": {"model": "gcn", "depth": 3},
    "GraphSAGE, layers 4": {"model": "sage", "layers": 4},
}


def arguments(parser):
    add = parser.add_argument_group("depth").add_argument
    add("--seeds", type=int, default=3, help="runs of each case (default 3)")
    add("--parts", nargs="+", choices=("deeper", "start"), default=["deeper", "start"])


def fitted(graph, seed, options):
    return nw.NodeClassifier(seed=seed, verbose=False, **options).fit(graph)


def accuracy(models):
    return f"{100 * np.mean([model.metrics_['test']['accuracy'] for model in models]):.1f}"


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def deeper(bench):
    seeds = range(bench.args.seeds)
    for name in ("cora", "citeseer"):
        graph = nw.read_graph(graphs.source(name))
        print("\n" + table([name, *SHAPES], []))
        for model, options in MODELS.items():
            if bench.wants(f"{model}, {name}"):
                shapes = [options | shape for shape in SHAPES.values()]
                row(model, *(accuracy(fitted(graph, s, shape) for s in seeds) for shape in shapes))


def start(bench):
    print("\n" + table(["Graph", "Network", "Commonest class", "Starts at epoch", "Accuracy"], []))
    for name in OTHER_GRAPHS:
        try:
            graph, labels = nw.read_graph(graphs.source(name)), graphs.load(name).y
        except Unavailable as reason:
            print(f"{name} is left out: {reason}")
            continue
        constant = np.bincount(labels).max() / len(labels)
        for network, options in STARTERS.items():
            if not bench.wants(f"{network}, {name}"):
                continue
            models = []
            for seed in range(bench.args.seeds):
                order = np.random.default_rng(seed).permutation(len(labels))
                split = with_split(graph, order[:120], order[120:620], order[620:])
                models.append(fitted(split, seed, options))
            latest = max(first_epoch_above(constant + 0.2, model) for model in models)
            started = "never" if np.isinf(latest) else str(latest)
            row(name, network, f"{100 * constant:.1f}", started, accuracy(models))


def first_epoch_above(level, model):
    (curve,) = model.fitted_.curves.values()
    return min((point["epoch"] for point in curve if point["val_accuracy"] > level), default=np.inf)


def main(bench):
    for part in bench.args.parts:
        {"deeper": deeper, "start": start}[part](bench)
