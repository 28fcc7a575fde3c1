"""The report: one self-contained HTML page. The same fit always gives the same bytes."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import replace
from itertools import zip_longest
from pathlib import PurePath
from typing import Any

import numpy as np

from nodewise.explain.attention import Attention
from nodewise.explain.html import render, source
from nodewise.explain.recording import attending
from nodewise.explain.reliance import reliances
from nodewise.explain.view import View
from nodewise.features.cells import evenly
from nodewise.report import answer, quality, review
from nodewise.report.embedding_map import MOST_POINTS, embedding_map
from nodewise.report.explorer import MOST_NODES, explorer
from nodewise.report.keys import key_drawing
from nodewise.report.legend import Legend
from nodewise.report.node_texts import described
from nodewise.report.verdict import METRIC_NAMES, figure, verdict
from nodewise.selection.fit import Fitted

_MOST_EDGES = 3_000_000  # on a larger graph the report runs no network
_MEASURED = 30  # nodes at the top of the review lists, whose links' effects may be measured
_SCRIPTS = ("nodes.js", "links.js", "card.js", "search.js", "opening.js")


def render_report(fitted: Fitted) -> str:
    view = View(fitted.predictor, fitted.graph, fitted.inputs, fitted.labels, fitted.outputs)
    task, count = fitted.predictor.task, fitted.inputs.count
    can_run = not fitted.inputs.sampled and max(fitted.graph.num_edges, count) <= _MOST_EDGES
    informed = fitted.predictor.informed(fitted.inputs)
    unknown = np.flatnonzero(informed & ~view.known)
    unsure, disputed = review.least_confident(view, unknown), review.disputed(view, fitted)
    listed = [row["node"] for pair in zip_longest(unsure, disputed["rows"]) for row in pair if row]

    nodes, legend = np.arange(count), Legend.of(view)
    mapped = nodes[evenly(count, MOST_POINTS)]
    if count > MOST_NODES or not can_run:
        nodes = np.union1d(mapped, listed).astype(np.int64)
    attention = Attention.of(view, nodes) if can_run and attending(fitted.predictor) else None
    everyone, links = explorer(view, nodes, listed[:_MEASURED] if can_run else [], attention)
    cards = described(view, fitted, everyone, disputed["nodes"]) | _card_wording(fitted)

    script = "\n".join(source(f"report/{name}") for name in _SCRIPTS)
    paths, scored = fitted.graph.source.paths, _scored(fitted)
    return render(
        "report/page",
        metrics=fitted.metrics,
        data=fitted.data,
        decision=fitted.predictor.decision,
        target=_target_name(fitted),
        rare=task.imbalanced,
        labelled_only=answer.labelled_only(fitted.metrics),
        files=[PurePath(path).name for path in paths],
        remarks=[without_folders(remark, paths) for remark in fitted.data["remarks"]],
        metric_names=METRIC_NAMES,
        figure=figure,
        known=int(view.known.sum()),
        held_count=len(fitted.held_nodes),
        no_evidence=int((~informed & ~view.known).sum()),
        reliability=answer.reliability(scored, unknown),
        comparison=answer.comparison(scored, can_run),
        unsure=unsure,
        disputed=disputed,
        **quality.sections(scored),
        reliances=reliances(view) if can_run else [],
        drawing=key_drawing(fitted.data),
        curves=quality.curves(fitted),
        attention=attention.summary() if attention else None,
        marks=legend.marks,
        embedding_map=embedding_map(view, legend, mapped, can_run),
        searchable=len(nodes),
        explorer=cards | links | {"mark": legend(everyone).tolist()},
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _scored(fitted: Fitted) -> Fitted:
    """With only the held-out nodes behind its scores. Those of ``hold_out_all`` follow them."""
    count = fitted.metrics["validation"]["nodes"]
    nodes, outputs = fitted.held_nodes[:count], fitted.held_outputs[:count]
    return replace(fitted, held_nodes=nodes, held_outputs=outputs)


def _target_name(fitted: Fitted) -> str:
    columns = fitted.predictor.target.columns
    if len(columns) <= 3:
        return ", ".join(columns)
    return f"{', '.join(columns[:3])} and {len(columns) - 3} more"


def _card_wording(fitted: Fitted) -> dict[str, Any]:
    columns, coverage = fitted.predictor.target.columns, fitted.predictor.decision.coverage
    labelled_only = answer.labelled_only(fitted.metrics)
    promised = coverage is not None and not labelled_only
    return {
        "target": columns[0] if len(columns) == 1 else "labels",
        "intervalName": f"{coverage:.0%} interval" if promised else "interval",
        "labelledOnly": labelled_only,
    }


def without_folders(text: str, paths: tuple[str, ...]) -> str:
    """A report is passed around, and need not tell where its inputs are kept."""
    for path in paths:
        text = text.replace(path, PurePath(path).name)
    return text


def render_card(title: str, metrics: Mapping[str, Any] | None) -> str:
    """An estimator in a notebook. ``metrics`` is None before it is fitted."""
    lines = ["Not fitted yet."] if metrics is None else verdict(metrics)
    return render(
        "report/card",
        title=title,
        lines=lines,
        metrics=metrics,
        figure=figure,
        labelled_only=metrics is not None and answer.labelled_only(metrics),
    )
