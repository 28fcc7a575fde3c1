"""What the labels, the columns and the links show before anything is trained."""

from dataclasses import dataclass

import numpy as np

from nodewise.members.projection import Projection
from nodewise.members.propagation import Propagation
from nodewise.members.smoothing import Smoother
from nodewise.pipeline.reach import near_labels
from nodewise.training.inputs import WORD_ROLES, Inputs
from nodewise.training.supervised import Problem

_TREE_COLUMNS = 100
_TREE_PATTERNS = 400
_FEW_KNOWN = 0.15  # of the nodes
_ALIKE = 0.2  # the least correlation between nearby labels that counts as homophily
_COLUMNS_ALIKE = 0.06  # and between linked nodes' columns
# The correlation to expect where the columns do and do not follow the links, and how many labels
# that expectation counts for.
_IF_ALIKE, _IF_NOT, _HUNCH_WORTH = 0.4, 0.1, 40


@dataclass(frozen=True)
class Profile:
    """
    Attributes:
        few_known: most nodes are unlabelled, so they are worth learning from.
        homophily: nearby nodes tend to share a label.
        near_labels: the nodes to predict are near known labels.
        tree_columns: the feature columns that suit trees.
    """

    labels: int
    few_known: bool
    linked: bool
    homophily: bool
    near_labels: bool
    tree_columns: np.ndarray

    @classmethod
    def of(cls, problem: Problem) -> "Profile":
        inputs, labels = problem.inputs, len(problem.train)
        linked, near = inputs.topology.sides[0].num_edges > 0, near_labels(inputs, problem.val)
        return cls(
            labels=labels,
            few_known=labels < _FEW_KNOWN * inputs.count,
            linked=linked,
            homophily=linked and (inputs.sampled or has_homophily(problem)),
            near_labels=len(near) < 20 or near.mean() > 0.2,
            tree_columns=_tabular(problem),
        )


def has_homophily(problem: Problem) -> bool:
    """Many labels can tell. With few, it is likely where linked nodes' columns are alike."""
    inputs, count = problem.inputs, len(problem.train)
    hunch = _IF_ALIKE if inputs.structural or columns_follow_links(inputs) else _IF_NOT
    return (count * _agreement(problem) + _HUNCH_WORTH * hunch) / (count + _HUNCH_WORTH) > _ALIKE


def columns_follow_links(inputs: Inputs) -> bool:
    own = Projection.of(inputs)(inputs)
    shared = Smoother.of(inputs).agreement(own).trace()
    return bool(shared > _COLUMNS_ALIKE * own.square().sum(1).mean())


def _agreement(problem: Problem) -> float:
    """How well the training labels, half at a time spread over the links, match the other half:
    the correlation, so 0 is chance whatever the task and the balance of the classes."""
    inputs, task, known = problem.inputs, problem.task, problem.inputs.evidence
    if len(known.nodes) < 2:
        return 0.0
    guessed, spread = np.zeros_like(known.matrix), Propagation(decay=0.6, hops=8)
    half = np.random.default_rng(0).permutation(len(known.nodes)) % 2 == 0
    for hidden in (half, ~half):
        shown = inputs.with_evidence(known.keep(~hidden))
        scores = spread.scores(shown, task, known.nodes[hidden])
        outputs = task.outputs(scores)
        guessed[hidden] = outputs - outputs.mean(0)
    truth = known.matrix - known.matrix.mean(0)
    return float(
        (guessed * truth).sum() / max(np.linalg.norm(guessed) * np.linalg.norm(truth), 1e-9)
    )


def _tabular(problem: Problem) -> np.ndarray:
    """The columns of the narrowest groups, as many as trees can afford. Words only if few."""
    chosen, aggregates = list[int](), list[int]()
    groups = sorted(problem.inputs.features.groups, key=lambda g: g[2].stop - g[2].start)
    for _, role, place in groups:
        width = place.stop - place.start
        if role in ("aggregate", "history"):  # they have a budget of their own
            aggregates += range(place.start, place.stop)
        elif role == "patterns":  # the commonest come first
            aggregates += range(place.start, place.stop)[:_TREE_PATTERNS]
        elif len(chosen) + width <= _TREE_COLUMNS and (role not in WORD_ROLES or width <= 32):
            chosen += range(place.start, place.stop)
    return np.array(sorted(chosen + aggregates), np.int64)
