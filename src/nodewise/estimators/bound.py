"""A fitted model bound to one graph, for answering a few nodes at a time."""

import threading
import warnings
from typing import Any, NamedTuple

import numpy as np

from nodewise.binding.adding import Grown, new_tables, with_labels, with_rows
from nodewise.binding.answers import answers
from nodewise.binding.requests import answers_from_excerpt, asked_about
from nodewise.binding.snapshot import Snapshot
from nodewise.binding.whole import Settings, Whole
from nodewise.errors import ChangedInputWarning, InputError
from nodewise.explain.explainer import Explainer
from nodewise.explain.results import Explanations
from nodewise.explain.view import View
from nodewise.features.frame import Frame
from nodewise.graph.graph import Graph
from nodewise.ops.modes import default_modes
from nodewise.pipeline.predictor import Predictor
from nodewise.tasks.base import Table

# What has been added is built in once it is more than this share of the links or of the labels,
_STALE = 0.01
_MOST_ADDED = 5_000  # or more than so many rows and links, which every request looks through.


class Answer(NamedTuple):
    table: Table
    remarks: list[str]


class BoundModel:
    """Make one with ``model.bind(graph)``. Any number of threads may use it at once.

    New rows are given as ``nodes=`` and ``edges=``, or as ``tables=`` by name. Each is a data
    frame, a list of records, or whatever else ``read_graph`` takes for a table.
    """

    def __init__(self, predictor: Predictor, graph: Graph, settings: Settings) -> None:
        self.predictor = predictor
        whole = Whole.of(predictor, settings, graph, predictor.target.read(graph))
        self._now = Snapshot(whole, bare=bool(Frame.of(graph).padding or not graph.table))
        self._adding, self._explaining = threading.Lock(), threading.Lock()
        self._explained: tuple[Snapshot, Explainer] | None = None

    @property
    def num_nodes(self) -> int:
        return self._now.count

    def predict_table(self, *, only: Any = None, **new_rows: Any) -> Table:
        """The columns of ``predictions.csv``, as if the new rows were there. They are not kept.

        It has the ids in ``only``; or else the new nodes; or else the new links' ends; or else all.
        """
        table, remarks = self.answer(only=only, **new_rows)
        _warn(remarks)
        return table

    @default_modes()
    def answer(self, *, only: Any = None, **new_rows: Any) -> Answer:
        """:meth:`predict_table`, with its remarks returned and not issued as warnings."""
        state = self._now
        if state.whole.tables and (new := new_tables(state.whole, **new_rows)):
            return Answer(*answers_from_excerpt(state, new, asked_about(state, new, only)))
        state, rows, remarks = self._asked(only, **new_rows)
        return Answer(answers(state, rows), remarks)

    @default_modes()
    def explain(
        self,
        only: Any = None,
        *,
        label: Any = None,
        limit: int | None = None,
        most: int = 1_000,
        **new_rows: Any,
    ) -> Explanations:
        """As the model's ``explain``, for ``most`` nodes or fewer. It works on the whole graph."""
        state, rows, _ = self._asked(only, **new_rows)
        if len(rows) > most:
            raise InputError(
                f"ids: {len(rows):,} nodes are to be explained; the limit is {most:,}."
            )
        with self._explaining:  # an explainer keeps its work, and scratch space
            if self._explained and self._explained[0] is state:
                explainer = self._explained[1]
            else:
                explainer = _explainer(state)
            if state is self._now:
                self._explained = state, explainer
            return Explanations(explainer.explain(rows, label, limit))

    @default_modes()
    def add(
        self, *, nodes: Any = None, edges: Any = None, tables: Any = None, labels: Any = None
    ) -> None:
        """Keep new rows, links and labels for as long as this object lives; all of them or none.

        ``labels`` is a dict by id, or a table of ids and labels. None withdraws a label.
        """
        with self._adding:
            state, _, remarks = with_rows(self._now, nodes, edges, tables)
            state = with_labels(state, labels)
            self._now = _rebuilt(state) if _is_stale(state) else state
        _warn(remarks)

    @default_modes()
    def refresh(self) -> None:
        """Build in what has been added, so that every answer is the whole graph's again."""
        with self._adding:
            self._now = _rebuilt(self._now)

    def _asked(self, only: Any, nodes: Any = None, edges: Any = None, tables: Any = None) -> Grown:
        state = self._now
        if nodes is edges is tables is None:
            rows = np.arange(state.count) if only is None else state.rows_of(only, "ids")
            return Grown(state, rows, [])
        if state.whole.tables:
            only = asked_about(state, new_tables(state.whole, nodes, edges, tables), only)
        grown = with_rows(state, nodes, edges, tables)
        return grown if only is None else grown._replace(nodes=grown.state.rows_of(only, "ids"))

    def __repr__(self) -> str:
        return f"BoundModel({', '.join(self.predictor.target.columns)}, {self.num_nodes:,} nodes)"


def _is_stale(state: Snapshot) -> bool:
    whole, added = state.whole, state.added
    if not whole.local:
        return True
    if len(added.labelled) + len(added.source) > min(
        _MOST_ADDED, _STALE * whole.inputs.topology.sides[0].num_edges
    ):
        return True
    if added.labels is None or not whole.predictor.uses_labels:
        return False
    if np.isin(added.labelled[~added.labels.evidence], whole.inputs.evidence.nodes).any():
        return True  # a withdrawn label is in the recorded states, and would come back to its node
    changed = added.labels.evidence | (added.labelled < whole.graph.num_nodes)
    return bool(changed.sum() > _STALE * len(whole.inputs.evidence.nodes))


def _rebuilt(state: Snapshot) -> Snapshot:
    if not state.changed:
        return state
    return Snapshot(
        Whole.of(state.whole.predictor, state.whole.settings, *state.built()), state.bare
    )


def _explainer(state: Snapshot) -> Explainer:
    predictor, (graph, labels) = state.whole.predictor, state.built()
    inputs = state.whole.settings.inputs(predictor, graph, labels)
    return Explainer(View(predictor, graph, inputs, labels))


def _warn(remarks: list[str]) -> None:
    for remark in remarks:
        warnings.warn(remark, ChangedInputWarning, stacklevel=3)
