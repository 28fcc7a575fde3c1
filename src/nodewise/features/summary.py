"""What was read and how each column is used, as plain JSON values."""

from typing import Any

import numpy as np

from nodewise.features.encoder import Encoder
from nodewise.features.paths.summary import describe_tables, related_decisions
from nodewise.features.target import Labels, Target
from nodewise.graph.graph import Graph


def describe(
    graph: Graph, encoder: Encoder, target: Target | None = None, labels: Labels | None = None
) -> dict[str, Any]:
    """For ``nodewise inspect`` and the report. ``classes`` counts test labels too."""
    source = graph.source
    key = source.id_column or "id"
    decisions = [] if key in graph.table else [(key, "id", "names the nodes; never a feature", 0)]
    decisions += [*encoder.decisions, *related_decisions(encoder)]
    linked = sum(side.counts for side in graph.topology.sides)
    summary = {
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        "directed": graph.directed,
        "weighted": graph.topology.weighted,
        "isolated": graph.num_nodes - int(np.count_nonzero(linked)),
        "counts": {name: int(count) for name, count in source.counts.items()},
        "columns": {name: role for name, role, _, _ in decisions},
        "reasons": {name: reason for name, _, reason, _ in decisions},
        "widths": {name: width for name, _, _, width in decisions},
        "features": encoder.width,
        "structural": encoder.structure is not None,
        "target": [],
        "task": None,
        "labelled": 0,
        "classes": {},
        "split": None,
        "remarks": [*source.remarks, *encoder.remarks],
        **describe_tables(graph),
    }
    if target is not None:
        summary |= _of_labels(target, target.read(graph) if labels is None else labels)
    return summary


def _of_labels(target: Target, labels: Labels) -> dict[str, Any]:
    values = labels.values[labels.known]
    summary: dict[str, Any] = {"target": list(target.columns), "task": target.task}
    summary["labelled"] = len(values)
    if labels.has_split:
        summary["split"] = {p: int(getattr(labels, p).sum()) for p in ("train", "val", "test")}
    if target.task == "regression":
        points = np.quantile(values, [0, 0.5, 1]).tolist() if len(values) else [None] * 3
        return summary | {"range": dict(zip(("min", "median", "max"), points, strict=True))}
    if target.task == "multilabel":
        counts = np.count_nonzero(values, axis=0)
    else:
        counts = np.bincount(values[values >= 0], minlength=len(target.classes))
    return summary | {"classes": dict(zip(target.classes, counts.tolist(), strict=True))}
