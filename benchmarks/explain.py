"""Attention on Cora, and explanations against GNNExplainer's.

GNNExplainer gets every help: the same weights, only the 2-hop subgraph (cut out off the clock),
and the features already multiplied by the first weight matrix. It runs PyG's default 100 epochs.
That comparison is in CPU seconds; give it ``--threads 1``.
"""

import sys
import time
from dataclasses import replace

import numpy as np

import nodewise as nw
from benchmarks.graphs import SHARED
from benchmarks.harness import duration, table
from nodewise.graph.lookup import rows_of
from nodewise.tables.convert import as_column

FACEBOOK = SHARED.parent / "files" / "facebook_pages"


def arguments(parser):
    add = parser.add_argument_group("explain").add_argument
    add("--nodes", type=int, default=200, help="nodes explained on each graph (default 200)")


def main(bench):
    if not FACEBOOK.is_dir():
        return print(f"without the public graphs in {SHARED.parent}", file=sys.stderr)
    if bench.wants("attention"):
        attention()
    for name, load in {"cora": cora, "facebook_pages": facebook_pages}.items():
        if bench.wants(f"GNNExplainer, {name}"):
            against_gnnexplainer(name, load(), bench.args.nodes)


def cora():
    return nw.read_graph(SHARED / "cora.npz")


def facebook_pages():
    """With 5% of the labels known."""
    files = FACEBOOK / "facebook_target.csv", FACEBOOK / "facebook_edges.csv"
    graph = nw.read_graph(nodes=files[0], edges=files[1])
    labels = graph.columns["page_type"].copy()
    labels[np.random.default_rng(0).permutation(len(labels))[len(labels) // 20 :]] = None
    source = replace(graph.source, target="page_type")
    return replace(graph, table={**graph.table, "page_type": as_column(labels)}, source=source)


def attention(seeds=5):
    graph, truth, rows = cora(), np.load(SHARED / "cora.npz")["y"], []
    models = (nw.NodeClassifier(model="agnn", seed=seed).fit(graph) for seed in range(seeds))
    found = [model.attention(graph) for model in models]
    for title, classes in {"true": truth, "known or predicted": None}.items():
        ends = [one.extremes(100, classes) for one in found]
        shares = [[100 * e[end]["same_class"] for e in ends] for end in ("most", "least")]
        for loops in (True, False):
            matrices = np.array([one.class_relevance(classes, loops) for one in found])
            same = np.eye(matrices.shape[1], dtype=bool)
            means = (f"{np.nanmean(matrices[:, cells]):+.3f}" for cells in (same, ~same))
            leads = (np.nanargmax(matrices, axis=2) == np.arange(len(same))).sum(1)
            each = (" ".join(f"{x:.0f}" for x in values) for values in (leads, *shares))
            rows.append((title, loops, *means, *each))
    header = "Classes", "Self-loops", "Diagonal", "Elsewhere", "Rows led by the diagonal"
    print(table((*header, "Most relevant: same class, %", "Least relevant"), rows), flush=True)


def clocked(work):
    start = time.process_time()
    return work(), time.process_time() - start


def against_gnnexplainer(name, graph, count):
    from benchmarks.peers.gnnexplainer import gnnexplainer

    model = nw.NodeClassifier(model="gcn").fit(graph)
    linked = np.flatnonzero(graph.topology.sides[0].counts)
    nodes = np.random.default_rng(0).choice(linked, count, replace=False)
    ids, before = graph.ids[nodes], model.predict_proba(graph)[nodes]
    model.explain(graph, ids)  # warms the kernels, and encodes the graph
    ours, together = clocked(lambda: model.explain(graph, ids, features=False))
    _, singly = clocked(lambda: [model.explain(graph, one, features=False) for one in ids])
    _, fully = clocked(lambda: model.explain(graph, ids))
    explain = gnnexplainer(model.fitted_)
    explain(nodes[0], before[0])
    theirs, seconds = zip(*map(explain, nodes, before), strict=True)

    def ranked(key):
        tops = ([link.id for link in sorted(one.neighbors, key=key)[:3]] for one in ours)
        return [[(v, u) for u in rows_of(graph, top)] for v, top in zip(nodes, tops, strict=True)]

    own = [[pair for pair in pairs if v in pair] for v, pairs in zip(nodes, theirs, strict=True)]
    choices = {
        "nodewise, as listed": ranked(lambda link: -abs(link.effect)),
        "nodewise, most in favour": ranked(lambda link: -link.effect),
        "GNNExplainer, any link": theirs,
        "GNNExplainer, the node's own links": own,
    }
    rows = []
    for title, chosen in choices.items():
        drops = [
            p.max() - without(model.fitted_, v, pairs[:3])[p.argmax()]
            for v, p, pairs in zip(nodes, before, chosen, strict=True)
        ]
        rows.append((title, f"{100 * np.mean(drops):.1f} ± {100 * np.std(drops) / count**0.5:.1f}"))
    print(table((f"{name}: three links removed", "Drop in probability, points"), rows))
    times = {"GNNExplainer": sum(seconds), "links, one call": together}
    times |= {"links, a call per node": singly, "links, columns and words, one call": fully}
    rows = [(k, duration(t / count), f"{sum(seconds) / t:.0f}x") for k, t in times.items()]
    print("\n" + table((name, "CPU time per node", "Speed-up"), rows) + "\n", flush=True)
    shortlist_quality(model, graph, np.flatnonzero(graph.topology.sides[0].counts > 64), 30)


def without(fitted, node, pairs):
    """The node's outputs once these links are gone, by the ordinary way of predicting."""
    inputs = fitted.inputs
    (side,), size = inputs.topology.sides, inputs.count
    gone = [int(a) * size + int(b) for pair in pairs for a, b in (pair, pair[::-1])]
    kept = side.keep(~np.isin(side.targets().astype(np.int64) * size + side.indices, gone))
    changed = inputs.with_graph(replace(inputs.topology, sides=(kept,)), inputs.features)
    return fitted.predictor.outputs(changed, np.array([node]))[0]


def shortlist_quality(model, graph, hubs, count):
    """How much of a hub's three largest effects, by measuring every link, the default finds."""
    hubs = graph.ids[np.random.default_rng(0).permutation(hubs)[:count]]
    found, true = (
        np.array([sum(abs(link.effect) for link in one.neighbors[:3]) for one in explanations])
        for explanations in (
            model.explain(graph, hubs, limit=n, features=False) for n in (None, 10**6)
        )
    )
    share = np.mean(found[true > 0] / true[true > 0])
    print(f"Around {len(hubs)} hubs, the shortlist finds {share:.1%} of the top three effects.\n")
