"""What selection hands back, and the simplest way to get it: one named network."""

from dataclasses import dataclass, field, replace

import numpy as np

from nodewise.members.member import Member
from nodewise.members.network import NetworkMember, settings_of
from nodewise.options.supervised import FitOptions
from nodewise.pipeline.reach import near_labels
from nodewise.training.progress import Progress
from nodewise.training.supervised import Problem

_FEW = 200  # training labels


@dataclass(eq=False)
class Trial:
    """One candidate, fitted on the first folds, and its scores on their held-out nodes."""

    member: Member
    scores: list[np.ndarray]
    outcome: str = "finished"

    @property
    def name(self) -> str:
        return self.member.name


@dataclass(frozen=True, eq=False)
class Choice:
    """The ``finalists`` were completed on every one of ``folds``; the ``others`` dropped out."""

    folds: list[Problem]
    finalists: list[Trial]
    others: list[Trial] = field(default_factory=list)

    @property
    def nodes(self) -> np.ndarray:
        return np.concatenate([fold.val for fold in self.folds])

    @property
    def scores(self) -> np.ndarray:
        """Finalists × held-out nodes × outputs."""
        return np.stack([np.concatenate(trial.scores) for trial in self.finalists])

    def near(self) -> np.ndarray:
        """Which held-out nodes had a known label nearby."""
        return np.concatenate([near_labels(fold.inputs, fold.val) for fold in self.folds])


def named_network(problem: Problem, options: FitOptions, progress: Progress) -> Choice:
    member = NetworkMember.named(options.model)
    # The recipes are for a few labels and thousands of words. On anything else they underfit.
    decay = member.recipe.weight_decay * min(1, _FEW / len(problem.train))
    member.recipe = replace(member.recipe, weight_decay=decay)
    if len(problem.train) > _FEW or not problem.inputs.mostly_words:
        member.settings = {"dropout": min(settings_of(options.model)["dropout"], 0.5)}
    member = member.with_options(options)
    member.fit(problem, progress=progress)
    return Choice(
        [problem], [Trial(member, [member.scores(problem.inputs, problem.task, problem.val)])]
    )
