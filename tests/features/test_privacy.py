"""A model file quotes no cell."""

import json

import numpy as np

import nodewise as nw
from nodewise.features.vocabulary import Vocabulary
from nodewise.pipeline.file import read_model
from tests.features.tables import table

rng = np.random.default_rng(0)
N = 120
SALARIES = rng.lognormal(10, 2, N).round(2)
COLUMNS = {
    "email": [f"zork{row // 2}@example.org" for row in range(N)],
    "referrer": [f"quux{row % 40}" for row in range(N)],
    "note": [f"spoke to plugh{row // 2} on day {row}" for row in range(N)],
    "tags": [f"xyzzy{row % 50}|xyzzy{row % 7}" for row in range(N)],
    "salary": [*SALARIES[1:], "frobozz"],
    "y": ["a", "b", None] * (N // 3),
}


def test_no_value_is_in_the_file_and_explanations_still_name_them(tmp_path):
    graph = table(**COLUMNS)
    for name in ("first", "second"):
        nw.NodeClassifier(model="gcn", hidden=4, epochs=3).fit(graph, "y").save(tmp_path / name)
    saved = (tmp_path / "first").read_bytes()
    assert saved == (tmp_path / "second").read_bytes()
    for word in ("zork", "quux", "plugh", "lugh", "xyzzy", "frobozz"):
        assert word.encode() not in saved
    text = json.dumps(read_model(tmp_path / "first"), default=np.ndarray.tolist)
    assert not [s for s in SALARIES if f" {s:.6g}" in text or f"[{s}" in text]

    model = nw.load(tmp_path / "first")
    assert len(model.predictor_.preprocessor.encoder.blocks) == 5
    named = {word.word for word in model.explain(graph, "n8").words}
    assert {"plugh4", "xyzzy8", "xyzzy1"} <= named


def test_two_models_share_no_hash():
    one, other = Vocabulary.of(["a", "b", "c"]), Vocabulary.of(["a", "b", "d"])
    assert not set(one.hashes) & set(other.hashes)
    assert one.find(["c", "d", "a", ""]).tolist() == [2, -1, 0, -1]
