"""A fitted predictor's scores, as ``metrics.json`` holds them."""

from typing import Any

import numpy as np

from nodewise.features.target import Labels
from nodewise.graph.graph import Graph
from nodewise.pipeline.predictor import Predictor
from nodewise.selection import summary, traits
from nodewise.selection.choice import Choice
from nodewise.selection.estimate import expectation, from_positives_only
from nodewise.selection.periods import window_overlap
from nodewise.selection.shift import Shift
from nodewise.training.inputs import Inputs


def judged(
    predictor: Predictor,
    inputs: Inputs,
    labels: Labels,
    choice: Choice,
    held: np.ndarray,
    outputs: np.ndarray,
    unseen: float,
    graph: Graph,
) -> dict[str, Any]:
    """The scores: expected, held out and on the test rows."""
    task, decision, values = predictor.task, predictor.decision, labels.values[choice.nodes]
    others = np.flatnonzero(~(labels.train | labels.val))
    picked, shift = traits.sample(choice.nodes), None
    # The latest period is held out because it is unlike the past, as the future will be.
    if len(others) and len(picked) and not (predictor.target.presumed or graph.dated):
        rest = others[traits.sample(others)]
        families = traits.of_nodes(inputs, choice.nodes[picked], rest)
        families.append(traits.of_places(choice.folds, picked, rest))
        families.append(traits.of_answers(predictor, held[picked], np.asarray(outputs[rest])))
        shift = Shift.find(families)
    judges = slice(None) if shift is None else picked
    first = choice.folds[0]
    counts = first.weights_of(choice.nodes[judges])
    overlap = window_overlap(graph, choice.nodes) if graph.dated else 1.0
    expected = expectation(
        task, decision, held[judges], values[judges], len(others), unseen, shift, counts, overlap
    )
    if predictor.target.presumed:
        expected = from_positives_only(expected)
    test = task.measure(decision, outputs[labels.test], labels.values[labels.test])
    return {
        "task": task.name,
        "target": list(predictor.target.columns),
        "classes": list(predictor.target.classes),
        "expected": expected,
        "warnings": summary.warnings(
            predictor, held, values, outputs, first.weights_of(choice.nodes)
        ),
        "unseen_classes": unseen,
        "coverage": decision.coverage if shift is None else None,
        "threshold": decision.threshold,
        "validation": task.measure(decision, held, values),
        "test": test if test["nodes"] else None,
    }
