"""Reports to test, and a way to read them without a browser."""

import json
import re

import numpy as np

from tests.explain.cases import tables

MARKUP = "</script><img src=x onerror=\"document.title='ran'\"><!--{{7*7}}&amp;"


def with_markup():
    """Every id, name, class and column name would show if it were taken for HTML."""
    nodes, edges, _ = tables()
    nodes = nodes.assign(id=MARKUP + nodes.id, label=MARKUP + nodes.label)
    nodes["name"] = [f"<b>Zoë {number}</b>" for number in range(len(nodes))]
    return nodes.rename(columns={"x": MARKUP}), MARKUP + edges


def embedded(page):
    return json.loads(re.search(r'id="nodes">(.*?)</script>', page)[1])


def links_of(data, place):
    start = int(np.sum(data["drawn"][:place]))
    return [data["id"][other] for other in data["neighbor"][start : start + data["drawn"][place]]]
