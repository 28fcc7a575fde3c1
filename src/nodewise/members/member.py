"""What every member can do."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from nodewise.tasks import Task
from nodewise.training.inputs import Inputs
from nodewise.training.progress import Progress, silent
from nodewise.training.supervised import Problem


class Member:
    """A predictor whose state is plain arrays and text. It need not be a network."""

    kind: ClassVar[str]  # its key in a model file
    name: str
    uses_labels: bool = False  # it reads the evidence when it predicts
    uses_features: bool = True
    typed: ClassVar[bool] = False  # it follows the keys, and not only the links between nodes

    @property
    def reach(self) -> int:
        """How many hops away a node can affect a score."""
        raise NotImplementedError

    def fit(self, problem: Problem, progress: Progress = silent) -> None:
        """Train on the problem's training labels. Its validation labels may choose how long."""
        raise NotImplementedError

    @property
    def length(self) -> float:
        """What validation chose, as one number: epochs, rounds or hops."""
        return self.reach

    def unfitted(self) -> Self:
        """A copy with the same settings. Members are dataclasses whose fields are just those."""
        return replace(self)  # type: ignore[type-var]

    def for_refit(self) -> Self:
        """An unfitted copy that keeps what validation chose, to be fitted with none."""
        return self.unfitted()

    def scores(self, inputs: Inputs, task: Task, rows: np.ndarray | None = None) -> np.ndarray:
        """Float32 scores (see :class:`Task`) of the distinct ``rows``, by default of every node."""
        raise NotImplementedError

    def state(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        raise NotImplementedError


def latest(inputs: Inputs, key: Hashable, case: Any, make: Callable[[], np.ndarray]) -> np.ndarray:
    """:meth:`Inputs.once`, for something that also depends on a ``case``. One case is kept."""
    kept: dict[str, Any] = inputs.once(key, dict)
    found = kept.get("latest")
    if found is None or found[0] != case:
        found = kept["latest"] = case, make()
    return found[1]
