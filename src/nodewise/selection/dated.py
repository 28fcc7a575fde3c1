"""Fitting dated examples. The fit is given none that is later than its last label."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from nodewise.errors import InputError
from nodewise.features.summary import describe
from nodewise.features.target import Labels, infer_target
from nodewise.graph.database import Database, database_of
from nodewise.graph.dating import dated_graph
from nodewise.graph.graph import Graph
from nodewise.graph.outcomes import with_outcomes
from nodewise.graph.timeline import at_rows, times_of
from nodewise.models import ALL_NETWORKS
from nodewise.options.supervised import FitOptions
from nodewise.selection.fit import Fitted, fit
from nodewise.selection.periods import scores_in_time
from nodewise.tables.table import take
from nodewise.tables.times import time_text
from nodewise.training.progress import Progress


def fit_dated(
    graph: Graph,
    target_names: str | Sequence[str] | None,
    options: FitOptions,
    remark: Callable[[str], None],
    progress: Progress,
    sample_weight: np.ndarray | None = None,
) -> Fitted:
    _check(options)
    answered = None
    if graph.source.options.forecast:
        if target_names or sample_weight is not None:
            raise InputError("--forecast makes its own labels. Drop --target, and any weights.")
        answered = graph
        graph, _, forecast = with_outcomes(graph)
        task = "binary" if forecast.how == "any" else "regression"
        if options.task and (options.task == "regression") != (task == "regression"):
            use = "NodeRegressor" if task == "regression" else "NodeClassifier"
            raise InputError(f"{forecast.how}(...) is a {task} task. Drop --task, or use {use}.")
        options = replace(options, task=task)
    target, _ = infer_target(graph, target_names, options)
    labels, times = target.read(graph), times_of(database_of(graph), graph.node_table).values
    _check_order(graph, labels)
    rows = np.flatnonzero(times <= times[labels.train | labels.val].max())
    options = replace(options, split=options.split or target.split.column)
    weights = None if sample_weight is None else sample_weight[rows]
    past = fit(_only(graph, rows), target_names, options, remark, progress, weights)

    preprocessor = past.predictor.preprocessor
    preprocessor = replace(preprocessor, options=replace(graph.source.options, as_of=None))
    predictor = replace(past.predictor, preprocessor=preprocessor)
    labels = predictor.target.read(graph)
    inputs = predictor.inputs(graph, labels, options.device, options.memory)
    outputs, held, test = (
        predictor.outputs(inputs),
        rows[past.held_nodes],
        np.flatnonzero(labels.test),
    )
    metrics = past.metrics | {"without_graph": None}  # every candidate reads the past
    if len(test):
        metrics["test"] = predictor.task.measure(
            predictor.decision, outputs[test], labels.values[test]
        )
    parts = {"validation": (held, past.held_outputs), "test": (test, outputs[test])}
    metrics["time"] = scores_in_time(predictor, graph, labels, parts)
    data = describe(graph, preprocessor.encoder, predictor.target, labels)
    if past.weights is not None:
        weights = np.ones(graph.num_nodes, past.weights.dtype)
        weights[rows] = past.weights
    return replace(
        past,
        predictor=predictor,
        graph=graph,
        inputs=inputs,
        labels=labels,
        outputs=outputs,
        held_nodes=held,
        metrics=metrics,
        data=data | {"remarks": past.data["remarks"]},
        weights=weights,
        answered=None if answered is None else np.arange(answered.num_nodes),
    )


def _check(options: FitOptions) -> None:
    if options.model != "auto" and f"typed {options.model}" not in ALL_NETWORKS:
        raise InputError(
            f"--model {options.model} cannot read several tables, as dated examples need. Use "
            "auto, sage, gcn, gat or agnn, or say --time none for a static task."
        )


def _check_order(graph: Graph, labels: Labels) -> None:
    times, dates = times_of(database_of(graph), graph.node_table)
    pairs = {"val": (labels.train, labels.val), "test": (labels.train | labels.val, labels.test)}
    for part, (earlier, later) in pairs.items():
        if later.any() and (last := times[earlier].max()) > (first := times[later].min()):
            raise InputError(
                f"The split is not in order of time: a {part} row is of {time_text(first, dates)}, "
                f"and the model would learn from one of {time_text(last, dates)}. Say --split none "
                "to hold out the latest rows, or --time none for a static task."
            )


def _only(graph: Graph, rows: np.ndarray) -> Graph:
    """The same tables, with only these of the examples."""
    if len(rows) == graph.num_nodes:
        return graph
    database, root = database_of(graph), graph.node_table
    own, numbers = database.tables[root], np.full(graph.num_nodes, -1, np.int32)
    numbers[rows] = np.arange(len(rows))
    lines = rows + 1 if own.source.lines is None else own.source.lines[rows]
    own = replace(
        own,
        length=len(rows),
        columns={name: take(own.columns[name], rows) for name in own.columns},
        source=replace(own.source, lines=lines, labels=None),
        ids=graph.keys.take(rows),
    )
    keys = {
        key: found[rows] if key.table == root else found for key, found in database.keys.items()
    }
    keys |= {key: at_rows(numbers, found, -1) for key, found in keys.items() if key.parent == root}
    past = dated_graph(
        Database({**database.tables, root: own}, keys), root, graph.source, graph.directed
    )
    return replace(past, source=replace(past.source, options=graph.source.options))
