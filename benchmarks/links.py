"""Link prediction with default settings: accuracy on public splits, speed, and growth.

The cases that ``--only`` can name are usair, ns, power, yeast, citeseer, lastfm, gowalla,
collegemsg, speed, lightgcn and growth. Each model is fitted on the training links alone. ``speed``
needs the package ``implicit``; ``--peers none`` leaves out the rivals.
"""

import re
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import average_precision_score, roc_auc_score

import nodewise as nw
from benchmarks import link_rivals as rivals
from benchmarks.graphs import SHARED, load
from benchmarks.harness import duration, table

LINKS = SHARED.parent / "links"
NODES = {"usair": 332, "ns": 1589, "power": 4941, "yeast": 2375}
ENDS = ["source", "target"]
LIGHTGCN_EPOCHS = 1000  # He et al. 2020 train for that many, in batches of 2,048


def arguments(parser):
    parser.add_argument("--effort", default="normal", help="for the accuracy cases")
    parser.add_argument("--splits", type=int, default=5, help="of the four small graphs")


def read(name):
    return pd.read_parquet(LINKS / f"{name}.parquet")


def small(name, args, ours):
    areas = []
    for _, rows in list(read(name).groupby("split"))[: args.splits]:
        train, test = rows[rows.part == "train"][ENDS], rows[rows.part == "test"]
        if ours:
            graph = nw.read_graph(nodes=pd.DataFrame({"id": range(NODES[name])}), edges=train)
            scores = nw.LinkPredictor(effort=args.effort).fit(graph).predict(graph, test[ENDS])
        else:
            scores = rivals.walks_and_trees(NODES[name], train.to_numpy(), test[ENDS].to_numpy())
        areas.append(100 * roc_auc_score(test.label, scores))
    return {"AUC": f"{np.mean(areas):.2f}"}


def reciprocal_rank(own, others):
    own = own[:, None]
    return f"{100 * np.mean(1 / (1 + (others > own).sum(-1) + (others == own).sum(-1) / 2)):.1f}"


def citeseer(name, args, ours):
    rows, papers = read(name), load(name)
    train, test = rows[rows.part == "train"][ENDS].to_numpy(), rows[rows.part == "test"]
    hard = np.load(LINKS / "citeseer_hard_negatives.npz")["test"]
    pairs = np.r_[test[ENDS].to_numpy(), hard.reshape(-1, 2)]
    papers.edge_index, papers.y, papers.masks = train.T.copy(), None, {}
    data = papers.to_pyg()
    if ours:
        graph = nw.read_graph(data)
        model = nw.LinkPredictor(effort=args.effort).fit(graph)
        scores = model.predict(graph, pd.DataFrame(pairs, columns=ENDS))
    else:
        scores = rivals.walks_and_trees(len(data.x), train, pairs, data.x.numpy())
    listed, of_hard = np.split(scores, [len(test)])
    own, shared = listed[test.label == 1], listed[test.label == 0]
    return {
        "MRR, shared negatives": reciprocal_rank(own, shared),
        "MRR, hard negatives": reciprocal_rank(own, of_hard.reshape(len(hard), -1)),
    }


def recall(users, items, test):
    found = pd.DataFrame({"user": users, "item": items, "hit": 1})
    hits = test.merge(found, how="left").hit.fillna(0)
    return f"{hits.groupby(test.user.to_numpy()).mean().mean():.4f}"


def split(name):
    rows = read(name)
    return (rows[rows.part == part][["user", "item"]] for part in ("train", "test"))


def top_twenty(edges, effort):
    graph = nw.read_graph(edges, bipartite=True)
    found = nw.LinkPredictor(effort=effort).fit(graph).recommend(graph, top=20)
    return found["source"], found["target"]


def users_and_items(name, args, ours):
    train, test = split(name)
    found = top_twenty(train, args.effort) if ours else rivals.co_occurrence(train)
    return {"Recall@20": recall(*found, test)}


def collegemsg(name, args, ours):
    rows = read(name)
    later = rows.time > rows.time.quantile(0.85)
    targets = np.random.default_rng(0).choice(rows.target.unique(), later.sum())
    pairs = pd.concat([rows[later], rows[later].assign(target=targets)], ignore_index=True)
    if ours:
        model = nw.LinkPredictor(time="time", effort=args.effort)
        model.fit(nw.read_graph(rows[~later], directed=True))
        scores = model.predict(nw.read_graph(rows, directed=True), pairs)
    else:
        scores = rivals.recency_and_trees(rows, later, pairs)
    precision = average_precision_score(np.arange(len(scores)) < later.sum(), scores)
    return {"Average precision": f"{100 * precision:.2f}"}


def warm_up():
    users = np.random.default_rng(0).zipf(1.5, (600, 2)) % 2000
    top_twenty(pd.DataFrame(users, columns=["user", "item"]), "fast")


def _measured(threads, work, *given):
    torch.set_num_threads(threads)
    warm_up()
    start = time.perf_counter()
    result = work(*given)
    seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF)
    return result, duration(seconds), f"{usage.ru_maxrss * 1024 / 1e9:.2f} GB"


def measured(work, *given):
    """Its result, time and peak memory, in a process of its own whose kernels are loaded."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measured, torch.get_num_threads(), work, *given).result()


def speed(args):
    (train, test), rows = split("gowalla"), []
    jobs = {f"nodewise, {effort}": (top_twenty, effort) for effort in ("fast", "normal")}
    if re.search(args.peers, "implicit"):
        jobs["implicit's ALS"] = (rivals.als,)
    with tempfile.TemporaryDirectory() as folder:
        train.to_parquet(path := Path(folder) / "train.parquet", index=False)
        for name, (work, *more) in jobs.items():
            found, seconds, memory = measured(work, path, *more)
            rows.append([name, seconds, recall(*found, test), memory])
    print(table(["Gowalla, file to top 20", "Time", "Recall@20", "Peak memory"], rows))


def lightgcn(args):
    epoch = rivals.lightgcn_epoch(next(split("gowalla")))
    hours = LIGHTGCN_EPOCHS * epoch / 3600
    print(f"PyG's LightGCN on Gowalla: {duration(epoch)} an epoch, so {hours:.0f} h in all")


def ring(count, hub=0):
    """Each node links to about five others nearby, and node 0 to ``hub`` of them."""
    rng = np.random.default_rng(0)
    source = rng.integers(count, size=5 * count)
    target = (source + rng.integers(1, 50, len(source))) % count
    rows = np.r_[np.c_[source, target], np.c_[np.zeros(hub, int), 1 + rng.permutation(hub)]]
    return pd.DataFrame(rows, columns=ENDS)


def top_ten(count, hub):
    graph = nw.read_graph(ring(count, hub))
    model = nw.LinkPredictor(effort="fast").fit(graph)
    return sum(len(piece["rank"]) for piece in model.recommend_batches(graph, 10))


def growth(args):
    sizes = (11_000, 0), (110_000, 0), (110_000, 100_000)
    rows = [[f"{n:,}", f"{hub:,}", *measured(top_ten, n, hub)[1:]] for n, hub in sizes]
    print(table(["Nodes", "Links of the hub", "Fit and everyone's top 10", "Peak memory"], rows))


def main(bench):
    cases = dict.fromkeys(NODES, small) | {"citeseer": citeseer, "collegemsg": collegemsg}
    cases |= dict.fromkeys(("lastfm", "gowalla"), users_and_items)
    if cases := {name: case for name, case in cases.items() if bench.wants(name)}:
        warm_up()
        print(table(["Graph", "Measure", "nodewise", "By hand", "nodewise's processor time"], []))
    for name, case in cases.items():
        start = time.process_time()
        ours = case(name, bench.args, ours=True)
        spent = duration(time.process_time() - start)
        theirs = case(name, bench.args, ours=False) if re.search(bench.args.peers, "hand") else {}
        for measure, value in ours.items():
            print(
                f"| {name} | {measure} | {value} | {theirs.get(measure, '')} | {spent} |",
                flush=True,
            )
    for case in (speed, lightgcn, growth):
        if bench.wants(case.__name__):
            print()
            case(bench.args)
