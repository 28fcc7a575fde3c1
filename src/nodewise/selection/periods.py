"""Holding out the latest period, and scores period by period."""

from dataclasses import replace
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.features.dated.fit import label_delay
from nodewise.features.target import Labels
from nodewise.graph.database import database_of
from nodewise.graph.graph import Graph
from nodewise.graph.history import History, Past
from nodewise.graph.timeline import EXAMPLES, times_of
from nodewise.pipeline.predictor import Predictor
from nodewise.selection.holdout import Holdout
from nodewise.tables.times import duration, duration_text, time_text
from nodewise.tasks.metrics import gain
from nodewise.training.supervised import Problem

_HELD_OUT = 0.2  # of the labels
_PERIODS, _FEWEST = 6, 30  # of each part; and the labels that a period needs


def by_period(holdout: Holdout, graph: Graph) -> tuple[Holdout, str]:
    """The latest labels are held out, and those not yet known at their start do not train. Also a
    remark. If the user gave validation rows, those are the latest."""
    times, dates = times_of(database_of(graph), graph.node_table)
    whole, gap = holdout.everything or holdout.folds[0], label_delay(graph) or 0.0
    own, val = times[whole.train], whole.val
    if len(val):
        start = times[val].min()
    elif np.ptp(own):
        starts, late = np.unique(own), np.quantile(own, 1 - _HELD_OUT)
        start = starts[max(np.searchsorted(starts, late, "right") - 1, 1)]
        val = whole.train[own >= start]
    else:
        return holdout, "All the labels have one time, so no later period can test the model."
    if (fold := _answering(whole, val, times, gap)) is None:
        raise InputError(
            f"The labels that were known by {time_text(start, dates)} are too few or all alike, so "
            "no model can be tested on the period after it. Give a longer history, or shorten "
            "--horizon or --label-delay."
        )
    after = f", after a gap of {duration_text(gap, dates)}" if gap else ""
    remark = (
        f"The {len(fold.val):,} labels from {time_text(start, dates)} on are held out{after}. "
        "The model is then fitted again on all."
    )
    everything = replace(whole, train=np.union1d(whole.train, val), val=val[:0])
    return Holdout([fold], everything), remark


def earlier_periods(whole: Problem, rows: np.ndarray, graph: Graph) -> list[Problem]:
    """Problems that each hold out one period of ``rows``. The first has nothing to learn from."""
    times, gap = times_of(database_of(graph), graph.node_table).values, label_delay(graph) or 0.0
    folds = (_answering(whole, rows[at], times, gap) for at in _periods(times[rows]))
    return [fold for fold in folds if fold is not None]


def _answering(whole: Problem, val: np.ndarray, times: np.ndarray, gap: float) -> Problem | None:
    """Trains on the labels that were known when ``val`` began, if they can teach anything."""
    train = np.setdiff1d(whole.train, val)
    train = train[times[train] + gap <= times[val].min()]
    if not len(train) or (whole.values[train] == whole.values[train[0]]).all():
        return None
    known = whole.inputs.evidence
    inputs = whole.inputs.with_evidence(known.keep(np.isin(known.nodes, train)))
    return replace(whole, inputs=inputs, train=train, val=val)


def window_overlap(graph: Graph, rows: np.ndarray) -> float:
    """How many of these labels an entity has within one horizon. They tell much the same."""
    database, options = database_of(graph), graph.source.options
    if graph.node_table != EXAMPLES or options.horizon is None or not len(rows):
        return 1.0
    times, dates = times_of(database, EXAMPLES)
    if not (horizon := duration(options.horizon, dates, "--horizon")):
        return 1.0
    (entities,) = (found[rows] for key, found in database.keys.items() if key.table == EXAMPLES)
    windows = (times[rows] - times[rows].min()) // horizon
    return len(rows) / np.unique([entities, windows], axis=1).shape[1]


def scores_in_time(
    predictor: Predictor,
    graph: Graph,
    labels: Labels,
    parts: dict[str, tuple[np.ndarray, np.ndarray]],
) -> dict[str, Any]:
    """``parts`` has the rows and the outputs of ``validation`` and ``test``."""
    times, dates = times_of(database_of(graph), graph.node_table)
    task, decision = predictor.task, predictor.decision

    def score(outputs: np.ndarray, rows: np.ndarray) -> float | None:
        return task.score(decision, outputs, labels.values[rows])

    def merit(outputs: np.ndarray) -> float:
        rows = parts["validation"][0]
        return -np.inf if (x := score(outputs[rows], rows)) is None else gain(task.metric, x)

    last = max(_last_labels(predictor, graph, labels), key=merit, default=None)
    periods, overall = [], {}
    for part, (rows, outputs) in parts.items():
        overall[part] = None if last is None else score(last[rows], rows)
        for at in _periods(times[rows]):
            periods.append(
                {
                    "part": part,
                    "from": time_text(times[rows[at]].min(), dates),
                    "to": time_text(times[rows[at]].max(), dates),
                    "labels": len(at),
                    "score": score(outputs[at], rows[at]),
                    "same_as_last_time": None if last is None else score(last[rows[at]], rows[at]),
                }
            )
    return {"same_as_last_time": overall, "periods": periods}


def _periods(times: np.ndarray) -> list[np.ndarray]:
    """Stretches with about as many labels each. One time is never cut in two."""
    if not len(times):
        return []
    count = int(np.clip(len(times) // _FEWEST, 1, _PERIODS))
    starts = np.unique(np.quantile(times, np.arange(count) / count, method="lower"))
    numbers = np.searchsorted(starts, times, "right") - 1
    return [np.flatnonzero(numbers == number) for number in range(len(starts))]


def _last_labels(predictor: Predictor, graph: Graph, labels: Labels) -> list[np.ndarray]:
    """For each of the examples' keys, as outputs: the latest known label of the rows that share
    it, or else the prior."""
    database, task, found = database_of(graph), predictor.task, list[np.ndarray]()
    times, delay = times_of(database, graph.node_table).values, label_delay(graph)
    usable = labels.known & (labels.train | labels.val | labels.test)
    if task.exclusive:
        usable &= labels.values >= 0
    known = np.where(usable, np.nextafter(times + (delay or 0), times), np.nan)
    values = np.zeros((len(times), task.width))
    given = labels.values[usable]
    values[usable] = given[:, None] if task.numeric else task.matrix(given)
    for key, owners in sorted(database.keys.items()):
        if key.table == graph.node_table:
            past = Past(
                History.of(owners, known, database.tables[key.parent].length), owners, times
            )
            running = past.running(np.column_stack([np.ones(len(past.rows)), values[past.rows]]))
            totals = running[past.last] - running[past.before_latest(1)]
            means = totals[:, 1:] / np.maximum(totals[:, :1], 1)
            if totals[:, 0].any():
                found.append(np.where(totals[:, :1] > 0, means, task.prior).astype(task.dtype))
    return found
