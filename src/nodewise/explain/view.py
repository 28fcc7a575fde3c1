"""A graph as one model sees it: encoded once, with the words in which to speak of its nodes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.explain.measure import pass_work
from nodewise.features.frame import display_names
from nodewise.features.target import Labels
from nodewise.features.words import fold, quote
from nodewise.graph.graph import Graph
from nodewise.pipeline.predictor import Predictor
from nodewise.tasks import Regression
from nodewise.training.inputs import Inputs

_SMALL = 20_000_000  # work; below it, one pass over the whole graph serves every later question


def largest(values: Any, most: int) -> np.ndarray:
    """The positions of at most so many of the largest values, ascending."""
    return np.sort(np.argsort(-np.asarray(values), kind="stable")[:most])


@dataclass(eq=False)
class View:
    predictor: Predictor
    graph: Graph
    inputs: Inputs
    labels: Labels
    everything: np.ndarray | None = None  # every node's outputs, once they have been needed

    def outputs(self, nodes: np.ndarray | None = None) -> np.ndarray:
        """What ``predict`` gives these nodes, which may repeat."""
        large = pass_work(self.predictor, self.inputs) > _SMALL
        if self.everything is None and nodes is not None and large:
            distinct, where = np.unique(nodes, return_inverse=True)
            return self.predictor.outputs(self.inputs, distinct)[where]
        if self.everything is None:
            self.everything = self.predictor.outputs(self.inputs)
        return self.everything if nodes is None else self.everything[nodes]

    @cached_property
    def known(self) -> np.ndarray:
        """The labels that may be shown. Test labels are for scores only."""
        return self.labels.known & ~self.labels.test

    def known_labels(self, nodes: np.ndarray) -> list[str | None]:
        pairs = zip(self.known[nodes].tolist(), self.labels.text[nodes].tolist(), strict=True)
        return [text if known else None for known, text in pairs]

    def names(self, nodes: np.ndarray) -> list[str | None]:
        return display_names(self.graph, nodes, self.predictor.target.columns)

    def answers(self, outputs: np.ndarray) -> list[Any]:
        """Classes, several names joined, or numbers."""
        predictor, task = self.predictor, self.predictor.task
        return task.shown(task.answers(predictor.decision, outputs), predictor.class_names).tolist()

    def leading(self, outputs: np.ndarray) -> np.ndarray:
        """The output behind each answer: the predicted class, or the likeliest of several."""
        task = self.predictor.task
        if task.exclusive:
            return task.answers(self.predictor.decision, outputs)
        return outputs.argmax(1)

    def classes(self, nodes: np.ndarray) -> np.ndarray:
        """Each node's known class, or else its predicted one. Of several, the likeliest."""
        outputs, given, known = self.outputs(nodes), self.labels.values[nodes], self.known[nodes]
        if self.predictor.task.name == "multilabel":
            return (outputs + given * known[:, None]).argmax(1)
        return np.where(known & (given >= 0), given, self.leading(outputs))

    def output_named(self, label: Any) -> int:
        classes, wanted = self.predictor.target.classes, fold(str(label))
        if found := [at for at, name in enumerate(classes) if fold(name) == wanted]:
            return found[0]
        have = f"its classes are {quote(classes, 12)}" if classes else "it predicts a number"
        raise InputError(f"The model has no class {str(label)!r}: {have}.")

    def support(self, nodes: np.ndarray, values: np.ndarray, output: Any) -> np.ndarray:
        """How far above the average each node stands on an output, whose ``values`` are given."""
        task, evidence = self.predictor.task, self.inputs.evidence
        output = np.broadcast_to(output, len(nodes))
        spread = task.spread if isinstance(task, Regression) else 1
        support = (values - np.array(task.prior)[output]) / spread
        if self.predictor.uses_labels:
            shown = np.isin(nodes, evidence.nodes)
            given = evidence.matrix[np.searchsorted(evidence.nodes, nodes[shown]), output[shown]]
            prior = task.mean_label[output[shown]]
            support[shown] = 2 * (given - prior)  # it speaks by its label and by its features
        return support
