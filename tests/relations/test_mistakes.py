"""Ordinary slips with several tables end in a refusal, and never in a flattering score."""

import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from nodewise.errors import ChangedInputWarning, InputError
from nodewise.features.paths.fit import fit_encoder
from nodewise.features.target import infer_target
from nodewise.graph.naming import aimed
from nodewise.options.supervised import FitOptions
from tests.relations.shop import shop
from tests.time import shop as dated

TABLES, TRUTH = shop(200)
ORDERS = TABLES["orders"]
NAMED = {"model": "sage", "epochs": 1}


def written(folder, tables):
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def churn():
    return nw.NodeClassifier(**NAMED).fit(nw.read_graph(tables=TABLES), "churn")


@pytest.fixture(scope="module")
def forecast():
    tables = dated.shop(customers=30)
    graph = nw.read_graph(tables=tables, forecast="any(orders)", per="customers", horizon="30d")
    return tables, nw.NodeClassifier(effort="fast", epochs=1).fit(graph)


def test_labels_that_lie_among_the_tables_are_not_one_of_them(tmp_path):
    tables = dated.shop(customers=10)
    written(tmp_path, tables | {"outcomes": dated.dated_labels(tables)})
    graph = nw.read_graph(tables=tmp_path, labels=tmp_path / "outcomes.csv", per="customers")
    assert graph.database.tables.keys() == {*tables, "dated examples"}
    assert "buys" in graph.table


def test_an_earlier_runs_files_are_not_tables(tmp_path, churn):
    written(tmp_path, TABLES | {"held_out": pd.DataFrame(churn.held_out_table())})
    (tmp_path / "metrics.json").write_text('{"nodewise": "0.3.0"}')
    assert nw.read_graph(tables=tmp_path).database.tables.keys() == TABLES.keys()


@pytest.mark.parametrize("kind", ["note", "tags"])
def test_words_in_another_table_that_give_the_label_away_are_left_out(kind):
    customers, rng = TABLES["customers"].copy(), np.random.default_rng(0)
    known = customers.churn.notna()
    if kind == "note":
        words = np.where(TRUTH == "yes", "closed since they left", "checked and they stay")
        words = np.where(known, words, "still open")[ORDERS.customer_id]
        told = [f"{word} by agent number {rng.integers(500)} today" for word in words]
    else:
        sets = pd.Series(rng.choice(["a|b", "b", "c|a", "b|c"], len(known)))
        customers["churn"], told = sets.where(known), sets[ORDERS.customer_id].to_numpy()
    honest = [f"left at door number {n} of the house" for n in rng.integers(500, size=len(told))]
    orders = ORDERS.assign(told=told, honest=honest)
    graph = nw.read_graph(tables=TABLES | {"customers": customers, "orders": orders})
    graph, names = aimed(graph, "churn")
    encoder = fit_encoder(graph, FitOptions(), infer_target(graph, names, FitOptions())[0])
    read = {block.name for block in encoder.encoders["orders"].blocks}
    assert read == {"amount", "channel", "honest"}


def test_an_edge_listed_both_ways_is_held_out_whole():
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(rng.integers(80, size=(300, 2)), columns=["source", "target"])
    edges = edges.assign(amount=rng.random(300), noise=rng.integers(2, size=300))
    edges = pd.concat([edges, edges.rename(columns={"source": "target", "target": "source"})])
    model = nw.NodeClassifier(effort="fast", epochs=1).fit(nw.read_graph(edges=edges), "noise")
    assert model.metrics_["expected"]["value"] < 0.62


def test_keys_that_no_longer_join_are_refused(churn):
    for keys in (None, ORDERS.customer_id + 1_000):
        with pytest.raises(InputError, match=r"orders.customer_id' names no row .* 100%"):
            churn.read_graph(tables=TABLES | {"orders": ORDERS.assign(customer_id=keys)})
    with pytest.warns(ChangedInputWarning, match="has no rows"):
        churn.read_graph(tables=TABLES | {"orders": ORDERS[:0]})
    with pytest.warns(ChangedInputWarning, match="names no row"):
        few = churn.read_graph(tables=TABLES | {"customers": TABLES["customers"][:5]})
    assert few.num_nodes == 5


def test_a_forecast_refuses_a_blanked_column_of_its_entities(forecast):
    tables, model = forecast
    with pytest.raises(InputError, match=r"customers.age' is blank"):
        model.read_graph(tables=tables | {"customers": tables["customers"].assign(age=None)})


@pytest.mark.filterwarnings("ignore::nodewise.errors.ChangedInputWarning")
def test_a_model_is_not_asked_another_question(forecast, churn):
    tables, model = forecast
    others = {"horizon": "7d"}, {"forecast": "count(orders)"}, {"per": "stores"}, {"time": "none"}
    for other in (*others, {"label_delay": "1d"}):
        with pytest.raises(InputError, match="The model was fitted with"):
            model.read_graph(tables=tables, **other)
    same = {"forecast": "any(orders)", "per": "customer", "horizon": "30d", "time": "placed"}
    assert model.read_graph(tables=tables, **same).num_nodes == 30
    with pytest.raises(InputError, match="--horizon 30d"):
        model.predict(nw.read_graph(tables=tables, **same | {"horizon": "7d"}))
    with pytest.raises(InputError, match="without --time"):
        churn.read_graph(tables=TABLES, time="amount")


def test_options_that_would_do_nothing_are_refused():
    with pytest.raises(InputError, match="--weight is for one edge table"):
        nw.read_graph(tables=TABLES, weight="amount")
    with pytest.raises(InputError, match="--schema lists"):
        nw.read_graph(nodes=TABLES["customers"], schema="keys.yaml")
    with pytest.raises(InputError, match="--per is orders"):
        aimed(nw.read_graph(tables=TABLES, per="orders"), "customers.churn")
    for option in ({"horizon": "3d"}, {"label_delay": "3d"}, {"per": "customers"}):
        with pytest.raises(InputError, match="--task links takes no"):
            nw.LinkPredictor().fit(nw.read_graph(tables=TABLES, **option))


def test_ends_keep_their_names_when_the_columns_change_places():
    rng = np.random.default_rng(0)
    bought = pd.DataFrame(rng.integers(30, size=(200, 2)), columns=["user", "item"])
    graph = nw.read_graph(edges=bought, bipartite=True)
    model, turned = nw.LinkPredictor(effort="fast").fit(graph), bought[["item", "user"]]
    expected = model.predict(graph, bought.to_numpy()[:9])
    assert np.array_equal(model.predict(graph, turned[:9]), expected)
    assert np.array_equal(model.predict(graph, turned[:9].assign(note="a")), expected)
    assert np.allclose(model.predict(model.read_graph(edges=turned), bought[:9]), expected)
