"""The traits by which labelled nodes are compared with the nodes to predict."""

from collections.abc import Sequence

import numpy as np

from nodewise.features.cells import evenly
from nodewise.pipeline.predictor import Predictor
from nodewise.pipeline.reach import LABEL_REACH, distances_to_labels
from nodewise.selection.shift import Traits, as_array
from nodewise.training.inputs import WORD_ROLES, Inputs
from nodewise.training.supervised import Problem

MOST_NODES = 10_000  # on each side of a comparison
_MOST_COLUMNS = 400  # of numbers
_SPARSE_ROLES = (*WORD_ROLES, "category")


def sample(nodes: np.ndarray) -> np.ndarray:
    """Positions in ``nodes``, of as many as are compared."""
    return np.arange(len(nodes))[evenly(len(nodes), MOST_NODES)]


def of_nodes(inputs: Inputs, labelled: np.ndarray, others: np.ndarray) -> list[Traits]:
    """Their degrees and their columns."""
    degrees = np.sum([side.counts for side in inputs.topology.sides], axis=0)[:, None]
    links = "have more than {:,.0f} links"
    found = [
        Traits.of_numbers(degrees[labelled], degrees[others], lambda _, cut: links.format(cut))
    ]
    if inputs.structural:
        return found

    width = inputs.features.matrix.shape[1]
    present, names = np.zeros(width, bool), np.empty(width, object)
    for name, role, place in inputs.features.groups:
        present[place], names[place] = role in _SPARSE_ROLES, name
    flags, numbers = np.flatnonzero(present), np.flatnonzero(~present)
    numbers = numbers[evenly(len(numbers), _MOST_COLUMNS)]
    known, rest = inputs.features.matrix[labelled], inputs.features.matrix[others]
    having = known[:, flags] != 0, rest[:, flags] != 0
    found.append(Traits(*having, lambda trait: f"have a certain value in {names[flags[trait]]!r}"))
    if len(numbers):
        dense = as_array(known[:, numbers]), as_array(rest[:, numbers])
        found.append(
            Traits.of_numbers(*dense, lambda at, _: f"are above a certain {names[numbers[at]]!r}")
        )
    return found


def of_places(folds: Sequence[Problem], picked: np.ndarray, others: np.ndarray) -> Traits:
    """How far they are from known labels. ``picked`` are positions among the folds' held-out nodes.

    A held-out node sees the labels of the other folds only, so the others are shown as few.
    """
    held, rest = [], []
    for number, fold in enumerate(folds):
        distances = distances_to_labels(fold.inputs)
        held.append(distances[fold.val])
        rest.append(distances[others[number :: len(folds)]])
    hops = np.arange(1, LABEL_REACH + 1)
    return Traits(
        np.concatenate(held)[picked, None] <= hops,
        np.concatenate(rest)[:, None] <= hops,
        lambda trait: (
            f"are within {hops[trait]} links of a known label"
            if trait
            else "are linked to a known label"
        ),
    )


def of_answers(predictor: Predictor, labelled: np.ndarray, others: np.ndarray) -> Traits:
    """What is predicted for them, from their outputs."""
    task, classes = predictor.task, predictor.target.classes
    if task.numeric:
        return Traits.of_numbers(labelled, others, lambda _, cut: f"are predicted above {cut:.3g}")
    known, rest = (task.matrix(task.answers(predictor.decision, x)) > 0 for x in (labelled, others))
    return Traits(known, rest, lambda trait: f"are predicted to be {classes[trait]!r}")
