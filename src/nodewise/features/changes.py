"""How the columns given to a fitted model differ from those that it was fitted on."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from nodewise.features.blocks.base import Block, Encoded, VocabularyBlock
from nodewise.features.blocks.numbers import Boolean, truth
from nodewise.features.blocks.sentences import Sentences
from nodewise.features.frame import Frame
from nodewise.features.words import quote

ENOUGH = 20  # rows; fewer cannot show a change
_SAMPLE = 2_000  # rows that are compared
_VOCABULARY_SAMPLE = 5_000
_MOST_COLUMNS = 200  # of a bag that has a column for each word
RECURRING = 5  # rows; a value that fewer share may well be absent from new rows
COMMON = 0.1  # the share of rows from which a category is missed


class Change(NamedTuple):
    """``serious``: the model cannot read much of the column, so its answers would be wrong."""

    column: str
    what: str
    serious: bool


@dataclass(frozen=True)
class Baseline:
    """One block's input at fit. It holds shares and rounded standard scores, and no cell.

    Attributes:
        stored: how many of a row's encoded values are not zero.
        filled: the share of rows that have a value.
        seen: the share of values or terms that recur, and so would be known in new rows too.
        common: the matrix columns of the commonest categories, each with its share of the rows.
        quartiles: of the encoded numbers.
    """

    stored: float
    filled: float
    seen: float = 0.0
    common: list[tuple[int, float]] = field(default_factory=list)
    quartiles: list[float] | None = None

    @classmethod
    def of(cls, block: Block, frame: Frame) -> "Baseline":
        if not isinstance(block, VocabularyBlock):
            encoded = _encoded(block, frame)
            matrix = encoded.matrix
            density = 1 if isinstance(matrix, np.ndarray) else matrix.nnz / np.prod(matrix.shape)
            stored = density * block.width
            seen = isinstance(block, Boolean) and block.words and not _reworded(block, frame)
            return cls(stored, encoded.filled.mean(), float(seen), [], _quartiles(block, encoded))
        filled, _, counts, places = _tally(block, frame, _VOCABULARY_SAMPLE)
        known, shares = places >= 0, counts / max(counts.sum(), 1)
        seen = counts[known & (counts >= RECURRING)].sum() / max(counts.sum(), 1)
        common = known & (shares >= COMMON) & (counts >= RECURRING) & (block.role == "category")
        pairs = sorted(zip(places[common].tolist(), shares[common].tolist(), strict=True))
        return cls(counts[known].sum() / len(filled), filled.mean(), seen, pairs)

    def compare(self, block: Block, frame: Frame) -> Change | None:
        """The gravest change, if there is any."""
        if frame.length - frame.padding < ENOUGH:
            return None
        if isinstance(block, VocabularyBlock):
            tally = _tally(block, frame, _SAMPLE)
            filled, other = tally.filled, self._unseen(block, tally)
        else:
            encoded = _encoded(block, frame)
            filled = encoded.filled
            other = shifted(block.name, self.quartiles, _quartiles(block, encoded))
        if isinstance(block, Boolean) and self.seen:
            other = _reworded(block, frame)
        what = f"is blank in {1 - filled.mean():.0%} of the rows ({1 - self.filled:.0%} at fit)"
        blank = fall(block.name, what, self.filled, filled.mean(), len(filled))
        return max(filter(None, (other, blank)), key=lambda change: change.serious, default=None)

    def _unseen(self, block: Block, tally: "_Tally") -> Change | None:
        filled, names, counts, places = tally
        rows, new = int(filled.sum()), counts * (places < 0)
        if rows < ENOUGH or not new.any():
            return None
        share = new.sum() / counts.sum()
        what = f"has {'terms' if block.role == 'text' else 'values'} not seen at fit ({share:.0%})"
        if block.role != "text":
            examples = [names[at] for at in np.argsort(-new, kind="stable")[:3] if new[at]]
            what += f", such as {quote(examples)}"
        gone = [was for place, was in self.common if was * rows >= 10 and place not in places]
        if gone and new.max() >= min(gone) * rows / 2:
            return Change(block.name, f"{what}, in place of one that was common", True)
        return fall(block.name, what, self.seen, 1 - share, rows)


def _reworded(block: Block, frame: Frame) -> Change | None:
    """Yes or no has given way to a word that is neither."""
    cells = frame.cells(block.name, frame.sample(_SAMPLE))
    answers = truth(cells)
    other = answers < 0
    if other.sum() < RECURRING or ((answers == 0).any() and (answers == 1).any()):
        return None
    word = cells.strings[int(other.argmax())]
    return Change(cells.name, f"holds {quote([word])} where it held yes or no", True)


def shifted(name: str, before: list[float] | None, now: list[float] | None) -> Change | None:
    """From the quartiles of standard scores."""
    if before is None or now is None:
        return None
    moved, spread_before, spread = now[1] - before[1], before[2] - before[0], now[2] - now[0]
    if abs(moved) > 1.5:
        how = "far higher" if moved > 0 else "far lower"
    elif spread > 4 * max(spread_before, 1):
        how = "far more spread out"
    elif spread_before > 0.5 and spread < spread_before / 8:
        how = "far less spread out"
    else:
        return None
    return Change(name, f"is {how} than at fit, as if its unit or scale had changed", False)


def fall(name: str, what: str, before: float, now: float, rows: int) -> Change | None:
    """A fall in the share that the model can read, if it is too large to be chance."""
    if before - now < max(0.15, 4 * np.sqrt(before * (1 - before) / rows)):
        return None
    return Change(name, what, bool(before >= 0.5 and now < 0.5 and before - now >= 0.3))


class _Tally(NamedTuple):
    filled: np.ndarray
    names: list[str]
    counts: np.ndarray  # of the rows that hold each name
    places: np.ndarray  # in the vocabulary, or -1


def _tally(block: VocabularyBlock, frame: Frame, most: int) -> _Tally:
    found, names = block.tokens(frame.cells(block.columns[0], frame.sample(most)))
    counts = np.bincount(found.indices, minlength=len(names))
    return _Tally(np.diff(found.indptr) > 0, names, counts, block.vocabulary.find(names))


def _encoded(block: Block, frame: Frame) -> Encoded:
    block = replace(block, columns=block.columns[:: 1 + len(block.columns) // _MOST_COLUMNS])
    columns = [frame.cells(name, frame.sample(_SAMPLE)) for name in block.columns]
    if isinstance(block, Sentences):  # too slow to run only for this
        return Encoded(np.empty((len(columns[0]), 0)), columns[0].stated)
    return block.encode(*columns)


def _quartiles(block: Block, encoded: Encoded) -> list[float] | None:
    """Not of dates, which move on."""
    if block.kind not in ("number", "vector") or encoded.filled.sum() < ENOUGH:
        return None
    width = block.width - getattr(block, "flag", False)
    return quartiles_of(encoded.matrix[encoded.filled, :width])


def quartiles_of(scores: np.ndarray) -> list[float]:
    ordered = np.sort(scores, axis=None)
    return [round(float(ordered[len(ordered) * part // 4]), 1) for part in (1, 2, 3)]
