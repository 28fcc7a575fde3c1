"""Files written by a released version must open, whole, in this one. Never regenerate them.

The classifier blends every kind of member, over most kinds of column.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nodewise as nw

FOLDER = Path(__file__).parent / "fixtures"
SOURCES = [
    {"nodes": FOLDER / "nodes.csv", "edges": FOLDER / "edges.csv"},
    {"graph": FOLDER / "format-1.tables.store"},
]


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
    np.testing.assert_allclose(getattr(model, method)(graph), expected[columns], atol=1e-4)
