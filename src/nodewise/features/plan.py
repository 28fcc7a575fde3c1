"""Decides each column's role, and fits its converter."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nodewise.errors import InputError
from nodewise.features.artefacts import find_artefacts
from nodewise.features.blocks import vectors
from nodewise.features.blocks.base import Block
from nodewise.features.blocks.kinds import fit_block
from nodewise.features.blocks.sentences import Sentences
from nodewise.features.cells import Cells, evenly
from nodewise.features.frame import Frame
from nodewise.features.giveaway import find_giveaways, giveaway_remarks
from nodewise.features.roles import Guess, guess_role
from nodewise.features.split import mask_columns, split_columns
from nodewise.features.target import Labels, Target
from nodewise.features.words import fold, quote
from nodewise.options.columns import ROLES, FeatureOptions, several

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
    frame: Frame, options: FeatureOptions, target: Target | None, labels: Labels | None
) -> tuple[list[Block], list[ColumnUse], list[str]]:
    """The fitted converters, a decision for every column, and remarks."""
    cells = {name: frame.cells(name, frame.sample(SAMPLE)) for name in frame.columns}
    _check_size(frame, {n: c.column.shape[1] for n, c in cells.items() if c.form == "vectors"})
    chosen = asked_roles(frame, options)
    reserved = _reserved(frame, target, chosen)
    guesses = {n: reserved.get(n) or _guess(cells[n], chosen.get(n), frame) for n in cells}
    remarks = [guess.remark for guess in guesses.values() if guess.remark]
    if target is not None:
        labels = target.read(frame) if labels is None else labels
        used = {name: guess.role for name, guess in guesses.items() if guess.role not in _UNUSED}
        found = find_giveaways(frame, used, target, labels)
        for name, finding in find_artefacts(frame, used, labels).items():
            if name not in found or finding.certain > found[name].certain:
                found[name] = finding
        found = {name: finding for name, finding in found.items() if name not in chosen}
        for name, (certain, reason) in found.items():
            told = f"{guesses[name].reason}; may give the target away: {reason}"
            guesses[name] = Guess("give-away", reason) if certain else Guess(used[name], told)
        remarks += giveaway_remarks(found)
    blocks, decisions = _fit_blocks(cells, guesses, _bag_columns(cells, guesses, chosen), options)
    _check_size(frame, {decision.name: decision.width for decision in decisions})
    keys = [d.name for d in decisions if d.role == "id-like" and d.name != frame.source.id_column]
    if keys:
        remarks.append(f"Left out as id-like: {quote(keys, 8)}.")
    if options.text_model and not any(isinstance(block, Sentences) for block in blocks):
        remarks.append("--text-model is unused: no column is text. See --column COL=text.")
    return blocks, decisions, remarks


def asked_roles(frame: Frame, options: FeatureOptions) -> dict[str, str]:
    chosen = {}
    for entry in several(options.column):
        wanted, _, role = entry.rpartition("=")
        if not wanted or (role := role.strip().lower()) not in ROLES:
            raise InputError(
                f"--column is {entry!r}; write COL=ROLE, with one of {', '.join(ROLES)}."
            )
        chosen[frame.find(wanted)] = role
    return chosen | dict.fromkeys(frame.find_all(several(options.ignore)), "ignore")


def _check_size(frame: Frame, widths: Mapping[str, int]) -> None:
    if (total := sum(widths.values())) > MAX_WIDTH:
        widest = max(widths, key=widths.__getitem__)
        raise InputError(
            f"{frame.source.name} encodes to {total:,} features; the limit is {MAX_WIDTH:,}. "
            f"Reduce or remove column {widest!r}, which makes {widths[widest]:,}."
        )


def _reserved(frame: Frame, target: Target | None, chosen: Mapping[str, str]) -> dict[str, Guess]:
    """The columns that hold labels or a split."""
    names = [frame.source.target, *(target.columns if target else ())]
    reserved = {name: Guess("target", "the labels") for name in names if name}
    if target is not None:
        in_use = Guess("split", "says which rows train, validate and test")
        reserved |= dict.fromkeys(target.split.columns, in_use)
    for name, guess in reserved.items():
        if chosen.get(name, "ignore") != "ignore":
            other = ", or add --split none" if guess.role == "split" else ""
            raise InputError(
                f"Column {name!r} is the {guess.role}, so it cannot be a feature. "
                f"Drop --column {name}={chosen[name]}{other}."
            )
    unused = {*split_columns(frame), *mask_columns(frame).values()} - chosen.keys()
    return dict.fromkeys(unused, Guess("split", "a split that is not in use")) | reserved


def _guess(cells: Cells, chosen: str | None, frame: Frame) -> Guess:
    if chosen == "ignore":
        return Guess("ignored", "as asked")
    if chosen not in (None, "keep"):
        return Guess(chosen, "as asked")
    guess = guess_role(cells)
    if chosen is None and guess.role in ("text", "number") and _repeats_ids(cells, frame):
        return Guess("id-like", "a copy of the node ids")
    if chosen == "keep" and guess.role == "id-like":
        return Guess("text" if cells.strays.any() else "number", "kept as asked")
    return guess


def _repeats_ids(cells: Cells, frame: Frame) -> bool:
    """The column is a copy of the ids, however much like prose or measurements they look."""
    if frame.ids is None or len(cells) < 20:
        return False
    for rows in (slice(1), evenly(len(cells), 20)):  # the first row rules most columns out
        some = cells.take(rows)
        keys = some.values.spread(some.values.keys, None, object).tolist()
        if keys != [fold(own) for own in frame.ids(some.row_numbers())]:
            return False
    return True


def _bag_columns(
    cells: Mapping[str, Cells], guesses: Mapping[str, Guess], chosen: Mapping[str, str]
) -> list[str]:
    """Columns given the role bag, and the 0/1 or count columns if there are many."""
    asked = [n for n, g in guesses.items() if g.role == "bag" and _is_scalar(cells[n])]
    free = [n for n, g in guesses.items() if g.role in ("number", "boolean") and n not in chosen]
    if len(free) < BAG_COLUMNS:
        return asked
    shares = {}
    for name in free:
        values = cells[name].numbers[~np.isnan(cells[name].numbers)]
        if not len(values) or values.min() < 0 or values.max() > 1_000 or cells[name].strays.any():
            continue
        share = np.count_nonzero(values) / len(cells[name])
        counts = share <= 0.5 and (values.max() <= 1 or (values == np.round(values)).all())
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
        elif width := (block := fit_block(cells[name], role, options.text_model)).width:
            blocks.append(block)
            decisions.append(ColumnUse(name, block.role, reason, width))
        else:
            decisions.append(ColumnUse(name, "id-like", "nothing in it occurs twice"))
    return blocks, decisions
