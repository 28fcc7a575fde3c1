"""Columns that exist only because the label does, such as a case note or a reviewer's score.

Labels picked by an honest column's value also make labelled and other rows differ in it. But an
honest column goes on varying among the rows to be predicted, and does not state the label. So a
column is left out only if

* the rows to be predicted hold a placeholder (a blank, 0, "still open") where labelled rows hold
  something that bears on the label; or
* values or words that only labelled rows have tell the classes apart.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from nodewise.features.blocks.categories import count_tags, delimiters_of
from nodewise.features.blocks.text import words_in
from nodewise.features.blocks.vectors import vectors
from nodewise.features.cells import evenly
from nodewise.features.frame import Frame
from nodewise.features.giveaway import ENOUGH, Finding
from nodewise.features.labels import Labels

_SAMPLE = 2_000  # rows of each side
_FEWEST = 5  # rows of each side, and rows that share a token
_CHANCE = np.log(1e-4)
_BLANK = "blank where the target is, and filled where it is not"


class _Sample(NamedTuple):
    """A sample of the training rows, followed by one of the rows to be predicted."""

    rows: np.ndarray
    classes: np.ndarray  # of the training rows
    weight: float  # how many more rows each of the others stands for than a training row does

    def share_labelled(self, labelled: np.ndarray, others: np.ndarray) -> np.ndarray:
        return labelled / np.maximum(labelled + self.weight * others, 1e-9)


def find_artefacts(frame: Frame, roles: Mapping[str, str], labels: Labels) -> dict[str, Finding]:
    if (sample := _sample(frame, labels)) is None:
        return {}
    findings = {name: _judge(frame, name, role, sample) for name, role in roles.items()}
    found = {name: finding for name, finding in findings.items() if finding}
    blank = [name for name, finding in found.items() if finding == Finding(True, _BLANK)]
    if len(blank) == len(roles) > 1 or len(blank) > max(2, len(roles) / 2):
        found |= dict.fromkeys(blank, Finding(False, f"{_BLANK}, but so are most columns"))
    if len(sample.rows) < ENOUGH:
        return {n: Finding(False, f"{f.reason}, in too few rows to tell") for n, f in found.items()}
    return found


def _sample(frame: Frame, labels: Labels) -> _Sample | None:
    listed = slice(frame.length - frame.padding)
    train = np.flatnonzero(labels.train[listed])
    others = np.flatnonzero((~(labels.known | labels.train | labels.sealed))[listed])
    if len(others) < _FEWEST:  # test rows stand in, whether they have labels or not
        others = np.flatnonzero(labels.sealed[listed])
    if min(len(train), len(others)) < _FEWEST:
        return None
    some, some_others = (rows[evenly(len(rows), _SAMPLE)] for rows in (train, others))
    weight = (len(others) / len(some_others)) / (len(train) / len(some))
    return _Sample(np.concatenate([some, some_others]), _classes(labels.values[some]), weight)


def _classes(values: np.ndarray) -> np.ndarray:
    """Of several labels, the most evenly divided; of amounts, the lower and the upper half."""
    if values.ndim == 2:
        values = values[:, values.std(axis=0).argmax()]
    if values.dtype.kind == "f":
        upper = values > np.median(values)
        values = upper if upper.any() else values >= np.median(values)
    return np.unique(values, return_inverse=True)[1]


def _judge(frame: Frame, name: str, role: str, sample: _Sample) -> Finding | None:
    count, cells = len(sample.classes), frame.cells(name, sample.rows)
    filled, parts = cells.stated, None
    if role in ("vector", "bag") and cells.form != "numbers":
        matrix = vectors(cells)
        matrix = np.nan_to_num(matrix) if isinstance(matrix, np.ndarray) else matrix
        # Equal rows have equal weighted sums, and others hardly ever do.
        sums = (matrix * np.random.default_rng(0).random(matrix.shape[1])).sum(axis=1)
        whole, parts = np.unique(sums, return_inverse=True)[1], csr_array(matrix != 0)
    elif role == "tags":
        cells = cells.as_lists()
        whole, parts = cells.values.groups(), count_tags(cells, delimiters_of(cells))[0]
    else:
        whole = cells.values.groups()
        if role == "number":
            filled = ~np.isnan(cells.numbers) | cells.strays
        elif role in ("text", "category"):
            parts = words_in(cells)[0]
    if filled[count:].mean() <= 0.02 and filled[:count].mean() >= 0.95:
        return Finding(True, _BLANK)
    whole = np.where(filled, whole + 1, 0)
    if parts is None and _alike(whole[:count], whole[count:]):
        return None
    tokens = csr_array((np.ones(len(whole)), whole, np.arange(len(whole) + 1)))
    tokens = tokens if parts is None else hstack([tokens, parts > 0], format="csr")
    return _placeholder(tokens, whole, sample) or _telling(tokens, sample)


def _alike(labelled: np.ndarray, others: np.ndarray) -> bool:
    """Nearly every labelled row's value is found among the others. It spares wide tables time."""
    shares = np.bincount(others, minlength=labelled.max() + 1)[labelled] / len(others)
    own = np.bincount(labelled)[labelled] / len(labelled)
    return bool(np.count_nonzero(shares < own / 10) < _FEWEST)


def _by_class(tokens: csr_array, classes: np.ndarray) -> csr_array:
    """Tokens × classes: how many training rows have both."""
    count = len(classes)
    return csr_array(tokens[:count].T @ csr_array((np.ones(count), classes, np.arange(count + 1))))


def _placeholder(tokens: csr_array, whole: np.ndarray, sample: _Sample) -> Finding | None:
    """A value or a word that nearly all other rows have, and that labelled rows lack."""
    count = len(sample.classes)
    labelled, others = tokens[:count].sum(axis=0), tokens[count:].sum(axis=0)
    lacking, others_lacking = count - labelled, len(whole) - count - others
    usual = others_lacking <= 0.02 * (len(whole) - count)
    if not usual.any():
        return None
    token = np.argmax(np.where(usual, lacking, -1))
    share = sample.share_labelled(lacking[token], others_lacking[token])
    reason = "the same on the rows to be predicted, and different on labelled rows"
    if lacking[token] >= 0.9 * count and share >= 2 / 3:
        varied = token <= whole.max() and len(np.unique(whole[:count])) > 10
        return Finding(True, reason) if varied or _bears_on(tokens, sample) else None
    # Filled in for only one outcome, as the amount lost is for fraud.
    written = csr_array(1 - tokens[:, [token]].toarray())
    return Finding(True, reason) if _marked(written, sample).max() >= 1 / 3 else None


def _bears_on(tokens: csr_array, sample: _Sample) -> bool:
    """Some token that other rows lack goes with a class, far beyond chance."""
    count, shares = len(sample.classes), np.bincount(sample.classes) / len(sample.classes)
    labelled, others = tokens[:count].sum(axis=0), tokens[count:].sum(axis=0)
    own = (
        (labelled >= _FEWEST) & (labelled < count) & (sample.share_labelled(labelled, others) > 0.6)
    )
    found = _by_class(tokens[:, own], sample.classes).tocoo()
    rows, share = labelled[own][found.row], shares[found.col]
    error = np.sqrt(rows * (1 - rows / count) * share * (1 - share))
    return bool((found.data - rows * share > 4.4 * error).any())


def _marked(tokens: csr_array, sample: _Sample) -> np.ndarray:
    """The share of each class that has a token of its own, which unlabelled rows lack."""
    count, sizes = len(sample.classes), np.bincount(sample.classes)
    labelled, others = tokens[:count].sum(axis=0), tokens[count:].sum(axis=0)
    exclusive = (labelled >= _FEWEST) & (sample.share_labelled(labelled, others) >= 0.95)
    exclusive &= labelled * np.log(count / tokens.shape[0]) < _CHANCE
    found = _by_class(tokens[:, exclusive], sample.classes).tocoo()
    pure = found.data >= 0.9 * labelled[exclusive][found.row]
    pure &= found.data * np.log(sizes[found.col] / count) < _CHANCE
    pure &= sizes[found.col] < 0.8 * count
    marks = tokens[:count][:, np.flatnonzero(exclusive)[found.row[pure]]].tocoo()
    rows = np.unique(marks.row[sample.classes[marks.row] == found.col[pure][marks.col]])
    return np.bincount(sample.classes[rows], minlength=len(sizes)) / sizes


def _telling(tokens: csr_array, sample: _Sample) -> Finding | None:
    marked = _marked(tokens, sample)
    reason = "values or words that only labelled rows have tell the classes apart"
    # One of many classes may just be a community that was labelled whole.
    if marked.max() >= 0.8 and np.mean(marked >= 0.8) >= 0.5:
        return Finding(True, reason)
    return Finding(False, reason) if marked.max() >= 0.5 else None
