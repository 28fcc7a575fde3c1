"""The features of a label-free model: every column but those that hold, or may hold, labels."""

from collections.abc import Sequence
from dataclasses import replace

from nodewise.features.cells import Cells, evenly, table_rows
from nodewise.features.encoder import Encoder
from nodewise.features.roles import guess_role
from nodewise.features.split import lookup
from nodewise.features.words import quote
from nodewise.graph.graph import Graph
from nodewise.io.names import bare, find_column, folded
from nodewise.options.columns import FeatureOptions, several

HASHED = (
    "The graph has no features, so each node starts from a random vector hashed from its id and "
    "the seed."
)
_LABEL_NAMES = frozenset(
    {"label", "labels", "class", "classlabel", "target", "knownlabel", "groundtruth", "split"}
    | {f"{part}mask" for part in ("train", "val", "test")}
    | {f"is{part}" for part in ("train", "val", "test")}
)
_CLASS_ROLES = ("category", "boolean", "tags")
_SAMPLE = 5_000


def unlabelled_encoder(graph: Graph, options: FeatureOptions, labels: Sequence[str]) -> Encoder:
    """``labels`` are the columns that the user named. The remarks say what is used and what not."""
    names, where = list(graph.columns), graph.source.name
    parts = [part for n in labels for part in ([n] if lookup(names, n) else n.split(","))]
    named = [find_column(names, part.strip(), where) for part in parts]
    if graph.source.target and graph.source.target in graph.columns:
        named.append(graph.source.target)
    roles = (entry.rpartition("=")[0] for entry in several(options.column))
    decided = {*named, *(find_column(names, name, where) for name in roles if name)}
    decided.update(lookup(names, name) or name for name in several(options.ignore))
    suspects = [name for name in names if name not in decided and _like_labels(graph, name)]
    ignored = [*several(options.ignore), *named, *suspects]
    encoder = Encoder.fit(graph, replace(options, ignore=ignored))

    splits = [decision.name for decision in encoder.decisions if decision.role == "split"]
    advice = tuple(f"Column {name!r} looks like a split" for name in splits)  # meant for fit
    encoder.remarks = [line for line in encoder.remarks if not line.startswith(advice)]
    if left_out := list(dict.fromkeys(named + splits)):
        encoder.remarks.append(f"Left out as labels or a split: {quote(left_out, 12)}.")
    if suspects:
        encoder.remarks.append(
            f"Left out because they may be labels, by their name or as classes that most nodes "
            f"lack: {quote(suspects, 12)}. To use one, add --column COL=keep."
        )
    if used := [decision.name for decision in encoder.decisions if decision.width]:
        encoder.remarks.append(
            f"Columns used ({len(used):,}): {quote(used, 40)}."
            + ("" if named else " If one of them holds labels, leave it out with --target COL.")
        )
    return encoder


def _like_labels(graph: Graph, name: str) -> bool:
    key = folded(bare(name))
    if key in _LABEL_NAMES or (key == "y" and lookup(graph.columns, "x") is None):
        return True
    rows = evenly(table_rows(graph.source, graph.num_nodes), _SAMPLE)
    cells = Cells(name, graph.columns[name], graph.source, rows)
    if cells.form == "vectors" or 2 * cells.stated.sum() >= len(cells):
        return False
    if (role := guess_role(cells).role) != "number":
        return role in _CLASS_ROLES
    numbers = cells.numbers[cells.stated]
    return len(cells.distinct) <= 100 and not (numbers % 1 > 0).any()  # numbered classes
