"""Fitting a link model: hold out links, learn from the rest, evaluate, and refit on all."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nodewise.errors import InputError
from nodewise.features.encoder import Encoder
from nodewise.features.summary import describe
from nodewise.graph.graph import Graph
from nodewise.links import summary
from nodewise.links.columns import ColumnSpace, NodeColumns
from nodewise.links.efforts import effort_for
from nodewise.links.evaluation import Ranks, rank_links
from nodewise.links.graph import LinkGraph
from nodewise.links.model import LinkModel, node_inputs
from nodewise.links.ranking import Ranker
from nodewise.links.reading import edge_times, is_bipartite, link_graph
from nodewise.links.relation import LinkTable, graph_of_links, link_table
from nodewise.links.training import LinkTrainer, is_even, some_links
from nodewise.members.blend import Blend
from nodewise.members.network import given
from nodewise.options.columns import FeatureOptions
from nodewise.options.field import flag, pick
from nodewise.options.links import LinkOptions
from nodewise.options.model import NetworkOptions, RecipeOptions
from nodewise.options.reading import is_none
from nodewise.pipeline.preprocessor import Preprocessor
from nodewise.training.progress import Progress

FEWEST_LINKS = 10
_HELD = 0.1  # of the links


class FittedLinks(NamedTuple):
    model: LinkModel
    graph: Graph
    metrics: dict[str, Any]
    data: dict[str, Any]
    ranks: Ranks | None


def fit_links(
    graph: Graph,
    target: str | None,
    options: LinkOptions,
    remark: Callable[[str], None],
    progress: Progress,
) -> FittedLinks:
    graph, table, time = _links_and_time(graph, target, options)
    declined, options = is_none(options.time), replace(options, time=time)
    times = None if time is None else edge_times(graph, time)
    bipartite = is_bipartite(graph) if options.bipartite is None else options.bipartite
    links = link_graph(graph, bipartite, times)
    _check(links, options)
    rng, effort = np.random.default_rng(options.seed), effort_for(options.effort, links)
    held = _held_out(links, rng)
    encoder = Encoder.fit(graph, pick(FeatureOptions, options))
    data = _described(graph, encoder, links)
    data["remarks"] = summary.remarks(graph, links, options, declined)
    data["remarks"] += encoder.remarks if encoder.blocks else []
    for line in data["remarks"]:
        remark(line)

    preprocessor, space, columns = Preprocessor.of(graph, encoder), None, None
    if encoder.blocks:
        inputs = node_inputs(preprocessor, graph)
        space = ColumnSpace.fit(inputs, effort.directions)
        columns = NodeColumns(space, inputs)
    degree_free = not links.dated and is_even(links.popularity)
    search = effort.search.scaled(effort.shortlist, effort.shortlist)
    shape = links.bipartite, options.time, table, space, effort.walk, search, degree_free
    untrained = LinkModel(preprocessor, *shape, [], Blend((), (0.0,)))
    trainer = LinkTrainer(untrained, options, effort, _most_sent(links), rng, progress)

    visible, whole = (untrained.features(own, columns) for own in (links.keep(~held), links))
    hidden = links.links.take(held)
    model = trainer.fit(visible, whole, hidden)
    progress("ranking held-out links", 0, 1)
    ranker = Ranker(_without_idle(model), visible)
    ranks = rank_links(ranker, hidden, False, effort.ranked, rng)
    repeated = rank_links(ranker, hidden, True, effort.ranked, rng) if links.dated else None
    areas = summary.areas(model, whole if links.dated else visible, links, hidden, rng)
    metrics = summary.metrics(model, options, links, ranks, repeated, areas)

    model = _without_idle(model)
    if links.links.size <= effort.refit_below and options.model == "auto":
        model = trainer.refit(model, whole)
    return FittedLinks(model, graph, metrics, data, ranks)


def _links_and_time(
    graph: Graph, target: str | None, options: LinkOptions
) -> tuple[Graph, LinkTable | None, str | None]:
    """The graph of the links to predict, the table that held them, and their column of times."""
    if graph.dated:
        raise InputError("--task links takes no --forecast or dated --labels. Drop them.")
    for name in ("per", "horizon", "label_delay"):
        if getattr(graph.source.options, name) is not None:
            raise InputError(f"--task links takes no {flag(name)}. Drop it.")
    table, read = link_table(graph, target), graph.source.options.time
    if table and isinstance(read, dict):
        read = read.get(table.name)
    time = options.time or (read if isinstance(read, str) else None)
    if table and graph.database and time is None:
        time = graph.database.tables[table.name].time
    time = None if is_none(time) else time
    if table is None:
        return graph, None, time
    table = table._replace(dated=time is not None)
    return graph_of_links(graph, table), table, time


def _described(graph: Graph, encoder: Encoder, links: LinkGraph) -> dict[str, Any]:
    return describe(graph, encoder) | {
        "bipartite": links.bipartite,
        "directed": links.directed,
        "sources": int(links.is_source.sum()),
        "targets": int(links.is_target.sum()),
        "edges": links.links.size,
        "features": encoder.width if encoder.blocks else 0,
    }


def _check(links: LinkGraph, options: LinkOptions) -> None:
    if links.links.size < FEWEST_LINKS:
        raise InputError(
            f"The graph has {links.links.size} links between different nodes, and learning to "
            f"predict them takes at least {FEWEST_LINKS}. Give more edges."
        )
    if links.dated and len(links.times) < 3:
        raise InputError(
            f"--time {options.time} has too few different values: there must be a past, a time to "
            "learn from and a later one to test on. Name another column, or drop --time."
        )
    if links.dated and options.model != "auto":
        raise InputError(
            f"--model {options.model} reads the whole graph at once, so it cannot keep to the "
            "links before each time. Drop --model, or drop --time."
        )
    unused = given(options, NetworkOptions) | given(options, RecipeOptions)
    if unused and options.model == "auto":
        raise InputError(
            f"For links, {flag(min(unused))} needs a network. Add --model gcn, or drop it."
        )


def _held_out(links: LinkGraph, rng: np.random.Generator) -> np.ndarray:
    """The latest rows; or random pairs, each in both directions."""
    if links.links.time is not None:
        start = links.links.time[int((1 - _HELD) * links.links.size)]
        return links.links.time >= max(start, links.times[2])
    return some_links(links, _HELD, rng)


def _most_sent(links: LinkGraph) -> int | None:
    limited = not (links.dated or links.symmetric) and is_even(links.sent)
    return int(links.sent.max()) if limited else None


def _without_idle(model: LinkModel) -> LinkModel:
    used = np.flatnonzero(model.blend.weights)
    return replace(model, members=[model.members[at] for at in used], blend=model.blend.of(used))
