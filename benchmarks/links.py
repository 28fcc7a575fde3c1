"""Link prediction with default settings: accuracy on public splits, speed, and growth.

The cases that ``--only`` can name are usair, ns, power, yeast, citeseer, lastfm, gowalla,
collegemsg, speed, lightgcn and growth. Each model is fitted on the training links alone. ``speed``
needs the package ``implicit``.
"""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_matrix
from sklearn.metrics import average_precision_score, roc_auc_score

import nodewise as nw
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


def small(name, args):
    areas = []
    for _, rows in list(read(name).groupby("split"))[: args.splits]:
        train, test = rows[rows.part == "train"], rows[rows.part == "test"]
        graph = nw.read_graph(nodes=pd.DataFrame({"id": range(NODES[name])}), edges=train[ENDS])
        scores = nw.LinkPredictor(effort=args.effort).fit(graph).predict(graph, test[ENDS])
        areas.append(100 * roc_auc_score(test.label, scores))
    return f"AUC {np.mean(areas):.2f} ± {np.std(areas):.2f}"


def reciprocal_rank(own, rivals):
    own = own[:, None]
    return 100 * np.mean(1 / (1 + (rivals > own).sum(-1) + (rivals == own).sum(-1) / 2))


def citeseer(name, args, part="test"):
    rows, papers = read(name), load(name)
    papers.edge_index = rows[rows.part == "train"][ENDS].to_numpy().T.copy()
    papers.y, papers.masks = None, {}
    graph = nw.read_graph(papers.to_pyg())
    model, test = nw.LinkPredictor(effort=args.effort).fit(graph), rows[rows.part == part]
    own, shared = (model.predict(graph, test[test.label == label][ENDS]) for label in (1, 0))
    hard = np.load(LINKS / "citeseer_hard_negatives.npz")[part]
    scores = model.predict(graph, pd.DataFrame(hard.reshape(-1, 2), columns=ENDS))
    figures = reciprocal_rank(own, shared), reciprocal_rank(own, scores.reshape(len(hard), -1))
    return "MRR {:.1f} against the shared negatives, {:.1f} against the hard ones".format(*figures)


def recall(users, items, test):
    found = pd.DataFrame({"user": users, "item": items, "hit": 1})
    return test.merge(found, how="left").hit.fillna(0).groupby(test.user.to_numpy()).mean().mean()


def split(name):
    rows = read(name)
    return (rows[rows.part == part][["user", "item"]] for part in ("train", "test"))


def top_twenty(edges, effort):
    graph = nw.read_graph(edges, bipartite=True)
    found = nw.LinkPredictor(effort=effort).fit(graph).recommend(graph, top=20)
    return found["source"], found["target"]


def users_and_items(name, args):
    train, test = split(name)
    return f"Recall@20 {recall(*top_twenty(train, args.effort), test):.4f}"


def collegemsg(name, args):
    rows = read(name)
    later = rows.time > rows.time.quantile(0.85)
    model = nw.LinkPredictor(time="time", effort=args.effort)
    model.fit(nw.read_graph(rows[~later], directed=True))
    test, graph = rows[later], nw.read_graph(rows, directed=True)
    others = test.assign(target=np.random.default_rng(0).choice(rows.target.unique(), len(test)))
    scores = model.predict(graph, pd.concat([test, others], ignore_index=True))
    precision = average_precision_score(np.arange(len(scores)) < len(test), scores)
    return f"Average precision {100 * precision:.2f}"


def als(path):
    from implicit.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    rows, threads = pd.read_parquet(path), torch.get_num_threads()
    matrix = csr_matrix((np.ones(len(rows), np.float32), (rows.user, rows.item)))
    users = np.arange(matrix.shape[0])
    with threadpool_limits(1, "blas"):  # as its documentation asks
        model = AlternatingLeastSquares(256, 0.1, 10.0, iterations=15, num_threads=threads)
        model.fit(matrix, show_progress=False)
        return np.repeat(users, 20), model.recommend(users, matrix, N=20)[0].ravel()


def lightgcn_epoch(train, steps=4):
    """Seconds, from a few steps, with the sparse matrix that PyG is quickest on."""
    from torch_geometric.nn import LightGCN
    from torch_geometric.nn.conv.gcn_conv import gcn_norm
    from torch_geometric.utils import to_torch_csr_tensor

    users = int(train.user.max()) + 1
    links = torch.tensor(np.array([train.user, train.item + users]))
    count = int(links.max()) + 1
    both, weights = gcn_norm(torch.cat([links, links.flip(0)], 1), add_self_loops=False)
    matrix = to_torch_csr_tensor(both, weights, count)
    model = LightGCN(count, 64, 3, normalize=False)
    optimizer, marks = torch.optim.Adam(model.parameters(), 0.001), []
    for _ in range(steps + 1):
        batch = links[:, torch.randint(links.shape[1], (2048,))]
        others = torch.stack([batch[0], torch.randint(users, count, (2048,))])
        pairs = torch.cat([batch, others], 1)
        optimizer.zero_grad()
        model.recommendation_loss(*model(matrix, pairs).chunk(2), pairs.unique()).backward()
        optimizer.step()
        marks.append(time.perf_counter())
    return np.median(np.diff(marks)) * links.shape[1] / 2048


def warm_up():
    users = np.random.default_rng(0).zipf(1.5, (3000, 2)) % 2000
    top_twenty(pd.DataFrame(users, columns=["user", "item"]), "fast")


def timed(work, *given):
    start = time.perf_counter()
    return work(*given), time.perf_counter() - start


def peak():
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB"


def speed():
    (train, test), rows = split("gowalla"), []
    with tempfile.TemporaryDirectory() as folder:
        train.to_parquet(path := Path(folder) / "train.parquet", index=False)
        for name, *job in (("nodewise, fast", top_twenty, path, "fast"), ("ALS", als, path)):
            found, seconds = timed(*job)
            rows.append([name, duration(seconds), f"{recall(*found, test):.4f}", peak()])
    print(table(["Gowalla, file to top 20", "Time", "Recall@20", "Process's peak so far"], rows))


def lightgcn():
    epoch = lightgcn_epoch(next(split("gowalla")))
    hours = LIGHTGCN_EPOCHS * epoch / 3600
    print(f"PyG's LightGCN on Gowalla: {duration(epoch)} an epoch, so {hours:.0f} h in all")


def ring(count, hub=0):
    """Each node links to about five others nearby, and node 0 to ``hub`` of them."""
    rng = np.random.default_rng(0)
    source = rng.integers(count, size=5 * count)
    target = (source + rng.integers(1, 50, len(source))) % count
    rows = np.r_[np.c_[source, target], np.c_[np.zeros(hub, int), 1 + rng.permutation(hub)]]
    return pd.DataFrame(rows, columns=ENDS)


def growth():
    def job(edges):
        graph = nw.read_graph(edges)
        model = nw.LinkPredictor(effort="fast").fit(graph)
        return sum(len(piece["rank"]) for piece in model.recommend_batches(graph, 10))

    rows = []
    for count, hub in ((11_000, 0), (110_000, 0), (110_000, 100_000)):
        rows.append([f"{count:,}", f"{hub:,}", duration(timed(job, ring(count, hub))[1]), peak()])
    print(table(["Nodes", "Links of the hub", "Fit and top 10", "Process's peak so far"], rows))


def main(bench):
    cases = dict.fromkeys(NODES, small) | dict.fromkeys(("lastfm", "gowalla"), users_and_items)
    warm_up()
    print(table(["Graph", "Result", "Time", "Processor time", "Process's peak so far"], []))
    for name, case in (cases | {"citeseer": citeseer, "collegemsg": collegemsg}).items():
        if bench.wants(name):
            start = time.process_time()
            result, seconds = timed(case, name, bench.args)
            spent = duration(time.process_time() - start)
            print(f"| {name} | {result} | {duration(seconds)} | {spent} | {peak()} |", flush=True)
    for case in (speed, lightgcn, growth):
        if bench.wants(case.__name__):
            print()
            case()
