"""A bound model of several tables."""

import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from tests.binding.test_bind import assert_same
from tests.time.shop import days, shop

RNG = np.random.default_rng(0)
CUSTOMERS = pd.DataFrame({"customer_id": [f"c{n}" for n in range(80)], "age": RNG.normal(size=80)})
CUSTOMERS["kind"] = np.where(np.arange(80) < 50, np.array(["a", "b"])[np.arange(80) % 2], None)
BUYER = RNG.integers(80, size=300)
ORDERS = pd.DataFrame(
    {
        "customer_id": CUSTOMERS.customer_id[BUYER].to_numpy(),
        "amount": RNG.normal(BUYER % 2),
        "shop": RNG.integers(40, size=300),
    }
)
SCHEMA = {
    "customers": {"pkey": "customer_id"},
    "orders": {"fkeys": {"customer_id": "customers", "shop": "shops"}},
}
NEW = {
    "customers": pd.DataFrame({"customer_id": ["new"], "age": [0.3]}),
    "orders": pd.DataFrame(
        {"customer_id": ["new", "new", "c70"], "amount": [2, 1.5, 9], "shop": [1, 2, 3]}
    ),
}


def read(customers, orders):
    return nw.read_graph(tables={"customers": customers, "orders": orders}, schema=SCHEMA)


@pytest.fixture(scope="module")
def model():
    return nw.NodeClassifier(effort="fast").fit(read(CUSTOMERS, ORDERS), "customers.kind")


def test_new_rows_of_any_table_are_answered_as_in_the_larger_tables(model):
    larger = read(pd.concat([CUSTOMERS, NEW["customers"]]), pd.concat([ORDERS, NEW["orders"]]))
    live = model.bind(read(CUSTOMERS, ORDERS))
    assert_same(live.predict_table(tables=NEW), model.predict_table(larger, only=["new"]))
    assert_same(
        live.predict_table(only=["c70"], tables=NEW), model.predict_table(larger, only=["c70"])
    )
    live.add(nodes=NEW["customers"])
    live.add(tables={"orders": NEW["orders"]})
    assert_same(live.predict_table(), model.predict_table(larger))


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"orders": NEW["orders"]}, "customers has no row with the id 'new'"),
        ({"orders": ORDERS.drop(columns="amount")}, "orders has no column 'amount'"),
        ({"customers": CUSTOMERS[:1]}, "'c0' is repeated"),
        ({"returns": ORDERS}, "no table 'returns'"),
    ],
)
def test_bad_rows_are_refused(tables, message, model):
    with pytest.raises(nw.InputError, match=message):
        model.bind(read(CUSTOMERS, ORDERS)).predict_table(tables=tables)


def test_a_forecast_takes_new_customers_and_orders():
    tables = shop()
    del tables["lines"]
    graph = nw.read_graph(tables=tables, forecast="any(orders)", per="customers", horizon="30d")
    model = nw.NodeClassifier(effort="fast").fit(graph)
    new = {
        "customers": pd.DataFrame({"customer_id": ["new"], "age": [30]}),
        "orders": tables["orders"][:2].assign(
            order_id=["x", "y"], customer_id=["new", "c3"], placed=days([302, 303])
        ),
    }
    larger = nw.read_graph(
        tables=tables | {name: pd.concat([tables[name], new[name]]) for name in new}
    )
    live = model.bind(graph)
    assert_same(live.predict_table(only=["c3"]), model.predict_table(graph, only=["c3"]))
    assert_same(live.predict_table(tables=new), model.predict_table(larger, only=["new"]))
    with pytest.raises(nw.InputError, match="orders has no column 'amount'"):
        live.add(tables=new | {"orders": new["orders"].drop(columns="amount")})
    live.add(tables=new)
    assert_same(live.predict_table(), model.predict_table(larger))
