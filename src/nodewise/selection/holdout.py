"""The problems that members are fitted on: the user's split, or folds of the known labels."""

from dataclasses import dataclass, replace

import numpy as np

from nodewise.features.target import Labels
from nodewise.selection import traits
from nodewise.selection.folds import deal
from nodewise.selection.shift import Shift
from nodewise.tasks import Task
from nodewise.training.inputs import Inputs
from nodewise.training.supervised import Problem

FOLDS = 5
FEW_PER_CLASS = 10


@dataclass(frozen=True, eq=False)
class Holdout:
    """
    Attributes:
        folds: each holds out other labels.
        everything: holds out none. It is None where the user gave validation rows, which are
            never fitted.
        unseen: the share of the labels that are alone in their class, and so in no fold. About as
            many other nodes are in classes with no label at all (Good and Turing).
        hand_picked: the training labels are so unlike the other nodes that their classes' shares
            say little about the graph's.
    """

    folds: list[Problem]
    everything: Problem | None
    unseen: float = 0.0
    hand_picked: bool = False

    @classmethod
    def of(
        cls,
        inputs: Inputs,
        task: Task,
        labels: Labels,
        seed: int,
        weights: np.ndarray | None = None,
    ) -> "Holdout":
        train, val = np.flatnonzero(labels.train), np.flatnonzero(labels.val)
        values = labels.values.copy()
        values[~(labels.train | labels.val)] = 0  # no member can read a test label, even by mistake
        whole = Problem(inputs, task, values, train, val, seed, weights)
        if len(val):
            return cls([whole], None)
        firsts, edge = _listings(inputs, train)
        spare = train[task.can_hold_out(values[train[firsts]])[edge]]
        folds = dealt(whole, spare)
        unseen = 1 - len(spare) / len(train) if task.name == "multiclass" and folds else 0.0
        return cls(folds or [whole], whole, unseen)

    def compared_with(self, others: np.ndarray) -> "Holdout":
        """The labels' class shares are not the graph's if they are few, or unlike ``others``."""
        whole = self.everything or self.folds[0]
        per_class, hand_picked = len(whole.train) / whole.task.width, self._unlike(others)
        if per_class >= FEW_PER_CLASS and not hand_picked:
            return self
        task = whole.task.with_even_shares(1 if hand_picked else 1 - per_class / FEW_PER_CLASS)
        folds = [replace(fold, task=task) for fold in self.folds]
        everything = None if self.everything is None else replace(self.everything, task=task)
        return Holdout(folds, everything, self.unseen, hand_picked)

    def _unlike(self, others: np.ndarray) -> bool:
        if not len(others):
            return False
        whole = self.everything or self.folds[0]
        others, train = (nodes[traits.sample(nodes)] for nodes in (others, whole.train))
        shifts = [Shift.find(traits.of_nodes(whole.inputs, train, others))]
        held = np.concatenate([fold.val for fold in self.folds])
        if self.everything is not None and len(held):
            shifts.append(Shift.find([traits.of_places(self.folds, traits.sample(held), others)]))
        return any(shift is not None and shift.weights is None for shift in shifts)


def dealt(whole: Problem, nodes: np.ndarray) -> list[Problem]:
    """Problems that each hold out one fold of ``nodes``, which are among its training nodes."""
    known, (firsts, edge) = whole.inputs.evidence, _listings(whole.inputs, nodes)
    fold = deal(whole.task, whole.values[nodes[firsts]], FOLDS, whole.seed)[edge]
    problems = []
    for number in range(min(FOLDS, len(firsts))):
        val = nodes[fold == number]
        shown = known.keep(~np.isin(known.nodes, val))
        inputs = whole.inputs.with_evidence(shown)
        problems.append(replace(whole, inputs=inputs, train=shown.nodes, val=val))
    return problems


def _listings(inputs: Inputs, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An undirected edge that is listed both ways is held out whole, or it would be answered from
    itself. Returns where each edge first stands among ``nodes``, and each node's edge."""
    related, own = inputs.related, np.arange(len(nodes))
    if related is None or related.directed or not related.database.tables[related.node_table].ends:
        return own, own
    assert related.row_names is not None
    _, firsts, edge = np.unique(related.row_names[nodes], return_index=True, return_inverse=True)
    return np.unique(firsts[edge], return_inverse=True)
