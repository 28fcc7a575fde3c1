"""``auto`` on edge columns and on several tables, beside an afternoon's script.

Each rival is LightGBM with default settings on hand-made columns: sums of the transactions by
direction; the mean words and known labels of the rows that share a key; each end's known signs; or
counts of Weisfeiler-Lehman colours. Test labels are withheld from both, and scored here.
"""

import time
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.sparse import csr_array, hstack
from sklearn import metrics
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MultiLabelBinarizer, normalize

import nodewise as nw
from benchmarks import graphs
from benchmarks.auto import row
from benchmarks.harness import table

SHARED = graphs.SHARED.parent


def arguments(parser):
    parser.add_argument("--folds", nargs="+", type=int, help="only these folds or draws")
    parser.add_argument("--candidates", action="store_true", help="list what auto tried")


def fitted(model, graph, target):
    start = time.process_time()
    model.fit(graph, target)
    model.seconds = time.process_time() - start
    return model


def boosted(x, y, train):
    """Probabilities of the second class, or numbers, for every row."""
    if y.dtype.kind == "f":
        return LGBMRegressor(n_estimators=300, verbose=-1).fit(x[train], y[train]).predict(x)
    model = LGBMClassifier(n_estimators=300, learning_rate=0.05, verbose=-1)
    return model.fit(x[train], y[train]).predict_proba(x)[:, 1]


def amlsim(draw):
    folder = SHARED / "files/amlsim"
    nodes = pd.read_csv(folder / "nodes.csv").drop(columns="fraudStep")
    edges, y = pd.read_csv(folder / "transactions.csv"), nodes.isFraud.to_numpy()
    known = np.random.default_rng(draw).random(len(y)) < 0.5
    nodes["isFraud"] = nodes.isFraud.where(known)
    graph = nw.read_graph(nodes=nodes, edges=folder / "transactions.csv", directed=True)
    model = fitted(nw.NodeClassifier(), graph, "isFraud")
    statistics = ["count", "sum", "mean", "std", "min", "max"]
    sums = [
        edges.groupby(end)[["value", "time"]].agg(statistics).reindex(nodes.nodeid)
        for end in ("sourceNodeId", "targetNodeId")
    ]
    rival = boosted(np.column_stack([nodes.init_balance, *sums]), y, known)
    found = model.predict_proba(graph)[:, 1], rival
    return model, [metrics.average_precision_score(y[~known], p[~known]) for p in found]


def known_signs(edges, y, known, fold):
    """Each end's degrees and known signs, and the sign of the edge back; a fold at a time."""
    ends = edges.source.to_numpy(), edges.target.to_numpy()
    back = pd.MultiIndex.from_arrays(ends).get_indexer(pd.MultiIndex.from_arrays(ends[::-1]))
    x = np.zeros((len(y), 14))
    for hidden in [known & (fold == k) for k in range(5)] + [~known]:
        shown = known & ~hidden
        columns = [back >= 0, np.where((back >= 0) & shown[back], y[back], 0.5)]
        for end, role in ((end, role) for end in ends for role in ends):
            good, bad = (np.bincount(role[shown & (y == s)], minlength=10**4)[end] for s in (1, 0))
            columns += [
                np.bincount(role, minlength=10**4)[end],
                bad,
                (good + 0.9) / (good + bad + 1),
            ]
        x[hidden] = np.column_stack(columns)[hidden]
    return x


def bitcoin(draw, **options):
    """The hidden fifth is random, so unless ``options`` name the time, this is no forecast."""
    edges = pd.read_parquet(SHARED / "links/bitcoin_otc.parquet")
    y, rng = (edges.pop("rating") > 0).to_numpy(int), np.random.default_rng(draw)
    known, fold = rng.random(len(y)) >= 0.2, rng.integers(5, size=len(y))
    signed = edges.assign(sign=np.where(known, y, np.nan))
    graph = nw.read_graph(edges=signed, directed=True, **options)
    model = fitted(nw.NodeClassifier(), graph, "edges.sign")
    found = model.predict_proba(graph)[:, 1], boosted(known_signs(edges, y, known, fold), y, known)
    return model, [100 * metrics.roc_auc_score(y[~known], p[~known]) for p in found]


def typed_nodes(name, target, words, groups):
    """The rival is logistic regression here, since labels are few."""
    folder, (own, label) = SHARED / "tables" / name, target.split(".")
    graph, rows = nw.read_graph(tables=folder), pd.read_parquet(folder / f"{own}.parquet")
    model = fitted(nw.NodeClassifier(), graph, target)
    x = normalize(csr_array(MultiLabelBinarizer(sparse_output=True).fit_transform(words(rows))))
    parts = [x]
    for file, key, shared in groups:
        pairs = pd.read_parquet(folder / f"{file}.parquet").dropna(subset=shared)
        ends = pd.Index(rows[key]).get_indexer(pairs[key]), pd.factorize(pairs[shared])[0]
        members = csr_array((np.ones(len(pairs)), ends), (len(rows), ends[1].max() + 1))
        parts.append(normalize(normalize(members) @ (normalize(members.T, "l1") @ x)))
    x, y = hstack(parts, format="csr"), rows[label].to_numpy()
    train, test = (rows.split == "train").to_numpy(), (rows.split == "test").to_numpy()
    rival = LogisticRegression(C=10, max_iter=300).fit(x[train], y[train]).predict(x)
    found = model.predict(graph), rival
    return model, [100 * metrics.f1_score(y[test], p[test], average="macro") for p in found]


def acm(_):
    groups = [("paper_author", "paper", "author"), ("paper_subject", "paper", "subject")]
    return typed_nodes("acm", "papers.area", lambda rows: rows.words, groups)


def imdb(_):
    def words(rows):
        return rows.plot_keywords.fillna("").str.replace("|", " ").str.split()

    groups = [("cast", "movie", "actor"), ("movies", "movie", "director")]
    return typed_nodes("imdb", "movies.genre", words, groups)


def colour_counts(nodes, edges, ids):
    colors = dict(zip(nodes.id, map(str, nodes.iloc[:, 2:].to_numpy().tolist()), strict=True))
    around, counts = {node: [] for node in colors}, {graph: Counter() for graph in ids}
    for source, target in zip(edges.source, edges.target, strict=True):
        around[source].append(target)
        around[target].append(source)
    for depth in range(4):
        for node, graph in zip(nodes.id, nodes.graph, strict=True):
            counts[graph][f"{depth} {colors[node]}"] += 1
        names = {}
        new = {n: (colors[n], *sorted(colors[m] for m in around[n])) for n in colors}
        colors = {node: names.setdefault(color, len(names)) for node, color in new.items()}
    return DictVectorizer().fit_transform(counts.values())


def whole_graphs(name, label):
    def run(fold):
        folder = SHARED / "tables" / name
        tables = {t: pd.read_parquet(folder / f"{t}.parquet") for t in ("graphs", "nodes", "edges")}
        y = tables["graphs"][label].to_numpy()
        split = pd.read_parquet(folder / "splits/folds.parquet").set_index("graph")[f"split{fold}"]
        known = (split[tables["graphs"].graph] != "test").to_numpy()
        tables["graphs"][label] = np.where(known, y, np.nan)
        graph = nw.read_graph(tables=tables)
        x = colour_counts(tables["nodes"], tables["edges"], tables["graphs"].graph)
        if y.dtype.kind == "f":
            model = fitted(nw.NodeRegressor(), graph, f"graphs.{label}")
            found = model.predict(graph), boosted(x, y, known)
            return model, [metrics.root_mean_squared_error(y[~known], p[~known]) for p in found]
        model = fitted(nw.NodeClassifier(), graph, f"graphs.{label}")
        found = model.predict(graph), np.unique(y)[(boosted(x, y, known) > 0.5) * 1]
        return model, [100 * np.mean(y[~known] == p[~known]) for p in found]

    return run


TASKS = {
    "amlsim": (amlsim, "average precision", 2),
    "ACM": (acm, "macro-F1", 1),
    "IMDB": (imdb, "macro-F1", 1),
    "Bitcoin OTC": (bitcoin, "AUC", 1),
    "Bitcoin OTC, `--time time`": (partial(bitcoin, time="time"), "AUC", 1),
    "PROTEINS": (whole_graphs("proteins", "label"), "accuracy", 10),
    "NCI1": (whole_graphs("nci1", "label"), "accuracy", 10),
    "ESOL": (whole_graphs("esol", "log_solubility"), "RMSE", 5),
}


def main(bench):
    print(table(["Task", "Measure", "Runs", "auto", "Rival", "CPU seconds a fit"], []))
    for name in filter(bench.wants, TASKS):
        run, measure, count = TASKS[name]
        scores, seconds = [], []
        for fold in bench.args.folds or range(count):
            model, found = run(fold)
            scores.append(found)
            seconds.append(model.seconds)
            if bench.args.candidates:
                for tried in model.metrics_["candidates"]:
                    print(f"{tried['name']}: {tried['score']:.4f}, weight {tried['weight']:.2f}")
                print("Held out:", model.metrics_["expected"]["held_out"])
        means = (f"{score:.4g}" for score in np.mean(scores, 0))
        row(name, measure, len(scores), *means, f"{np.mean(seconds):.0f}")
