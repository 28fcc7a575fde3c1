"""``auto`` on dated examples, beside "same as last time" and LightGBM on hand-made columns.

Each case is scored on a period later than every label that the model was given. The rival, on
grocery, reads each household's recency, and its visits and spending over four windows.
"""

import time

import pandas as pd
from lightgbm import LGBMRegressor
from sklearn import metrics

import nodewise as nw
from benchmarks import graphs
from benchmarks.harness import table
from nodewise.graph.outcomes import with_outcomes

TABLES = graphs.SHARED.parent / "tables"
F1 = TABLES / "f1"
MONTH = pd.Timedelta(days=28)
SPENDING = {"forecast": "sum(transactions.sales_value)", "per": "households", "horizon": "28d"}


def frames(folder):
    return {path.stem: pd.read_parquet(path) for path in sorted(folder.glob("*.parquet"))}


def f1_graph(task, cut=False):
    tables = frames(TABLES / "f1/db")
    if cut:
        tables = {n: t[t.date < "2010"] if "date" in t else t for n, t in tables.items()}
    labels, schema = TABLES / f"f1/tasks/{task}.parquet", TABLES / "f1/manifest.yaml"
    return nw.read_graph(tables=tables, schema=schema, labels=labels, per="drivers", time="date")


def f1(task, cut):
    if task == "driver-dnf":
        model, target, metric = nw.NodeClassifier(), "did_not_finish", "auc"
    else:
        model, target, metric = nw.NodeRegressor(), "position", "mae"
    found = model.fit(f1_graph(task, cut), target).metrics_
    return metric, found["validation"][metric], {"auto": found["test"][metric]}


def sffsd():
    rows = pd.read_parquet(TABLES / "sffsd/transactions.parquet")
    truth, later = rows.Labels.where(rows.Labels < 2), rows.Time >= rows.Time.quantile(0.7)
    graph = nw.read_graph(tables={"transactions": rows.assign(Labels=truth.where(~later))})
    model, scored = nw.NodeClassifier().fit(graph, "transactions.Labels"), later & truth.notna()
    auc = metrics.roc_auc_score(truth[scored], model.predict_proba(graph)[scored, 1])
    return "auc", model.metrics_["validation"]["auc"], {"auto": auc}


def spent(purchases, start, ids):
    inside = purchases[purchases.when.between(start, start + MONTH, "left")]
    return inside.groupby("household_id").sales_value.sum().reindex(ids, fill_value=0)


def hand_made(purchases, now):
    """For the households seen before ``now``."""
    past = purchases[purchases.when < now]
    columns = [(now - past.groupby("household_id").when.max()).dt.total_seconds()]
    for days in (7, 28, 84, 365):
        recent = past[past.when >= now - pd.Timedelta(days=days)].groupby("household_id")
        columns += [recent.size(), recent.sales_value.sum()]
    return pd.concat(columns, axis=1, ignore_index=True).fillna(0)


def grocery():
    tables, now = frames(TABLES / "grocery"), pd.Timestamp("2017-12-04")
    graph = nw.read_graph(tables=tables, as_of=now, **SPENDING)
    model = nw.NodeRegressor().fit(graph)
    purchases = tables["transactions"].rename(columns={"transaction_timestamp": "when"})
    purchases = purchases.groupby(["household_id", "when"]).sales_value.sum().reset_index()
    starts = [now - MONTH - pd.Timedelta(days=7 * week) for week in range(43)]
    x, latest = [hand_made(purchases, start) for start in starts], hand_made(purchases, now)
    y = pd.concat(
        [spent(purchases, start, rows.index) for start, rows in zip(starts, x, strict=True)]
    )
    rival = LGBMRegressor(n_estimators=150, learning_rate=0.05, num_leaves=15, verbose=-1)
    guesses = {
        "auto": pd.Series(model.predict(graph), graph.ids.astype(int))[latest.index],
        "LightGBM": rival.fit(pd.concat(x), y).predict(latest),
        "same as last time": spent(purchases, now - MONTH, latest.index),
    }
    truth, scores = spent(purchases, now, latest.index), {}
    for name, guess in guesses.items():
        scores[name] = metrics.root_mean_squared_error(truth, guess)
        scores[f"{name}, mae"] = metrics.mean_absolute_error(truth, guess)
    return "rmse", model.metrics_["validation"]["rmse"], scores


def summarising(graph, again):
    """Seconds to read times, sort and encode ``again``, a fresh copy of the graph."""
    from nodewise.features.paths.fit import fit_encoder
    from nodewise.options.columns import FeatureOptions

    encoder = fit_encoder(graph, FeatureOptions())
    start = time.process_time()
    encoder.transform(again)
    seconds, columns = time.process_time() - start, sum(s.width for s in encoder.summaries)
    return [f"{graph.num_nodes:,}", str(columns), f"{seconds:.2f}"]


def speeds():
    rows = [["F1", *summarising(f1_graph("driver-dnf"), f1_graph("driver-dnf"))]]
    tables = frames(TABLES / "grocery")
    for name, step in (("a tenth of grocery", 10), ("grocery", 1)):
        some = {
            n: t[t.household_id % step == 0] if "household_id" in t else t
            for n, t in tables.items()
        }
        pair = (with_outcomes(nw.read_graph(tables=some, **SPENDING))[0] for _ in range(2))
        rows.append([name, *summarising(*pair)])
    return rows


CASES = {
    "f1 dnf": lambda: f1("driver-dnf", False),
    "f1 position": lambda: f1("driver-position", False),
    "f1 dnf, cut at 2010": lambda: f1("driver-dnf", True),
    "f1 position, cut at 2010": lambda: f1("driver-position", True),
    "s-ffsd": sffsd,
    "grocery spending": grocery,
}


def arguments(parser):
    parser.add_argument("--validation", action="store_true", help="print no later score")


def main(bench):
    rows = []
    for name, case in CASES.items():
        if bench.wants(name):
            metric, held_out, later = case()
            scores = "; ".join(f"{who} {score:.3f}" for who, score in later.items())
            rows.append([name, metric, f"{held_out:.3f}", "" if bench.args.validation else scores])
    print(table(["Case", "Metric", "Held out", "Later period"], rows))
    if bench.wants("speed"):
        print(table(["Summaries of", "Examples", "Columns", "Processor seconds"], speeds()))
