"""Edges between two kinds of node, whose ids must be kept apart: user 1 is not item 1."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from nodewise.errors import InputError
from nodewise.io.ends import EdgeColumns, konect_kind, overlap
from nodewise.io.nodes import Nodes
from nodewise.options.reading import ReadOptions
from nodewise.tables import names
from nodewise.tables.cells import TEXT, Column, chunks
from nodewise.tables.ids import as_text
from nodewise.tables.spill import Spill
from nodewise.tables.table import Table

# Words for a node's part in a link to another of its own kind.
_ROLES = re.compile(
    "friend|follow|neighbo|parent|child|manager|boss|supervis|refer|partner|contact|peer|other"
    "|cit(ed|ing)|trust|source|target|^(src|dst|from|to|left|right|first|second|row|col|ego|alter)$"
)


def prefixes(
    table: Table, columns: EdgeColumns, options: ReadOptions, nodes: Nodes | None
) -> tuple[str, str]:
    """What to put before the sources' and the targets' ids. The node table's kind gets nothing."""
    ends = columns.src, columns.dst
    if not _is_bipartite(table, ends, options):
        return "", ""
    src, dst = (as_text(table.columns[end].unique()) for end in ends)
    if not pc.is_in(src, dst).true_count:
        return "", ""
    titles = [names.bare(table.names[end]) for end in ends]
    if not all(titles) or titles[0] == titles[1]:
        titles = ["source", "target"]
    about = ""
    if nodes is not None:
        about = names.folded(f"{nodes.id_name or ''} {Path(nodes.table.name).name}")
    mentioned = [
        len(_stem(table.names[end])) > 1 and _stem(table.names[end]) in about for end in ends
    ]
    side = 0 if mentioned == [False, True] else 1
    table.remarks.append(
        f"{table.name} links two kinds of node, so the ids of column {table.label(ends[side])} "
        f"start with '{titles[side]}:'."
    )
    return ("", f"{titles[1]}:") if side else (f"{titles[0]}:", "")


def prefixed(column: Column, prefix: str, spill: Spill) -> Column:
    if not prefix:
        return column
    start, nothing = pa.scalar(prefix, TEXT), pa.scalar("", TEXT)
    pieces = (pc.binary_join_element_wise(start, as_text(c), nothing) for c in chunks(column))
    schema = pa.schema([("id", TEXT)])
    return spill.table((pa.record_batch([piece], schema=schema) for piece in pieces), schema)[0]


def _is_bipartite(table: Table, ends: tuple[int, int], options: ReadOptions) -> bool:
    """By the option, or by the format's own word. Columns named for two things are a question."""
    if options.bipartite is not None:
        return options.bipartite
    src, dst = (table.names[end] for end in ends)
    spaces = set(re.findall(r":(?:START|END)_ID\((.+?)\)", src + dst))  # Neo4j's
    if konect_kind(table) == "bip" or len(spaces) == 2:
        return True
    if not name_two_things(src, dst):
        return False
    numbered = all(cell.isdigit() for end in ends for cell in table.sample(end))
    if not numbered or not overlap(table, *ends):
        return False
    if options.src and options.dst:
        table.remarks.append(
            f"{table.name}: a number is the same node in {src!r} and in {dst!r}; "
            "--bipartite keeps them apart."
        )
        return False
    raise InputError(
        f"{table.name}: {src!r} and {dst!r} have numbers in common. Say --bipartite if they are "
        f"two kinds of node, or --src {src!r} --dst {dst!r} if a number is the same node in both."
    )


def name_two_things(src: str, dst: str) -> bool:
    """Like ``customer`` and ``product``, and unlike ``user`` and ``friend``."""
    stems = _stem(src), _stem(dst)
    paired = names.usual_ends([src, dst]) or names.paired_ends([src, dst])
    return not (_alike(*sorted(stems, key=len)) or paired or any(map(_ROLES.search, stems)))


def _alike(short: str, long: str) -> bool:
    """``user`` and ``otheruser``, or letters that follow each other; not ``uid`` and ``iid``."""
    if len(short) == len(long) == 1:
        return abs(ord(short) - ord(long)) <= 1
    return long.startswith(short) or long.endswith(short)


def _stem(name: str) -> str:
    return re.sub(r"\d|(id|idx|index|key|no|number)$", "", names.folded(names.bare(name)))
