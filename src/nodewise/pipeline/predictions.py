"""Outputs as the table that users get."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nodewise.features.target import Labels
from nodewise.graph.graph import Graph
from nodewise.graph.lookup import rows_of
from nodewise.pipeline.predictor import Predictor
from nodewise.training.inputs import Inputs
from nodewise.training.team import current_group

Table = dict[str, np.ndarray]
_CHUNK = 50_000


def class_names(predictor: Predictor, answers: np.ndarray) -> np.ndarray:
    """Class numbers as their names, and 0/1 rows as names joined by a mark that is in none."""
    names = np.array(predictor.target.classes, object)
    if answers.ndim == 1:
        return names[answers]
    marks = predictor.target.delimiters + ";|,"
    mark = next((mark for mark in marks if mark not in "".join(names)), ";")
    return np.array([mark.join(names[row]) for row in answers], object)


def predicted(
    predictor: Predictor,
    graph: Graph,
    only: Sequence[Any] | None,
    use_labels: bool,
    device: str,
    memory: Any,
) -> Iterator[Table]:
    """The table for the ids in ``only``, or for all. The outputs are computed before it returns."""
    rows = None if only is None else rows_of(graph, only)
    labels = predictor.target.read(graph)
    inputs = predictor.inputs(graph, labels if use_labels else None, device, memory, rows)
    weights = (
        parameter.detach().cpu().numpy()
        for member in predictor.networks()
        for parameter in member.network.parameters()
    )
    current_group().agree("data or weights", lambda: inputs.checksum(rows, *weights))
    return prediction_table(predictor, graph, inputs, labels, predictor.outputs(inputs, rows), rows)


def prediction_table(
    predictor: Predictor,
    graph: Graph,
    inputs: Inputs,
    labels: Labels,
    outputs: np.ndarray,
    rows: np.ndarray | None = None,
) -> Iterator[Table]:
    """The table for the ``outputs`` of ``rows`` (by default all), in pieces."""
    nodes = np.arange(inputs.count) if rows is None else rows
    # A test label is for scoring only, so its node is shown as any other that was predicted.
    known, informed = labels.known & ~labels.test, predictor.informed(inputs)
    statuses = np.array(["no_evidence", "predicted", "known"], object)
    for start in range(0, max(len(nodes), 1), _CHUNK):
        part = nodes[start : start + _CHUNK]
        answers, extras = _answers(predictor, np.asarray(outputs[start : start + _CHUNK]))
        yield {
            "id": graph.ids[part],
            **answers,
            "known_label": np.where(known[part], labels.text[part], np.array(None)),
            "status": statuses[np.where(known[part], 2, informed[part])],
            **extras,
        }


def joined(pieces: Sequence[Table]) -> Table:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _answers(predictor: Predictor, outputs: np.ndarray) -> tuple[Table, Table]:
    task, decision = predictor.task, predictor.decision
    answers, confidence = decision.answers(task, outputs), decision.confidence(task, outputs)
    if task.name == "regression":
        lower, upper = decision.sets(task, outputs).T
        return {"prediction": answers, "confidence": confidence, "lower": lower, "upper": upper}, {}
    table = {"prediction": class_names(predictor, answers), "confidence": confidence}
    table |= {f"p_{name}": outputs[:, c] for c, name in enumerate(predictor.target.classes)}
    if decision.coverage is None:
        return table, {}
    return table, {"prediction_set": class_names(predictor, decision.sets(task, outputs))}
