"""``auto`` with one set of defaults everywhere. Times are processor seconds, summed over threads.

``records``: test scores, calibration, and what each kind of member adds on held-out labels.
``rivals``: against four simple methods.  ``shuffled``: with meaningless links.
``intervals``: how often the stated interval holds the score on the unlabelled nodes.
``unseen``: a saved model on graphs that were absent from its training.
"""

import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import nodewise as nw
from benchmarks import graphs, tasks
from benchmarks.accuracy import spread, with_split
from benchmarks.harness import table
from benchmarks.peers.simple_models import Baselines
from nodewise.members.blend import held_out_loss
from nodewise.selection.mixing import Mixer

RECORDS = (
    *("cora", "citeseer", "pubmed", "amazon_photo", "minesweeper", "tolokers"),
    *("chameleon_filtered", "squirrel_filtered", "facebook_pages"),
)
OTHERS = (
    *("airports_usa", "polblogs", "humloc", "blogcatalog_multilabel"),
    *("twitch", "amlsim", "air_routes"),
)


def arguments(parser):
    parser.add_argument("--parts", nargs="+", default=list(PARTS), choices=PARTS)
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--runs", type=int, default=5, help="seeds or splits")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def records(bench):
    print(table(["Graph", "Test score", "Calibration error", "Seconds", "Loss without"], []))
    for name in filter(bench.wants, RECORDS):
        tests, seconds, losses = [], [], defaultdict(list)
        for run in range(bench.args.runs):
            case, start = tasks.load(name, run), time.process_time()
            with mock.patch.object(Mixer, "of", wraps=Mixer.of) as made:
                model = case.fit(seed=run, effort=bench.args.effort)
            seconds.append(time.process_time() - start)
            tests.append(model.metrics_["test"])
            for kind, rise in ablation(model, Mixer.of(*made.call_args.args)).items():
                losses[kind].append(rise)
        rises = {kind: 100 * sum(found) / len(tests) for kind, found in losses.items()}
        row(
            name,
            spread([test[case.metric] for test in tests]),
            f"{np.mean([test['calibration_error'] for test in tests]):.3f}",
            f"{np.mean(seconds):.0f} (at most {max(seconds):.0f})",
            ", ".join(f"{kind} {rise:+.1f}%" for kind, rise in rises.items() if abs(rise) >= 0.05),
        )


def ablation(model, mixer):
    """How much the blend's cross-fitted loss rises without each kind of finalist."""
    names = [c["name"].split(" #")[0] for c in model.metrics_["candidates"]]
    kinds, task = np.array(names[: len(mixer.scores)]), mixer.task

    def loss(kept):
        parts = ("scores", "uses_labels", "trust")
        some = replace(mixer, **{part: getattr(mixer, part)[kept] for part in parts})
        return held_out_loss(task, task.unlink(some.cross_fitted(0), 1e-7), mixer.values)

    whole = loss(slice(None))
    removable = [k for k in dict.fromkeys(kinds) if not mixer.uses_labels[kinds != k].all()]
    return {kind: loss(kinds != kind) / whole - 1 for kind in removable}


def rivals(bench):
    methods = ["auto", "GCN", "Linear", "Trees", "Propagation"]
    print(table(["Graph", *methods, "Lead ± its standard error", "Seconds"], []))
    for name in filter(bench.wants, OTHERS):
        scores, seconds = [], []
        for run in range(bench.args.runs):
            case, start = tasks.load(name, run), time.process_time()
            auto = case.fit(seed=run, effort=bench.args.effort)
            seconds.append(time.process_time() - start)
            ours = [
                m.metrics_["test"][case.metric] for m in (auto, case.fit(seed=run, model="gcn"))
            ]
            if not run or name in tasks.TABLES:  # elsewhere the split, and so the result, is fixed
                simple = Baselines(auto, case.metric)
                theirs = [simple.linear(), simple.trees(), simple.propagation()]
            scores.append(ours + theirs)
        scores = 100 * np.array(scores)
        lead = scores[:, 0] - scores[:, 1 + scores.mean(0)[1:].argmax()]
        error = lead.std() / max(len(lead) - 1, 1) ** 0.5
        row(
            name, *scores.mean(0).round(1), f"{lead.mean():+.1f} ± {error:.1f}", round(max(seconds))
        )


def shuffled(bench):
    print(table(["Graph, links shuffled", "auto", "Linear, no graph"], []))
    for name in filter(bench.wants, ("cora", "citeseer", "humloc", "air_routes")):
        scores = []
        for run in range(bench.args.runs):
            case = tasks.shuffled(tasks.load(name, run), run)
            auto = case.fit(seed=run, effort=bench.args.effort)
            scores.append(
                (auto.metrics_["test"][case.metric], Baselines(auto, case.metric).linear())
            )
        row(name, *map(spread, np.transpose(scores)))


def intervals(bench, splits=30):
    print(table(["Graph, 10% known", "Held", "Expected less true", "Width / binomial"], []))
    for name in filter(bench.wants, ("cora", "citeseer", "airports_usa")):
        case, found = tasks.load(name, 0), []
        for run in range(splits):
            order = np.random.default_rng(run).permutation(case.graph.num_nodes)
            graph = with_split(case.graph, order[: len(order) // 10], [], order[len(order) // 10 :])
            metrics = replace(case, graph=graph).fit(seed=run, effort="fast").metrics_
            said, true = metrics["expected"], metrics["test"]["accuracy"]
            binomial = 2 * 1.645 * (true * (1 - true) / (len(order) // 10)) ** 0.5
            width = (said["high"] - said["low"]) / binomial
            found.append((said["low"] <= true <= said["high"], said["value"] - true, width))
        held, bias, width = np.mean(found, axis=0)
        row(name, f"{held * splits:.0f} of {splits}", f"{100 * bias:+.1f}", f"{width:.2f}")


def unseen(bench):
    """Each graph's AUC, since the graphs' shares of positives differ."""
    with np.load(graphs.SHARED / "twitch.npz") as file:
        home, tested = file["graph_id"], file["test_mask"].reshape(-1)
    whole = tasks.load("twitch", 0).graph
    new = np.isin(home, home[tested])
    seen, others = tasks.part(whole, ~new), tasks.part(whole, new)
    truth = others.columns["y"] == others.columns["y"][0]

    def areas(chances):
        parts = [home[new] == number for number in np.unique(home[new])]
        return [roc_auc_score(truth[p], chances[p]) for p in (*parts, slice(None))]

    found = defaultdict(list)
    for run in range(bench.args.runs):
        model = nw.NodeClassifier(seed=run, effort=bench.args.effort).fit(seen)
        with tempfile.TemporaryDirectory() as folder:
            model.save(path := Path(folder) / "model")
            chances = nw.load(path).predict_proba(others, use_labels=False)
        positive = list(model.classes_).index(others.columns["y"][0])
        found["auto"].append(areas(chances[:, positive]))
    simple, x = Baselines(model, "auc"), model.predictor_.inputs(others, None).matrix(unit=True)
    fits = [
        LogisticRegression(C=c).fit(simple.x[simple.train], simple.y[simple.train])
        for c in (0.1, 1, 10)
    ]
    val = simple.labels.val
    best = max(
        fits, key=lambda fit: roc_auc_score(simple.y[val], fit.decision_function(simple.x[val]))
    )
    found["Linear, no graph"].append(areas(best.predict_proba(x)[:, positive]))
    print(table(["twitch", *(f"Graph {n}" for n in np.unique(home[new])), "Pooled"], []))
    for name, scores in found.items():
        row(name, *map(spread, np.transpose(scores)))


PARTS = {part.__name__: part for part in (records, rivals, shuffled, intervals, unseen)}


def main(bench):
    for part in bench.args.parts:
        PARTS[part](bench)
        print()
