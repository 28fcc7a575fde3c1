"""The speed of dated summaries beside fastdfs, and of temporal sampling beside pyg-lib.

Each peer needs its own environment: fastdfs an older pandas, and pyg-lib an older torch.
"""

import sys
import time
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np

from benchmarks import graphs
from benchmarks.harness import close, table
from benchmarks.peers import dated
from nodewise.graph.history import History

BATCHES, FANOUTS = 16, (25, 10)
_KEYS = {"household_id": "households", "product_id": "products", "store_id": "stores"}
_PURCHASES = {"transactions": {"fkeys": _KEYS}, "products": {"pkey": "product_id"}}


def main(bench):
    if bench.wants(name := "temporal sampling: the latest 25, 10 for 1,024 of 1 M nodes"):
        _sampling(bench, name)
    if bench.wants(name := "summaries of F1"):
        _summaries(bench, name)
    if bench.wants("growth"):
        _growth()


def _sampling(bench, name):
    """Each seed has its own cut-off. pyg-lib also merges a seed's repeated nodes, which are few."""
    data, rng = graphs.large(bench.args.scale * 1e6 / 169_343, features=1), np.random.default_rng(0)
    source, target = data.edge_index
    edges = History.of(target, rng.integers(10**6, size=len(source)).astype(float), data.num_nodes)
    history = History(edges.indptr, source[edges.rows].astype(np.int64), edges.times)
    batches = rng.permutation(data.num_nodes)[: BATCHES * 1024].reshape(BATCHES, -1)
    cutoffs = rng.integers(10**6 // 2, 10**6, size=batches.shape).astype(float)

    def sampled_edges(rows, times):
        count = 0
        for fanout in FANOUTS:
            indptr, rows, _ = history.latest(rows, times, fanout)
            count, times = count + len(rows), np.repeat(times, np.diff(indptr))
        return count

    def ours():
        return lambda: list(map(sampled_edges, batches, cutoffs))

    peers = {"pyg-lib": partial(dated.pyg_latest, history, batches, cutoffs, FANOUTS)}
    bench.compare(name, ours, peers, agree=partial(close, tolerance=0.01), per=BATCHES)


def _summarised(graph):
    """Chooses the summaries, sorts the rows and encodes every example. Returns the encoder."""
    from nodewise.features.paths.fit import fit_encoder
    from nodewise.options.columns import FeatureOptions
    from nodewise.pipeline.encoding import encoded
    from nodewise.training.memory import Budget

    encoder = fit_encoder(graph, FeatureOptions())
    encoded(encoder, graph, Budget().piece, None)
    return encoder


def _columns(encoder):
    return sum(summary.width for summary in encoder.summaries)


def _summaries(bench, name):
    """From data frames. fastdfs chooses and makes its columns in one call, and is not charged for
    reading the frames. It makes 63, so our budget of columns is lowered to that."""
    import pandas as pd

    import nodewise as nw
    from benchmarks.forecasts import F1, frames
    from nodewise.graph.database import Database

    tables, manifest = frames(F1 / "db"), F1 / "manifest.yaml"
    examples = pd.read_parquet(F1 / "tasks/driver-dnf.parquet")[["date", "driverId"]]
    graph = nw.read_graph(tables=tables, schema=manifest, labels=examples, per="drivers")

    def fresh():
        """With nothing sorted or parsed yet."""
        return replace(graph, database=Database(graph.database.tables, graph.database.keys))

    def choosing():
        return lambda: _columns(_summarised(fresh()))

    def making():
        encoder = _summarised(fresh())
        return lambda: encoder.transform(fresh()) and _columns(encoder)

    def theirs():
        step = dated.fastdfs_features(tables, manifest, examples, "drivers", bench.args.threads)
        return lambda: step().shape[1]

    def as_many(ours, theirs):
        assert ours >= theirs, f"it makes {theirs} columns, and we only {ours}"

    with mock.patch("nodewise.features.dated.choice.MOST_COLUMNS", 63):
        for work, ours in (("choose and make", choosing), ("make, as in predict", making)):
            case = f"{name}: {work} {ours()()} columns for {len(examples):,} examples"
            bench.compare(case, ours, {"fastdfs": theirs}, agree=as_many)


def _growth():
    """A tenth of the households keeps every product and store, which are the hubs."""
    import nodewise as nw
    from benchmarks.forecasts import SPENDING, TABLES, frames
    from nodewise.graph.outcomes import with_outcomes

    tables, rows = frames(TABLES / "grocery"), []
    cases = {
        "Households' spending": (SPENDING, lambda graph: with_outcomes(graph)[0]),
        "Every purchase": ({"schema": {"tables": _PURCHASES}}, _purchases),
    }
    for case, (options, examples) in cases.items():
        for step in (10, 1):
            some = {
                name: frame[frame.household_id % step == 0] if "household_id" in frame else frame
                for name, frame in tables.items()
            }
            graph = examples(nw.read_graph(tables=some, **options))
            start = time.process_time()
            columns, purchases = _columns(_summarised(graph)), len(some["transactions"])
            seconds = time.process_time() - start
            sizes = f"{purchases:,}", f"{graph.num_nodes:,}", columns
            print(f"{case}, {purchases:,} purchases: {seconds:.1f} s", file=sys.stderr)
            rows.append([case, *sizes, f"{seconds:.2f}", f"{seconds / purchases * 1e6:.1f}"])
    header = "Examples", "Purchases", "Rows", "Columns", "Processor seconds", "µs a purchase"
    print("\n" + table(header, rows))


def _purchases(graph):
    """Each purchase reads the earlier ones of its household, its product and its store."""
    from nodewise.graph.database import database_of
    from nodewise.graph.dating import dated_graph, with_times

    database = graph.database or database_of(graph)
    database = with_times(database, {"transactions": "transaction_timestamp"})
    return dated_graph(database, "transactions", graph.source, directed=True)
