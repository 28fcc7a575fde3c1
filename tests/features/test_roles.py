import numpy as np
import pytest
from scipy.sparse import csr_array

import nodewise as nw
from nodewise.errors import InputError
from nodewise.features.summary import describe
from nodewise.graph.build import build_graph
from tests.features.tables import column, fit, roles, table, target_of

rng = np.random.default_rng(0)
N = 60
COUNTS = (rng.random((N, 120)) < 0.35).astype(np.float32)
WORDS = ["red", "green", "blue", "large", "small", "round", "flat", "new", "old"]
ROLES = {
    "number": [
        rng.normal(size=N),
        rng.permutation(10**6)[:N].tolist(),
        (1_700_000_000 + rng.permutation(10**6)[:N]).tolist(),
        ["1,5", "2,25", "NA", None],
        ["$1,200.50", "$3"],
        ["1,250,000", "112", "114,105", "126", "105,012.5"],
        [1, 2, 3],
        [*(np.arange(30) / 4), "oops"],
    ],
    "boolean": [["TRUE", "false", None], ["yes", "no"], np.array([0, 1, 1])],
    "category": [
        ["M", "F"] * 3,
        ["x", None, "x"],
        ["02134", "10001", "02134"],
        ["New York", "Los Angeles"] * 3,
        ["1", "2", "3+"] * 3,
    ],
    "date": [["2020-01-31", "2021-02-01T10:00:00Z"], ["31/01/2020", "1/2/2021", "NA"]],
    "text": [
        ["the first paper", "another one entirely"],
        ["中国好声音", "北京大学图书馆", "上海市政府"],
        [", ".join(f"{w} thing number {at} here" for w in WORDS[:3]) for at in range(N)],
    ],
    "tags": [
        ["|".join(rng.choice(WORDS, 2)) for _ in range(N)],
        [", ".join(rng.choice(WORDS, 3)) for _ in range(N)],
        [("a", "b"), ("c",)],
        ["105,114,126", "112", "114,105", "126", "105,112,114,126"],
        ["[1, 5]", "[5]", "[2, 5, 9]"],
    ],
    "vector": [
        ["[0.5, -1]", "[2, 3e-2]", None],
        ["0.5 1 2", "1 2 3.5"],
        rng.normal(size=(N, 40)),
        np.eye(5),
        csr_array(COUNTS * rng.normal(size=COUNTS.shape)),
    ],
    "bag": [COUNTS, csr_array(COUNTS), [str(row.tolist()) for row in COUNTS]],
    "id-like": [
        [f"user{at}@example.org" for at in range(N)],
        rng.permutation(N) + 1000,
        rng.integers(10**14, 10**15, N).tolist(),
    ],
    "constant": [["a", "A"], ["1", "1.0"], np.ones((3, 4))],
    "empty": [[None, None], ["NA", "null"], np.full(3, np.nan)],
    "split": [["train", "test", "train", "val"]],
}


@pytest.mark.parametrize(("role", "cells"), [(r, c) for r, many in ROLES.items() for c in many])
def test_role(role, cells):
    assert roles(fit(table(c=cells))) == {"c": role}


def test_a_key_name_marks_whole_numbers_only():
    graph = table(user_id=[70, 3, 512], storeId=[4, 9, 4], paid=[70, 3, 512], grid_id=[0.5, 1.5, 2])
    assert list(roles(fit(graph)).values()) == ["id-like", "category", "number", "number"]


def test_a_copy_of_the_ids_is_no_feature():
    ids = [f"Person Number {at}" for at in range(30)]
    assert roles(fit(build_graph(ids, {"Label": column(ids)}, [0], [1]))) == {"Label": "id-like"}


def test_many_count_columns_are_one_bag():
    words = {f"w{at}": COUNTS[:, at].astype(int).tolist() for at in range(120)}
    graph = table(age=rng.integers(18, 80, N), **words)
    features = fit(graph).transform(graph)
    assert [(role, place.stop - place.start) for _, role, place in features.groups] == [
        ("bag", 120),
        ("number", 1),
    ]
    np.testing.assert_allclose(features.matrix[:, :120], COUNTS / COUNTS.sum(1)[:, None], 1e-6)


def test_overrides():
    graph = table(a=[1, 2, 3], b=[1, 2, 3], c=["x1", "x2", "x3"], y=[0, 1, 0])
    encoder = fit(graph, target_of(graph), column=["A=category", "c=keep"], ignore="b")
    assert roles(encoder) == {"a": "category", "b": "ignored", "c": "text", "y": "target"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"column": ["a=colour"]}, "COL=ROLE"),
        ({"ignore": ["b"]}, "no column 'b'"),
        ({"column": ["y=category"]}, "is the target"),
        ({"column": ["a=number"]}, "row 2, column 'a' holds 'x'"),
        ({"column": ["a=date"]}, "row 2, column 'a' holds 'x'"),
        ({"column": ["a=vector"]}, "row 2, column 'a' holds 'x'"),
    ],
)
def test_bad_overrides(options, message):
    graph = table(a=["x", "z", "x"], y=[0, 1, 0])
    with pytest.raises(InputError, match=message):
        fit(graph, target_of(graph), **options)


def test_limits():
    with pytest.raises(InputError, match="1,000,000,000 features; the limit"):
        fit(table(x=csr_array((2, 10**9))))


def test_summary():
    columns = {"y": column(["a", "b", "a", None]), "s": column(["train", "train", "test", None])}
    graph = build_graph(list("pqrs"), columns | {"v": np.array([0.5, 1, 2, 3])}, [0, 1], [1, 2])
    target = target_of(graph, split="s")
    summary = describe(graph, fit(graph, target), target)
    assert summary["columns"] == {"id": "id", "y": "target", "s": "split", "v": "number"}
    assert summary["classes"] == {"a": 2, "b": 1}
    assert summary["split"] == {"train": 2, "val": 0, "test": 1}
    assert [summary[key] for key in ("nodes", "edges", "isolated", "labelled")] == [4, 2, 1, 3]


def test_published_tables(shared):
    pages = nw.read_graph(nodes=shared / "files/facebook_pages/facebook_target.csv")
    found = roles(fit(pages, target_of(pages, "page_type")))
    assert found == {"facebook_id": "id-like", "page_name": "text", "page_type": "target"}
    accounts = nw.read_graph(nodes=shared / "files/amlsim/nodes.csv")
    encoder = fit(accounts, target_of(accounts, "isFraud"))
    assert roles(encoder)["fraudStep"] == "number" and "fraudStep" in encoder.remarks[0]
    routes = nw.read_graph(nodes=shared / "files/air_routes/air-routes-latest-nodes.csv")
    assert "NA" in target_of(routes, "country").classes


def test_every_spelling_of_a_split_is_kept_out_of_the_features():
    encoder = fit(table(c=["Training", "Testing", None] * 4, x=[1.5, 2, 3] * 4))
    assert roles(encoder) == {"c": "split", "x": "number"}
