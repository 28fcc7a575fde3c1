import pandas as pd
import pytest
import torch

import nodewise as nw
from nodewise.cli import main
from nodewise.selection.clusters import representatives
from tests.graphs import knowing, papers, read


def test_each_cluster_without_a_centre_gets_its_middle_row_the_largest_first():
    sizes, middles = [5, 41, 21, 11], [0.0, 10.0, 20.0, 30.0]
    rows = torch.cat([m + torch.linspace(-1, 1, n) for n, m in zip(sizes, middles, strict=True)])
    ones = torch.ones(len(rows))
    picked = representatives(rows[:, None], ones, ones, torch.tensor([[20.0]]), 3, seed=0)
    assert rows[picked].tolist() == pytest.approx([10, 30, 0], abs=1e-5)


def test_three_suggestions_find_all_three_topics():
    """Three random nodes do so two times in nine."""
    nodes, edges, truth = papers(taste=8)
    for seed in range(4):
        assert set(truth[nodes.id.isin(nw.suggest(read(nodes, edges), 3, seed=seed))]) == set("abc")


def test_a_later_round_picks_unlabelled_nodes_that_the_model_doubts():
    nodes, edges, truth = papers()
    model = nw.NodeClassifier().fit(graph := knowing(nodes, edges, truth, range(20)), "label")
    picked = nodes.id.isin(nw.suggest(graph, 30, model=model)).to_numpy()
    sure = model.predict_proba(graph).max(1)
    assert picked.sum() == 30 and not picked[:20].any()
    assert sure[picked].mean() < sure.mean() - 0.05
    assert set(nw.suggest(graph, 580, target="label", random=True)) == set(nodes.id[20:])
    with pytest.raises(nw.InputError, match="only 580 nodes have no label"):
        nw.suggest(graph, 581, model=model)


def test_without_features_each_community_gets_a_label():
    pairs = [(10 * c + a, 10 * c + b) for c in range(5) for a in range(10) for b in range(a)]
    edges = pd.DataFrame([*pairs, (0, 10), (20, 30)], columns=["source", "target"])
    assert sorted(nw.suggest(nw.read_graph(edges=edges), 5) // 10) == [0, 1, 2, 3, 4]


def run(*words):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, words)))
    return stop.value.code


def test_the_table_goes_back_in_as_labels_and_is_never_overwritten(tmp_path):
    nodes, edges, truth = papers(200)
    nodes = nodes.assign(title=[f"Paper {n}" for n in range(200)])
    nodes.to_parquet(tmp_path / "nodes.parquet")
    edges.to_csv(tmp_path / "edges.csv", index=False)
    graph = "--nodes", tmp_path / "nodes.parquet", "--edges", tmp_path / "edges.csv"
    asking = "suggest", *graph, "--count", 15, "--target", "topic", "--out", tmp_path / "ask.csv"
    assert run(*asking) == 0
    table = pd.read_csv(tmp_path / "ask.csv")
    assert list(table) == ["id", "topic", "shown_as"] and table.topic.isna().all()
    assert table.shown_as.tolist() == [f"Paper {name[1:]}" for name in table.id]

    table["topic"] = table.id.map(dict(zip(nodes.id, truth, strict=True)))
    table.to_csv(tmp_path / "ask.csv", index=False)
    assert run(*asking, "--overwrite") == 2
    labelled = *graph, "--labels", tmp_path / "ask.csv"
    assert run("fit", *labelled, "--target", "topic", "--out", tmp_path / "run") == 0
    assert "shown_as" not in (tmp_path / "run" / "metrics.json").read_text()
    assert (pd.read_csv(tmp_path / "run" / "predictions.csv").status == "known").sum() == 15

    assert (
        run("suggest", tmp_path / "run", *labelled, "--count", 9, "--out", tmp_path / "2.csv") == 0
    )
    again = pd.read_csv(tmp_path / "2.csv")
    assert list(again)[:2] == ["id", "topic"] and len({*again.id} - {*table.id}) == 9
