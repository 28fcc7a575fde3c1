"""Results come back in the types that went in, and a score is never of training rows."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nodewise as nw
from tests.graphs import communities, read

QUICK = {"model": "gcn", "epochs": 30, "lr": 0.05}


def labelled(kind):
    nodes, edges, truth = communities()
    values, dtype = {
        "whole": (np.unique(truth, return_inverse=True)[1] * 10, "Int64"),
        "boolean": (truth == "a", "boolean"),
        "text": (truth, "str"),
        "number": (nodes.x.to_numpy() + 0.25, "float64"),
    }[kind]
    known = nodes.label.notna() & (nodes.index > 0)  # the first cell is blank
    return nodes.assign(label=pd.Series(values, dtype=dtype).where(known)), edges, values


@pytest.mark.parametrize("kind", ["whole", "boolean", "text"])
def test_classes_keep_their_type(kind, tmp_path):
    nodes, edges, values = labelled(kind)
    nodes.to_csv(tmp_path / "nodes.csv", index=False)
    for graph in read(nodes, edges), read(tmp_path / "nodes.csv", edges):
        model = nw.NodeClassifier(**QUICK).fit(graph, "label")
        assert (model.predict(graph) == values).mean() > 0.8
        assert model.classes_.tolist() == sorted(set(values.tolist()))
        assert {type(x) for x in model.predict(graph).tolist()} == {type(values.tolist()[0])}


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [("whole", pl.Int64), ("boolean", pl.Boolean), ("text", pl.String), ("number", pl.Float64)],
)
def test_tables_load_into_polars_and_pandas(kind, dtype):
    nodes, edges, values = labelled(kind)
    estimator = nw.NodeRegressor if kind == "number" else nw.NodeClassifier
    model = estimator(**QUICK).fit(graph := read(nodes, edges), "label")
    known = nodes.label.notna().to_numpy()
    frame = pl.DataFrame(model.predict_table(graph))
    assert frame.schema["prediction"] == frame.schema["known_label"] == dtype
    assert frame["known_label"].drop_nulls().to_list() == values[known].tolist()
    frame.write_parquet(io.BytesIO())
    column = pd.DataFrame(model.predict_table(graph)).known_label
    assert column.notna().tolist() == known.tolist()
    assert (column[known] == values[known]).all()


def test_score_leaves_out_the_rows_that_were_learned_from(tmp_path):
    nodes, edges, truth = communities(signal=0.3)
    model = nw.NodeClassifier(**QUICK).fit(graph := read(nodes, edges), "label")
    with pytest.raises(nw.InputError, match="learned from"):
        model.score(graph)
    blank, whole = nodes.label.isna(), read(nodes.assign(label=truth), edges)
    right = (model.predict(graph) == truth)[blank].mean()
    assert model.score(whole) == pytest.approx(right)

    model.save(tmp_path / "model")
    loaded = nw.load(tmp_path / "model")
    with pytest.raises(nw.InputError, match="only="):
        loaded.score(whole)
    assert loaded.score(whole, only=nodes.id[blank]) == pytest.approx(right)


def test_another_graph_with_the_same_ids_is_scored_whole():
    nodes, edges, truth = communities()
    model = nw.NodeClassifier(**QUICK).fit(read(nodes, edges), "label")
    names = dict(zip(nodes.id, np.random.default_rng(0).permutation(nodes.id), strict=True))
    other = read(nodes.assign(id=nodes.id.map(names), label=truth), edges.map(names.get))
    assert model.score(other) == pytest.approx((model.predict(other) == truth).mean())
