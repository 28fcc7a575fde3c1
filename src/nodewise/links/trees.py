"""Boosted trees over the table of pairs' features."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from nodewise.links.features import PairFeatures
from nodewise.links.graph import Pairs
from nodewise.links.perceptron import Perceptron
from nodewise.links.scorer import Dataset, Scorer
from nodewise.members import boosting
from nodewise.members.forest import Forest
from nodewise.members.trees import usual_settings
from nodewise.training.progress import Progress


@dataclass(eq=False)
class PairTrees(Scorer):
    """Trees that correct a logistic regression, which keeps their answers smooth and untied."""

    kind = "trees"
    name: str
    rounds: int = 0  # at most
    start: Perceptron = field(init=False, repr=False)
    forest: Forest = field(init=False, repr=False)

    def fit(self, features: PairFeatures, data: Dataset, seed: int, progress: Progress) -> None:
        (pairs, labels, offsets), table, validation = data
        self.start = Perceptron(self.name, (), 200)
        self.start.fit(features, data, seed, progress)
        offsets = offsets + self.start(features, pairs, table)
        settings = usual_settings(int(labels.sum()), table.shape[1], seed) | {
            "objective": "binary",
            "learning_rate": 0.1,
            "lambda_l2": 10.0,
            "max_depth": 6,
            "max_delta_step": 3.0,
        }
        parts = [rows for rows in (~validation, validation) if rows.any()]
        tables, truths, starts = ([a[rows] for rows in parts] for a in (table, labels, offsets))
        (text,) = boosting.train(
            boosting.Job(settings, tables, [truths], [self.rounds], 15, starts)
        )
        self.forest = Forest(text)

    def for_refit(self) -> Self:
        return replace(self, rounds=max(self.forest.rounds, 1))

    def __call__(self, features: PairFeatures, pairs: Pairs, table: np.ndarray) -> np.ndarray:
        return self.start(features, pairs, table) + self.forest(table)[:, 0].astype(np.float32)

    def state(self) -> dict[str, Any]:
        return {"name": self.name, "start": self.start.state(), "booster": self.forest.text}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        member = cls(state["name"])
        member.start, member.forest = (
            Perceptron.from_state(state["start"]),
            Forest(state["booster"]),
        )
        return member
