"""``auto`` with a few labels for each class and no validation rows, beside three simple methods.

Plain: logistic regression (C 30, balanced classes) on unit rows of P³X, where P is the neighbour
mean with self-loops, and X is the identity if the graph has no features. Propagation: Zhou et
al.'s, with α 0.9. No graph: the same regression on unit rows of X. Each is scored on the nodes that
were not drawn, by accuracy, or by AUC on the graphs that are usually scored so.
"""

import time
import warnings
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, eye_array
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler, normalize

import nodewise as nw
from benchmarks import graphs, tasks
from benchmarks.accuracy import with_split
from benchmarks.auto import row
from benchmarks.harness import table

HOMOPHILOUS = (
    *("cora", "pubmed", "amazon_photo", "citeseer_full", "wiki", "airports_usa"),
    *("citeseer", "coauthor_cs", "acm", "polblogs"),
)
OTHERS = ("chameleon_filtered", "tolokers", "squirrel_filtered", "minesweeper", "twitch")


def arguments(parser):
    parser.add_argument("--per-class", nargs="+", type=int, default=[2, 5, 15, 50])
    parser.add_argument("--efforts", nargs="+", default=["normal", "fast"])
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--first-draw", type=int, default=100, help="its seed")


class Case:
    """A graph, its true classes, and the simple methods."""

    def __init__(self, name):
        self.name, self.data = name, graphs.load(name)
        self.graph, self.y = nw.read_graph(graphs.source(name)), self.data.y
        source, target = graphs.both_ways(self.data.edge_index, len(self.y))
        self.links = csr_array(
            (np.ones(len(source), np.float32), (target, source)), (len(self.y),) * 2
        )

    def draw(self, per_class, seed):
        """At most half of a small class, so that some of it is left to predict."""
        rng, classes = np.random.default_rng(seed), range(self.y.max() + 1)
        members = [np.flatnonzero(self.y == c) for c in classes]
        return np.concatenate([rng.choice(m, min(per_class, len(m) // 2), False) for m in members])

    def rest(self, known):
        return np.setdiff1d(np.flatnonzero(self.y >= 0), known)

    def fit(self, known, **options):
        return nw.NodeClassifier(**options).fit(with_split(self.graph, known, [], self.rest(known)))

    def score(self, known, chances):
        rest = self.rest(known)
        if self.name in tasks.BY_AUC:
            return 100 * roc_auc_score(self.y[rest], chances[rest, 1])
        return 100 * np.mean(chances[rest].argmax(1) == self.y[rest])

    def auto(self, known, **options):
        model = self.fit(known, **options)
        return 100 * model.metrics_["test"]["auc" if self.name in tasks.BY_AUC else "accuracy"]

    @cached_property
    def own(self):
        x = self.data.x
        if x is None:
            return eye_array(len(self.y), dtype=np.float32, format="csr")
        return StandardScaler().fit_transform(x) if isinstance(x, np.ndarray) else x

    @cached_property
    def smoothed(self):
        mean = normalize(self.links + eye_array(len(self.y), dtype=np.float32), "l1")
        rows = self.own if isinstance(self.own, np.ndarray) else self.own.toarray()
        return normalize(mean @ (mean @ (mean @ rows)))

    def regression(self, known, rows):
        with warnings.catch_warnings(action="ignore"):
            fit = LogisticRegression(C=30, class_weight="balanced").fit(rows[known], self.y[known])
        return self.score(known, fit.predict_proba(rows))

    def propagation(self, known):
        scale = np.maximum(self.links.sum(1), 1)[:, None] ** -0.5
        start = np.zeros((len(self.y), self.y.max() + 1))
        start[known, self.y[known]] = 1
        spread = start
        for _ in range(30):
            spread = 0.9 * scale * (self.links @ (scale * spread)) + 0.1 * start
        return self.score(known, normalize(spread + 1e-12, "l1"))

    def simple(self, known):
        rows = self.smoothed, normalize(self.own)
        plain, alone = (self.regression(known, matrix) for matrix in rows)
        return plain, self.propagation(known), alone


def main(bench):
    args, leads = bench.args, {}
    columns = ["Graph", "Labels a class", *args.efforts, "Plain", "Propagation", "No graph"]
    print(table([*columns, "Lead over the best", "Seconds"], []))
    for name in filter(bench.wants, HOMOPHILOUS + OTHERS):
        case = Case(name)
        for per_class in args.per_class:
            found, seconds = [], 0.0
            for seed in range(args.first_draw, args.first_draw + args.draws):
                known, start = case.draw(per_class, seed), time.process_time()
                ours = [case.auto(known, effort=effort) for effort in args.efforts]
                seconds += time.process_time() - start
                found.append([*ours, *case.simple(known)])
            means = np.mean(found, axis=0)
            leads[name, per_class] = means
            lead = f"{means[0] - means[-3:].max():+.1f}"
            row(name, per_class, *means.round(1), lead, f"{seconds / args.draws:.1f}")
    for per_class in args.per_class:
        means = [leads[name, per_class] for name in HOMOPHILOUS if (name, per_class) in leads]
        if means:
            row("Mean, with homophily", per_class, *np.mean(means, axis=0).round(1), "", "")
