"""The report of a link model: how held-out links ranked, and some nodes' suggestions."""

from itertools import groupby
from pathlib import PurePath

import numpy as np

from nodewise.explain.html import render
from nodewise.links.evaluation import CUTOFFS
from nodewise.links.fit import FittedLinks
from nodewise.links.recommender import Recommender
from nodewise.links.summary import methods, size_line
from nodewise.report.page import without_folders
from nodewise.tasks.base import Table

_SOURCES, _TOP = 100, 5


def held_out_table(fitted: FittedLinks, bound: Recommender) -> Table:
    """A link that was not among the model's candidates has no rank."""
    nodes, ranks, counts = np.empty((2, 0), int), np.empty(0), np.empty(0, int)
    if fitted.ranks is not None:
        links, by_method, counts = fitted.ranks
        nodes, ranks = np.array(links[:2]), by_method["model"]
    ends = {"source": bound.ids.of(nodes[0]), "target": bound.ids.of(nodes[1])}
    return ends | {"rank": np.ma.masked_invalid(ranks), "candidates": counts}


def render_report(fitted: FittedLinks, bound: Recommender) -> str:
    links, paths = bound.links, fitted.graph.source.paths
    sources = np.flatnonzero(links.is_source)
    by_degree = sources[np.argsort(-links.degrees[sources], kind="stable")]
    shown = by_degree[np.unique(np.linspace(0, len(sources) - 1, _SOURCES).astype(int))]
    rows = bound.suggestions(shown, _TOP)
    return render(
        "report/links",
        metrics=fitted.metrics,
        data=fitted.data,
        files=[PurePath(path).name for path in paths],
        remarks=[without_folders(remark, paths) for remark in fitted.data["remarks"]],
        methods=methods(fitted.metrics),
        size=size_line(fitted.data),
        cutoffs=CUTOFFS,
        source_count=len(sources),
        suggestions=[(name, list(own)) for name, own in groupby(rows, lambda row: row.source)],
    )
