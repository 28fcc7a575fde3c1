"""Learning from positives only: "these are fraud, and the rest are unknown".

A random sample of the unknown rows stands in for negatives. If the known positives are typical of
all positives, a model that tells them from that sample ranks the rows as one with true negatives
would (Elkan and Noto, 2008).
"""

from dataclasses import replace

import numpy as np

from nodewise.errors import InputError
from nodewise.features.cells import Cells
from nodewise.features.classes import Tally, blank_words
from nodewise.features.frame import Frame
from nodewise.features.hashed import hashed_vectors
from nodewise.features.labels import Labels
from nodewise.features.split import Split
from nodewise.features.task import InferredTask, no_labels
from nodewise.features.words import NO, YES, quote

_PER_POSITIVE, _FEWEST = 10, 200  # rows that are presumed negative
_LARGEST_SHARE = 0.25  # a hidden positive among them is learned wrongly, so most rows stay out
_OPPOSITES = {"1": "0", "true": "false", "yes": "no", "y": "n", "t": "f"}


def positives_task(cells: Cells, asked: str | None, unlabeled: set[str]) -> InferredTask:
    """The positive class is the second. Beside 1 or yes, 0 or no means unknown."""
    if asked not in (None, "classes", "binary"):
        raise InputError(f"--positives-only has two classes, but the task is {asked}. Drop one.")
    tally = Tally.of(cells)
    blanks, remarks = blank_words(tally, unlabeled, set())
    keys = set(tally.without(blanks).counts)
    noes = sorted(keys & NO) if keys & YES else []
    if not keys:
        raise no_labels(cells)
    if len(keys) - len(noes) > 1:
        raise InputError(
            f"{cells.where} has {len(keys):,} values ({quote(tally.names())}), but "
            "--positives-only takes one. Name those that mean unknown with --unlabeled."
        )
    (key,) = keys.difference(noes)
    name = tally.name(key)
    other = tally.name(noes[0]) if noes else _OPPOSITES.get(key, f"not {name}")
    return InferredTask("binary", (other, name), blanks, "", remarks)


def share_to_presume(labels: Labels, frame: Frame) -> float:
    """From labels that hold no presumed rows yet."""
    positives = int(np.count_nonzero((labels.values == 1) & ~labels.sealed))
    unknown = np.count_nonzero(~labels.sealed) - frame.padding - positives
    return min(_LARGEST_SHARE, max(_PER_POSITIVE * positives, _FEWEST) / max(int(unknown), 1))


def with_presumed(labels: Labels, split: Split, frame: Frame, share: float) -> Labels:
    """Presumed rows train and are evidence, but are not ``known``. Test rows keep their labels.

    A hash of its id decides whether a row is presumed, so ``predict`` picks the rows that fit did.
    """
    known = labels.known & ((labels.values != 0) | labels.sealed)
    positive = known & (labels.values == 1)
    presumed = np.zeros(frame.length, bool)
    if (positive & split.open).any():
        rows = np.flatnonzero((split.open & ~known)[: frame.length - frame.padding])
        ids = frame.ids(rows) if frame.ids else map(str, rows)
        draws = hashed_vectors(ids, -1, 1)[:, 0] / 12**0.5 + 0.5  # from 0 to 1
        presumed[rows[draws < share]] = True
    values = np.where(positive, 1, np.where(presumed | (known & labels.sealed), 0, -1))
    used = positive | presumed
    return replace(
        labels,
        values=values,
        known=known,
        text=np.where(known, labels.text, np.array(None)),
        train=split.train & used,
        val=split.val & used,
        evidence=split.evidence & used,
    )
