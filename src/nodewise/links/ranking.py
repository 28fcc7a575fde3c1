"""Each source's best targets, a few sources at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nodewise.files.scratch import slices
from nodewise.links.features import BLOCK, PairFeatures
from nodewise.links.graph import Pairs
from nodewise.links.model import LinkModel
from nodewise.links.shortlist import Shortlist


class Ranked(NamedTuple):
    """Pairs, grouped by source and the best first. ``ranks`` count from 1."""

    pairs: Pairs
    odds: np.ndarray
    ranks: np.ndarray


class Ranker:
    def __init__(self, model: LinkModel, features: PairFeatures) -> None:
        self.model, self.features = model, features
        self._shortlist = Shortlist(features, model.search)

    def scored(self, sources: np.ndarray, top: int, repeats: bool) -> Iterator[Ranked]:
        """Every shortlisted pair of the distinct ``sources``, in their order."""
        for span in slices(len(sources), 16 * BLOCK // max(self._shortlist.size(top), 1)):
            rows, pairs = self._shortlist(sources[span], top, repeats)
            odds = self.model.odds(self.features, pairs)
            order = np.argsort((rows << 32) - _ordinal(odds), kind="stable")
            ranks = np.arange(1, len(rows) + 1) - np.searchsorted(rows, rows)
            yield Ranked(pairs.take(order), odds[order], ranks)

    def best(self, sources: np.ndarray, top: int, repeats: bool) -> Iterator[Ranked]:
        for pairs, odds, ranks in self.scored(sources, top, repeats):
            kept = ranks <= top
            yield Ranked(pairs.take(kept), odds[kept], ranks[kept])


def _ordinal(values: np.ndarray) -> np.ndarray:
    """Whole numbers in the order of the float32 values, so that one sort serves for two keys."""
    bits = values.view(np.int32)
    return np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)
