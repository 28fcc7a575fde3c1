"""What selection hands back."""

from dataclasses import dataclass, field

import numpy as np

from nodewise.members.member import Member
from nodewise.pipeline.reach import near_labels
from nodewise.training.supervised import Problem


@dataclass(eq=False)
class Trial:
    """One candidate, fitted on the first folds, and its scores on their held-out nodes."""

    member: Member
    scores: list[np.ndarray]
    outcome: str = "finished"
    trust: float = 1.0  # its relative weight in a blend before any held-out label is seen
    always: bool = False  # it finishes whatever the budget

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
