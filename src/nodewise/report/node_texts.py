"""What the page says of each node: its name, its label and its answers, as text."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from nodewise.explain.text import answer, chance, number, shortened
from nodewise.explain.view import View
from nodewise.pipeline.predictor import Predictor
from nodewise.selection.fit import Fitted

_LONGEST = 90  # characters of a name


def answer_texts(predictor: Predictor, outputs: np.ndarray) -> dict[str, list[Any]]:
    """``prediction``, with ``confidence`` for classes, or an ``interval`` if it has two ends."""
    task, decision = predictor.task, predictor.decision
    answers = task.answers(decision, outputs)
    if task.numeric:
        intervals = [
            f"{number(lower)} to {number(upper)}" if np.isfinite(upper - lower) else None
            for lower, upper in task.sets(decision, outputs).tolist()
        ]
        return {"prediction": list(map(number, answers.tolist())), "interval": intervals}
    if task.exclusive:
        names = [predictor.target.classes[c] for c in answers]
    else:
        names = predictor.class_names.joined(answers).tolist()
    confidence = task.confidence(decision, outputs).tolist()
    return {"prediction": list(map(answer, names)), "confidence": list(map(chance, confidence))}


class StringTable:
    """Texts repeat, so each is stored once and nodes point to it."""

    def __init__(self) -> None:
        self.numbers: dict[str | None, int] = {}

    def __call__(self, texts: Iterable[str | None]) -> list[int]:
        return [self.numbers.setdefault(text, len(self.numbers)) for text in texts]

    def of_columns(self, columns: dict[str, list[Any]]) -> dict[str, list[int]]:
        return {name: self(texts) for name, texts in columns.items()}


def described(
    view: View, fitted: Fitted, nodes: np.ndarray, disputed: np.ndarray
) -> dict[str, Any]:
    """Lists in the order of ``nodes``. Those under ``held`` follow its own ``place`` instead."""
    predictor, outputs, words = view.predictor, view.outputs(nodes), StringTable()
    classes, names = predictor.target.classes, view.names(nodes)
    _, places, held = np.intersect1d(nodes, fitted.held_nodes, return_indices=True)
    known = fitted.labels.known[nodes[places]]  # and not presumed negative
    places, held = places[known], held[known]
    return {
        "id": view.graph.text_ids(nodes).tolist(),
        "name": list(map(_shortened, names)) if any(names) else None,
        "known": words(view.known_labels(nodes)),
        "explained": words(classes[c] for c in view.leading(outputs)) if classes else None,
        **words.of_columns(answer_texts(predictor, outputs)),
        "held": {
            "place": places.tolist(),
            **words.of_columns(answer_texts(predictor, fitted.held_outputs[held])),
        },
        "disputed": np.flatnonzero(np.isin(nodes, disputed)).tolist(),
        "words": list(words.numbers),
    }


def _shortened(name: str | None) -> str:
    return shortened(" ".join((name or "").split()), _LONGEST)
