"""The candidates that ``auto`` considers for a problem, likeliest first."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nodewise.members.member import Member
from nodewise.members.network import NetworkMember
from nodewise.members.propagation import Propagation
from nodewise.members.trees import Trees
from nodewise.models.network import Recipe
from nodewise.pipeline.reach import near_labels
from nodewise.training.inputs import WORD_ROLES
from nodewise.training.supervised import Problem

Settings = dict[str, Any]  # of a network and of its recipe, together
NETWORKS_TRIED = ("mlp", "diffusion", "gcn", "sage")
_TREE_COLUMNS = 100
_RECIPE = {"criterion": "brier", "validate_every": 5, "patience": 60, "reveal": 0.7}


@dataclass(frozen=True)
class Profile:
    """What the training labels and the columns show."""

    labels: int
    few: bool  # of the nodes are labelled, so the rest are worth learning from
    alike: bool  # nearby nodes tend to share a label
    connected: bool  # the nodes to predict are near known labels
    mostly_words: bool
    columns: np.ndarray  # those that suit trees

    @classmethod
    def of(cls, problem: Problem) -> "Profile":
        inputs, labels = problem.inputs, len(problem.train)
        near = near_labels(inputs, problem.val)
        return cls(
            labels=labels,
            few=labels < 0.15 * inputs.count,
            alike=inputs.sampled or _agreement(problem) > 0.2,
            connected=near.mean() > 0.2 if len(near) else True,
            mostly_words=inputs.mostly_words,
            columns=_tabular(problem),
        )


def portfolio(problem: Problem) -> list[Member]:
    """The first is the model that ignores the graph."""
    inputs, task, seen = problem.inputs, problem.task, Profile.of(problem)
    whole, linked = not inputs.sampled, inputs.topology.sides[0].num_edges > 0
    labelled = seen.connected and seen.labels >= 200
    # Few labels need the strong weight decay of the published recipes; many need almost none.
    decay = float(np.clip(5e-4 * (200 / seen.labels) ** 2.5, 2e-6, 5e-4))

    def network(
        name: str, model: str, labels: bool = False, unit: bool = True, **given: Any
    ) -> Member:
        given = {"epochs": 150, "weight_decay": decay, "hidden": 64, **_RECIPE, **given}
        given.setdefault("dropout", 0.5 if seen.mostly_words else 0.2)
        if seen.mostly_words:
            given.setdefault("input_dropout", 0.6 if seen.few else 0.2)
        recipe = Recipe(**{key: given.pop(key) for key in vars(Recipe()) if key in given})
        return NetworkMember(name, model, given, recipe, unit, labels)

    def trees(name: str, neighbors: bool, labels: bool) -> Member:
        return Trees(name, seen.columns, neighbors, labels)

    forest = whole and seen.labels >= 30
    # Structural features come from the links, so a model of them alone does not ignore the graph.
    own = "own structure" if inputs.structural else "no graph"
    # With no neighbours to average over, a few labels and many words want a nearly linear model.
    tame: Settings = {"weight_decay": 1e-2, "dropout": 0.2, "input_dropout": 0.2}
    alone = [
        (True, network(own, "mlp", **(tame if seen.mostly_words and seen.labels <= 200 else {})))
    ]
    alone.append((forest and len(seen.columns) > 0, trees(f"trees, {own}", False, False)))
    if not linked:
        return [member for wanted, member in alone if wanted]

    scarce = whole and seen.alike and seen.few and task.exclusive and seen.labels < 500
    smooth: Settings = {"hidden": 32, "layers": 8 if seen.few else 4, "reveal": 0.5}
    steady: Settings = smooth | {"unit": False, "passes": 2, "epochs": 400, "lr": 0.02}
    steady |= {"patience": 150, "validate_every": 10}
    sharp: Settings = steady | {"consistency": 2.0, "temperature": 0.3}
    firm: Settings = steady | {"consistency": 8.0, "layers": 4}  # for links less to be trusted
    deep: Settings = {"standardize": True, "validate_every": 2 if seen.mostly_words else 5}
    deep_sage: Settings = deep | {"combine": "add", "layers": 3}
    if not seen.mostly_words:
        deep_sage |= {"layers": 6, "hidden": 32, "dropout": 0.1, "epochs": 200}
    damped: Settings = deep | {"layers": 4, "dropout": 0.7, "weight_decay": 2e-3}
    plenty = whole and not seen.few
    offers = [
        *alone,
        (whole, Propagation()),
        (forest and labelled, trees("trees with labels", True, True)),
        (forest, trees("trees", True, False)),
        (scarce, network("sharp diffusion", "diffusion", **sharp)),
        (scarce, network("firm diffusion", "diffusion", **firm)),
        (seen.alike and labelled, network("diffusion with labels", "diffusion", True, **smooth)),
        (seen.alike and seen.few and not scarce, network("diffusion", "diffusion", **smooth)),
        (plenty and labelled, network("deep sage with labels", "sage", True, **deep_sage)),
        (True, network("gcn", "gcn", hidden=32 if seen.few else 64)),
        (True, network("sage", "sage", combine="add", hidden=32 if seen.few else 64)),
        (whole and not scarce, network("deep gcn", "gcn", layers=4, **deep)),
        (
            whole and seen.mostly_words and not seen.alike,
            network("damped gcn", "gcn", input_dropout=0.5, **damped),
        ),
        (whole and not (seen.few and seen.alike), network("deep sage", "sage", **deep_sage)),
    ]
    return [member for wanted, member in offers if wanted]


def _agreement(problem: Problem) -> float:
    """How well half of the training labels, spread over the links, match the other half: the
    correlation, so 0 is chance whatever the task and the balance of the classes."""
    inputs, task = problem.inputs, problem.task
    shown = np.random.default_rng(0).random(len(problem.train)) < 0.5
    if len(problem.train) < 20:  # too few to tell, and too few to learn anything else
        return 1.0
    half = inputs.with_evidence(inputs.evidence.keep(shown))
    guessed = task.outputs(Propagation(decay=0.6, hops=8).scores(half, task, problem.train[~shown]))
    a, b = (m - m.mean(0) for m in (guessed, inputs.evidence.matrix[~shown]))
    return float((a * b).sum() / max(np.linalg.norm(a) * np.linalg.norm(b), 1e-9))


def _tabular(problem: Problem) -> np.ndarray:
    """The columns of the narrowest groups, as many as trees can afford. Words only if few."""
    chosen: list[int] = []
    for _, role, place in sorted(
        problem.inputs.features.groups, key=lambda g: g[2].stop - g[2].start
    ):
        width = place.stop - place.start
        if len(chosen) + width <= _TREE_COLUMNS and (role not in WORD_ROLES or width <= 32):
            chosen += range(place.start, place.stop)
    return np.array(sorted(chosen), np.int64)
