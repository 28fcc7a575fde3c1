"""Fitting a graph's encoder: one for each table, give-aways left out, and then the aggregates."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from nodewise.features.encoder import Encoder
from nodewise.features.giveaway import Finding, giveaway_remarks
from nodewise.features.paths.choice import MOST_COLUMNS, choose_aggregates
from nodewise.features.paths.encoder import PathEncoder
from nodewise.features.paths.giveaway import WHOLE_TABLE, related_giveaways
from nodewise.features.paths.options import options_by_table
from nodewise.features.paths.related import Related, frame_of
from nodewise.features.plan import ColumnUse, asked_roles
from nodewise.features.target import Labels, Target
from nodewise.features.vocabulary import FEW
from nodewise.features.words import quote
from nodewise.graph.database import EDGES, Database, database_of
from nodewise.graph.graph import Graph
from nodewise.graph.paths import Path, paths_from
from nodewise.options.columns import FeatureOptions, several
from nodewise.tables.cells import is_text

_REPEATS = 0.05  # of the edge rows; fewer are taken for slips, and not counted
_LABEL_PATHS = 16


def fit_encoder(
    graph: Graph,
    options: FeatureOptions,
    target: Target | None = None,
    labels: Labels | None = None,
) -> Encoder:
    """A plain :class:`Encoder` if there is nothing but the nodes' columns and the links."""
    asked = options_by_table(graph, options)
    if graph.dated:
        from nodewise.features.dated.fit import fit_dated_encoder

        return fit_dated_encoder(graph, options, asked, target, labels)
    own = Encoder.fit(graph, asked[graph.node_table], target, labels)
    return with_related(graph, own, asked, target, labels)


def with_related(
    graph: Graph,
    own: Encoder,
    asked: Mapping[str, FeatureOptions],
    target: Target | None = None,
    labels: Labels | None = None,
) -> Encoder:
    """``own`` is fitted on the nodes' columns. ``asked`` has each table's options."""
    if graph.database is None and not (graph.edges and (graph.edges.table or _repeated(graph))):
        return own
    database, root = database_of(graph), graph.node_table
    encoders, paths, remarks = _usable(graph, own, asked, target, labels)
    edges_tell = EDGES in encoders and (encoders[EDGES].blocks or _repeated(graph))
    if graph.database is None and not edges_tell:
        own.remarks += remarks
        return own

    related = Related(database, root, graph.directed, encoders)
    aggregates, cut = choose_aggregates(related, paths)
    if own.structure and aggregates:  # its last remark says that there is nothing but structure
        structure = own.structure if graph.num_edges else None
        encoders[root] = replace(own, structure=structure, remarks=own.remarks[:-1])
    label_paths = [path for path in paths if path[-1].end == root][:_LABEL_PATHS]
    encoder = PathEncoder.of(root, encoders, aggregates, label_paths)
    encoder.remarks += remarks
    if graph.database is None and (used := [block.name for block in encoders[EDGES].blocks]):
        encoder.remarks.append(
            f"Edge columns that are inputs: {quote(used, 8)}. --ignore edges.COL leaves one out, "
            "and --weight COL makes one the links' weights."
        )
    if cut:
        encoder.remarks.append(
            f"The other tables are summarised in about {MOST_COLUMNS} features, nearest first; the "
            "rest is left out. --ignore TABLE.COL or TABLE.* makes room."
        )
    return encoder


def _usable(
    graph: Graph,
    own: Encoder,
    asked: Mapping[str, FeatureOptions],
    target: Target | None,
    labels: Labels | None,
) -> tuple[dict[str, Encoder], list[Path], list[str]]:
    """The tables' encoders and the paths to them, less what is ignored or gives the target away;
    and remarks."""
    database, root = database_of(graph), graph.node_table
    barred = {name for name, table in asked.items() if WHOLE_TABLE in several(table.ignore)}
    paths = _avoiding(paths_from(database, root, graph.directed), barred)
    encoders, remarks = {root: own}, []
    for name in dict.fromkeys(path[-1].end for path in paths if path[-1].end != root):
        encoders[name] = _of_table(database, name, asked[name])
        remarks += [
            f"{name}: {line}" for line in encoders[name].remarks if "--text-model" not in line
        ]
    if target is not None:
        labels = target.read(graph) if labels is None else labels
        found = related_giveaways(Related(database, root, graph.directed, encoders), target, labels)
        found = {key: finding for key, finding in found.items() if not _kept(database, asked, *key)}
        remarks += giveaway_remarks({".".join(key): finding for key, finding in found.items()})
        encoders = {name: _without(encoder, name, found) for name, encoder in encoders.items()}
        barred |= {t for (t, column), f in found.items() if column == WHOLE_TABLE and f.certain}
        paths = _avoiding(paths, barred)
    reached = {root, *(path[-1].end for path in paths)}
    encoders = {name: encoder for name, encoder in encoders.items() if name in reached}
    return encoders, paths, remarks


def _repeated(graph: Graph) -> bool:
    """Where there are weights, repeats have added to them already."""
    repeats, rows = (graph.source.counts.get(name, 0) for name in ("repeats", "edge_rows"))
    return repeats > _REPEATS * rows and not graph.topology.weighted


def _avoiding(paths: list[Path], tables: Collection[str]) -> list[Path]:
    return [path for path in paths if not any(step.end in tables for step in path)]


def _of_table(database: Database, name: str, options: FeatureOptions) -> Encoder:
    frame = frame_of(database, name)
    if frame.length == frame.padding:
        return Encoder([], [], [])
    column = [entry for entry in several(options.column) if not entry.startswith(f"{WHOLE_TABLE}=")]
    encoder = Encoder.fit(frame, replace(options, column=column))
    if frame.length - frame.padding > FEW or all(key.parent != name for key in database.keys):
        return encoder
    # A short table that others refer to lists the values of a category, each of them once.
    asked = asked_roles(frame, replace(options, column=column))
    for use in encoder.decisions:
        words = use.role in ("id-like", "text") and is_text(frame.columns[use.name])
        if words and use.name not in asked:
            return Encoder.fit(frame, replace(options, column=[*column, f"{use.name}=category"]))
    return encoder


def _kept(database: Database, asked: Mapping[str, FeatureOptions], table: str, column: str) -> bool:
    whole = f"{WHOLE_TABLE}=keep"
    entries = several(asked[table].column)
    if column == WHOLE_TABLE:
        return whole in entries
    options = replace(asked[table], column=[entry for entry in entries if entry != whole])
    return column in asked_roles(frame_of(database, table), options)


def _without(encoder: Encoder, table: str, found: Mapping[tuple[str, str], Finding]) -> Encoder:
    reasons = {column: f.reason for (t, column), f in found.items() if t == table and f.certain}
    if not reasons:
        return encoder
    kept = [at for at, block in enumerate(encoder.blocks) if block.name not in reasons]
    decisions = [
        ColumnUse(use.name, "give-away", reasons[use.name]) if use.name in reasons else use
        for use in encoder.decisions
    ]
    blocks, baselines = [encoder.blocks[at] for at in kept], [encoder.baselines[at] for at in kept]
    return replace(encoder, blocks=blocks, baselines=baselines, decisions=decisions)
