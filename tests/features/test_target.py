import json

import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from nodewise.errors import InputError
from nodewise.features.target import Target, infer_target
from nodewise.graph.graph import Source
from nodewise.options.columns import TargetOptions
from tests.features.tables import fit, roles, table, target_of

AMOUNTS = [round(1.37 * at + 0.01, 2) for at in range(40)]


@pytest.mark.parametrize(
    ("cells", "task", "classes"),
    [
        (["b", "a", None, "b"], "binary", ("a", "b")),
        (["10", "9", "2"] * 2, "multiclass", ("2", "9", "10")),
        (["1", "1.0", "0.0", "1.000e+00"], "binary", ("0", "1")),
        (np.array([1.0, np.nan, 0.0]), "binary", ("0", "1")),
        (["Spam", "spam ", "Spam", "ham"], "binary", ("ham", "Spam")),
        (["01", "02", "03"], "multiclass", ("01", "02", "03")),
        ([2**53, 2**53 + 1], "binary", (str(2**53), str(2**53 + 1))),
        (list(range(40)) * 2, "multiclass", tuple(map(str, range(40)))),
        (list(range(18, 80)) * 2, "regression", ()),
        ([120, 340, 560, 210], "regression", ()),
        (AMOUNTS, "regression", ()),
        (["1,5", "2,5", "3,0", "2,1"], "regression", ()),
        (["1,2", "2,3", "1", "1,3"], "multilabel", ("1", "2", "3")),
        (["a|b", "c"], "multilabel", ("a", "b", "c")),
        (["101,102,103", "102", "101,103", "103", "101"], "multilabel", ("101", "102", "103")),
        (["a, b", "b", "c, a"], "multilabel", ("a", "b", "c")),
        (['["a", "b"]', "['c']", "[]"], "multilabel", ("a", "b", "c")),
        ([("a", "b"), ("b",), None], "multilabel", ("a", "b")),
        (["[0, 1, 1]", "[1, 0, 0]"], "multilabel", ("0", "1", "2")),
        (np.array([[4.0, 7.0], [7.0, 9.0]]), "multilabel", ("4", "7", "9")),
        (["Salem, OR", "Bend, OR"], "binary", ("Bend, OR", "Salem, OR")),
        (["a", "b", "NA", "?", "null", "nan", "#N/A"], "binary", ("a", "b")),
        (["0", "1", "None", "-"], "binary", ("0", "1")),
        (["none", "mild", "severe"], "multiclass", ("mild", "none", "severe")),
        (["EU", "NA", "AF", "AS"], "multiclass", ("AF", "AS", "EU", "NA")),
    ],
)
def test_task_and_classes(cells, task, classes):
    graph = table(y=cells)
    target = target_of(graph)
    assert (target.task, target.classes) == (task, classes)
    assert Target.from_state(json.loads(json.dumps(target.state()))) == target


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["a", "A", None], {}, "column 'y' has a single class"),
        ([None, "NA"], {}, "column 'y' has no labels"),
        (["-1", "-1", "0", "1"], {}, "--unlabeled=-1.*--keep-label=-1"),
        (["Unknown", "unknown", "1", "2"], {"task": "multiclass"}, "commonest value"),
        ([-1.0] * 9 + AMOUNTS, {"task": "regression"}, "commonest value"),
        ([f"user{at}" for at in range(50)], {}, "like an id"),
        (list(range(100, 150)), {}, "like an id"),
        ([f"c{at}" for at in range(10_001)] * 2, {}, "10,001 classes; the limit"),
        (["a", "b", "c"], {"task": "binary"}, "3 classes"),
        (AMOUNTS, {"task": "classes"}, "NodeRegressor"),
        ([*AMOUNTS, "3..1"], {}, "row 42, column 'y' holds '3..1'"),
        (AMOUNTS + ["pending"] * 9, {}, "holds 'pending'.*--unlabeled"),
        ([amount * 1e-200 for amount in AMOUNTS], {}, "differ by less than 1e-100"),
        (["a", "b"], {"split_index": 1}, "--split-index"),
        ([*AMOUNTS, 1e200], {}, "row 42, column .y. holds .1e\\+200.; the limit"),
    ],
)
def test_refusals(cells, options, message):
    with pytest.raises(InputError, match=message):
        target_of(table(y=cells), **options)


def test_either_answer_settles_a_doubtful_value():
    graph = table(y=["-1", "-1.0", "0", "1"])
    assert target_of(graph, unlabeled=-1).read(graph).values.tolist() == [-1, -1, 0, 1]
    assert target_of(graph, keep_label=["-1"]).read(graph).values.tolist() == [0, 0, 1, 2]
    assert target_of(table(y=[-1, -1, 1]), task="binary").classes == ("-1", "1")


def test_every_reinterpretation_is_remarked():
    graph = table(y=["Spam", "spam", "ham", "ham", "NA", "none"])
    missing, doubtful, merged = infer_target(graph, "Y", TargetOptions())[1]
    assert "'NA'" in missing and "no label" in missing
    assert "--unlabeled=none" in doubtful
    assert "'Spam', 'spam'" in merged


def test_regression_values():
    graph = table(y=["1.5", "NA", "-999.0", "$2,000.25", None, "7"])
    labels = target_of(graph, unlabeled=["-999"]).read(graph)
    np.testing.assert_array_equal(labels.values, [1.5, np.nan, np.nan, 2000.25, np.nan, 7])
    assert labels.text.tolist() == ["1.5", None, None, "$2,000.25", None, "7"]


def test_a_long_column_of_amounts():
    amounts = np.random.default_rng(0).normal(size=60_000)
    graph = table(y=amounts)
    np.testing.assert_array_equal(target_of(graph).read(graph).values, amounts)


def test_every_layout_of_several_labels_reads_alike():
    matrix = np.array([[1, 1], [0, 1], [np.nan, np.nan], [0, 0]])
    layouts = [
        (table(y=["b;A", "b", None, "[]"]), "y"),
        (table(A=["yes", "no", None, "no"], b=[1, 1, None, 0]), ["A", "b"]),
        (table(A=["x", None, None, 0], b=["x", "x", None, None]), "A,b"),
        (table(Source(target="y", class_names=("A", "b")), y=matrix), None),
    ]
    for graph, name in layouts:
        labels = target_of(graph, name).read(graph)
        np.testing.assert_array_equal(labels.values, np.nan_to_num(matrix))
        assert labels.values.dtype == np.float32
        assert labels.text.tolist() == ["A;b", "b", None, ""]
        assert labels.known.tolist() == [True, True, False, True]


def test_several_columns_must_be_flags():
    with pytest.raises(InputError, match="row 3, column 'b' holds '7'"):
        target_of(table(a=[0, 1], b=[1, 7]), ["a", "b"])


SPLIT = ["train", "Train", "valid", None, "test", "test", "train"]


def test_split_column():
    graph = table(y=["a", "b", "a", "b", "a", "new", None], s=SPLIT)
    labels = target_of(graph, split="s").read(graph)
    assert labels.values.tolist() == [0, 1, 0, 1, 0, -1, -1]
    rows = [
        np.flatnonzero(getattr(labels, p)).tolist() for p in ("train", "val", "test", "evidence")
    ]
    assert rows == [[0, 1], [2], [4, 5], [0, 1, 3]]
    assert labels.has_split and labels.text[5] == "new"


@pytest.mark.parametrize(
    "known", [["a", "b", "a", "b"], [0.5, 1.5, 2.5, 9], ["a|b", "b", "c", "a"]]
)
@pytest.mark.parametrize("held", [["A", "A"], ["-1", "NA"], [None, None], ["1,234", "x;z"]])
def test_test_labels_change_nothing(known, held):
    def read(cells):
        graph = table(y=[*known, *cells, None], s=SPLIT)
        target, remarks = infer_target(graph, "y", TargetOptions(split="s"))
        labels = target.read(graph)
        return target, remarks, labels.values[:4].tolist(), labels.evidence.tolist()

    assert read(held) == read(known[:2])


def test_split_refusals():
    with pytest.raises(InputError, match="row 3, column 's' holds 'holdout'"):
        target_of(table(y=["a", "b"], s=["train", "holdout"]), split="s")
    with pytest.raises(InputError, match="training rows have the same label"):
        target_of(table(y=["a", "b"], s=["train", "val"]), split="s")


def test_masks():
    train, test = np.array([[1, 1, 0, 0, 0], [0, 0, 1, 1, 0]], bool), np.eye(5, dtype=bool)[[2, 0]]
    graph = table(Source(target="y", masks={"train": train, "test": test}), y=[0, 1, 0, 1, 1])
    labels = target_of(graph, None, split_index=1).read(graph)
    assert labels.train.tolist() == labels.evidence.tolist() == train[1].tolist()
    assert labels.test.tolist() == test[1].tolist() and labels.known.all()
    with pytest.raises(InputError, match="has 2 splits"):
        target_of(graph, None, split_index=2)


def test_reading_another_graph():
    target = target_of(table(y=["a", "b"], s=["train", "train"]), split="s")
    labels = target.read(table(Y=["B", "c", "NA"]))
    assert labels.text.tolist() == ["b", "c", None]
    assert labels.evidence.tolist() == [True, False, False] and not labels.has_split
    absent = target.read(table(other=[1, 2]))
    assert absent.values.tolist() == [-1, -1] and not absent.known.any()


def parts(graph, **options):
    labels = target_of(graph, **options).read(graph)
    return [np.flatnonzero(getattr(labels, part)).tolist() for part in ("train", "val", "test")]


@pytest.mark.parametrize(
    "split",
    [
        {"fold": ["Train", "train", "valid", "test"]},
        {"split": ["train", "train", "val", "test"], "other": ["test", "train", "train", "val"]},
        {
            "train_mask": [True, True, False, False],
            "val_mask": [0, 0, 1, 0],
            "test_mask": [0, 0, 0, 1],
        },
        {"is_train": [1, 1, 0, 0], "isValid": [0, 0, 1, 0], "Test": [None, None, None, "yes"]},
    ],
)
def test_a_split_is_honoured_unasked_and_is_never_a_feature(split):
    graph = table(y=["a", "b", "a", "b"], **split)
    assert parts(graph) == [[0, 1], [2], [3]]
    assert parts(graph, split="none") == [[0, 1, 2, 3], [], []]
    target, remarks = infer_target(graph, "y", TargetOptions())
    assert "--split none" in remarks[0]
    assert Target.from_state(json.loads(json.dumps(target.state()))) == target
    for chosen in (target, target_of(graph, split="none"), None):
        assert {roles(fit(graph, chosen))[name] for name in split} == {"split"}


@pytest.mark.parametrize(
    "columns",
    [
        {"mode": ["train", "bus", "train", "test"]},
        {"train": [1, 1, 0, 0], "valid": [1, 0, 1, 1]},
        {"train": [1, 1, 0, 0], "test": [55, 70, 81, 64]},
    ],
)
def test_what_only_resembles_a_split(columns):
    assert parts(table(y=["a", "b", "a", "b"], **columns)) == [[0, 1, 2, 3], [], []]


def test_several_splits_are_asked_about():
    with pytest.raises(InputError, match=r"'s0', 's1'.*--split COL"):
        target_of(table(y=[*"ab"], s0=["train", "test"], s1=["test", "train"]))


@pytest.mark.parametrize("word", ["-1", "unknown", "Unlabelled"])
def test_a_doubtful_class_is_asked_about_however_rare(word):
    graph = table(y=[0, 1] * 20 + [word])
    with pytest.raises(InputError, match=f"--unlabeled={word}.*--keep-label={word}"):
        target_of(graph)
    assert target_of(graph, unlabeled=word).classes == ("0", "1")
    assert word in target_of(graph, keep_label=word).classes


@pytest.mark.parametrize("cells", [[-1, 1, 1], [-2, -1, 0, 1, 1, 2], [-1, *AMOUNTS]])
def test_minus_one_that_can_only_be_a_label(cells):
    graph = table(y=cells)
    assert target_of(graph).read(graph).known.all()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["10", "2", "1.0"] * 2, np.array([1, 2, 10])),
        (np.array([2**62, 2**62 + 1]), np.array([2**62, 2**62 + 1])),
        (["TRUE", "FALSE"], np.array([False, True])),
        (["01", "02"], np.array(["01", "02"], object)),
        (["1", "x"], np.array(["1", "x"], object)),
    ],
)
def test_classes_in_their_own_type(cells, values):
    np.testing.assert_array_equal(target_of(table(y=cells)).class_values, values, strict=True)


def test_digits_that_a_data_frame_holds_as_strings_stay_strings():
    graph = nw.read_graph(nodes=pd.DataFrame({"id": [*"pq"], "y": ["1", "2"], "z": [1, 2]}))
    assert target_of(graph).class_values.tolist() == ["1", "2"]
    assert target_of(graph, "z").class_values.tolist() == [1, 2]
