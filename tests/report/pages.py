"""Reports to test, and a way to read them without a browser."""

import json
import re
from dataclasses import replace

import numpy as np

from tests.explain.cases import fitted, tables

MARKUP = "</script><img src=x onerror=\"document.title='ran'\"><!--{{7*7}}&amp;"


def with_markup():
    """Every id, name, class and column name would show if it were taken for HTML."""
    nodes, edges, _ = tables()
    nodes = nodes.assign(id=MARKUP + nodes.id, label=MARKUP + nodes.label)
    nodes["name"] = [f"<b>Zoë {number}</b>" for number in range(len(nodes))]
    return nodes.rename(columns={"x": MARKUP}), MARKUP + edges


def disputing():
    """A fit whose final answers agree with 20 labels that its held-out answers dispute.

    Returns it with those nodes' labels and held-out answers, by id.
    """
    nodes, edges, truth = tables()
    fit = fitted(nodes.assign(label=np.where(nodes.index < 80, truth, None)), edges).fitted_
    held = np.arange(80)
    values = held % 3
    answers = np.where(held % 4 == 0, (values + 1) % 3, values)
    outputs = fit.outputs.copy()
    outputs[held] = 0.05 + 0.85 * np.eye(3)[values]
    held_outputs = 0.05 + 0.85 * np.eye(3)[answers]
    wrong = {f"n{row}": (truth[row], "abc"[answers[row]]) for row in held[::4]}
    return replace(fit, outputs=outputs, held_nodes=held, held_outputs=held_outputs), wrong


def withheld(fit):
    expected = fit.metrics["expected"] | {"value": None, "low": None, "high": None}
    expected |= {"held_out": 0.625, "withheld": "The labelled nodes are <all> hubs."}
    return replace(fit, metrics=fit.metrics | {"expected": expected})


def embedded(page):
    return json.loads(re.search(r'id="nodes">(.*?)</script>', page)[1])


def links_of(data, place):
    start = int(np.sum(data["drawn"][:place]))
    return [data["id"][other] for other in data["neighbor"][start : start + data["drawn"][place]]]
