"""The race's order, budget and repeats, with members whose skill is known; and the portfolio."""

from dataclasses import dataclass

import numpy as np
import pytest

import nodewise as nw
from nodewise.members import boosting
from nodewise.members.blend import Blend
from nodewise.members.member import Member
from nodewise.options.supervised import FitOptions
from nodewise.selection import race
from nodewise.selection.holdout import Holdout
from nodewise.selection.portfolio import Candidate
from nodewise.selection.profile import has_homophily
from nodewise.tasks import MultiClass
from nodewise.training.progress import silent
from tests.graphs import communities, knowing, papers, read


@dataclass(eq=False)
class Oracle(Member):
    """Knows each node's class through noise of its own."""

    name: str
    skill: float
    reach = 1

    def fit(self, problem, progress=silent):
        self.values = problem.values

    def scores(self, inputs, task, rows=None):
        noise = np.random.default_rng(int(10 * self.skill)).normal(size=(inputs.count, task.width))
        return (self.skill * (self.skill * task.matrix(self.values) + noise))[rows].astype("f4")


def holdout_of(graph):
    fit = nw.NodeClassifier(model="gln", epochs=1).fit(graph, "label").fitted_
    return Holdout.of(fit.inputs, fit.predictor.task, fit.labels, 0)


@pytest.mark.parametrize(
    ("budget", "outcomes"),
    [
        (8, ["eliminated", "out of budget", "finished"]),
        (100, ["eliminated", "finished", "finished"]),
    ],
)
def test_the_best_finishes_first_and_the_useless_not_at_all(budget, outcomes, monkeypatch):
    monkeypatch.setattr(race, "work", lambda member, problem: 1.0)  # so a finalist takes 6
    monkeypatch.setitem(race.EFFORTS, "normal", race.Effort(budget, 0, 1, 0.015, 1))
    holdout = holdout_of(read(*communities(1500, known=0.9)[:2]))
    offered = [Candidate(Oracle(str(skill), skill)) for skill in (0.0, 1.3, 1.6)]
    choice = race.Race(holdout, FitOptions(), silent).run(offered)
    found = {trial.name: trial.outcome for trial in (*choice.finalists, *choice.others)}
    assert [found[candidate.member.name] for candidate in offered] == outcomes


def test_a_useful_network_runs_again_from_another_seed():
    rng = np.random.default_rng(0)
    nodes, edges, truth = communities(450)
    nodes = nodes.assign(label=truth, split=rng.choice(["train", "val"], 450))
    holdout = holdout_of(read(nodes, edges))
    network = race.NetworkMember("net", "gcn", {}, race.Recipe(epochs=20, lr=0.05))
    runs = {
        effort: race.Race(holdout, FitOptions(effort=effort), silent).run([Candidate(network)])
        for effort in ("fast", "normal")
    }
    assert [trial.name for trial in runs["fast"].finalists] == ["net"]
    assert [trial.name for trial in runs["normal"].finalists] == ["net", "net #2"]
    assert not np.allclose(*runs["normal"].scores)


@pytest.mark.parametrize("labels", [12, 300])
@pytest.mark.parametrize(("homophily", "expected"), [(0.9, True), (0.0, False)])
def test_homophily_is_told_from_its_absence(homophily, expected, labels):
    graph = knowing(*papers(homophily=homophily), np.arange(labels))
    assert has_homophily(holdout_of(graph).everything) == expected


def test_a_blend_leaves_its_prior_only_for_many_labels():
    task, shares = MultiClass((1 / 3,) * 3), []
    for count in (10, 3000):
        rng = np.random.default_rng(0)
        values = rng.integers(3, size=count)
        trusted, better = (
            k * (k * task.matrix(values) + rng.normal(size=(count, 3))) for k in (1, 1.6)
        )
        weights = Blend.fit(task, np.stack([trusted, better]), values, np.array([1, 0.05])).weights
        shares.append(weights[0] / sum(weights))
    assert shares[0] > 0.7 and shares[1] < 0.55


def test_without_lightgbm_the_fit_goes_on_and_says_so(monkeypatch):
    monkeypatch.setattr(boosting, "unavailable", lambda: "LightGBM cannot load.")
    nodes, edges, truth = communities()
    model = nw.NodeClassifier().fit(graph := read(nodes, edges), "label")
    assert "LightGBM cannot load. The fit goes on without trees." in model.fitted_.data["remarks"]
    assert not any("trees" in tried["name"] for tried in model.metrics_["candidates"])
    assert (model.predict(graph) == truth).mean() > 0.85
