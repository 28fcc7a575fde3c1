"""Times, labels and summaries against pandas, and each way in from the command line."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from nodewise.cli import main
from nodewise.errors import InputError
from nodewise.features.blocks.base import densified
from nodewise.features.paths.fit import fit_encoder
from nodewise.graph.history import History, Past
from nodewise.graph.outcomes import with_outcomes
from nodewise.options.columns import FeatureOptions
from nodewise.pipeline.encoding import encoded
from nodewise.selection.periods import window_overlap
from tests.time.shop import dated_labels, days, shop

pytestmark = pytest.mark.filterwarnings("ignore::nodewise.errors.ChangedInputWarning")
TABLES = shop(customers=30)
ORDERS = TABLES["orders"]
MONTH = pd.Timedelta(days=30)


def forecast(what="any(orders)", tables=TABLES, **options):
    return nw.read_graph(
        tables=tables, **{"forecast": what, "per": "customers", "horizon": "30d"} | options
    )


def run(*words):
    with pytest.raises(SystemExit) as ended:
        main([str(word) for word in words])
    assert ended.value.code == 0


@pytest.fixture(scope="module")
def model():
    return nw.NodeRegressor(effort="fast", epochs=3).fit(forecast("sum(orders.amount)"))


@pytest.mark.parametrize("seed", range(4))
def test_windows_and_latest_rows_match_a_search_of_every_row(seed):
    rng = np.random.default_rng(seed)
    owners, values = rng.integers(-1, 6, 80), rng.random(80)
    times = np.where(rng.random(80) < 0.1, np.nan, rng.integers(20, size=80))
    asked, cutoffs = rng.integers(-1, 8, 50), rng.integers(-1, 22, 50).astype(float)
    past = Past(History.of(owners, times, 8), asked, cutoffs)
    running = past.running(values[past.rows, None])[:, 0]
    starts = past.before_window(5), past.before_latest(2)
    for k, (owner, cutoff) in enumerate(zip(asked, cutoffs, strict=True)):
        seen = (owners == owner) & (owner >= 0) & (times < cutoff)
        wanted = times >= cutoff - 5, np.isin(times, np.unique(times[seen])[-2:])
        for start, rows in zip(starts, wanted, strict=True):
            assert running[past.last[k]] - running[start[k]] == pytest.approx(
                values[seen & rows].sum()
            )


@pytest.mark.parametrize("how", ["any", "count", "sum", "mean", "min", "max"])
def test_a_forecasts_labels_are_of_whole_windows(how):
    graph, name, _ = with_outcomes(
        forecast(f"{how}(orders{'' if how in ('any', 'count') else '.amount'})")
    )
    made = pd.DataFrame({"id": graph.ids, "label": graph.table[name].to_pandas()})[30:]
    made[["who", "when"]] = made.id.str.split("@", expand=True)
    when = pd.to_datetime(made.when)
    assert when.max() + MONTH <= ORDERS.placed.max() + pd.Timedelta(days=1)
    assert (when > made.who.map(ORDERS.groupby("customer_id").placed.min())).all()
    for row in made.assign(when=when).sample(40, random_state=0).itertuples():
        inside = ORDERS.placed.between(row.when, row.when + MONTH, "left")
        assert row.label == pytest.approx(
            float(ORDERS.amount[inside & (ORDERS.customer_id == row.who)].agg(how))
        )


def test_summaries_mean_what_their_names_say(model):
    encoder, now = model.predictor_.preprocessor.encoder, days(200)
    sources = encoder.sources(model.read_graph(tables=TABLES, as_of=now), np.arange(30))
    found = {one.name(True, {}): one.values(sources)[:, 0] for one in encoder.summaries}
    earlier = ORDERS[ORDERS.placed < now]
    everything, month = (
        t.groupby("customer_id") for t in (earlier, earlier[earlier.placed >= now - MONTH])
    )
    lines = TABLES["lines"].merge(earlier[earlier.placed >= now - MONTH]).groupby("customer_id")
    expected = {
        "orders in the last 30 days": (month.size(), 0),
        "orders in the last 30 days: total amount": (month.amount.sum(), 0),
        "orders in the last 30 days: mean amount": (month.amount.mean(), np.nan),
        "orders: time since the last": (
            (now - everything.placed.max()).dt.total_seconds(),
            np.nan,
        ),
        "orders > lines in the last 30 days: mean weight": (lines.weight.mean(), np.nan),
    }
    for name, (values, blank) in expected.items():
        np.testing.assert_allclose(
            found[name], values.reindex(TABLES["customers"].customer_id).fillna(blank)
        )


def test_a_long_history_gives_the_same_window_a_year_ago():
    tables, now = shop(customers=10, length=900), days(800)
    graph = forecast("sum(orders.amount)", tables, as_of=now)
    encoder = fit_encoder(with_outcomes(graph)[0], FeatureOptions())
    sources, orders = encoder.sources(graph, np.arange(10)), tables["orders"]
    found = {one.name(True, {}): one.values(sources)[:, 0] for one in encoder.summaries}
    inside = orders.placed.between(days(800 - 364), days(830 - 364), "left")
    spent = orders.amount.where(inside, 0).groupby(orders.customer_id).sum()
    name = "orders in the coming 30 days, a year ago: total amount"
    np.testing.assert_allclose(found[name], spent[tables["customers"].customer_id], atol=1e-9)


@pytest.mark.parametrize("sparse", [False, True])
def test_a_large_table_is_encoded_as_a_small_one(model, sparse):
    encoder, graph = model.predictor_.preprocessor.encoder, model.fitted_.graph
    whole, encoder = encoder, replace(encoder, sparse=sparse)
    on_disk, last = encoded(encoder, graph, 1000, None), np.arange(graph.num_nodes)[-50:]
    found = densified(on_disk.matrix[last])
    np.testing.assert_array_equal(found, whole.transform(graph, last).matrix)


def test_summaries_of_edges_use_the_tables_own_words():
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(rng.integers(20, size=(300, 2)), columns=["sender", "receiver"])
    edges = edges.assign(time=days(np.arange(300)), fraud=rng.integers(2, size=300))
    model = nw.NodeClassifier(effort="fast", epochs=1)
    fitted = model.fit(nw.read_graph(edges=edges, directed=True), "edges.fraud").fitted_
    names = {name for name, _, _ in fitted.inputs.features.groups}
    assert "edges with the same sender in the last 30 days" in names
    assert "edges whose receiver is this sender: time since the last" in names
    assert any("--label-delay" in line for line in fitted.data["remarks"])


def test_the_latest_labels_are_held_out_after_a_gap(model):
    fitted = model.fitted_
    when = pd.Series(fitted.graph.table["as of"].to_pandas())
    held, others = when[fitted.held_nodes], when[fitted.labels.known].drop(fitted.held_nodes)
    assert others.max() < held.min()
    periods = model.metrics_["time"]["periods"]
    assert sum(period["labels"] for period in periods) == len(held)
    assert (
        model.metrics_["expected"]["value"]
        > model.metrics_["time"]["same_as_last_time"]["validation"]
    )


def test_overlapping_windows_count_once_in_the_interval(model):
    graph, held = model.fitted_.graph, model.fitted_.held_nodes
    when = pd.Series(graph.table["as of"].to_pandas())[held]
    assert when.sort_values().diff().max() == pd.Timedelta(days=7)
    months = (when - when.min()) // MONTH
    assert window_overlap(graph, held) == pytest.approx(when.nunique() / months.nunique())


def test_a_time_after_the_data_is_remarked():
    times = ORDERS.placed.max() + pd.to_timedelta([1, 30], unit="D")
    said = [" ".join(forecast(as_of=time).source.remarks) for time in times]
    assert ["idle" in remarks for remarks in said] == [False, True]


def test_an_events_effect_is_that_of_deleting_it(model):
    graph = model.read_graph(tables=TABLES, as_of="2023-07-01")
    why = model.explain(graph, "c3", limit=200)
    alone = set(ORDERS.order_id) - set(TABLES["lines"].order_id)
    event = next(row for row in why.rows if row.id in alone and row.effect)
    assert event.name == str(ORDERS.set_index("order_id").placed[event.id].date())
    without = TABLES | {"orders": ORDERS[ORDERS.order_id != event.id]}
    after = model.predict(model.read_graph(tables=without, as_of="2023-07-01"))[3]
    assert event.effect == pytest.approx(why.value - after, abs=1e-3)
    recent = ORDERS.query("customer_id == 'c3' and '2023-06-01' <= placed < '2023-07-01'")
    assert {c.column: c.value for c in why.columns}["orders in the last 30 days"] == str(
        len(recent)
    )
    assert why.rows[0].name in str(why)


def test_zones_and_the_order_of_rows_change_nothing(model):
    zoned = (
        ORDERS.placed.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo").map(pd.Timestamp.isoformat)
    )
    orders = ORDERS.assign(placed=zoned).sample(frac=1, random_state=0)
    answers = [
        model.predict(nw.read_graph(tables=t)) for t in (TABLES, TABLES | {"orders": orders})
    ]
    np.testing.assert_allclose(*answers, atol=1e-3)


@pytest.mark.parametrize(
    ("reading", "fitting", "rows"),
    [
        ([], ["--forecast", "any(orders)", "--per", "customers", "--horizon", "4w"], 30),
        (
            ["--labels", "labels.csv"],
            ["--per", "customers", "--time", "when", "--target", "buys"],
            270,
        ),
        ([], ["--target", "orders.disputed", "--label-delay", "7d"], len(ORDERS)),
    ],
)
def test_predict_repeats_fit(reading, fitting, rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop").mkdir()
    for name, table in TABLES.items():
        table.to_csv(f"shop/{name}.csv", index=False)
    dated_labels(TABLES).to_csv("labels.csv", index=False)
    run(
        "fit",
        "--tables",
        "shop",
        *reading,
        *fitting,
        "--epochs",
        3,
        "--effort",
        "fast",
        "--out",
        "run",
    )
    run("predict", "run", "--tables", "shop", *reading, "--out", "again.csv")
    first = pd.read_csv("run/predictions.csv")
    assert len(first) == rows
    pd.testing.assert_frame_equal(first, pd.read_csv("again.csv"), atol=1e-5)
    assert json.loads((tmp_path / "run/metrics.json").read_text())["time"]["periods"]
    assert "Period by period" in (tmp_path / "run/report.html").read_text("utf-8")
    if reading:
        run("predict", "run", "--tables", "shop", "--out", "now.csv")
        assert list(pd.read_csv("now.csv").id) == list(TABLES["customers"].customer_id)


def test_nodes_stay_static_until_they_are_given_a_time():
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame({"id": range(200), "date": days(np.arange(200)), "x": rng.random(200)})
    nodes["y"] = rng.integers(2, size=200)
    edges = pd.DataFrame(rng.integers(200, size=(600, 2)), columns=["source", "target"])
    model = nw.NodeClassifier(effort="fast", epochs=1)
    assert "time" not in model.fit(nw.read_graph(nodes=nodes, edges=edges), "y").metrics_
    assert (
        "time"
        in model.fit(
            nw.read_graph(nodes=nodes, edges=edges, time="date", label_delay=0), "y"
        ).metrics_
    )
    earlier = nw.read_graph(nodes=nodes[:120], edges=edges[edges.max(axis=1) < 120])
    whole = model.predict_proba(nw.read_graph(nodes=nodes, edges=edges))
    np.testing.assert_allclose(model.predict_proba(earlier), whole[:120], atol=1e-6)
    assert (
        "time"
        not in model.fit(nw.read_graph(tables=TABLES, time="none"), "orders.disputed").metrics_
    )


def test_a_bound_model_answers_a_new_row_from_its_past():
    model = nw.NodeClassifier(effort="fast", epochs=3).fit(
        nw.read_graph(tables=TABLES), "orders.disputed"
    )
    new = ORDERS.tail(1).assign(order_id="new", placed=days(400))
    live = model.bind(nw.read_graph(tables=TABLES)).predict_table(tables={"orders": new})
    whole = nw.read_graph(tables=TABLES | {"orders": pd.concat([ORDERS, new], ignore_index=True)})
    assert live["p_1"] == pytest.approx(model.predict_proba(whole)[-1:, 1], abs=1e-6)


@pytest.mark.parametrize(
    ("options", "orders", "message"),
    [
        ({"horizon": "30"}, ORDERS, "such as 30d"),
        ({"horizon": "2y"}, ORDERS, "Shorten --horizon"),
        ({"horizon": None}, ORDERS, "needs --horizon"),
        ({"per": None}, ORDERS, "needs --per"),
        ({"as_of": "soon"}, ORDERS, "'soon' is not a time"),
        ({"what": "sum(orders)"}, ORDERS, r"sum\(TABLE.COL\)"),
        ({"what": "sum(orders.channel)"}, ORDERS, "needs numbers"),
        ({"what": "count(stores)"}, ORDERS, "No such key leads"),
        ({}, ORDERS.assign(paid=ORDERS.placed), "Which column says when"),
        ({}, ORDERS.drop(columns="placed"), "Add --time"),
        ({}, ORDERS.assign(placed="03/04/2023"), "day or the month"),
    ],
)
def test_bad_input_is_named(options, orders, message):
    with pytest.raises(InputError, match=message):
        nw.NodeClassifier().fit(forecast(tables=TABLES | {"orders": orders}, **options))
