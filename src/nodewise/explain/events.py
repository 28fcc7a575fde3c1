"""A dated example's past: its latest events, and its summaries as a person would read them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nodewise.explain.measure import drops, log_odds
from nodewise.explain.results import RowEffect
from nodewise.explain.text import number
from nodewise.explain.view import View
from nodewise.features.dated.encoder import DatedEncoder
from nodewise.features.dated.reader import Reader
from nodewise.features.dated.summaries import DURATIONS, Sources
from nodewise.graph.graph import Graph
from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import Adjacency
from nodewise.tables.ids import as_text
from nodewise.tables.times import duration_text, time_text
from nodewise.training.inputs import Inputs
from nodewise.training.known import KnownLabels

_MOST = 8  # events that are measured, unless a limit is given
_NAMED = 2  # rows of an event


class _Event(NamedTuple):
    time: float
    table: str
    rows: tuple[int, ...]
    id: str


def summary_value(encoder: DatedEncoder, graph: Graph, node: int, span: range) -> str | None:
    """Of the summary in these matrix columns, if they hold one and it is a single number."""
    groups = encoder.groups[len(encoder.groups) - len(encoder.summaries) :]
    for summary, (_, _, place) in zip(encoder.summaries, groups, strict=True):
        if place.start == span.start and summary.width == 1:
            value = summary.values(encoder.sources(graph, np.array([node]))).item()
            if np.isnan(value):
                return "none"
            return (
                duration_text(value, encoder.dates) if summary.how in DURATIONS else number(value)
            )
    return None


def event_effects(view: View, node: int, output: int, limit: int | None) -> list[RowEffect]:
    """Each event is taken out of the tables, and the example is encoded and answered again."""
    encoder, task = view.predictor.preprocessor.encoder, view.predictor.task
    assert isinstance(encoder, DatedEncoder)
    sources, most = encoder.sources(view.graph, np.array([node])), limit or _MOST
    if not len(view.inputs.evidence.nodes):
        sources = sources._replace(labels=np.full_like(sources.labels, np.nan))
    distinct = {event[:3]: event for event in _latest(encoder, sources.reader, most)}
    events = sorted(distinct.values(), reverse=True)[:most]
    hidden = [{}, *({event.table: np.array(event.rows)} for event in events)]
    outputs = np.array([_answer(view, encoder, sources, rows) for rows in hidden], np.float64)
    odds = None if task.numeric else log_odds(task, outputs, output)
    found = [
        RowEffect(
            event.table,
            event.id,
            time_text(event.time, encoder.dates),
            effect,
            None if odds is None else float(odds[0] - odds[at + 1]),
        )
        for at, (event, effect) in enumerate(
            zip(events, drops(task, outputs, output).tolist(), strict=True)
        )
    ]
    return sorted(found, key=lambda one: -abs(one.effect))


def _answer(
    view: View, encoder: DatedEncoder, sources: Sources, hidden: dict[str, np.ndarray]
) -> np.ndarray:
    """Of the one example that ``sources`` reads for, without the ``hidden`` rows."""
    reader, predictor = replace(sources.reader, hidden=hidden), view.predictor
    features = encoder.features(sources._replace(reader=reader))
    alone = Topology((Adjacency(np.zeros(2, np.int64), np.zeros(0, np.int32), (1, 1)),))
    neighbors = view.inputs.neighbors and replace(view.inputs.neighbors, reader=reader)
    evidence = KnownLabels.none(predictor.task.width)
    inputs = Inputs(alone, features, evidence, view.inputs.device, neighbors=neighbors)
    return predictor.outputs(inputs)[0]


def _latest(encoder: DatedEncoder, reader: Reader, most: int) -> Iterator[_Event]:
    """The rows of one table and one time are one event, as the lines of a receipt are."""
    routes = dict.fromkeys(s.route for s in encoder.summaries if not s.reads_labels)
    for route in routes:
        if not route.down or route.onward or len(route.anchor) > 1:
            continue
        past, table = reader.seen(route).past, route.down[-1].table
        ids = reader.database.tables[table].ids
        for slot in range(past.before_latest(most)[0] + 1, past.last[0] + 1):
            rows = past.rows[past.slots == slot]
            named = [str(row + 1) for row in rows[:_NAMED]]
            if ids is not None:
                named = as_text(ids.take(rows[:_NAMED])).to_pylist()
            more = f" and {len(rows) - _NAMED:,} more" if len(rows) > _NAMED else ""
            time = float(past.times[slot])
            yield _Event(time, table, tuple(rows.tolist()), ", ".join(named) + more)
