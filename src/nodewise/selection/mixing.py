"""Blending the finalists, and judging the blend on labels that it was not fitted to."""

from dataclasses import dataclass

import numpy as np

from nodewise.members.blend import Blend
from nodewise.selection.choice import Choice
from nodewise.selection.folds import deal
from nodewise.tasks import Task

_FAINT = 0.04  # of the total weight: a member with less is not worth its time at prediction
_MOST_NODES = 20_000  # held-out labels that a blend is fitted on


@dataclass(frozen=True, eq=False)
class Mixer:
    """Held-out scores (members × nodes × outputs), and which nodes had a known label nearby."""

    task: Task
    scores: np.ndarray
    values: np.ndarray
    uses_labels: np.ndarray
    near: np.ndarray
    trust: np.ndarray
    counts: np.ndarray | None = None  # how much each label counts

    @classmethod
    def of(cls, choice: Choice) -> "Mixer":
        first, nodes = choice.folds[0], choice.nodes
        uses_labels = np.array([trial.member.uses_labels for trial in choice.finalists])
        near = choice.near() if uses_labels.any() else np.ones(len(nodes), bool)
        trust = np.array([trial.trust for trial in choice.finalists])
        values, counts = first.values[nodes], first.weights_of(nodes)
        return cls(first.task, choice.scores, values, uses_labels, near, trust, counts)

    def fit(self, rows: np.ndarray) -> tuple[Blend, Blend]:
        """The blend for nodes near known labels, and the one for the rest."""
        rows = rows[:: 1 + len(rows) // _MOST_NODES]
        label_free = self._sparse(rows, ~self.uses_labels)
        if not self.uses_labels.any():
            return label_free, label_free
        return self._sparse(rows[self.near[rows]], np.ones(len(self.scores), bool)), label_free

    def cross_fitted(self, seed: int) -> np.ndarray:
        """Each node's output from a blend that was fitted without its label."""
        blended = np.empty(self.scores.shape[1:], np.float32)
        fold = deal(self.task, self.values, 5, seed)
        for number in np.unique(fold):
            inside = fold == number
            blend, label_free = self.fit(np.flatnonzero(~inside))
            scores = list(self.scores[:, inside])
            blended[inside] = np.where(self.near[inside, None], blend(scores), label_free(scores))
        return self.task.outputs(blended)

    def _sparse(self, rows: np.ndarray, allowed: np.ndarray) -> Blend:
        scores, values = self.scores[:, rows], self.values[rows]
        counts = None if self.counts is None else self.counts[rows]
        blend = Blend.fit(self.task, scores, values, self.trust * allowed, counts)
        kept = np.array(blend.weights) >= _FAINT * sum(blend.weights)
        if np.array_equal(kept, allowed):
            return blend
        return Blend.fit(self.task, scores, values, self.trust * kept, counts)
