"""Dated tasks, beside "same as last time" and LightGBM on hand-made columns.

Each case is scored on a period later than every label that the models were given. The rival's
columns are what an afternoon's work gives: counts and means over a few windows, and recency.
"""

from functools import partial

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import metrics

import nodewise as nw
from benchmarks import graphs
from benchmarks.harness import table

TABLES = graphs.SHARED.parent / "tables"
F1 = TABLES / "f1"
F1_TARGETS = {"driver-dnf": "did_not_finish", "driver-position": "position"}
MONTH = pd.Timedelta(days=28)
SPENDING = {"forecast": "sum(transactions.sales_value)", "per": "households", "horizon": "28d"}
RIVAL = {"n_estimators": 200, "learning_rate": 0.03, "num_leaves": 15, "verbose": -1}
SCORES = {
    "AUC": lambda truth, guess: 100 * metrics.roc_auc_score(truth, guess),
    "MAE": metrics.mean_absolute_error,
    "RMSE": metrics.root_mean_squared_error,
}


def frames(folder):
    return {path.stem: pd.read_parquet(path) for path in sorted(folder.glob("*.parquet"))}


def answers(model, *arguments):
    if hasattr(model, "predict_proba"):
        return model.predict_proba(*arguments)[:, 1]
    return model.predict(*arguments)


def f1_columns(results, labels):
    """A driver's mean results over 30, 90 and 365 days, all time, and the last 1, 3 and 10."""
    results = results.assign(finished=results.statusId == 1).sort_values("date")
    wanted, rows = ["finished", "positionOrder", "grid", "points", "laps"], []
    past = {
        driver: (own.date.to_numpy(), own[wanted].to_numpy(float))
        for driver, own in results.groupby("driverId")
    }
    for driver, now in zip(labels.driverId, labels.date.to_numpy(), strict=True):
        dates, values = past.get(driver, (results.date.to_numpy()[:0], None))
        end, *starts = np.searchsorted(dates, now - np.array([0, 30, 90, 365], "timedelta64[D]"))
        row = [(now - dates[end - 1]) / np.timedelta64(1, "D") if end else np.nan]
        for start in (*starts, 0, *(max(end - count, 0) for count in (1, 3, 10))):
            row += [end - start, *(values[start:end].mean(0) if start < end else [np.nan] * 5)]
        rows.append(row)
    return np.column_stack([rows, labels.date.dt.year, labels.date.dt.month])


def f1(task, cut=False, **options):
    tables, labels = frames(F1 / "db"), pd.read_parquet(F1 / f"tasks/{task}.parquet")
    if cut:
        tables = {n: t[t.date < "2010"] if "date" in t else t for n, t in tables.items()}
    graph = nw.read_graph(
        tables=tables, schema=F1 / "manifest.yaml", labels=labels, per="drivers", time="date"
    )
    target, later, binary = F1_TARGETS[task], labels.split == "test", task == "driver-dnf"
    model = (nw.NodeClassifier if binary else nw.NodeRegressor)(**options).fit(graph, target)
    x, y = f1_columns(tables["results"], labels), labels[target]
    rival = (LGBMClassifier if binary else LGBMRegressor)(**RIVAL).fit(x[~later], y[~later])
    known = y.where(~later) if cut else y
    last = known[labels.date.argsort(kind="stable")].groupby(labels.driverId).shift()
    last = last.groupby(labels.driverId).ffill().fillna(y[~later].mean()).sort_index()
    guesses = answers(model, graph), answers(rival, x), last
    return model, y[later], [guess[later] for guess in guesses]


def sffsd():
    """The rival reads the count, mean amount and gap so far for each of a payment's four keys."""
    rows = pd.read_parquet(TABLES / "sffsd/transactions.parquet")
    truth, later = rows.Labels.where(rows.Labels < 2), rows.Time >= rows.Time.quantile(0.7)
    graph = nw.read_graph(tables={"transactions": rows.assign(Labels=truth.where(~later))})
    model, x = nw.NodeClassifier().fit(graph, "transactions.Labels"), [rows.Amount]
    for key in ("Source", "Target", "Location", "Type"):
        same = rows.groupby(key)
        x += [same.cumcount(), (same.Amount.cumsum() - rows.Amount) / same.cumcount()]
        x += [same.Time.diff()]
    x += [rows[key].astype("category") for key in ("Target", "Location", "Type")]
    x, known = pd.concat(x, axis=1, ignore_index=True), truth.notna()
    rival = LGBMClassifier(**RIVAL).fit(x[known & ~later], truth[known & ~later])
    guesses = answers(model, graph), answers(rival, x)
    return model, truth[known & later], [guess[known & later] for guess in guesses]


def spent(purchases, start, ids):
    inside = purchases[purchases.when.between(start, start + MONTH, "left")]
    return inside.groupby("household_id").sales_value.sum().reindex(ids, fill_value=0)


def household_columns(purchases, now):
    """Recency, and the visits and spending of four windows, for the households seen by ``now``."""
    past = purchases[purchases.when < now]
    columns = [(now - past.groupby("household_id").when.max()).dt.total_seconds()]
    for days in (7, 28, 84, 365):
        recent = past[past.when >= now - pd.Timedelta(days=days)].groupby("household_id")
        columns += [recent.size(), recent.sales_value.sum()]
    return pd.concat(columns, axis=1, ignore_index=True).fillna(0)


def grocery(now="2017-12-04"):
    tables, now = frames(TABLES / "grocery"), pd.Timestamp(now)
    graph = nw.read_graph(tables=tables, as_of=now, **SPENDING)
    model = nw.NodeRegressor().fit(graph)
    purchases = tables["transactions"].rename(columns={"transaction_timestamp": "when"})
    purchases = purchases.groupby(["household_id", "when"]).sales_value.sum().reset_index()
    starts = pd.date_range(end=now - MONTH, periods=(now.dayofyear - 35) // 7, freq="7D")
    x = [household_columns(purchases, start) for start in starts]
    y = [spent(purchases, start, rows.index) for start, rows in zip(starts, x, strict=True)]
    latest = household_columns(purchases, now)
    guesses = [
        pd.Series(model.predict(graph), graph.ids.astype(int))[latest.index],
        LGBMRegressor(**RIVAL).fit(pd.concat(x), pd.concat(y)).predict(latest),
        spent(purchases, now - MONTH, latest.index),
    ]
    return model, spent(purchases, now, latest.index), guesses


CASES = {
    "F1, did not finish": (partial(f1, "driver-dnf"), "AUC"),
    "F1, did not finish, `--model sage`": (partial(f1, "driver-dnf", model="sage"), "AUC"),
    "F1, position": (partial(f1, "driver-position"), "MAE"),
    "F1, did not finish, tables cut at 2010": (partial(f1, "driver-dnf", True), "AUC"),
    "F1, position, tables cut at 2010": (partial(f1, "driver-position", True), "MAE"),
    "S-FFSD, fraud": (sffsd, "AUC"),
    "Grocery, spending in 28 days": (grocery, "RMSE", "MAE"),
}


def arguments(parser):
    parser.add_argument("--validation", action="store_true", help="print only held-out scores")


def main(bench):
    rows = []
    for name, (case, *wanted) in CASES.items():
        if bench.wants(name):
            model, truth, guesses = case()
            for metric in wanted:
                digits, unit = (1, 100) if metric == "AUC" else (2, 1)
                scores = [unit * model.metrics_["validation"][metric.lower()]]
                if not bench.args.validation:
                    scores += [SCORES[metric](truth, guess) for guess in guesses]
                cells = [f"{score:.{digits}f}" for score in scores]
                rows.append([name, metric, *cells[1:], *[""] * (4 - len(cells)), cells[0]])
    header = "nodewise", "LightGBM by hand", "Same as last time", "nodewise, held-out period"
    print(table(["Task", "Metric", *header], rows))
