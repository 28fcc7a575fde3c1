"""``nodewise.suggest``."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.estimators.supervised import NodePredictor
from nodewise.features.frame import Frame
from nodewise.features.unlabelled import unlabelled_encoder
from nodewise.graph.focus import focused
from nodewise.graph.graph import Graph
from nodewise.graph.naming import aimed, qualified
from nodewise.graph.timeline import EXAMPLES
from nodewise.io.read import read_graph
from nodewise.ops.modes import default_modes
from nodewise.options.columns import FeatureOptions, several
from nodewise.pipeline.planning import Plan
from nodewise.pipeline.preprocessor import NO_LABELS, Preprocessor
from nodewise.selection.suggestions import doubt_of, suggested
from nodewise.training.memory import Budget

MOST = 5_000


def suggest(
    graph: Any,
    count: int,
    *,
    model: NodePredictor | None = None,
    target: str | Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    random: bool = False,
    seed: int = 0,
) -> np.ndarray:
    """The ids of ``count`` nodes to label next, the most useful first.

    Args:
        model: a fitted classifier or regressor. Nodes of which it is unsure are preferred.
        target: without a model, the column of the labels so far, if there is one. It is no
            feature, and nodes that have a label are not suggested.
        ignore: without a model, columns that are no features.
        random: draw the nodes at random. Only such labels can say how good a model is.
    """
    if model is None:
        graph, target = of_target(read_graph(graph), target)
    else:
        graph = model.read_graph(graph)
    return graph.typed_ids(suggested_nodes(graph, count, model, target, ignore, random, seed))


def of_target(graph: Graph, target: str | Sequence[str] | None) -> tuple[Graph, list[str]]:
    """The graph of the table to label, and the target's columns there, which need not exist yet."""
    names = several(target)
    table = qualified(graph, names[0])[0] if names else None
    if names and table is None and graph.database is not None:
        graph = aimed(graph, names)[0]
    else:
        graph = focused(graph, table or graph.node_table)
    return graph, [qualified(graph, name)[1] for name in names]


@default_modes()
def suggested_nodes(
    graph: Graph,
    count: int,
    model: NodePredictor | None,
    target: str | Sequence[str] | None,
    ignore: Sequence[str],
    random: bool,
    seed: int,
) -> np.ndarray:
    if model is not None and (target or ignore):
        raise InputError("A fitted model has its own columns. Drop --target and --ignore, or RUN.")
    if graph.node_table == EXAMPLES:
        raise InputError(
            "The labels of a forecast, or of (who, when) rows, come with time. suggest chooses "
            "among the rows of a table: give it --per TABLE, without RUN, --forecast or --time."
        )
    labelled = _labelled(graph, model, target)
    free = np.flatnonzero(~labelled)
    _check(count, len(free), random)
    if random:
        return np.random.default_rng(seed).choice(free, count, replace=False)
    if model is None:
        encoder = unlabelled_encoder(graph, FeatureOptions(ignore=ignore), several(target))
        whole = Plan(sampled=False, budget=Budget())
        inputs = Preprocessor.of(graph, encoder).inputs(graph, NO_LABELS, "cpu", whole)
        doubt = np.ones(graph.num_nodes)
    else:
        predictor = model.predictor_
        inputs = predictor.inputs(graph, predictor.target.read(graph), model.device, model.memory)
        doubt = doubt_of(predictor.task, predictor.outputs(inputs))
    return suggested(inputs, np.flatnonzero(labelled), free, doubt, count, seed)


def _labelled(graph: Graph, model: NodePredictor | None, target: Any) -> np.ndarray:
    """A test row counts as unlabelled, for its label may affect nothing."""
    if model is not None:
        labels = model.predictor_.target.read(graph)
        return labels.known & ~labels.sealed
    frame, labelled = Frame.of(graph), np.zeros(graph.num_nodes, bool)
    for name in frame.find_all(several(target)):
        labelled |= frame.cells(name, slice(None)).stated
    return labelled


def _check(count: int, free: int, random: bool) -> None:
    if not isinstance(count, Integral) or count < 1:
        raise InputError(f"--count is {count!r}; use a whole number from 1.")
    if count > free:
        raise InputError(f"--count is {count:,}, but only {free:,} nodes have no label.")
    if count > MOST and not random:
        raise InputError(
            f"--count is {count:,}, and the limit is {MOST:,}. Label in rounds, or add --random."
        )
