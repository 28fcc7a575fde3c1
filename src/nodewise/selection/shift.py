"""Whether the labelled nodes are like the others, and how to weigh them if they are not.

Nodes are compared by traits, each of which a node has or lacks: "over 12 links", "a known label
within 2 hops", "the word *tax*". So one test serves them all, and a difference can be put in words.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import rel_entr

_FALSE_ALARM = 0.002  # for each family of traits, if the labels are drawn at random
_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
_MOST_TRAITS = 12  # of a family, that the weights balance
_LEFT_OVER = 0.12  # a difference in some trait's share that weighing must get under
_LEAST_EFFECTIVE, _LEAST_SHARE = 20, 0.25  # labels that must still count after weighing


class Traits(NamedTuple):
    """One family of traits, as 0/1 matrices of nodes × traits, and each trait in words."""

    labelled: Any
    others: Any
    describe: Callable[[int], str]

    @classmethod
    def of_numbers(
        cls, labelled: np.ndarray, others: np.ndarray, describe: Callable[[int, float], str]
    ) -> "Traits":
        """Each column being above each of some quantiles of the others'."""
        cuts = np.quantile(others, _QUANTILES, axis=0, method="lower").T

        def above(rows: np.ndarray) -> np.ndarray:
            return (rows[:, :, None] > cuts).reshape(len(rows), -1)

        def described(trait: int) -> str:
            return describe(trait // len(_QUANTILES), float(cuts.flat[trait]))

        return cls(above(labelled), above(others), described)

    def differing(self) -> np.ndarray:
        """The traits whose shares differ beyond chance, the clearest first: a G-test of each."""
        sizes = self.labelled.shape[0], self.others.shape[0]
        counts = [np.asarray(rows.sum(axis=0), np.float64) for rows in self[:2]]
        shares = [count / size for count, size in zip(counts, sizes, strict=True)]
        pooled = (counts[0] + counts[1]) / sum(sizes)
        surprise = sum(
            size * (rel_entr(share, pooled) + rel_entr(1 - share, 1 - pooled))
            for size, share in zip(sizes, shares, strict=True)
        )
        found = np.flatnonzero(surprise > np.log(len(pooled) / _FALSE_ALARM))
        return found[np.argsort(-np.asarray(surprise)[found], kind="stable")[:_MOST_TRAITS]]


@dataclass(frozen=True, eq=False)
class Shift:
    """How some labelled nodes differ from the nodes to predict.

    Attributes:
        difference: the largest one, in words.
        weights: for each labelled node, such that together they resemble the others; None if no
            weights can do that, because some kinds of node have too few labels.
        left_over: the largest difference in a trait's share that the weights leave.
    """

    difference: str
    weights: np.ndarray | None
    left_over: float

    @classmethod
    def find(cls, families: Sequence[Traits]) -> "Shift | None":
        """None if the labels could have been drawn at random."""
        chosen = [(family, family.differing()) for family in families if family.labelled.shape[1]]
        if not any(len(traits) for _, traits in chosen):
            return None
        labelled = np.hstack([as_array(family.labelled[:, traits]) for family, traits in chosen])
        others = np.hstack([as_array(family.others[:, traits]) for family, traits in chosen])
        wanted = others.mean(0)
        words = [family.describe(trait) for family, traits in chosen for trait in traits.tolist()]
        found = labelled.mean(0)
        widest = int(np.abs(found - wanted).argmax())
        difference = (
            f"{found[widest]:.0%} of the labelled nodes {words[widest]}, "
            f"against {wanted[widest]:.0%} of the others"
        )
        weights = _balancing_weights(labelled, wanted)
        left_over = float(np.abs(weights @ labelled - wanted).max())
        enough = effective_count(weights) >= max(_LEAST_EFFECTIVE, _LEAST_SHARE * len(weights))
        if effective_count(weights) >= 10 * _LEAST_EFFECTIVE:
            enough = True
        return cls(difference, weights if enough and left_over < _LEFT_OVER else None, left_over)


def effective_count(weights: np.ndarray) -> float:
    """As many equal labels would give as steady a mean (Kish)."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def _balancing_weights(traits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The most even weights under which the traits have nearly the ``wanted`` shares, summing to
    1: entropy balancing (Hainmueller, 2012), with a penalty so that there always is an answer."""
    from scipy.optimize import minimize
    from scipy.special import logsumexp, softmax

    gaps, penalty = traits - wanted, 0.01

    def objective(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        logs = gaps @ slopes
        loss = logsumexp(logs) + penalty * slopes @ slopes / 2
        return loss, softmax(logs) @ gaps + penalty * slopes

    return softmax(gaps @ minimize(objective, np.zeros(len(wanted)), jac=True, method="L-BFGS-B").x)


def as_array(matrix: Any) -> np.ndarray:
    return (matrix.toarray() if isinstance(matrix, csr_array) else matrix).astype(np.float64)
