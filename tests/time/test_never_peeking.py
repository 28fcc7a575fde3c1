"""Nothing dated at or after an example's time reaches its answer."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import nodewise as nw
from nodewise.errors import InputError
from nodewise.features.paths.fit import fit_encoder
from nodewise.graph.outcomes import with_outcomes
from nodewise.options.columns import FeatureOptions
from nodewise.selection import finalists
from tests.time.shop import dated_labels, days, shop, with_another_future

pytestmark = pytest.mark.filterwarnings("ignore::nodewise.errors.ChangedInputWarning")
TABLES = shop()
QUICK = {"effort": "fast", "epochs": 3}


def encoded(model, graph, ids):
    """All that a member reads: these rows, and for a network the rows of their trees."""
    graph = model.read_graph(graph)
    assert not graph.num_edges
    inputs = model.predictor_.inputs(graph, model.predictor_.target.read(graph))
    assert inputs.related is None
    rows = pd.Index(graph.ids).get_indexer(ids)
    assert len(rows) and (rows >= 0).all()
    read = [inputs.features.matrix[rows].ravel()]
    if inputs.neighbors:
        trees = inputs.neighbors.of_examples(rows)
        for branch, sampled in zip(trees.branches, trees.sample(), strict=True):
            read += [sampled.indptr, trees.features(branch, sampled).ravel()]
    return np.concatenate(read), model.predictor_.outputs(inputs, rows)


def assert_same(first, second):
    np.testing.assert_array_equal(first[0], second[0])
    np.testing.assert_allclose(first[1], second[1], atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        QUICK,
        {"model": "sage", "layers": 3, "fanout": "4,3", "epochs": 1},  # on to a store's orders
        *({"model": name, "fanout": 2, "epochs": 1} for name in ("gcn", "gat", "agnn")),
    ],
    ids=lambda options: options.get("model", "auto"),
)
def test_a_forecast_ignores_what_comes_later(options):
    graph = nw.read_graph(tables=TABLES, forecast="any(orders)", per="customers", horizon="30d")
    model, ids = nw.NodeClassifier(**options).fit(graph), TABLES["customers"].customer_id

    def answers(tables, when):
        return encoded(model, model.read_graph(tables=tables, as_of=when), ids)

    for seed, cut in enumerate(days([45, 200])):
        other = with_another_future(TABLES, cut, seed)
        assert_same(answers(TABLES, cut), answers(other, cut))
    next_day = cut + pd.Timedelta(days=1)
    assert not np.allclose(answers(TABLES, next_day)[1], answers(other, next_day)[1])


@pytest.mark.parametrize(
    ("delay", "name"), [(None, "auto"), ("0", "auto"), ("14d", "auto"), (None, "sage")]
)
def test_a_dated_table_ignores_later_rows_and_labels_not_yet_known(delay, name):
    graph = nw.read_graph(tables=TABLES, label_delay=delay)
    model = nw.NodeClassifier(model=name, **QUICK).fit(graph, "orders.disputed")
    orders, cut = TABLES["orders"], days(150)
    own = orders[orders.placed == cut].head(1)
    other = with_another_future(TABLES, cut, 1)
    changed = pd.concat([other["orders"].query("order_id not in @own.order_id"), own])
    unknown = changed.placed > cut - pd.Timedelta(days={None: 999, "0": 1, "14d": 14}[delay])
    changed["disputed"] = changed.disputed.where(~unknown, 1 - changed.disputed)
    before = encoded(model, graph, own.order_id)
    assert_same(
        before, encoded(model, nw.read_graph(tables=other | {"orders": changed}), own.order_id)
    )
    if delay:
        flipped = nw.read_graph(
            tables=TABLES | {"orders": orders.assign(disputed=1 - orders.disputed)}
        )
        assert (before[0] != encoded(model, flipped, own.order_id)[0]).any()
        assert model.metrics_["expected"]["value"] > 0.75
        hidden = [model.predict_proba(g, use_labels=False) for g in (graph, flipped)]
        np.testing.assert_array_equal(*hidden)


@pytest.mark.parametrize("name", ["auto", "sage"])
def test_the_fit_itself_does_not_depend_on_the_test_period(name):
    labels, cut = dated_labels(TABLES), days(210)
    labels["split"] = np.where(labels.when > cut, "test", "train")
    found = []
    for tables in (TABLES, with_another_future(TABLES, cut, 2)):
        tables = tables | {"orders": tables["orders"].sort_values(["placed", "order_id"])}
        graph = nw.read_graph(tables=tables, labels=labels, per="customers", horizon="30d")
        model = nw.NodeClassifier(model=name, **QUICK).fit(graph, "buys")
        found.append(encoded(model, graph, graph.ids[labels.when <= cut]))
        labels = labels.assign(buys=labels.buys.where(labels.when <= cut, 1 - labels.buys))
    assert_same(*found)


def test_holding_out_every_row_trains_on_labels_known_by_then(monkeypatch):
    labels, folds, refitted = dated_labels(TABLES), [], finalists.refitted

    def recording(predictor, fold, progress):
        folds.append(fold)
        return refitted(predictor, fold, progress)

    monkeypatch.setattr(finalists, "refitted", recording)
    graph = nw.read_graph(tables=TABLES, labels=labels, per="customers", horizon="45d")
    fitted = nw.NodeClassifier(hold_out_all=True, **QUICK).fit(graph, "buys").fitted_
    assert len(folds) >= 3
    for fold in folds:
        known = labels.when + pd.Timedelta(days=45) <= labels.when[fold.val].min()
        np.testing.assert_array_equal(fold.train, np.flatnonzero(known))
    assert sorted(fitted.held_nodes) == list(np.flatnonzero(labels.when >= days(90)))


@pytest.mark.parametrize("name", ["auto", "sage"])
def test_labels_that_only_the_future_tells_score_at_chance(name):
    rng, count = np.random.default_rng(0), 1500
    edges = pd.DataFrame(
        {"source": rng.integers(40, size=count), "target": rng.integers(40, size=count)}
    )
    edges = edges.assign(time=np.arange(count), amount=rng.random(count))
    edges["fraud"] = (edges.groupby("source").amount.shift(-1) > 0.5).astype(int)
    known = edges.assign(fraud=edges.fraud.where(edges.time < 1000))
    graph = nw.read_graph(edges=known, directed=True, label_delay=0)
    model = nw.NodeClassifier(model=name, **QUICK).fit(graph, "edges.fraud")
    assert abs(roc_auc_score(edges.fraud[1000:], model.predict_proba(graph)[1000:, 1]) - 0.5) < 0.08
    assert model.metrics_["expected"]["withheld"] is None


@pytest.mark.parametrize("name", ["auto", "sage"])
def test_a_row_with_only_a_date_is_not_seen_on_that_day(name):
    """A refund made an hour after its order would seem to come at the midnight before it."""
    orders = TABLES["orders"].assign(placed=lambda t: t.placed + pd.Timedelta(hours=10))
    refunds = TABLES["orders"].query("disputed == 1")[["order_id", "customer_id", "placed"]]
    tables = {"customers": TABLES["customers"], "orders": orders}
    graph = nw.read_graph(tables=tables | {"refunds": refunds.rename(columns={"placed": "day"})})
    model = nw.NodeClassifier(model=name, **QUICK).fit(graph, "orders.disputed")
    own = refunds.iloc[-1]
    assert any("refunds" in group[0] for group in model.fitted_.inputs.features.groups)
    earlier = refunds[refunds.placed < own.placed].rename(columns={"placed": "day"})
    without = nw.read_graph(tables=tables | {"refunds": earlier})
    assert_same(*(encoded(model, g, [own.order_id]) for g in (graph, without)))


def test_a_later_snapshot_is_left_out_unless_kept():
    last = TABLES["orders"].groupby("customer_id").placed.agg(last_seen="max", visits="size")
    born = days(-np.arange(60) * 100 - 7000)
    customers = TABLES["customers"].join(last, on="customer_id").assign(born=born)
    graph = nw.read_graph(
        tables=TABLES | {"customers": customers},
        forecast="any(orders)",
        per="customers",
        horizon="30d",
    )

    def columns(**options):
        model = nw.NodeClassifier(effort="fast", epochs=1, **options).fit(graph)
        names = [name for name, _, _ in model.predictor_.preprocessor.encoder.groups]
        return {name for name in names if "customers." in name}, " ".join(
            model.fitted_.data["remarks"]
        )

    used, said = columns()
    assert used == {"time since customers.born"}
    assert "later snapshot" in said and "'visits'" in said
    assert columns(column="customers.age=keep")[0] == {"time since customers.born", "customers.age"}


def test_an_undated_table_below_the_entities_is_not_read():
    complaints = TABLES["orders"][["customer_id", "amount"]]
    graph = nw.read_graph(
        tables=TABLES | {"complaints": complaints},
        forecast="any(orders)",
        per="customers",
        horizon="30d",
    )
    model = nw.NodeClassifier(effort="fast", epochs=1).fit(graph)
    assert not any("complaints" in g[0] for g in model.predictor_.preprocessor.encoder.groups)
    assert any(
        "Not read" in line and "complaints" in line for line in model.fitted_.data["remarks"]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "gln"}, "--model gln cannot"),
        ({"split": "part"}, "not in order of time"),
    ],
)
def test_what_cannot_be_made_safe_is_refused(options, message):
    orders = TABLES["orders"].assign(part=lambda t: np.where(t.index % 3, "train", "test"))
    with pytest.raises(InputError, match=message):
        nw.NodeClassifier(**options).fit(
            nw.read_graph(tables=TABLES | {"orders": orders}), "orders.disputed"
        )


def names_read(tables):
    graph = nw.read_graph(tables=tables, forecast="any(orders)", per="customers", horizon="30d")
    encoder = fit_encoder(with_outcomes(graph)[0], FeatureOptions())
    return " | ".join(name for name, _, _ in encoder.groups)


@pytest.mark.parametrize("date", ["last_seen", "visited"])
def test_a_date_that_moves_on_does_not_date_its_table(date):
    """Otherwise a row would appear as soon as its customer had left for good."""
    last = TABLES["orders"].groupby("customer_id").placed.agg(**{date: "max", "visits": "size"})
    customers = TABLES["customers"].join(last, on="customer_id")
    assert "customers." not in names_read(TABLES | {"customers": customers})
    if date == "last_seen":
        assert "profiles" not in names_read(TABLES | {"profiles": last.reset_index()})
        undated = last[["visits"]].assign(size=np.arange(len(last)) % 7 + 0.5).reset_index()
        read = names_read(TABLES | {"profiles": undated})
        assert "profiles.size" in read
        assert "profiles.visits" not in read  # it counts later orders too


def test_the_status_of_events_that_are_updated_is_left_out():
    orders = TABLES["orders"].assign(shipped=lambda t: t.placed + pd.Timedelta(days=9))
    found = names_read(TABLES | {"orders": orders})
    assert "mean amount" in found
    assert "channel" in names_read(TABLES)
    assert not any(word in found for word in ("channel", "disputed", "shipped"))


def test_names_are_left_out():
    surnames = [f"Name{max(k - 15, k // 5)}" for k in range(60)]
    customers = TABLES["customers"].assign(surname=surnames, town=np.tile(["a", "b", "c"], 20))
    found = names_read(TABLES | {"customers": customers})
    assert "customers.town" in found
    assert "customers.surname" not in found


def test_a_customers_column_that_is_the_label_is_left_out():
    labels = dated_labels(TABLES).assign(buys=lambda t: t.index % 60 % 2)
    customers = TABLES["customers"].assign(status=np.tile(["gone", "here"], 30))
    graph = nw.read_graph(tables=TABLES | {"customers": customers}, labels=labels, per="customers")
    encoder = nw.NodeClassifier(**QUICK).fit(graph, "buys").predictor_.preprocessor.encoder
    names = [name for name, _, _ in encoder.groups]
    assert "customers.age" in names
    assert "customers.status" not in names
