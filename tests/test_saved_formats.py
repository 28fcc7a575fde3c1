"""Files written by a released version must open, whole, in this one. Never regenerate them.

The classifier blends every kind of member, over most kinds of column. The models of the shop
graph add the other tasks, columns and networks:

    binary      a split; sets; bags, formatted numbers, day-first dates, long and unspaced text
    amounts     regression with intervals, by trees, propagation and a network that sees labels
    topics      delimited multi-label, by the same three
    flags       several target columns; weighted structure features; dot attention
    matrix      a 0/1 target matrix with masks; sparse vectors; mean-pool
    sentences   a sentence model, for which ``letters`` stands in; the gcn aggregator
    hashed      an embedder of a graph without features

Format 2's models are in a folder of their own, with their tables and the answers that they gave.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from nodewise.features.blocks import sentences
from nodewise.features.paths import encoder
from nodewise.links import model as link_model
from nodewise.members import kinds
from nodewise.pipeline.file import read_model

FOLDER = Path(__file__).parent / "fixtures"
SOURCES = [
    {"nodes": FOLDER / "nodes.csv", "edges": FOLDER / "edges.csv"},
    {"graph": FOLDER / "format-1.tables.store"},
]


FORMAT_2 = FOLDER / "format-2"
MODELS = {
    **dict.fromkeys(["nodes", "embedder", "links-gcn"], SOURCES[0]),
    **{name: {"tables": FORMAT_2 / "films"} for name in ("films", "words")},
    "rings": {"tables": FORMAT_2 / "rings"},
    **{
        name: {"tables": FORMAT_2 / "shop"} for name in ("customers", "orders", "forecast", "links")
    },
}


def unchanged_rows(model, graph):
    """Format 1's expected outputs for known rows were made with their own labels as evidence."""
    if model.kind == "embedder" or not model.predictor_.uses_labels:
        return np.ones(graph.num_nodes, bool)
    return ~model.predictor_.target.read(graph).evidence


@pytest.mark.parametrize("source", SOURCES, ids=["tables", "store"])
@pytest.mark.parametrize(
    ("kind", "method", "columns"),
    [
        ("classifier", "predict_proba", ["p_a", "p_b", "p_c"]),
        ("regressor", "predict", "value"),
        ("embedder", "transform", ["dim_0", "dim_1", "dim_2"]),
    ],
)
def test_format_1_gives_what_it_gave(kind, method, columns, source):
    expected = pd.read_csv(FOLDER / "format-1.expected.csv")
    model = nw.load(FOLDER / f"format-1.{kind}.safetensors")
    graph = model.read_graph(**source)
    assert list(graph.ids[:]) == list(expected.id)
    rows = unchanged_rows(model, graph)
    found = getattr(model, method)(graph)
    np.testing.assert_allclose(found[rows], expected[columns][rows], atol=1e-4)


def letters(name, texts):
    counts = np.array([[1 + text.count(c) for c in "aeo"] for text in texts], np.float32)
    return counts / np.linalg.norm(counts, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("name", "method"),
    [
        *((name, "predict_proba") for name in ("binary", "topics", "flags", "matrix", "sentences")),
        ("amounts", "predict"),
        ("hashed", "transform"),
    ],
)
def test_every_task_and_column_of_format_1_survives_loading_and_saving(
    name, method, monkeypatch, tmp_path
):
    monkeypatch.setattr(sentences, "_embed", letters)
    expected = pd.read_csv(FOLDER / "format-1.shop.expected.csv", dtype=str, keep_default_na=False)
    source = {"nodes": FOLDER / "shop.nodes.csv", "edges": FOLDER / "shop.edges.csv"}
    upgraded = nw.load(FOLDER / f"format-1.{name}.safetensors")
    upgraded.save(tmp_path / "again.safetensors")
    for model in (upgraded, nw.load(tmp_path / "again.safetensors")):
        graph = model.read_graph(**({"graph": FOLDER / "shop.npz"} if name == "matrix" else source))
        outputs = getattr(model, method)(graph).reshape(graph.num_nodes, -1)
        rows = unchanged_rows(model, graph)
        np.testing.assert_allclose(
            outputs[rows], expected[rows].filter(like=f"{name}.").astype(float), atol=1e-4
        )
        for heading, cells in expected[rows].filter(like=f"{name}:").items():
            found = model.predict_table(graph)[heading.partition(":")[2]][rows]
            if name == "amounts":
                np.testing.assert_allclose(found, cells.astype(float), atol=1e-4)
            else:
                assert list(map(str, found)) == list(cells)


def answers_of(model, name):
    graph = model.read_graph(**MODELS[name])
    if model.kind == "embedder":
        return pd.DataFrame(model.transform(graph)[-30:], columns=list("abc"))
    table = model.recommend(graph, 1) if model.kind == "links" else model.predict_table(graph)
    return pd.DataFrame(table).drop(columns="known_label", errors="ignore")[-30:]


def saved_state(path):
    return json.dumps(read_model(path), default=lambda array: array.tolist(), sort_keys=True)


@pytest.mark.parametrize("name", MODELS)
def test_format_2_gives_what_it_gave(name, tmp_path):
    found = answers_of(nw.load(FORMAT_2 / f"{name}.safetensors"), name)
    found.to_csv(tmp_path / "found.csv", index=False)
    found, expected = map(pd.read_csv, [tmp_path / "found.csv", FORMAT_2 / f"{name}.expected.csv"])
    pd.testing.assert_frame_equal(found, expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("name", MODELS)
def test_what_is_saved_does_not_change_without_an_upgrade(name, tmp_path):
    """This fails if a field is added, dropped or renamed, and no step of the upgrade says so."""
    nw.load(FORMAT_2 / f"{name}.safetensors").save(tmp_path / "again")
    assert saved_state(tmp_path / "again") == saved_state(FORMAT_2 / f"{name}.safetensors")


@pytest.mark.parametrize("name", ["customers", "forecast"])
def test_a_store_of_several_tables_still_opens(name):
    model = nw.load(FORMAT_2 / f"{name}.safetensors")
    stored, listed = model.read_graph(FORMAT_2 / "shop.store"), model.read_graph(**MODELS[name])
    np.testing.assert_allclose(model.predict(stored), model.predict(listed), rtol=1e-5)


def test_every_kind_of_member_and_aggregate_has_a_fixture():
    states = " ".join(saved_state(path) for path in FORMAT_2.glob("*.safetensors"))
    wanted = [*kinds._KINDS, *link_model._KINDS, *encoder.KINDS]
    assert [kind for kind in wanted if f'"kind": "{kind}"' not in states] == []
