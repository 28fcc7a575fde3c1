"""Decides each column's role, and fits its converter."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nodewise.errors import InputError
from nodewise.features.blocks import vectors
from nodewise.features.blocks.base import Block
from nodewise.features.blocks.categories import Category, Tags
from nodewise.features.blocks.dates import Date
from nodewise.features.blocks.numbers import Boolean, Number
from nodewise.features.blocks.sentences import Sentences
from nodewise.features.blocks.text import Text
from nodewise.features.cells import Cells, evenly, table_rows
from nodewise.features.giveaway import find_giveaways, giveaway_remarks
from nodewise.features.roles import Guess, guess_role
from nodewise.features.split import PARTS
from nodewise.features.target import Labels, Target
from nodewise.features.words import NO_VALUE, fold, quote
from nodewise.graph.graph import Graph
from nodewise.io.names import find_column
from nodewise.options.columns import ROLES, FeatureOptions, several

MAX_COLUMNS = 100_000
MAX_WIDTH = 2_000_000
SAMPLE = 200_000  # rows that statistics are taken from
BAG_COLUMNS = 100  # this many sparse count columns are one bag of words
_UNUSED = ("empty", "constant", "id-like", "give-away", "ignored", "target", "split")


class ColumnUse(NamedTuple):
    """How one column is used. ``width`` is the number of matrix columns it becomes."""

    name: str
    role: str
    reason: str
    width: int = 0


def plan(
    graph: Graph, options: FeatureOptions, target: Target | None, labels: Labels | None
) -> tuple[list[Block], list[ColumnUse], list[str]]:
    """The fitted converters, a decision for every column, and remarks."""
    _check_size(graph)
    rows = evenly(table_rows(graph.source, graph.num_nodes), SAMPLE)
    cells = {name: Cells(name, data, graph.source, rows) for name, data in graph.columns.items()}
    reserved = _reserved(graph, target)
    chosen = _overrides(graph, options, reserved)
    guesses = {n: reserved.get(n) or _guess(cells[n], chosen.get(n), graph) for n in graph.columns}
    remarks = [guess.remark for guess in guesses.values() if guess.remark]
    if target is not None:
        used = {n: (cells[n], g.role) for n, g in guesses.items() if g.role not in _UNUSED}
        found = find_giveaways(used, target, target.read(graph) if labels is None else labels)
        found = {name: finding for name, finding in found.items() if name not in chosen}
        for name, (certain, reason) in found.items():
            told = f"{guesses[name].reason}; may give the target away: {reason}"
            guesses[name] = (
                Guess("give-away", reason) if certain else Guess(guesses[name].role, told)
            )
        remarks += giveaway_remarks(found)
    blocks, decisions = _fit_blocks(cells, guesses, _bag_columns(cells, guesses, chosen), options)
    _check_width(graph, {decision.name: decision.width for decision in decisions})
    if keys := [d.name for d in decisions if d.role == "id-like"]:
        remarks.append(f"Left out as id-like: {quote(keys, 8)}.")
    if options.text_model and not any(isinstance(block, Sentences) for block in blocks):
        remarks.append("--text-model is unused: no column is text. See --column COL=text.")
    return blocks, decisions, remarks


def _check_size(graph: Graph) -> None:
    if len(graph.columns) > MAX_COLUMNS:
        raise InputError(
            f"{graph.source.name} has {len(graph.columns):,} columns; the limit is "
            f"{MAX_COLUMNS:,}. Store them as one list column in Parquet, or as x in an .npz file."
        )
    _check_width(graph, {n: c.shape[1] for n, c in graph.columns.items() if c.ndim == 2})


def _check_width(graph: Graph, widths: Mapping[str, int]) -> None:
    if (total := sum(widths.values())) > MAX_WIDTH:
        widest = max(widths, key=widths.__getitem__)
        raise InputError(
            f"{graph.source.name} encodes to {total:,} features; the limit is {MAX_WIDTH:,}. "
            f"Reduce or remove column {widest!r}, which makes {widths[widest]:,}."
        )


def _repeats_ids(cells: Cells, graph: Graph) -> bool:
    """The column is a copy of the ids, however much like prose or measurements they look."""
    if cells.form not in ("text", "numbers") or len(cells) < 20:
        return False
    nodes = cells.nodes()[evenly(len(cells), 20)].tolist()
    return all(cells.key(str(cells.column[node])) == fold(graph.ids[node]) for node in nodes)


def _reserved(graph: Graph, target: Target | None) -> dict[str, Guess]:
    names = [graph.source.target, *(target.columns if target else ())]
    reserved = {name: Guess("target", "the labels") for name in names if name}
    if target and target.split:
        reserved[target.split] = Guess("split", "says which rows train, validate and test")
    return reserved


def _overrides(
    graph: Graph, options: FeatureOptions, reserved: Mapping[str, Guess]
) -> dict[str, str]:
    names, where, chosen = list(graph.columns), graph.source.name, {}
    for entry in several(options.column):
        wanted, _, role = entry.rpartition("=")
        if not wanted or (role := role.strip().lower()) not in ROLES:
            raise InputError(
                f"--column is {entry!r}; write COL=ROLE, with one of {', '.join(ROLES)}."
            )
        chosen[name := find_column(names, wanted, where)] = role
        if name in reserved and role != "ignore":
            raise InputError(
                f"Column {name!r} is the {reserved[name].role}, so it cannot be a feature. "
                f"Drop --column {entry}."
            )
    for entry in several(options.ignore):
        whole = any(name.casefold() == entry.casefold() for name in names)
        for wanted in [entry] if whole else entry.split(","):
            chosen[find_column(names, wanted.strip(), where)] = "ignore"
    return chosen


def _guess(cells: Cells, chosen: str | None, graph: Graph) -> Guess:
    if chosen == "ignore":
        return Guess("ignored", "as asked")
    if chosen not in (None, "keep"):
        return Guess(chosen, "as asked")
    guess = guess_role(cells)
    if chosen is None and guess.role in ("text", "number") and _repeats_ids(cells, graph):
        return Guess("id-like", "a copy of the node ids")
    if chosen == "keep" and guess.role == "id-like":
        return Guess("text" if cells.strays.any() else "number", "kept as asked")
    if chosen is None and guess.role == "category":
        parts = {PARTS.get(key) for key in cells.keys if key not in NO_VALUE}
        if None not in parts and PARTS["train"] in parts:
            remark = (
                f"Column {cells.name!r} looks like a split, but is not used as one: labels in its "
                f"test rows are trained on too. Add --split {cells.name} to honour it."
            )
            return Guess("split", "holds train, val and test, but is not named by --split", remark)
    return guess


def _bag_columns(
    cells: Mapping[str, Cells], guesses: Mapping[str, Guess], chosen: Mapping[str, str]
) -> list[str]:
    """Columns given the role bag, and the 0/1 or count columns if there are many."""
    asked = [n for n, g in guesses.items() if g.role == "bag" and _is_scalar(cells[n])]
    free = [n for n, g in guesses.items() if g.role in ("number", "boolean") and n not in chosen]
    shares = {}
    for name in free if len(free) >= BAG_COLUMNS else ():
        values = cells[name].ascending
        if not len(values) or values[0] < 0 or values[-1] > 1_000 or cells[name].strays.any():
            continue
        share = np.count_nonzero(values) / len(cells[name])
        counts = share <= 0.5 and (values[-1] <= 1 or (values == np.round(values)).all())
        if counts or guesses[name].role == "boolean":
            shares[name] = share
    many = len(shares) >= BAG_COLUMNS and np.mean(list(shares.values())) < 0.5
    members = {*asked, *(shares if many else ())}
    return [name for name in guesses if name in members]


def _is_scalar(cells: Cells) -> bool:
    return cells.form == "numbers" or (cells.form == "text" and not cells.strays.any())


def _fit_blocks(
    cells: Mapping[str, Cells],
    guesses: Mapping[str, Guess],
    bag: list[str],
    options: FeatureOptions,
) -> tuple[list[Block], list[ColumnUse]]:
    blocks: list[Block] = [vectors.ColumnBag(bag)] if bag else []
    decisions, members = [], set(bag)
    for name, (role, reason, _) in guesses.items():
        if name in members:
            decisions.append(ColumnUse(name, "bag", f"one of {len(bag):,} count columns", 1))
        elif role in _UNUSED:
            decisions.append(ColumnUse(name, role, reason))
        elif width := (block := _fit(cells[name], role, options.text_model)).width:
            blocks.append(block)
            decisions.append(ColumnUse(name, block.role, reason, width))
        else:
            decisions.append(ColumnUse(name, "id-like", "nothing in it occurs twice"))
    return blocks, decisions


def _fit(cells: Cells, role: str, text_model: str | None) -> Block:
    if role == "bag":
        return vectors.Bag([cells.name], vectors.sample(cells).shape[1])
    if role == "vector":
        return vectors.fit_vector(cells.name, vectors.sample(cells))
    if role == "text" and text_model:
        return Sentences.fit(cells, text_model)
    simple = {kind.role: kind.fit for kind in (Number, Boolean, Category, Tags, Date, Text)}
    return simple[role](cells)
