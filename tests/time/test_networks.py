"""Named networks on dated examples: what is sampled, and that its messages are used."""

import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from nodewise.graph.history import History
from tests.time.shop import days, shop

pytestmark = pytest.mark.filterwarnings("ignore::nodewise.errors.ChangedInputWarning")
TABLES = shop(customers=30)
ORDERS = TABLES["orders"]


@pytest.fixture(scope="module")
def model():
    graph = nw.read_graph(tables=TABLES, forecast="count(orders)", per="customers", horizon="30d")
    return nw.NodeRegressor(model="sage", layers=3, fanout=3, epochs=2).fit(graph)


@pytest.mark.parametrize("fanout", [1, 4, None])
def test_the_latest_rows_match_a_search_of_every_row(fanout):
    rng = np.random.default_rng(0)
    owners, times = rng.integers(-1, 6, 90), rng.integers(20, size=90).astype(float)
    asked, cutoffs = rng.integers(-1, 8, 70), rng.integers(-1, 22, 70).astype(float)
    history = History.of(owners, times, 8).without(np.array([3, 4]))
    indptr, rows, when = history.latest(asked, cutoffs, fanout)
    np.testing.assert_array_equal(when, times[rows])
    for at, (owner, cutoff) in enumerate(zip(asked, cutoffs, strict=True)):
        seen = [r for r in range(90) if 0 <= owners[r] == owner and times[r] < cutoff]
        wanted = sorted(set(seen) - {3, 4}, key=lambda row: (times[row], row))[-(fanout or 90) :]
        assert rows[indptr[at] : indptr[at + 1]].tolist() == wanted


def test_a_far_hop_is_cut_off_at_the_examples_time(model):
    graph = model.read_graph(tables=TABLES, as_of=days(200))
    trees = model.predictor_.inputs(graph, None).neighbors
    (far,) = (
        sampled
        for branch, sampled in zip(trees.branches, trees.sample(), strict=True)
        if branch.table == "orders" and branch.route.down[0].parent == "stores"
    )
    earlier = ORDERS[ORDERS.placed < days(200)].sort_values("placed").groupby("store_id").tail(3)
    found = ORDERS.iloc[far.rows]
    assert set(zip(found.store_id, found.placed, strict=True)) == set(
        zip(earlier.store_id, earlier.placed, strict=True)
    )


def test_saving_and_the_order_of_rows_change_nothing(model, tmp_path):
    model.save(tmp_path / "model")
    shuffled = {name: TABLES[name].sample(frac=1, random_state=0) for name in ("orders", "lines")}
    again = nw.load(tmp_path / "model").predict(nw.read_graph(tables=TABLES | shuffled))
    np.testing.assert_allclose(again, model.predict(nw.read_graph(tables=TABLES)), atol=1e-4)


def test_an_events_effect_is_that_of_deleting_it():
    tables = {name: TABLES[name] for name in ("customers", "orders")}
    graph = nw.read_graph(tables=tables, forecast="count(orders)", per="customers", horizon="30d")
    model = nw.NodeRegressor(model="gat", epochs=2).fit(graph)
    why = model.explain(model.read_graph(tables=tables, as_of="2023-07-01"), "c3")
    event = next(row for row in why.rows if "," not in row.id)
    without = tables | {"orders": ORDERS[ORDERS.order_id != event.id]}
    after = model.predict(model.read_graph(tables=without, as_of="2023-07-01"))[3]
    assert abs(event.effect) > 1e-3
    assert event.effect == pytest.approx(why.value - after, abs=1e-5)


def test_a_network_learns_what_no_summary_holds():
    """Summaries read no free text."""
    rng, count = np.random.default_rng(0), 500
    angry = rng.random(count) < 0.5
    filler = [" ".join(f"word{k}" for k in rng.integers(30, size=6)) for _ in range(count)]
    notes = np.char.add(np.where(angry, "awful service ", "lovely service "), filler)
    ids, when = [f"c{k}" for k in range(count)], np.arange(count)
    tickets = pd.DataFrame({"customer_id": ids, "opened_on": days(when), "note": notes})
    tables = {
        "customers": pd.DataFrame({"customer_id": ids, "age": rng.integers(18, 80, count)}),
        "tickets": tickets,
    }
    labels = pd.DataFrame({"customer_id": ids, "when": days(when + 5), "left": angry})
    graph = nw.read_graph(tables=tables, labels=labels, per="customers")
    fits = {"model": "sage"}, {"effort": "fast", "epochs": 3}
    found = [nw.NodeClassifier(**options).fit(graph, "left").metrics_ for options in fits]
    assert found[0]["validation"]["auc"] > 0.95
    assert found[1]["validation"]["auc"] < 0.7
