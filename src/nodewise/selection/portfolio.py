"""The candidates that ``auto`` considers for a problem, and how far each is trusted beforehand."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nodewise.members import linear
from nodewise.members.linear import Linear
from nodewise.members.member import Member
from nodewise.members.network import NetworkMember
from nodewise.members.patterns import Patterns
from nodewise.members.propagation import Propagation
from nodewise.members.smoothed_words import SmoothedWords
from nodewise.members.student import Student
from nodewise.members.trees import Trees
from nodewise.models.recipe import Recipe
from nodewise.selection.holdout import FEW_PER_CLASS
from nodewise.selection.named import has_short_bags
from nodewise.selection.profile import Profile
from nodewise.selection.typed import typed_candidates
from nodewise.training.supervised import Problem
from nodewise.training.typed_inputs import schema_of

FOR_TREES = 30  # training labels, below which trees only follow noise
FOR_NETWORKS = 125  # labels, held-out ones included, below which a network adds nothing
_MANY = 200  # training labels, from which they are worth reading as inputs
_SCARCE = 500  # and below which consistency training pays
_SOME_PER_CLASS = 100
_CHEAP_TREES = 20_000  # training labels
_RECIPE = Recipe(epochs=150, criterion="brier", validate_every=5, patience=60, reveal=0.7)


@dataclass(frozen=True, eq=False)
class Candidate:
    """``trust`` is its relative weight in a blend before any held-out label is seen. One that is
    ``always`` there is cheap, and runs whatever the budget."""

    member: Member
    trust: float = 1.0
    always: bool = False


def portfolio(problem: Problem, hand_picked: bool) -> list[Candidate]:
    """In the order in which they start."""
    seen = Profile.of(problem)
    if problem.inputs.sampled:
        return _networks(problem, seen)
    found = _closed_form(problem, seen, hand_picked)
    patterns = any(role == "patterns" for _, role, _ in problem.inputs.features.groups)
    if patterns:
        found.append(Candidate(Patterns("subgraph kernel"), always=True))
    judged = seen.labels + len(problem.val) >= FOR_NETWORKS
    trees = _trees(problem, seen) if seen.labels >= FOR_TREES else []
    # Given the counts of patterns, a network learns them by heart.
    networks = _networks(problem, seen) if judged and not patterns else []
    found += networks + trees if problem.inputs.mostly_words else trees + networks
    return found + [Candidate(member) for member in typed_candidates(problem) if judged]


def _own(problem: Problem) -> str:
    """What a node's features are made of, for the name of a member that reads only those."""
    if any(role == "history" for _, role, _ in problem.inputs.features.groups):
        return "past rows"
    if len(problem.inputs.aggregates):
        return "related rows"
    return "link counts" if problem.inputs.structural else "own columns"


def _closed_form(problem: Problem, seen: Profile, hand_picked: bool) -> list[Candidate]:
    task, structural = problem.task, problem.inputs.structural
    per_class = seen.labels / task.width
    # Guesses help where classes are clusters of similar size, and most nodes have no label.
    guessing = task.exclusive and not task.imbalanced and seen.few_known
    clusters = guessing and per_class < _SOME_PER_CLASS and not structural
    own = Linear(f"linear on {_own(problem)}", linear.OWN)
    if not seen.linked:
        return [Candidate(own, always=True)]

    few = guessing and per_class < FEW_PER_CLASS
    balance = 1.0 if hand_picked and guessing else 0.5 * few
    spread = Propagation(by_density=seen.few_known, rounds=2 * few, balance=balance)
    smoothed = Linear("linear on smoothed columns", linear.SMOOTHED, self_training=clusters)
    by_distance = Linear("linear on neighbours", linear.BY_DISTANCE, degree=not structural)
    if structural:
        trust = {spread: 1.0 if seen.homophily else 0.3, own: 0.3, by_distance: 0.3}
    elif seen.homophily:
        trust = {smoothed: 1.0, by_distance: 0.1, spread: 0.1, own: 0.05}
        if guessing and not few and problem.inputs.mostly_words:
            # With more labels, propagation has more to teach.
            teachers = (smoothed, 1.0), (spread, 0.3 if per_class < _SOME_PER_CLASS else 1.0)
            trust[Student("self-training on words", teachers)] = 1.0
    else:
        trust = {by_distance: 1.0, own: 0.4, smoothed: 0.2, spread: 0.2}
    if problem.inputs.mostly_words and (schema := schema_of(problem.inputs.related)):
        trust[SmoothedWords("linear on smoothed words", schema)] = 1.0
    return [Candidate(member, weight, always=True) for member, weight in trust.items()]


def _trees(problem: Problem, seen: Profile) -> list[Candidate]:
    columns, trust = seen.tree_columns, 1.0 if seen.labels >= _MANY else 0.2
    many = seen.labels >= _MANY
    found = []
    if len(columns):
        found.append(Trees(f"trees on {_own(problem)}", columns, neighbors=False))
    if many and _own(problem) == "past rows":
        found.append(Trees("small trees on past rows", columns, neighbors=False, small=True))
    if (seen.linked or problem.inputs.has_label_paths) and seen.near_labels and many:
        found.append(Trees("trees on nearby labels", columns, seen.linked, uses_labels=True))
    if seen.linked and (many or len(columns) or not seen.homophily):
        found.append(Trees("trees on neighbours", columns))
    # One held-out period is too noisy a judge to drop either kind, where both are cheap.
    both = _own(problem) == "past rows" and seen.labels <= _CHEAP_TREES
    offered = [Candidate(member, trust, always=both) for member in found]
    own = np.setdiff1d(columns, problem.inputs.aggregates)
    if 0 < len(own) < len(columns) and not (
        problem.inputs.structural or problem.inputs.mostly_words
    ):
        # It shows what the other tables add.
        offered.append(
            Candidate(Trees("trees on own columns", own, neighbors=False), 0.1, always=True)
        )
    return offered


def _networks(problem: Problem, seen: Profile) -> list[Candidate]:
    inputs, task = problem.inputs, problem.task
    words, whole, network = inputs.mostly_words, not inputs.sampled, _Networks(problem, seen)
    reads_labels = seen.near_labels and seen.labels >= _MANY
    scarce = seen.homophily and seen.few_known and task.exclusive and seen.labels < _SCARCE
    found = []
    if not whole or seen.labels >= _SCARCE or not (words or seen.linked):
        found.append(network.plain(f"network on {_own(problem)}", "mlp"))
    if not seen.linked:
        return [Candidate(member) for member in found]

    if whole and scarce:
        if not inputs.structural:
            found.append(network.consistent("semi-supervised 8-hop diffusion", 8, 2.0, 0.3))
            found.append(network.consistent("semi-supervised 4-hop diffusion", 4, 8.0, 0.5))
    else:
        if seen.homophily and seen.few_known:
            found.append(network.diffusion(labels=reads_labels and not whole))
        elif seen.homophily and reads_labels:
            found.append(network.diffusion(labels=True))
        if whole and reads_labels and not seen.few_known:
            found.append(network.deep_sage("deep sage with labels", labels=True))
        if whole and not (seen.few_known and seen.homophily):
            found.append(network.deep_sage("deep sage", labels=False))
        if whole and words and not seen.homophily:
            found.append(network.damped_gcn())
        if not whole:
            found.append(network.plain("gcn", "gcn", hidden=32 if seen.few_known else 64))
        if not whole or (seen.few_known and seen.homophily and not words):
            hidden = 32 if seen.few_known else 64
            found.append(network.plain("sage", "sage", combine="add", hidden=hidden))
    return [Candidate(member) for member in found]


class _Networks:
    """The networks' settings and recipes, for one problem."""

    def __init__(self, problem: Problem, seen: Profile) -> None:
        self.problem, self.seen, self.words = problem, seen, problem.inputs.mostly_words
        # Few labels need the strong weight decay of the published recipes; many need almost none.
        decay = float(np.clip(5e-4 * (_MANY / seen.labels) ** 2.5, 2e-6, 5e-4))
        self.recipe = replace(_RECIPE, weight_decay=decay)

    def plain(self, name: str, model: str, **settings: Any) -> NetworkMember:
        defaults = {"hidden": 64, "dropout": 0.5 if self.words else 0.2}
        if self.words:
            defaults["input_dropout"] = 0.6 if self.seen.few_known else 0.2
        return NetworkMember(name, model, defaults | settings, self.recipe, unit=True)

    def diffusion(self, labels: bool) -> NetworkMember:
        """A small network on the mean of several hops, which may spread known labels too."""
        name = "diffusion with labels" if labels else "diffusion"
        recipe = replace(self.recipe, reveal=0.5)
        if not self.seen.few_known:
            member = self.plain(name, "diffusion", hidden=32, layers=4)
            return replace(member, recipe=recipe, uses_labels=labels)
        member = self.plain(name, "diffusion", hidden=32, layers=6)
        recipe = replace(recipe, epochs=70, lr=0.03, patience=30)
        return replace(member, recipe=recipe, uses_labels=labels)

    def consistent(self, name: str, hops: int, pull: float, temperature: float) -> NetworkMember:
        """Noisy passes over all nodes are pulled to their consensus, which makes up for labels."""
        recipe = replace(self.recipe, epochs=400, lr=0.02, patience=150, validate_every=10)
        recipe = replace(recipe, passes=2, consistency=pull, temperature=temperature)
        member = self.plain(name, "diffusion", hidden=32, layers=hops)
        return replace(member, recipe=recipe, unit=has_short_bags(self.problem))

    def deep_sage(self, name: str, labels: bool) -> NetworkMember:
        """Keeps a node apart from its neighbours, so it can learn that they differ."""
        member = self.plain(name, "sage", standardize=True, combine="add", layers=3)
        recipe = replace(self.recipe, validate_every=2)
        if not self.words:
            member.settings |= {"layers": 6, "hidden": 32, "dropout": 0.1}
            recipe = replace(self.recipe, epochs=200)
        return replace(member, recipe=recipe, uses_labels=labels)

    def damped_gcn(self) -> NetworkMember:
        """For words on a graph without homophily, where anything looser learns them by heart."""
        settings = {"standardize": True, "layers": 4, "dropout": 0.7, "input_dropout": 0.5}
        recipe = replace(self.recipe, validate_every=2, weight_decay=2e-3)
        return replace(self.plain("regularised gcn", "gcn", **settings), recipe=recipe)
