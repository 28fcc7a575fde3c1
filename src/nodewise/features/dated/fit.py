"""Fitting the encoder of dated examples, on nothing later than the last of them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from nodewise.errors import InputError
from nodewise.features.cells import evenly
from nodewise.features.dated.branches import Branch, Neighbors, branches_of
from nodewise.features.dated.choice import Chooser
from nodewise.features.dated.encoder import DatedEncoder, keeping, label_values
from nodewise.features.dated.reader import Reader
from nodewise.features.dated.routes import Route, Routes
from nodewise.features.dated.summaries import Sources, Summary
from nodewise.features.dated.tables import Tables
from nodewise.features.encoder import Encoder
from nodewise.features.paths.giveaway import WHOLE_TABLE
from nodewise.features.scaling import fit_scale
from nodewise.features.target import Labels, Target
from nodewise.graph.database import EDGES, ENDS, database_of
from nodewise.graph.forecast import Forecast
from nodewise.graph.graph import Graph
from nodewise.graph.timeline import times_of
from nodewise.options.columns import FeatureOptions, several
from nodewise.options.running import fanout_list
from nodewise.options.supervised import FitOptions
from nodewise.tables.names import listing
from nodewise.tables.times import duration

_SAMPLE, _FOR_AGES = 5_000, 200  # examples
_HOPS, _FANOUTS = 2, (10, 5)  # of a named network


def label_delay(graph: Graph) -> float | None:
    """How long after its example's time a label is known, if the user has said."""
    options, dates = graph.source.options, times_of(database_of(graph), graph.node_table).dates
    given = {"--horizon": options.horizon, "--label-delay": options.label_delay}
    lengths = [duration(text, dates, flag) for flag, text in given.items() if text is not None]
    return max(lengths, default=None)


def fit_dated_encoder(
    graph: Graph,
    given: FeatureOptions,
    asked: Mapping[str, FeatureOptions],
    target: Target | None,
    labels: Labels | None,
) -> DatedEncoder:
    """``asked`` has each table's part of the ``given`` options."""
    database, root, options = database_of(graph), graph.node_table, graph.source.options
    dates, delay = times_of(database, root).dates, label_delay(graph)
    barred = {name for name, own in asked.items() if WHOLE_TABLE in several(own.ignore)}
    routes, tables = Routes(database, root, barred), Tables(graph, asked, target, labels)
    everyone = Reader(database, root, np.arange(graph.num_nodes), delay, tables.whole_days())
    for path in routes.lookups():
        if target and labels and path[-1].end != root and tables.encoder(path[-1].end).width:
            tables.drop_giveaways(path[-1].end, everyone.readable(path), target, labels)

    forecast, evidence = None, None if delay is None else target
    if options.forecast:  # its earlier labels are among its summaries already
        forecast, evidence = Forecast.of(graph, options.forecast, options.per or ""), None
    sample = replace(everyone, rows=everyone.rows[evenly(graph.num_nodes, _SAMPLE)])
    sources = Sources(sample, tables.encoders, label_values(graph, evidence))
    horizon = duration(options.horizon or 0, dates, "--horizon")
    chosen = Chooser(tables, routes, sources, dates, forecast, horizon).chosen()

    lookups = [path for path in routes.lookups() if tables.encoder(path[-1].end).width]
    branches = _branches(tables, routes, sample, given)
    whole = {root, *(path[-1].end for path in lookups), *(branch.table for branch in branches)}
    edges = database.tables.get(EDGES)
    encoder = DatedEncoder.of(
        root=root,
        encoders=_encoders_in_use(tables, whole, chosen),
        branches=branches,
        lookups=lookups,
        summaries=list(chosen),
        scale=fit_scale(np.hstack(list(chosen.values())), rounded=True) if chosen else {},
        dates=dates,
        ends=dict(zip(ENDS, edges.source.end_names if edges else ENDS, strict=True)),
        whole_days=everyone.whole_days,
        target=target if any(summary.reads_labels for summary in chosen) else None,
        label_delay=delay,
    )
    encoder.remarks += [*tables.remarks, *_unread(tables, routes)]
    if target and delay is None and any(any(routes.labels(a)) for a in routes.anchors()):
        encoder.remarks.append(
            "Earlier labels are not used as inputs. They often help much: say how long one takes "
            "to be known, as in --label-delay 7d."
        )
    if not encoder.width:
        raise InputError(
            "Nothing that varies is known of the examples at their time: no column of their own, "
            "and no earlier rows. Check the times and the keys, or say --time none."
        )
    return encoder


def _branches(
    tables: Tables, routes: Routes, sample: Reader, options: FeatureOptions
) -> list[Branch]:
    if not isinstance(options, FitOptions) or options.model == "auto":
        return []
    hops, fanouts = options.layers or _HOPS, fanout_list(options.fanout) or _FANOUTS
    branches = branches_of(routes, (*fanouts, *fanouts[-1:] * hops)[:hops])
    if not branches:
        raise InputError(
            f"--model {options.model} passes messages from earlier rows, and no key leads to any. "
            "Use auto, or check the keys and the times."
        )
    encoders = {branch.table: tables.encoder(branch.table) for branch in branches}
    neighbors = Neighbors(sample, branches, encoders)
    return neighbors.of_examples(evenly(len(sample.rows), _FOR_AGES)).with_usual_ages()


def _encoders_in_use(
    tables: Tables, whole: set[str], summaries: Collection[Summary]
) -> dict[str, Encoder]:
    read: dict[str, set[str]] = {}
    for summary in summaries:
        read.setdefault(summary.route.end(tables.root), set()).add(summary.column)
    encoders = {name: keeping(tables.encoder(name), columns) for name, columns in read.items()}
    return encoders | {name: tables.encoder(name) for name in sorted(whole)}


def _unread(tables: Tables, routes: Routes) -> Iterator[str]:
    """Remarks on the tables and the rows that have no time."""
    database = tables.database
    near = {Route(anchor).end(tables.root) for anchor in routes.anchors()}
    below = {key.table for key in database.keys if key.parent in near} - set(routes.barred)
    if undated := [n for n in sorted(below - set(tables.encoders)) if not database.tables[n].time]:
        yield (
            f"Not read, since nothing says when their rows came: {listing(undated)}. "
            "--time TABLE.COL dates a table."
        )
    for name in sorted(tables.encoders):
        if (table := database.tables[name]).time:
            times = times_of(database, name).values[: table.length - table.padding]
            if blank := np.count_nonzero(np.isnan(times)):
                yield f"{name}: {blank:,} rows have no time, and are not read."
