from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import nodewise as nw
from nodewise.links import shortlist
from nodewise.links.efforts import EFFORTS
from nodewise.links.graph import Pairs
from nodewise.links.summary import verdict
from nodewise.links.walks import Walk
from tests.links.graphs import communities, fast, features_of, link_graph, messages, purchases

NODES, EDGES = communities()
GRAPH = nw.read_graph(nodes=NODES, edges=EDGES)
CLUB = NODES.set_index("id").club
KNOWN = {
    *zip(EDGES.source, EDGES.target, strict=True),
    *zip(EDGES.target, EDGES.source, strict=True),
}


@pytest.fixture(scope="module")
def model():
    return nw.LinkPredictor().fit(GRAPH)


def pairs_in(table):
    return list(zip(table["source"], table["target"], strict=True))


def test_recommendations_are_the_best_of_all_unlinked_pairs(model):
    found = pd.DataFrame(model.recommend(GRAPH, top=3))
    assert list(found) == ["source", "target", "score", "rank"]
    assert found.source.tolist() == np.repeat(NODES.id, 3).tolist()
    assert found["rank"].tolist() == [1, 2, 3] * len(NODES)
    assert (CLUB[found.source].values == CLUB[found.target].values).all()
    unlinked = [(a, b) for a in NODES.id for b in NODES.id if a != b and (a, b) not in KNOWN]
    scored = pd.DataFrame(model.predict_table(GRAPH, unlinked))
    best = scored.groupby("source", sort=False).score.nlargest(3)
    np.testing.assert_allclose(found.score, best, rtol=1e-4)
    assert not KNOWN & set(pairs_in(found))
    assert KNOWN & set(pairs_in(model.recommend(GRAPH, top=3, repeats=True)))
    # The generator's chances within a group average 0.34.
    inside = scored[CLUB[scored.source].values == CLUB[scored.target].values]
    assert 0.2 < inside.score.mean() < 0.45 and scored.score.drop(inside.index).mean() < 0.01


def test_a_shortlist_finds_them_too_and_is_filled_up(model, monkeypatch):
    exact = model.recommend(GRAPH, top=3)
    monkeypatch.setattr(shortlist, "FEW_TARGETS", 0)
    graph = nw.read_graph(nodes=NODES, edges=EDGES)
    np.testing.assert_allclose(model.recommend(graph, top=3)["score"], exact["score"], rtol=1e-4)
    bare = nw.read_graph(EDGES)
    many = pd.DataFrame(fast(bare).recommend(bare, top=40))  # more than a component holds
    assert set(many.groupby("source").target.nunique()) == {40} and not KNOWN & set(pairs_in(many))


@pytest.mark.parametrize("name", ["auto", "gcn", "gat", "sage"])
def test_a_known_link_scores_as_if_it_were_absent_and_survives_saving(name, model, tmp_path):
    if name != "auto":
        model = fast(GRAPH, model=name, epochs=12)
    assert model.metrics_["auc"] > 0.85
    model.save(tmp_path / "model.safetensors")
    assert b"n101" not in (tmp_path / "model.safetensors").read_bytes()
    loaded, scores = nw.load(tmp_path / "model.safetensors"), model.predict(GRAPH, EDGES)
    for row in (0, 50, 200):
        without = nw.read_graph(nodes=NODES[::-1], edges=EDGES.drop(index=row))
        turned = [(EDGES.target[row], EDGES.source[row])]
        assert loaded.predict(without, turned) == pytest.approx(scores[row], rel=1e-3)


def test_the_same_seed_gives_the_same_bytes_in_any_order_of_the_edges(tmp_path):
    for name, edges in (("a", EDGES), ("b", EDGES[::-1])):
        fast(nw.read_graph(nodes=NODES, edges=edges)).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("few", [0, 1000])
def test_a_node_without_links_is_answered_from_its_columns(model, few, monkeypatch):
    monkeypatch.setattr(shortlist, "FEW_TARGETS", few)
    nodes = pd.concat([NODES, pd.DataFrame({"id": ["new"], "club": ["club 4"]})])
    graph = nw.read_graph(nodes=nodes, edges=EDGES)
    found = model.recommend(graph, 5, only="new", reasons=True)
    assert set(CLUB[found["target"]]) == {"club 4"} and set(found["reasons"]) == {"alike in: club"}
    others = model.recommend(graph, 1, only=NODES.id[NODES.club != "club 4"])
    assert "new" not in others["target"]


def test_reasons_name_true_common_neighbours(model):
    plain = nx.from_pandas_edgelist(EDGES)
    for source, target, _, reasons in model.explain(GRAPH, ["n3", "n8"], top=2):
        common = set(nx.common_neighbors(plain, source, target))
        kind, named = reasons.split(";")[0].split(": ")
        assert kind.startswith(f"{len(common)} shared" if common else "close to its neighbours")
        assert set(named.split(", ")) <= (common or set(plain[source]))


def test_threads_can_share_a_bound_model(model):
    live, ids = model.bind(GRAPH), NODES.id[:12].tolist()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda name: live.recommend(4, only=[name])["score"], ids))
    np.testing.assert_allclose(np.concatenate(found), live.recommend(4, only=ids)["score"], 1e-4)


def test_the_summary_ranks_held_out_links_against_all_candidates(model):
    held, figures = pd.DataFrame(model.held_out_table()), model.metrics_["validation"]
    rest = nx.from_pandas_edgelist(EDGES)
    rest.add_nodes_from(NODES.id)
    rest.remove_edges_from(pairs_in(held))
    assert len(held) == pytest.approx(2 * 0.1 * len(EDGES), abs=2)
    assert held.candidates.tolist() == [119 - rest.degree[node] for node in held.source]
    assert figures["mrr"] == pytest.approx((1 / held["rank"]).groupby(held.source).mean().mean())
    rivals = {
        "popularity": lambda _, target: rest.degree[target],
        "common_neighbors": lambda *pair: len(nx.common_neighbors(rest, *pair)),
    }
    for name, score in rivals.items():
        ranks = [
            pd.Series({n: score(a, n) for n in nx.non_neighbors(rest, a)}).rank(ascending=False)[b]
            for a, b in pairs_in(held)
        ]
        recall = (pd.Series(ranks) <= 10).groupby(held.source).mean().mean()
        assert figures["baselines"][name]["recall_at_10"] == pytest.approx(recall)


@pytest.mark.parametrize("name", ["auto", "gcn"])
@pytest.mark.parametrize("kind", ["regular", "poisson"])
def test_a_random_graph_scores_at_chance_and_the_summary_says_so(kind, name, monkeypatch):
    brief = replace(EFFORTS["normal"], links=6000, runs=1, ranked=100, refit_below=0)
    monkeypatch.setitem(EFFORTS, "normal", brief)
    plain = nx.gnm_random_graph(500, 1500, 1)
    if kind == "regular":
        plain = nx.random_regular_graph(6, 500, 1)
    graph, options = nw.read_graph(plain), {} if name == "auto" else {"epochs": 5}
    model = nw.LinkPredictor(model=name, **options).fit(graph)
    assert all(abs(one["auc"] - 0.5) < 0.1 for one in model.metrics_["candidates"])
    assert "no better than chance" in " ".join(verdict(model.metrics_))
    others = [p for p in nx.gnm_random_graph(500, 1500, 2).edges if not plain.has_edge(*p)]
    scores = model.predict(graph, [*plain.edges, *others])
    assert roc_auc_score(np.arange(len(scores)) < 1500, scores) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("each", [None, 8], ids=["any number", "eight each"])
def test_users_get_items_under_their_own_ids(each):
    bought = purchases(each=each)
    graph = nw.read_graph(bought, bipartite=True)
    model = fast(graph)
    found = pd.DataFrame(model.recommend(graph, 5, reasons=True))
    assert sorted(set(found.source)) == list(range(90))
    assert (found.target % 3 == found.source % 3).all()
    assert not set(pairs_in(found)) & set(zip(bought.user, bought.item, strict=True))
    named = found.reasons[0].removeprefix("often goes with: ").split(", ")
    assert set(map(int, named)) <= set(bought.item[bought.user == 0])
    swapped = pd.DataFrame({"item": found.target, "user": found.source})
    np.testing.assert_allclose(model.predict(graph, swapped), found.score, rtol=1e-4)
    with pytest.raises(nw.InputError, match="No target has the id '75'"):
        model.predict(graph, [(0, 75)])


def test_two_kinds_are_found_unasked_and_new_nodes_join_the_kind_that_they_resemble():
    bought = purchases().map(str).radd("#").assign(item=lambda rows: rows.item + "i")
    users = {f"#{k}": ("user", f"taste {k % 3}") for k in range(91)}
    items = {f"#{k}i": ("item", f"taste {k % 3}") for k in range(61)}
    nodes = pd.DataFrame(
        [(k, *v) for k, v in (users | items).items()], columns=["id", "kind", "taste"]
    )
    graph = nw.read_graph(nodes=nodes, edges=bought)
    found = pd.DataFrame(fast(graph).recommend(graph, 100))
    assert set(found.source) == set(users) and set(found.target) == set(items)
    assert {items[k][1] for k in found.target[found.source == "#90"][:5]} == {"taste 0"}


def test_direction_is_learned():
    _, edges = communities(count=90, groups=3)  # from the lower number to the higher
    graph = nw.read_graph(edges, directed=True)
    model = fast(graph)
    forward, backward = (
        model.predict(graph, rows) for rows in (edges.values, edges.values[:, ::-1])
    )
    assert (forward > backward).mean() > 0.85


def test_with_times_a_pair_sees_only_the_past_and_the_latest_are_held_out():
    sent = messages()
    graph = nw.read_graph(sent, directed=True)
    model = fast(graph, time="sent")
    asked = sent[700:]
    scores = model.predict(graph, asked)
    others = model.predict(graph, asked.assign(target=(asked.target + 7) % 40))
    assert roc_auc_score(np.arange(400) < 200, np.append(scores, others)) > 0.75
    for row in (700, 801, 899):
        past = nw.read_graph(sent[sent.sent < sent.sent[row]], directed=True)
        assert model.predict(past, sent.loc[[row]]) == pytest.approx(scores[row - 700], rel=1e-4)
    latest = sent.sent >= sent.sent[810]
    assert set(pairs_in(model.held_out_table())) == {*pairs_in(sent[latest])} - {
        *pairs_in(sent[~latest])
    }
    assert model.metrics_["with_repeats"]["links"] == len({*pairs_in(sent[latest])})
    last = sent.iloc[-1]
    assert model.recommend(graph, 1, only=last.target, repeats=True)["target"] == [last.source]
    with pytest.raises(nw.InputError, match="must hold dates"):
        model.predict(graph, asked.assign(sent=5))


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        (EDGES[:5], {}, "at least 10"),
        (EDGES, {"layers": 3}, "--layers needs a network"),
        (EDGES, {"time": "when"}, "no column 'when'"),
        (messages(), {"time": "sent", "model": "gcn"}, "cannot keep to the links before"),
        (messages().assign(sent=1), {"time": "sent"}, "too few different values"),
        (messages().assign(sent="03/04/2020"), {"time": "sent"}, "day or the month could"),
        (
            messages().assign(sent=["soon", *map(str, range(899))]),
            {"time": "sent"},
            "'soon' is not a time",
        ),
        (messages().assign(sent=[None, *range(899)]), {"time": "sent"}, "blank in data row 1"),
        (EDGES, {"bipartite": True}, "both a source and a target"),
    ],
)
def test_bad_input_is_refused(edges, options, message):
    with pytest.raises(nw.InputError, match=message):
        fast(nw.read_graph(edges), **options)


def test_customers_and_products_are_not_taken_for_one_kind_because_their_numbers_overlap():
    with pytest.raises(nw.InputError, match=r"look like two kinds.*Add --bipartite"):
        fast(nw.read_graph(purchases(), src="user", dst="item"))


def test_unused_dates_are_pointed_out_and_what_does_not_apply_is_not_said():
    bought = pd.concat([purchases()] * 2).rename(columns={"user": "source", "item": "target"})
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(bought)), "D")
    graph = nw.read_graph(bought.assign(placed=days), bipartite=True)
    plain, dated = (" ".join(fast(graph, time=t).fitted_.data["remarks"]) for t in (None, "placed"))
    assert "add --time placed" in plain and "merged" in plain and "undirected" not in plain
    assert "add --time" not in dated and "merged" not in dated


def test_with_times_the_shortlist_has_what_is_popular_now(monkeypatch):
    """Targets 1 to 40 are the old favourites. Only strangers to node 0 have linked to 41."""
    monkeypatch.setattr(shortlist, "FEW_TARGETS", 0)
    sources, targets = np.arange(50, 3050), np.append(np.arange(2940) % 40 + 1, [41] * 60)
    graph = link_graph(Pairs(sources, targets, np.arange(3000.0)), 3050)
    _, listed = shortlist.Shortlist(features_of(graph), Walk(4, (9,)))(np.array([0]), 1, False)
    assert graph.popularity[41] < graph.popularity[1:41].min()
    assert 41 in listed.target and listed.size < 10


def test_few_links_get_no_figure_and_no_links_still_get_answers():
    model = fast(nw.read_graph(nx.path_graph(12)))
    assert model.metrics_["expected"]["value"] is None and model.metrics_["expected"]["withheld"]
    assert len(model.recommend(nw.read_graph(nodes=NODES[["id"]][:4]), 9)["rank"]) == 12
    assert len(model.recommend(nx.complete_graph(4))["rank"]) == 0
    assert len(model.predict(nx.complete_graph(4), [])) == 0
