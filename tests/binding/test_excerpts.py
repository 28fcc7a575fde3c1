"""New rows of several tables are answered from an excerpt, as in the larger tables."""

import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from nodewise.binding.excerpt import Excerpt
from nodewise.errors import ChangedInputWarning
from tests.binding.test_bind import assert_same, chances
from tests.relations.shop import KEYS, QUICK, payments, rings, shop
from tests.time.shop import shop as dated_shop


@pytest.fixture
def sizes(monkeypatch):
    """The rows in each excerpt that is cut."""
    found, cut = [], Excerpt.cut

    def counted(self):
        graph, nodes = cut(self)
        found.append(sum(table.length for table in graph.database.tables.values()))
        return graph, nodes

    monkeypatch.setattr(Excerpt, "cut", counted)
    return found


def without(tables, held):
    """The tables less the ``held`` rows; those rows; and the tables with them at the end."""
    old = {name: t[~held[name]] if name in held else t for name, t in tables.items()}
    new = {name: tables[name][rows] for name, rows in held.items()}
    return old, new, old | {name: pd.concat([old[name], new[name]]) for name in new}


def compare(model, tables, held, only=None, tolerance=1e-5, **reading):
    old, new, larger = without(tables, held)
    live = model.bind(model.read_graph(tables=old, **reading))
    ours = live.predict_table(tables=new, only=only)
    theirs = model.predict_table(model.read_graph(tables=larger, **reading), only=ours["id"])
    assert_same(ours, theirs, tolerance)
    assert np.ptp(chances(ours)[:, 0]) > 10 * tolerance
    return ours


def with_many_products(count):
    """Few customers share a product, so they are linked by it."""
    tables, truth = shop(count)
    orders, rng = tables["orders"], np.random.default_rng(1)
    churns = (truth == "yes")[orders.customer_id]
    kind = np.where(rng.random(len(orders)) < 0.8, churns, ~churns)
    orders["product_id"] = 2 * rng.integers(count // 2, size=len(orders)) + kind
    tables["products"] = pd.DataFrame({"product_id": np.arange(count), "price": rng.random(count)})
    return tables


def newest_customers(tables, count=4):
    first = len(tables["customers"]) - count
    return {
        "customers": tables["customers"].id >= first,
        "orders": tables["orders"].customer_id >= first,
    }


@pytest.mark.parametrize("model", ["auto", "gcn"])
def test_new_customers_and_their_orders(model, sizes):
    tables, _ = shop()
    fitted = nw.NodeClassifier(model=model, **QUICK).fit(
        nw.read_graph(tables=tables, schema=KEYS), "customers.churn"
    )
    assert compare(fitted, tables, newest_customers(tables))["id"].tolist() == [396, 397, 398, 399]
    compare(fitted, tables, {"orders": tables["orders"].order_id < 9}, only=[5, 3, 200])
    assert len(sizes) >= 2


@pytest.mark.parametrize(("model", "tolerance"), [("auto", 0.02), ("gcn", 1e-5)])
@pytest.mark.parametrize("columns", [["id", "age", "churn"], ["id", "churn"]])
def test_customers_who_are_linked_by_their_products(model, tolerance, columns, sizes):
    tables = with_many_products(1500)
    tables["customers"] = tables["customers"][columns]
    graph = nw.read_graph(tables=tables, schema=KEYS)
    fitted = nw.NodeClassifier(model=model, effort="fast", epochs=10).fit(graph, "customers.churn")
    assert fitted.fitted_.graph.num_edges > 600
    compare(fitted, tables, newest_customers(tables), tolerance=tolerance)
    compare(fitted, tables, newest_customers(tables), only=[1499, 7, 8, 9], tolerance=tolerance)
    if model == "auto":
        assert len(sizes) == 4  # twice a request, where it gives up on none


@pytest.mark.parametrize("directed", [False, True])
def test_a_new_payment_needs_only_the_rows_around_it(directed, sizes):
    def tables_of(count):
        nodes, edges, bad = payments(count)
        rng = np.random.default_rng(0)
        edges["amount"] = rng.permutation(edges.amount)  # so that it needs the other labels
        edges = pd.concat([edges, edges[:20]], ignore_index=True)  # some pairs pay twice
        edges["fraud"] = np.where(rng.random(len(edges)) < 0.7, bad[edges.source], np.nan)
        return {"nodes": nodes.drop(columns="bad"), "edges": edges}

    graph = nw.read_graph(**tables_of(300), directed=directed)
    model = nw.NodeClassifier(**QUICK).fit(graph, "edges.fraud")
    assert model.predictor_.uses_labels
    for count in (500, 2000):
        tables = tables_of(count)
        old, new, larger = without(tables, {"edges": tables["edges"].index % (4 * count) < 2})
        ours = model.bind(model.read_graph(**old)).predict_table(edges=new["edges"])
        assert ours["id"].tolist() == list(range(4 * count + 16, 4 * count + 20))
        assert_same(ours, model.predict_table(model.read_graph(**larger), only=ours["id"]))
    assert sizes[1] < 1.5 * sizes[0]


def test_a_new_dated_payment(sizes):
    _, edges, bad = payments(200)
    edges["time"] = np.random.default_rng(0).permutation(len(edges))
    edges = edges.assign(fraud=bad[edges.source]).sort_values("time")
    edges = edges.rename(columns={"source": "sender", "target": "receiver"})
    graph = nw.read_graph(edges=edges[:-5], directed=True, label_delay=20)
    model = nw.NodeClassifier(effort="fast").fit(graph, "edges.fraud")
    edges = pd.concat([edges[:-5], edges[-10:-5].assign(time=900, fraud=None)])
    edges.iloc[-1, 0] = 200  # a new account
    with pytest.warns(ChangedInputWarning, match="'200'"):
        ours = model.bind(graph).predict_table(edges=edges[-5:])
    assert_same(ours, model.predict_table(model.read_graph(edges=edges), only=range(795, 800)))
    assert sizes


def test_a_new_whole_graph(sizes):
    tables, _ = rings()
    model = nw.NodeClassifier(**QUICK).fit(nw.read_graph(tables=tables), "graphs.label")
    held = {
        "graphs": tables["graphs"].graph >= 114,
        "nodes": tables["nodes"].graph >= 114,
        "edges": tables["edges"].source >= 12 * 114,
    }
    compare(model, tables, held)
    compare(model, tables, held, only=[3, 114, 115, 116, 117])
    assert max(sizes) < 500 < len(tables["nodes"])


def test_new_orders_with_dates_written_day_first(sizes):
    tables = dated_shop()
    del tables["lines"]
    late = tables["orders"].placed >= tables["orders"].placed.quantile(0.99)
    tables["orders"]["placed"] = tables["orders"].placed.dt.strftime("%d/%m/%Y")
    graph = nw.read_graph(tables=tables, label_delay="7d")
    model = nw.NodeClassifier(effort="fast").fit(graph, "orders.disputed")
    compare(model, tables, {"orders": late})
    assert sizes


@pytest.mark.parametrize("options", [{"effort": "fast"}, {"model": "sage", "layers": 3}])
def test_a_forecast_stays_as_of_the_end_of_the_tables(options, sizes):
    tables = dated_shop()
    graph = nw.read_graph(tables=tables, forecast="any(orders)", per="customers", horizon="30d")
    model = nw.NodeClassifier(epochs=2, **options).fit(graph)
    early = tables["orders"].order_id.isin(["o0", "o1"])
    held = {"orders": early, "lines": tables["lines"].order_id.isin(["o0", "o1"])}
    compare(model, tables, held, only=["c0", "c9", "c30"])
    assert sizes


def test_a_row_for_an_id_that_keys_already_named(sizes):
    tables, _ = shop()
    graph = nw.read_graph(tables=tables, schema=KEYS)
    model = nw.NodeClassifier(**QUICK).fit(graph, "customers.churn")
    compare(model, tables, {"customers": tables["customers"].id >= 396})
    assert sizes


def test_a_bad_cell_is_placed_among_the_new_rows():
    tables, _ = shop()
    graph = nw.read_graph(tables=tables, schema=KEYS)
    live = nw.NodeClassifier(**QUICK).fit(graph, "customers.churn").bind(graph)
    rows = [{"id": 400, "age": "31"}, {"id": 401, "age": "old"}]
    with pytest.raises(nw.InputError, match="row 2, column 'age'"):
        live.predict_table(nodes=rows)
