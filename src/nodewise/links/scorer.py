"""What every member of a link model can do: turn pairs, with their table, into log-odds."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from nodewise.links.examples import Examples
from nodewise.links.features import PairFeatures
from nodewise.links.graph import Pairs
from nodewise.training.progress import Progress


class Dataset(NamedTuple):
    """Examples with their table. Those marked ``validation`` choose when to stop, and the blend."""

    examples: Examples
    table: np.ndarray
    validation: np.ndarray

    @classmethod
    def joined(cls, parts: "list[Dataset]") -> "Dataset":
        examples, tables, validation = zip(*parts, strict=True)
        return cls(
            Examples.joined(list(examples)), np.concatenate(tables), np.concatenate(validation)
        )


class Scorer:
    kind: ClassVar[str]  # its key in a model file
    name: str

    def fit(self, features: PairFeatures, data: Dataset, seed: int, progress: Progress) -> None:
        raise NotImplementedError

    def __call__(self, features: PairFeatures, pairs: Pairs, table: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def for_refit(self) -> Self:
        """An unfitted copy that keeps the length that was chosen."""
        raise NotImplementedError

    def state(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        raise NotImplementedError
