"""Labels as arrays, and scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import nodewise as nw
from tests.graphs import communities, read

NODES, EDGES, TRUTH = communities(90, known=0.3)
GRAPH, BARE = read(NODES, EDGES), read(NODES.drop(columns="label"), EDGES)
IDS = NODES.id.to_numpy()


def quick(**options):
    return nw.NodeClassifier(model="gcn", epochs=30, **options)


@pytest.fixture(scope="module")
def by_name():
    return nw.NodeClassifier().fit(GRAPH, "label").predict_proba(GRAPH)


@pytest.mark.parametrize(
    "y",
    [
        NODES.label.to_numpy(),
        NODES.label,
        NODES.set_index("id").label.dropna().iloc[::-1],
        NODES.set_index("id").label.dropna().to_dict(),
    ],
    ids=["array", "series", "series by id", "dict"],
)
def test_labels_given_apart_are_as_a_column_is(y, by_name):
    model = nw.NodeClassifier().fit(BARE, y)
    assert model.predictor_.uses_labels
    np.testing.assert_array_equal(model.predict_proba(BARE), by_name)


def test_the_column_that_y_came_from_is_neither_feature_nor_evidence(by_name):
    full = read(NODES.assign(label=TRUTH), EDGES)
    model = nw.NodeClassifier().fit(full, NODES.label.to_numpy())
    np.testing.assert_array_equal(model.predict_proba(full), by_name)


def test_another_graph_does_not_get_the_labels():
    model, other = (
        nw.NodeClassifier().fit(BARE, NODES.label),
        read(NODES.drop(columns="label"), EDGES[20:]),
    )
    with pytest.warns(UserWarning, match="put them in its column 'label'"):
        found = model.predict_proba(other)
    np.testing.assert_array_equal(found, model.predict_proba(other, use_labels=False))


def test_labels_that_cannot_be_placed_are_refused():
    with pytest.raises(nw.InputError, match="y has 10 values, and the graph has 90"):
        quick().fit(BARE, TRUTH[:10])
    numbered = nw.read_graph(nodes={"id": [2, 0, 1], "x": [1, 2, 3]}, edges=[(0, 1)])
    with pytest.raises(nw.InputError, match="node ids or row numbers"):
        quick().fit(numbered, pd.Series(["a", "b", "a"], index=[1, 2, 0]))


def test_cross_validation_scores_each_fold_as_a_fit_by_hand_does():
    train, test = np.arange(45), np.arange(45, 90)
    (score,) = cross_val_score(nw.OnGraph(quick(), GRAPH), IDS, TRUTH, cv=[(train, test)])
    known = read(NODES.assign(label=np.where(np.arange(90) < 45, TRUTH, None)), EDGES)
    assert score == (quick().fit(known, "label").predict(known) == TRUTH)[test].mean() > 0.7


@pytest.mark.parametrize("split", [None, "part"])
def test_a_held_out_folds_labels_and_the_graphs_split_reach_nothing(split):
    def answers(labels, **more):
        graph = read(NODES.assign(label=labels, copy=labels, **more), EDGES)
        model = nw.OnGraph(nw.NodeClassifier(split=split if more else None), graph)
        return model.fit(IDS[:15], TRUTH[:15]).predict_proba(IDS)

    scrambled = np.append(TRUTH[:15], np.roll(TRUTH[15:], 1))
    parts = np.array(["test", "train", "val"])[np.arange(90) % 3]  # which tells the class
    np.testing.assert_array_equal(answers(TRUTH), answers(scrambled, part=parts))


def test_a_search_sets_the_wrapped_estimators_parameters():
    y = np.array([-1, 10, 2])[np.arange(90) % 3]
    grid = {"estimator__epochs": [0, 30]}
    search = GridSearchCV(nw.OnGraph(quick(), BARE), grid, cv=2, scoring="neg_log_loss")
    search.fit(NODES[["id"]], y)
    assert search.best_params_ == {"estimator__epochs": 30}
    assert search.classes_.tolist() == [-1, 2, 10]
    copy = pickle.loads(pickle.dumps(search))
    assert (copy.predict([*IDS, "n0"]) == [*y, -1]).mean() > 0.8


def test_a_pipeline_of_embedder_and_linear_model_reads_no_label():
    def scores(graph):
        embedder = nw.OnGraph(nw.NodeEmbedder(dim=8, epochs=2), graph)
        return cross_val_score(make_pipeline(embedder, LogisticRegression()), IDS, TRUTH, cv=2)

    found = scores(read(NODES.assign(label=TRUTH), EDGES))
    assert found.tolist() == scores(BARE).tolist()
    assert found.mean() > 0.6


def test_a_regressor_is_scored_by_its_metric():
    y = 10 * NODES.x.to_numpy() + np.random.default_rng(0).normal(size=90)
    model = nw.OnGraph(nw.NodeRegressor(model="sage", epochs=20, metric="mae"), BARE)
    model.fit(IDS[:60], y[:60])
    error = mean_absolute_error(y[60:], model.predict(IDS[60:]))
    assert model.score(IDS[60:], y[60:]) == pytest.approx(-error)
    assert not hasattr(model, "predict_proba")
