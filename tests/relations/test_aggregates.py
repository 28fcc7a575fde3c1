"""Aggregates against pandas, and what is kept out of them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import nodewise as nw
from nodewise.features.paths.choice import MOST_COLUMNS
from nodewise.features.paths.fit import fit_encoder
from nodewise.features.paths.related import Walker
from nodewise.features.target import infer_target
from nodewise.graph.naming import aimed
from nodewise.options.columns import FeatureOptions, TargetOptions
from tests.relations.shop import payments, rings, shop


def fitted(graph, target, **options):
    graph, names = aimed(graph, target)
    chosen, _ = infer_target(graph, names, TargetOptions())
    return graph, fit_encoder(graph, FeatureOptions(**options), chosen)


def values(graph, encoder, name):
    aggregate = next(aggregate for aggregate in encoder.aggregates if aggregate.name == name)
    return aggregate.values(Walker(encoder.related(graph), np.arange(graph.num_nodes)))


def encoded(graph, encoder, table, column):
    related = encoder.related(graph)
    return related.encoded(table, column, np.arange(related.database.tables[table].length)).matrix


def test_aggregates_equal_those_of_pandas():
    tables, _ = shop(60)
    orders = tables["orders"] = tables["orders"].query("customer_id != 3").copy()
    orders.loc[orders.index[::7], "amount"] = np.nan
    graph, encoder = fitted(nw.read_graph(tables=tables), "customers.churn")
    orders = orders.assign(z=encoded(graph, encoder, "orders", "amount")[:, 0].astype(float))
    orders["z"] = orders.z.where(orders.amount.notna())
    orders["price"] = encoded(graph, encoder, "products", "price")[orders.product_id, 0]
    by = orders.groupby("customer_id")

    def check(name, *columns):
        expected = pd.concat(columns, axis=1).reindex(range(60)).to_numpy(float)
        found = values(graph, encoder, name)[:, : expected.shape[1]]
        np.testing.assert_allclose(np.delete(found, 3, 0), np.delete(expected, 3, 0), atol=3e-5)
        return found[3]

    z = by.z
    whole = z.mean(), z.min(), z.max(), z.std(ddof=0), z.max() - z.min(), by.amount.sum()
    np.testing.assert_equal(check("orders.amount", *whole), [np.nan] * 5 + [0])
    assert check("count of orders", np.log1p(by.size())) == 0
    check("orders > products.price", by.price.mean(), by.price.min(), by.price.max())
    kinds = encoded(graph, encoder, "orders", "channel").toarray().argmax(1)
    check("orders.amount by channel", orders.groupby(["customer_id", kinds]).z.mean().unstack())
    check("orders.channel", pd.crosstab(orders.customer_id, kinds, normalize="index"))


@pytest.mark.parametrize("tables", [shop(60)[0], rings(30)[0]], ids=["shop", "rings"])
def test_some_rows_get_the_features_that_they_have_among_all(tables):
    target = "customers.churn" if "customers" in tables else "graphs.label"
    graph, encoder = fitted(nw.read_graph(tables=tables), target)
    rows = np.array([17, 2, 2, 29])
    whole, some = encoder.transform(graph).matrix, encoder.transform(graph, rows).matrix
    assert abs(whole[rows] - some).max() == 0


def test_an_undirected_edge_listed_both_ways_counts_once_and_a_repeat_twice():
    nodes, edges, _ = payments(40)
    graph, encoder = fitted(nw.read_graph(nodes=nodes, edges=edges), "bad")
    back = edges.rename(columns={"source": "target", "target": "source"}).query("source != target")
    both = nw.read_graph(nodes=nodes, edges=pd.concat([back, edges]))
    np.testing.assert_array_equal(encoder.transform(both).matrix, encoder.transform(graph).matrix)
    twice = nw.read_graph(nodes=nodes, edges=pd.concat([edges, edges]))
    once, again = (np.expm1(values(g, encoder, "count of edges")) for g in (graph, twice))
    np.testing.assert_allclose(again, 2 * once)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("form", ["sender", "either end", "word", "only where labelled"])
def test_an_edge_column_that_gives_the_target_away_is_left_out(form, directed):
    nodes, edges, bad = payments()
    sender = bad[edges.source]
    edges["flag"] = {
        "sender": sender * 1,
        "either end": (sender | bad[edges.target]) * 1,
        "word": np.where(sender, "blocked", "fine"),
        "only where labelled": edges.amount.where(nodes.bad.notna().to_numpy()[edges.source]),
    }[form]
    if form == "either end":  # with few bad accounts, a good one has a good partner
        extra = pd.DataFrame({"source": np.flatnonzero(~bad), "amount": 9.0, "flag": 0})
        edges = pd.concat([edges, extra.assign(target=np.roll(extra.source, 1))])
    graph = nw.read_graph(nodes=nodes, edges=edges, directed=directed)
    _, encoder = fitted(graph, "bad")
    assert {aggregate.column for aggregate in encoder.aggregates} == {"", "amount"}
    assert any("giving the target away: 'edges.flag'" in line for line in encoder.remarks)
    _, encoder = fitted(graph, "bad", column="edges.flag=keep", ignore="amount")
    assert {aggregate.column for aggregate in encoder.aggregates} == {"", "flag"}


def test_a_table_that_only_one_class_has_rows_in_is_left_out():
    tables, truth = shop()
    gone = np.flatnonzero(truth == "yes")
    tables["farewells"] = pd.DataFrame({"customer_id": gone, "minutes": gone % 7 + 0.5})
    graph, encoder = fitted(nw.read_graph(tables=tables), "customers.churn")
    assert "farewells" not in encoder.encoders
    assert "farewells" in fitted(graph, "churn", column="farewells.*=keep")[1].encoders
    assert "products" not in fitted(graph, "churn", ignore="orders.*")[1].encoders


def test_a_key_that_stands_for_the_class_is_not_followed():
    tables, truth = shop()
    tables["customers"]["state_id"] = (truth == "yes") + 1
    tables["states"] = {"state_id": [1, 2]}
    _, encoder = fitted(nw.read_graph(tables=tables), "customers.churn")
    assert "states" not in {step.end for path in encoder.label_paths for step in path}
    assert any("giving the target away: 'states.*'" in line for line in encoder.remarks)


def test_a_wide_schema_stays_within_the_budget():
    rng, tables = np.random.default_rng(0), {"customers": shop(30)[0]["customers"]}
    for number in range(60):
        columns = {f"x{k}": rng.normal(size=90) for k in range(3)}
        tables[f"log{number}"] = {"customer_id": rng.integers(30, size=90), **columns}
    _, encoder = fitted(nw.read_graph(tables=tables), "customers.churn")
    assert MOST_COLUMNS <= encoder.width <= MOST_COLUMNS + 10
    assert any("the rest is left out" in line for line in encoder.remarks)


def test_pyg_s_edge_attr_is_read():
    data = pytest.importorskip("torch_geometric.data")
    edges, attributes = torch.tensor([[0, 0, 1, 2], [1, 2, 2, 3]]), torch.rand(4, 2)
    graph = nw.read_graph(data.Data(torch.rand(4, 3), edges, attributes), directed=True)
    encoder = fit_encoder(graph, replace(FeatureOptions(), column="edge_attr=vector"))
    own = encoded(graph, encoder, "edges", "edge_attr")
    found = values(graph, encoder, "edges (source).edge_attr")
    np.testing.assert_allclose(found[:3], [own[:2].mean(0), own[2], own[3]], atol=2e-5)


def test_the_names_in_a_short_lookup_table_are_a_category():
    tables, _ = shop(60)
    orders = tables["orders"]
    orders["channel_id"], names = pd.factorize(orders.pop("channel"), sort=True)
    tables["channels"] = pd.DataFrame({"id": range(3), "name": names})
    graph, encoder = fitted(nw.read_graph(tables=tables), "customers.churn")
    shares = pd.crosstab(orders.customer_id, orders.channel_id, normalize="index")
    found = values(graph, encoder, "orders > channels.name")[:, :3]
    np.testing.assert_allclose(np.sort(found), np.sort(shares), atol=2e-5)
