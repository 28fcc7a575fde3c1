"""The features of a label-free model: every column but those that hold, or may hold, labels."""

from collections.abc import Sequence
from dataclasses import replace

from nodewise.features.encoder import Encoder
from nodewise.features.frame import Frame, lookup
from nodewise.features.paths.fit import with_related
from nodewise.features.paths.options import options_by_table
from nodewise.features.paths.related import frame_of
from nodewise.features.plan import asked_roles
from nodewise.features.roles import guess_role
from nodewise.features.words import quote
from nodewise.graph.database import database_of
from nodewise.graph.graph import Graph
from nodewise.graph.naming import qualified
from nodewise.options.columns import FeatureOptions, several
from nodewise.tables.names import bare, folded

HASHED = (
    "The graph has no features, so each node starts from a random vector hashed from its id and "
    "the seed."
)
_LABEL_NAMES = frozenset(
    {"label", "labels", "class", "classlabel", "target", "knownlabel", "groundtruth", "split"}
    | {f"{part}mask" for part in ("train", "val", "test")}
    | {f"is{part}" for part in ("train", "val", "test")}
)
_SAMPLE = 5_000


def unlabelled_encoder(graph: Graph, options: FeatureOptions, labels: Sequence[str]) -> Encoder:
    """``labels`` are the columns that the user named. The remarks say what is used and what not."""
    elsewhere = [
        name for name in labels if qualified(graph, name)[0] not in (None, graph.node_table)
    ]
    asked = options_by_table(graph, replace(options, ignore=[*several(options.ignore), *elsewhere]))
    own = [qualified(graph, name)[1] for name in labels if name not in elsewhere]
    encoder = _of_nodes(graph, asked[graph.node_table], own)
    for table in asked.keys() - {graph.node_table}:
        frame, column = frame_of(database_of(graph), table), several(asked[table].column)
        decided = {lookup(frame.columns, entry.rpartition("=")[0]) for entry in column}
        suspects = [
            name for name in frame.columns if name not in decided and _like_labels(frame, name)
        ]
        asked[table] = replace(asked[table], ignore=[*several(asked[table].ignore), *suspects])
    return with_related(graph, encoder, asked)


def _of_nodes(graph: Graph, options: FeatureOptions, labels: Sequence[str]) -> Encoder:
    frame = Frame.of(graph)
    named = frame.find_all(labels)
    if graph.source.target and graph.source.target in frame.columns:
        named.append(graph.source.target)
    decided = {*named, *asked_roles(frame, options)}
    suspects = [name for name in frame.columns if name not in decided and _like_labels(frame, name)]
    ignored = [*several(options.ignore), *named, *suspects]
    encoder = Encoder.fit(graph, replace(options, ignore=ignored))

    splits = [decision.name for decision in encoder.decisions if decision.role == "split"]
    if left_out := list(dict.fromkeys(named + splits)):
        encoder.remarks.append(f"Left out as labels or a split: {quote(left_out, 12)}.")
    if suspects:
        encoder.remarks.append(
            f"Left out because they may be labels, by their name or as classes that most nodes "
            f"lack: {quote(suspects, 12)}. To use one, add --column COL=keep."
        )
    if used := [decision.name for decision in encoder.decisions if decision.width]:
        advice = "" if named else " If one of them holds labels, leave it out with --target COL."
        encoder.remarks.append(f"Columns used ({len(used):,}): {quote(used, 40)}.{advice}")
    return encoder


def _like_labels(frame: Frame, name: str) -> bool:
    key = folded(bare(name))
    if key in _LABEL_NAMES or (key == "y" and lookup(frame.columns, "x") is None):
        return True
    cells = frame.cells(name, frame.sample(_SAMPLE))
    if cells.form == "vectors" or 2 * cells.stated.sum() >= len(cells):
        return False
    if (role := guess_role(cells).role) != "number":
        return role in ("category", "boolean", "tags")
    return len(cells.values.distinct) <= 100 and not (cells.numbers % 1 > 0).any()  # numbered
