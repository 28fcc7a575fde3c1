"""Outputs as the table that users get."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nodewise.features.target import Labels
from nodewise.graph.graph import Graph
from nodewise.graph.lookup import rows_of
from nodewise.pipeline.predictor import Predictor
from nodewise.tasks.base import Table
from nodewise.training.inputs import Inputs
from nodewise.training.team import current_group

_CHUNK = 50_000


class _Cells(np.ndarray, Sequence[Any]):  # type: ignore[misc]
    """Objects, some of them None. Polars takes a plain array's type from its first cell, and a
    sequence's from all of them."""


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
    task, decision, names = predictor.task, predictor.decision, predictor.class_names
    typed = task.numeric or (task.exclusive and bool((labels.values[known] >= 0).all()))
    for start in range(0, max(len(nodes), 1), _CHUNK):
        part, found = nodes[start : start + _CHUNK], np.asarray(outputs[start : start + _CHUNK])
        given = task.shown(labels.values[part], names) if typed else labels.text[part]
        table = {
            "id": graph.typed_ids(part),
            "prediction": task.shown(task.answers(decision, found), names),
            "confidence": task.confidence(decision, found),
            **task.detail_columns(decision, found, names),
            "known_label": _blanked(given, ~known[part]),
            "status": statuses[np.where(known[part], 2, informed[part])],
        }
        if decision.coverage is not None and not task.numeric:
            table["prediction_set"] = names.joined(task.sets(decision, found))
        yield table


def joined(pieces: Sequence[Table]) -> Table:
    table = {}
    for name, first in pieces[0].items():
        join = np.ma.concatenate if np.ma.isMaskedArray(first) else np.concatenate
        table[name] = join([piece[name] for piece in pieces]).view(type(first))
    return table


def records(table: Table) -> list[dict[str, Any]]:
    """Its rows, as JSON can hold them."""
    columns = [map(_plain, column.tolist()) for column in table.values()]
    return [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]


def _plain(cell: Any) -> Any:
    """JSON has no infinity, which the end of an interval may be."""
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def _blanked(column: np.ndarray, blank: np.ndarray) -> np.ndarray:
    if column.dtype.kind in "if":
        return np.ma.array(column, mask=blank)
    return np.where(blank, np.array(None), column.astype(object)).view(_Cells)
