"""Dated tasks keep the promises of stores, of labels given apart, and of bound models."""

import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from nodewise.errors import InputError
from nodewise.features.paths.fit import fit_encoder
from nodewise.graph.outcomes import with_outcomes
from nodewise.io.prepare import prepare
from nodewise.options.columns import FeatureOptions
from tests.time.shop import dated_labels, days, shop

pytestmark = pytest.mark.filterwarnings("ignore::nodewise.errors.ChangedInputWarning")
TABLES = shop(customers=20)
ORDERS = TABLES["orders"]
FORECAST = {"forecast": "any(orders)", "per": "customers", "horizon": "30d"}


def fitted(graph, target=None):
    return nw.NodeClassifier(effort="fast", epochs=1).fit(graph, target)


@pytest.fixture(scope="module")
def forecast():
    graph = nw.read_graph(tables=TABLES, **FORECAST)
    return graph, fitted(graph)


def test_a_store_keeps_its_forecast(forecast, tmp_path):
    graph, model = forecast
    store = prepare(tables=TABLES, out=tmp_path / "store", **FORECAST)
    assert np.array_equal(fitted(store).predict_proba(store), model.predict_proba(graph))


def test_a_store_keeps_its_dated_labels(tmp_path):
    labels, path = dated_labels(TABLES), tmp_path / "store"
    model = fitted(prepare(tables=TABLES, labels=labels, per="customers", out=path), "buys")
    assert len(model.predict(path)) == len(labels)
    assert model.read_graph(tables=TABLES).ids.tolist() == TABLES["customers"].customer_id.tolist()


def test_labels_given_apart_stay_earlier_labels_of_that_graph_only():
    orders = ORDERS.drop(columns=["disputed", "order_id"])
    tables = {"customers": TABLES["customers"], "orders": orders}
    graph = nw.read_graph(tables=tables, per="orders", label_delay="1d")
    model = fitted(graph, ORDERS.disputed.to_numpy())
    assert np.allclose(model.predict_proba(graph), model.fitted_.outputs, atol=1e-6)
    other = model.read_graph(tables=tables | {"orders": orders[::-1]})
    assert set(model.predict_table(other)["status"]) == {"predicted"}

    linked = nw.read_graph(tables=TABLES, per="orders", label_delay="1d")
    model = fitted(linked, ORDERS.disputed.to_numpy())
    assert np.allclose(model.predict_proba(linked), model.fitted_.outputs, atol=1e-6)


def test_test_labels_leave_no_trace_in_the_model_file(tmp_path):
    late = ORDERS.placed >= days(200)
    for name, answers in (("a", ORDERS.disputed), ("b", ORDERS.disputed ^ late.astype(int))):
        orders = ORDERS.assign(disputed=answers, split=np.where(late, "test", "train"))
        graph = nw.read_graph(tables=TABLES | {"orders": orders}, label_delay="1d")
        fitted(graph, "orders.disputed").save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_new_order_is_answered_for_its_customer(forecast):
    graph, model = forecast
    live, new = model.bind(graph), {"orders": ORDERS.tail(1).assign(order_id="new")}
    answer = live.predict_table(tables=new)
    assert answer["id"].tolist() == new["orders"].customer_id.tolist()
    assert answer["p_1"] == live.predict_table(tables=new, only=answer["id"])["p_1"]
    assert [one.id for one in live.explain(tables=new, limit=1)] == answer["id"].tolist()
    for key in ("customer_id", "store_id"):
        with pytest.raises(InputError, match="holds lists"):
            live.predict_table(tables={"orders": new["orders"].assign(**{key: [[1]]})})


def test_a_forecast_with_one_outcome_or_with_suggest_is_refused(forecast):
    with pytest.raises(InputError, match="is 1 in every window of 30 days"):
        fitted(nw.read_graph(tables=TABLES, **FORECAST | {"per": "stores"}))
    with pytest.raises(InputError, match="come with time"):
        nw.suggest(forecast[0], 3, model=forecast[1])


def test_a_forecast_names_an_edges_end_as_its_file_does(tmp_path):
    log = {"sender": ["a", "b", "a", "a"], "receiver": ["b", "a", "b", "c"], "time": [1, 2, 3, 4]}
    log, asked = pd.DataFrame(log), {"per": "nodes", "horizon": 1}
    with pytest.raises(InputError, match="by 'sender', 'receiver'"):
        nw.read_graph(edges=log, forecast="count(edges)", **asked)
    store = prepare(edges=log, forecast="count(edges by sender)", out=tmp_path / "store", **asked)
    graph, name, _ = with_outcomes(store)
    counts = dict(zip(graph.ids.tolist(), graph.table[name].to_pylist(), strict=True))
    assert (counts["a@4"], counts["b@4"], counts["b@2"]) == (1, 0, 1)


def test_running_totals_are_left_out_and_an_orders_own_total_is_not():
    customers, lines = TABLES["customers"].set_index("customer_id"), TABLES["lines"]
    amounts = ORDERS.groupby("customer_id").amount
    customers = customers.assign(visits=amounts.size(), spent=amounts.sum().round(1))
    orders = ORDERS.assign(load=ORDERS.order_id.map(lines.groupby("order_id").weight.sum()))
    tables = TABLES | {"customers": customers.reset_index(), "orders": orders}
    graph = with_outcomes(nw.read_graph(tables=tables, **FORECAST))[0]

    def read(table, **options):
        encoder = fit_encoder(graph, FeatureOptions(**options))
        return {block.name for block in encoder.encoders[table].blocks}

    assert read("customers") == {"age"}
    assert read("customers", column=["customers.spent=keep"]) == {"age", "spent"}
    assert "load" in read("orders")
