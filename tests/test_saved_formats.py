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
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from nodewise.features.blocks import sentences

FOLDER = Path(__file__).parent / "fixtures"
SOURCES = [
    {"nodes": FOLDER / "nodes.csv", "edges": FOLDER / "edges.csv"},
    {"graph": FOLDER / "format-1.tables.store"},
]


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
