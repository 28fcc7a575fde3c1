import numpy as np
import pytest
from sklearn import metrics as sk

from nodewise.members.blend import Blend
from nodewise.tasks import Binary, fit_task
from nodewise.tasks.decision import Decision
from nodewise.tasks.metrics import calibration_error


def drawn(classes, count, seed=0, shift=0.0):
    """Scores that are the true log-odds, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(count, classes)).round(1).astype(np.float32)
    scores[:, 0] += shift
    values = (scores + rng.gumbel(size=scores.shape)).argmax(1)
    return fit_task("binary" if classes == 2 else "multiclass", classes, values), scores, values


@pytest.mark.parametrize("seed", range(3))
def test_binary_figures_match_scikit_learn(seed):
    task, scores, values = drawn(2, 400, seed, shift=2.5)
    outputs = task.outputs(scores)
    decision = task.decide(outputs, values, None)
    answers, ours = task.answers(decision, outputs), task.measure(decision, outputs, values)
    assert ours["auc"] == pytest.approx(sk.roc_auc_score(values, outputs[:, 1]))
    assert ours["pr_auc"] == pytest.approx(sk.average_precision_score(values, outputs[:, 1]))
    assert ours["balanced_accuracy"] == pytest.approx(sk.balanced_accuracy_score(values, answers))
    assert ours["macro_f1"] == pytest.approx(sk.f1_score(values, answers, average="macro"))
    assert ours["log_loss"] == pytest.approx(sk.log_loss(values, outputs), rel=1e-4)
    precision, recall, _ = sk.precision_recall_curve(values, outputs[:, 1])
    best = (2 * precision * recall / np.maximum(precision + recall, 1e-9)).max()
    assert sk.f1_score(values, answers) == pytest.approx(best)


def test_multilabel_and_regression_figures_match_scikit_learn():
    rng = np.random.default_rng(0)
    outputs = rng.random((200, 4)).astype(np.float32)
    values = (rng.random((200, 4)) < outputs).astype(np.float32)
    ours = fit_task("multilabel", 4, values).measure(Decision(), outputs, values)
    assert ours["micro_f1"] == pytest.approx(sk.f1_score(values, outputs >= 0.5, average="micro"))
    numbers = outputs[:, 0] + rng.normal(size=200) / 5
    ours = fit_task("regression", 0, numbers).measure(Decision(), outputs[:, :1], numbers)
    assert ours["r2"] == pytest.approx(sk.r2_score(numbers, outputs[:, 0]))


def test_calibration_error_by_hand():
    confidence, right = np.array([0.9, 0.9, 0.5, 0.5]), np.array([True, False, True, False])
    assert calibration_error(confidence, right) == pytest.approx(0.2)


def test_a_blend_finds_the_temperature_and_ignores_noise():
    task, scores, values = drawn(4, 20_000)
    noise = np.random.default_rng(9).normal(size=scores.shape)
    weights = Blend.fit(task, np.stack([scores * 4, noise]), values).weights
    assert weights == pytest.approx((0.25, 0), abs=0.02)


def test_a_few_right_answers_do_not_make_certainty():
    task = Binary((0.5, 0.5))
    scores, values = np.array([[1, -1], [-1, 1]] * 2, np.float32), np.array([0, 1] * 2)
    assert task.outputs(Blend.fit(task, scores[None], values)([scores])).max() < 0.95


@pytest.mark.parametrize("coverage", [0.8, 0.95])
def test_sets_cover_new_nodes_as_stated(coverage):
    task, scores, values = drawn(6, 12_000)
    outputs = task.outputs(scores)
    decision = task.decide(outputs[:4000], values[:4000], coverage)
    sets = task.sets(decision, outputs[4000:])
    assert sets[np.arange(8000), values[4000:]].mean() == pytest.approx(coverage, abs=0.02)
    assert task.sets(task.decide(outputs[:3], values[:3], coverage), outputs).all()


def test_useless_scores_do_not_give_everyone_the_rare_class():
    task, values = Binary((0.95, 0.05)), (np.arange(200) < 10).astype(int)
    chances = np.linspace(0.04, 0.05, 200)
    outputs = np.column_stack([1 - chances, chances])
    assert not task.answers(task.decide(outputs, values, None), outputs).any()


@pytest.mark.parametrize("held", [300, 3000])
@pytest.mark.parametrize("shape", ["lognormal", "counts", "mostly zero", "falling"])
def test_intervals_cover_every_tenth_of_a_skewed_target(shape, held):
    rng = np.random.default_rng(1)
    mean = np.exp(rng.normal(size=held + 20_000))
    values = {
        "lognormal": mean * np.exp(0.6 * rng.normal(size=len(mean)) - 0.18),
        "counts": rng.poisson(mean).astype(float),
        "mostly zero": rng.gamma(rng.poisson(mean / 2) + 1e-9, 2),
        "falling": -mean * np.exp(0.6 * rng.normal(size=len(mean)) - 0.18),
    }[shape]
    outputs = np.sign(values.sum()) * mean[:, None]
    task = fit_task("regression", 0, values[:held])
    decision = task.decide(outputs[:held], values[:held], None)
    lower, upper = task.sets(decision, outputs[held:]).T
    inside = (lower <= values[held:]) & (values[held:] <= upper)
    assert 0.88 < inside.mean() < 0.96  # few labels make the intervals cautious
    assert inside[np.argsort(mean[held:])].reshape(10, -1).mean(1).min() >= 0.8
