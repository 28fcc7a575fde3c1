"""Tables from every source, and the keys that are found between them."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from nodewise.errors import InputError
from nodewise.features.paths.summary import describe_tables
from nodewise.graph.database import Key
from nodewise.graph.dating import dated_if_timed
from nodewise.graph.naming import aimed
from nodewise.io.prepare import prepare
from tests.relations.shop import KEYS, payments, rings, shop


def keys_of(graph):
    return graph.source.options.schema["tables"]


def written(tables, kind, folder):
    if kind == "sqlite":
        with closing(sqlite3.connect(folder / "shop.db")) as connection:
            for name, frame in tables.items():
                frame.to_sql(name, connection, index=False)
        return folder / "shop.db"
    if kind == "workbook":
        with pd.ExcelWriter(folder / "shop.xlsx") as book:
            for name, frame in tables.items():
                frame.to_excel(book, sheet_name=name, index=False)
        return folder / "shop.xlsx"
    for name, frame in tables.items():
        getattr(frame, f"to_{kind}")(folder / f"{name}.{kind}", index=False)
    return folder


@pytest.mark.parametrize("kind", ["frames", "csv", "parquet", "sqlite", "workbook", "store"])
def test_every_source_gives_the_same_keys(kind, tmp_path):
    tables, _ = shop(40)
    tables["customers"] = tables["customers"][::-1]
    if kind == "store":
        graph = prepare(tables=tables, out=tmp_path / "shop.store")
    else:
        graph = nw.read_graph(
            tables=tables if kind == "frames" else written(tables, kind, tmp_path)
        )
    assert keys_of(graph) == KEYS
    parents = graph.database.keys[Key("orders", "customer_id", "customers")]
    assert parents.tolist() == (39 - tables["orders"].customer_id).tolist()
    assert list(graph.database.tables["orders"].columns) == ["amount", "channel"]


def test_a_database_s_own_keys_are_believed(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a b?.db")) as connection:
        connection.executescript(
            'CREATE TABLE "the ""staff""" (nr INT PRIMARY KEY, boss REFERENCES "THE ""staff""");'
            'INSERT INTO "the ""staff""" VALUES (5, NULL), (6, 5), (7, 5);'
        )
    graph = nw.read_graph(tables=tmp_path / "a b?.db", directed=True)
    assert keys_of(graph) == {'the "staff"': {"pkey": "nr", "fkeys": {"boss": 'the "staff"'}}}
    assert graph.adjacency.to_scipy().toarray().tolist() == [[0, 1, 1], [0, 0, 0], [0, 0, 0]]


def test_a_repeated_primary_key_is_refused():
    tables, _ = shop(40)
    tables["products"].loc[3, "product_id"] = 1
    with pytest.raises(InputError, match=r"row 4, column 'product_id'.*'1' is repeated from row 2"):
        nw.read_graph(tables=tables)


def test_blank_keys_are_fine_and_dangling_ones_are_counted():
    tables, _ = shop(40)
    tables["orders"] = tables["orders"].astype({"customer_id": float})
    tables["orders"].loc[:4, "customer_id"] = [np.nan, np.nan, 900, 900, 901]
    graph = nw.read_graph(tables=tables, per="customers")
    key = next(key for key in describe_tables(graph)["keys"] if key["parent"] == "customers")
    assert (key["blank"], key["dangling"], graph.num_nodes) == (2, 3, 40)
    assert any("3 rows name 2 ids that customers lacks" in line for line in graph.source.remarks)


def test_numbers_that_only_fit_are_a_question_and_text_that_fits_is_a_key():
    tables, _ = shop(40)
    tables["orders"] = tables["orders"].rename(columns={"customer_id": "buyer"})
    with pytest.raises(InputError, match=r"Does orders\.buyer refer to customers.*--manifest"):
        nw.read_graph(tables=tables)
    tables["orders"]["buyer"] = "c" + tables["orders"].buyer.astype(str)
    tables["customers"]["id"] = "c" + tables["customers"].id.astype(str)
    assert keys_of(nw.read_graph(tables=tables))["orders"]["fkeys"]["buyer"] == "customers"


def test_small_numbers_are_no_key_and_a_name_without_values_is_a_question():
    tables, _ = shop(40)
    tables["orders"]["quantity"] = tables["orders"]["store_id"] = tables["orders"].order_id % 4 + 1
    assert keys_of(nw.read_graph(tables=tables)) == KEYS
    tables["orders"]["customer_id"] += 1000
    with pytest.raises(InputError, match="Its name says so, but 0%"):
        nw.read_graph(tables=tables)


def test_whole_graphs_and_things_without_a_table_are_recognised():
    assert keys_of(nw.read_graph(tables=rings(30)[0])) == {
        "graphs": {"pkey": "graph"},
        "nodes": {"pkey": "id", "fkeys": {"graph": "graphs"}},
        "edges": {"fkeys": {"source": "nodes", "target": "nodes"}},
    }
    pairs = {"paper": [0, 0, 1, 2], "author": [7, 8, 7, 9]}
    graph = nw.read_graph(
        tables={"papers": {"paper": [0, 1, 2]}, "paper_author": pairs}, per="papers"
    )
    assert graph.database.tables["authors"].ids.to_pylist() == [7, 8, 9]
    assert graph.adjacency.to_scipy().toarray().tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"customers": {"key": "id"}}, "only pkey, time_col and fkeys"),
        ({"clients": {"pkey": "id"}}, "has no table 'clients'"),
        ({"customers": {"pkey": "nr"}}, "has no column 'nr'"),
        ({"customers": {"pkey": ["id", "age"]}}, "a key is one column"),
        ({**KEYS, "products": {}}, "products, which has no primary key"),
    ],
)
def test_a_wrong_schema_is_named(schema, message):
    with pytest.raises(InputError, match=message):
        nw.read_graph(tables=shop(40)[0], schema=schema)


def test_two_tables_are_a_plain_graph():
    nodes, edges, _ = payments(30)
    edges = edges.assign(weight=edges.amount + 1)
    plain = nw.read_graph(nodes=nodes[:-1], edges=edges)
    graph = nw.read_graph(tables={"sent": edges, "accounts": nodes[:-1]})
    assert graph.ids.tolist() == plain.ids.tolist()
    assert (graph.adjacency.to_scipy() != plain.adjacency.to_scipy()).nnz == 0
    assert describe_tables(graph)["tables"]["accounts"]["rows"] == 29


def test_public_databases_need_no_options(shared):
    chinook = keys_of(nw.read_graph(tables=shared / "tables/chinook/chinook.sqlite"))
    assert sum(len(table.get("fkeys", ())) for table in chinook.values()) == 11
    assert chinook["Customer"]["fkeys"] == {"SupportRepId": "Employee"}
    grocery = keys_of(nw.read_graph(tables=shared / "tables/grocery"))
    assert grocery["transactions"] == {
        "fkeys": {"household_id": "demographics", "product_id": "products"}
    }
    assert grocery["coupon_redemptions"] == {"fkeys": {"household_id": "demographics"}}


@pytest.mark.parametrize("name", ["f1", "imdb", "acm", "esol"])
def test_the_keys_found_are_those_of_the_manifest(name, shared):
    folder = shared / "tables" / name
    files = [*folder.glob("*.parquet"), *folder.glob("db/*.parquet")]
    found = keys_of(nw.read_graph(tables={file.stem: file for file in files}))
    for table, keys in keys_of(nw.read_graph(tables=folder)).items():
        assert found[table] == {k: v for k, v in keys.items() if k != "time_col"}


def test_what_every_file_s_name_shares_hides_no_key():
    tables = {f"My shop - {name} 2024-01-15": frame for name, frame in shop(40)[0].items()}
    keys = keys_of(nw.read_graph(tables=tables))["My shop - orders 2024-01-15"]
    assert keys["fkeys"]["customer_id"] == "My shop - customers 2024-01-15"


def test_keys_that_a_database_left_out_are_found_by_name_and_values(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.executescript(
            "CREATE TABLE customers (id INT PRIMARY KEY, age, churn);"
            "CREATE TABLE products (product_id INT PRIMARY KEY, price);"
            "CREATE TABLE orders (order_id INT PRIMARY KEY, customer_id REFERENCES customers,"
            " product_id, amount, channel);"
        )
        for name, frame in shop(40)[0].items():
            frame.to_sql(name, connection, index=False, if_exists="append")
    assert keys_of(nw.read_graph(tables=tmp_path / "shop.db")) == KEYS


def test_a_table_in_two_files_and_a_column_of_referrers_are_questions():
    tables, _ = shop(40)
    products = tables.pop("products")
    with pytest.raises(InputError, match=r"products_1 or products_2.*make them one file"):
        nw.read_graph(tables=tables | {"products_1": products[:9], "products_2": products[9:]})
    tables["customers"]["Referred By"] = np.arange(40)[::-1] // 3 * 3
    with pytest.raises(InputError, match=r"Does customers\.Referred By refer to customers"):
        nw.read_graph(tables=tables)


def test_the_recurring_ids_of_a_lone_log_are_keys():
    log = shop(40)[0]["orders"].assign(amount_paid=lambda log: log.order_id % 30, till_id=1)
    assert keys_of(nw.read_graph(tables={"orders": log})) == {"orders": KEYS["orders"]}


@pytest.mark.parametrize("given_as", ["edges", "tables"])
def test_edges_go_by_their_own_ids_and_hold_a_target_that_the_nodes_lack(given_as):
    edges = payments(30)[1]
    edges.insert(0, "payment_id", [f"t{row}" for row in edges.index[::-1]])
    given = edges if given_as == "edges" else {"payments": edges}
    graph, columns = aimed(nw.read_graph(**{given_as: given}), "amount")
    assert (graph.ids.tolist(), columns) == (edges.payment_id.tolist(), ["amount"])
    assert not any("merged" in line for line in graph.source.remarks)


@pytest.mark.parametrize(
    ("blank", "options", "dated"),
    [
        (lambda row: row % 5 == 0, {}, False),
        (lambda row: row % 5 == 0, {"time": "time"}, True),
        (lambda row: (row % 5 == 0) | (row > 1170), {}, True),
        (lambda row: row % 5 > 0, {}, True),
        (lambda row: row > 900, {}, True),
        (lambda row: row < 0, {}, True),
    ],
    ids=["scattered", "asked", "and the last", "most", "the last", "none"],
)
def test_a_log_is_a_forecast_unless_its_blanks_are_scattered_through_time(blank, options, dated):
    _, edges, bad = payments()
    edges = edges.assign(
        time=edges.index, sign=np.where(blank(edges.index), np.nan, bad[edges.source])
    )
    graph = nw.read_graph(edges=edges.sample(frac=1, random_state=0), **options)
    graph, target = aimed(graph, "edges.sign")
    assert dated_if_timed(graph, (), target).dated == dated


def test_a_key_with_blanks_that_pandas_wrote_as_floats_is_followed(tmp_path):
    tables, _ = shop(40)
    orders = tables["orders"]
    orders["customer_id"] = orders.customer_id.where(orders.index > 0)
    graph = nw.read_graph(tables=written(tables, "csv", tmp_path))
    parents = graph.database.keys[Key("orders", "customer_id", "customers")]
    assert parents.tolist() == orders.customer_id.fillna(-1).tolist()


@pytest.mark.parametrize("odd", ["guest", "999999"])
def test_one_odd_id_makes_no_key_of_small_numbers(odd):
    tables, _ = shop(40)
    tables["customers"]["id"] = [*map(str, range(39)), odd]
    tables["orders"]["quantity"] = tables["orders"].order_id % 5 + 1
    assert keys_of(nw.read_graph(tables=tables)) == KEYS


def test_a_row_of_totals_is_refused():
    tables, _ = shop(40)
    products = tables["products"] = tables["products"].astype({"product_id": str})
    products.loc[20] = "Total", products.price.sum()
    with pytest.raises(InputError, match="'Total' holds the sums"):
        nw.read_graph(tables=tables)


def test_a_table_that_no_key_joins_need_not_be_given_again():
    tables, _ = shop(40)
    assert keys_of(nw.read_graph(tables=tables, schema=KEYS | {"notes": {}})) == KEYS
