"""A review list: the unlabelled nodes that score highest for a class, each with its reasons."""

from numbers import Integral
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.explain.explainer import Explainer
from nodewise.explain.measure import log_odds
from nodewise.explain.results import Explanation
from nodewise.explain.text import number, shortened
from nodewise.explain.view import View
from nodewise.features.words import quote
from nodewise.tasks import Binary
from nodewise.tasks.base import Table

REASONS = 3
MOST = 10_000


def review_list(explainer: Explainer, label: Any, top: int, limit: int | None) -> Table:
    if not (isinstance(top, Integral) and 1 <= top <= MOST):
        raise InputError(f"--top is {top!r}; use a whole number from 1 to {MOST:,}.")
    view, predictor = explainer.view, explainer.view.predictor
    task, output = predictor.task, _output(view, label)
    nodes = np.flatnonzero(~view.known & predictor.informed(view.inputs))
    outputs = np.asarray(view.outputs()[nodes])
    ranks = outputs[:, 0] if task.numeric else log_odds(task, outputs, output)
    order = np.lexsort((view.graph.text_ids(nodes).astype(str), -ranks))[:top]
    nodes, outputs = nodes[order], outputs[order]
    name = None if task.numeric else predictor.target.classes[output]
    reasons = [_reasons(one) for one in explainer.explain(nodes, name, limit)]

    table = {
        "rank": np.arange(1, len(nodes) + 1),
        "id": view.graph.typed_ids(nodes),
        "name": np.array(view.names(nodes), object),
        "prediction": task.shown(task.answers(predictor.decision, outputs), predictor.class_names),
    }
    if task.numeric:
        table |= task.detail_columns(predictor.decision, outputs, predictor.class_names)
    else:
        table |= {f"p_{name}": outputs[:, output], "log_odds": ranks[order].round(3)}
    for at in range(REASONS):
        cells = [found[at] if at < len(found) else None for found in reasons]
        table[f"reason_{at + 1}"] = np.array(cells, object)
    return table


def _output(view: View, label: Any) -> int:
    task = view.predictor.task
    if label is not None:
        return view.output_named(label)
    if task.numeric:
        return 0
    if isinstance(task, Binary) and task.imbalanced:
        return task.rarer
    classes = quote(view.predictor.target.classes, 12)
    raise InputError(f"Say which class to list with --class (in Python, label=): {classes}.")


def _reasons(one: Explanation) -> list[str]:
    """What speaks for the class, the strongest first."""
    found: list[tuple[Any, str]] = []
    for link in one.neighbors:
        way = {"in": "link from", "out": "link to", None: "link with"}[link.direction]
        known = "" if link.known_label is None else f", known {link.known_label}"
        found.append((link, f"{way} {link.id}{known}"))
    for column in one.columns:
        value = "" if column.value is None else f" = {shortened(column.value)}"
        found.append((column, column.column + value))
    found += [(row, f"{row.table} row {row.id}{_beside(row.name)}") for row in one.rows]
    found += [(word, f"{word.column} has {word.word!r}") for word in one.words]
    sized = [
        (what.effect if what.log_odds is None else what.log_odds, text) for what, text in found
    ]
    sized.sort(key=lambda pair: -pair[0])
    form = "{:+.2f}".format if one.log_odds is not None else lambda size: number(size, "+")
    return [f"{text} ({form(size)})" for size, text in sized if size > 0]


def _beside(name: str | None) -> str:
    return f", {shortened(name)}" if name else ""
