"""The closed-form members, against dense equations and scikit-learn."""

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression, Ridge

import nodewise as nw
from nodewise.members import linear
from nodewise.members.linear import Linear
from nodewise.members.projection import _singular_vectors
from nodewise.members.propagation import Propagation
from nodewise.members.ridge import regress, scores_of, sparse_ridge
from nodewise.members.smoothing import Smoother
from nodewise.members.student import Student
from nodewise.ops.adjacency import Adjacency
from nodewise.selection.holdout import Holdout
from nodewise.tasks import MultiClass, Regression
from tests.graphs import knowing, of_edges, papers, read
from tests.selection.test_auto import TASK, inputs_of


@pytest.mark.parametrize("directed", [False, True])
def test_smoothing_is_its_series(directed):
    rng = np.random.default_rng(0)
    pairs = [(a, b) for a in range(12) for b in range(a) if rng.random() < 0.3]
    graph = of_edges(13, pairs, rng.random(len(pairs)) + 0.5, directed)
    links = graph.adjacency.to_scipy().toarray()
    links = (links + links.T if directed else links) + np.eye(13)
    degrees, values = links.sum(1), torch.randn(13, 4, generator=torch.Generator().manual_seed(0))
    steps = {False: links / np.sqrt(np.outer(degrees, degrees)), True: links / degrees[:, None]}
    smoother = Smoother(graph.topology)
    for mean, step in steps.items():
        expected = (0.5 * np.eye(13) + 0.3 * step + 0.2 * step @ step) @ values.numpy()
        np.testing.assert_allclose(smoother(values, (0.5, 0.3, 0.2), mean), expected, atol=1e-5)
        one = smoother.at(3, values, (0.5, 0.3, 0.2), mean)
        np.testing.assert_allclose(one, expected[[3]], atol=1e-5)


def test_regression_matches_scikit_learn():
    rng = np.random.default_rng(0)
    x, counts = rng.normal(size=(80, 5)).astype(np.float32) / 2, rng.uniform(0.5, 2, 80)
    y, padded = (x[:, :3] + rng.normal(size=(80, 3)) / 3).argmax(1), np.c_[x, np.full(80, 0.3)]
    rows, weights = torch.tensor(x), torch.tensor(counts).float()

    task = MultiClass((1 / 3,) * 3)
    found = regress(task, rows, torch.tensor(task.matrix(y)), weights, 0.5, steps=200)
    peer = LogisticRegression(C=2, fit_intercept=False, tol=1e-8).fit(padded, y, counts)
    chances = task.link(scores_of(task, rows, found))
    np.testing.assert_allclose(chances, peer.predict_proba(padded), atol=2e-3)

    truth = torch.tensor(x[:, :1] + y[:, None]).float()
    expected = Ridge(0.5, fit_intercept=False).fit(padded, truth, counts).coef_
    found = regress(Regression((0.0,)), rows, truth, weights, 0.5)
    np.testing.assert_allclose(found.ravel(), expected.ravel(), atol=1e-4)
    found = sparse_ridge(Adjacency.from_scipy(csr_array(padded)), truth, weights[:, None], 0.5)
    np.testing.assert_allclose(found.ravel(), expected.ravel(), atol=1e-3)


@pytest.mark.parametrize("rank", [20, 200])
def test_the_main_directions_keep_as_much_as_the_exact_ones(rank):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(400, rank)) * 0.97 ** np.arange(rank) @ rng.normal(size=(rank, 300))
    kept = np.linalg.norm(matrix @ _singular_vectors(matrix.astype(np.float32), 128))
    assert kept == pytest.approx(np.linalg.norm(np.linalg.svdvals(matrix)[:128]), rel=2e-3)


def test_a_lone_label_counts_for_more_than_one_of_a_crowd():
    """Node 0 is linked to the lone label 1, and to two of a clique of six."""
    clique = [(a, b) for a in range(2, 8) for b in range(2, a)]
    graph = of_edges(12, [(0, 1), (0, 2), (0, 3), *((1, n) for n in range(8, 12)), *clique])
    inputs = inputs_of(graph, range(1, 8), [1, 0, 0, 0, 0, 0, 0])
    plain, even = (Propagation(by_density=on).scores(inputs, TASK)[0] for on in (False, True))
    links = graph.adjacency.to_scipy().toarray()
    step = 0.9 * links / np.sqrt(np.outer(links.sum(1), links.sum(1)))
    series = sum(np.linalg.matrix_power(step, k) for k in range(1, 17))[:, 1:8]
    arrived = series[0] / (10 * series[1:8].sum(1) + 0.1)
    assert TASK.outputs(even[None])[0, 1] == pytest.approx(arrived[0] / arrived.sum(), abs=1e-4)
    assert TASK.outputs(even[None])[0, 1] > TASK.outputs(plain[None])[0, 1]


@pytest.fixture(scope="module")
def few():
    nodes, edges, truth = papers()
    known = np.concatenate([np.flatnonzero(truth == name)[:3] for name in "abc"])
    model = nw.NodeClassifier().fit(knowing(nodes, edges, truth, known), "label")
    return model, nodes, edges, truth, known


def test_learning_from_guesses_beats_nine_labels_alone(few):
    fit, truth = few[0].fitted_, np.unique(few[3], return_inverse=True)[1]
    problem = Holdout.of(fit.inputs, fit.predictor.task, fit.labels, 0).everything
    plain, taught = (Linear("", linear.SMOOTHED, self_training=on) for on in (False, True))
    right = []
    for member in (plain, taught, Student("", ((plain, 1.0),))):
        member.fit(problem)
        right.append(np.mean(member.scores(fit.inputs, problem.task).argmax(1) == truth))
    assert right[1] > right[0] + 0.05
    assert right[2] > right[0] + 0.02


def test_a_saved_model_holds_no_id_and_ignores_order_and_other_components(few, tmp_path):
    model, nodes, edges, truth, known = few
    model.save(tmp_path / "model")
    assert b"p599" not in (tmp_path / "model").read_bytes()
    loaded, expected = nw.load(tmp_path / "model"), model.fitted_.outputs
    table = nodes.assign(label=np.where(np.isin(nodes.index, known), truth, None))
    more, links, _ = papers(seed=1)
    both = table[::-1].merge(more.assign(id="q" + more.id)[["id"]], "outer", sort=False)
    both["words"] = both.id.map(
        dict(zip([*nodes.id, *("q" + more.id)], [*nodes.words, *more.words], strict=True))
    )
    graph = read(both, edges.merge("q" + links, "outer"))
    found = dict(zip(graph.ids, loaded.predict_proba(graph), strict=True))
    np.testing.assert_allclose([found[name] for name in nodes.id], expected, atol=1e-4)
    one = loaded.predict_table(graph, only=["p77"])
    assert one["p_a"][0] == pytest.approx(expected[77, 0], abs=1e-4)
