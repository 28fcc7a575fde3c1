"""Summaries of the rows at the end of a path, each a named group of feature columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from nodewise.features.blocks.base import Matrix
from nodewise.features.blocks.numbers import Number, with_bounds
from nodewise.features.paths.related import Walker
from nodewise.features.scaling import Scale, fit_scale, scaled
from nodewise.graph.database import Database
from nodewise.graph.paths import Path, path_name, restored_path

_DIRECTIONS_VARIANCE = 4.0  # of a wide column, all told: it counts as a few numbers do


@dataclass(eq=False)
class Aggregate:
    """Its fields are its saved state.

    Attributes:
        column: of the table at the path's end, if it reads one.
        kept, scale: which of its ``values`` are features, and how they are standardised.
    """

    kind: ClassVar[str]  # its name in the model file
    role: ClassVar[str] = "aggregate"
    path: Path
    column: str = ""
    kept: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64), kw_only=True)
    scale: Scale = field(default_factory=dict, kw_only=True)

    def values(self, walker: Walker) -> np.ndarray:
        """Float64, a row for each of the walker's; NaN where there is nothing to summarise."""
        raise NotImplementedError

    def paths(self, database: Database) -> list[Path]:
        """To every row that it reads."""
        return [self.path]

    def fit(self, walker: Walker, seen: set[int]) -> None:
        """Keeps the values that vary, and that no aggregate before it has (``seen``)."""
        values, kept = self.values(walker), []
        for at, column in enumerate(values.T):
            fingerprint = hash(np.nan_to_num(column, nan=np.inf).tobytes())
            if fingerprint not in seen and np.fmax.reduce(column) > np.fmin.reduce(column):
                seen.add(fingerprint)
                kept.append(at)
        self.kept = np.array(kept, np.int64)
        self.scale = self._scale(values[:, self.kept]) if kept else {}

    def _scale(self, values: np.ndarray) -> Scale:
        return fit_scale(values, rounded=True)

    def encode(self, walker: Walker) -> Matrix:
        return scaled(self.values(walker)[:, self.kept], self.scale)

    @property
    def width(self) -> int:
        return len(self.kept)

    @property
    def name(self) -> str:
        return f"{path_name(self.path)}.{self.column}"

    def state(self) -> dict[str, Any]:
        return {"kind": self.kind} | {f.name: getattr(self, f.name) for f in fields(self)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        plain = {name: value for name, value in state.items() if name not in ("kind", "path")}
        return cls(restored_path(state["path"]), **plain)


def steady(values: np.ndarray) -> np.ndarray:
    """A tree turns the last bit of a sum into another answer, and that bit depends on the order of
    the rows. So sums are rounded, at steps where no simple fraction falls."""
    return np.floor(values * 1e5 + 0.3719) / 1e5


@dataclass(eq=False)
class Count(Aggregate):
    kind = "count"

    def values(self, walker: Walker) -> np.ndarray:
        return np.log1p(walker.walk(self.path).count)[:, None]

    @property
    def name(self) -> str:
        return f"count of {path_name(self.path)}"


@dataclass(eq=False)
class Amounts(Aggregate):
    """Of numbers or dates: the mean, least and greatest; in ``full``, spread, range and sum too."""

    kind = "amounts"
    full: bool = False

    def values(self, walker: Walker) -> np.ndarray:
        walk, (matrix, filled) = walker.walk(self.path), walker.encoded(self.path, self.column)
        own = matrix[:, :1].astype(np.float64)
        mean, squares = walk.mean(np.hstack([own, own**2]), filled).T
        highest, lowest = walk.maximum(np.where(filled[:, None], own * [1, -1], np.nan)).T
        found = [steady(mean), -lowest, highest]
        if self.full:
            found += [steady(np.sqrt((squares - mean**2).clip(min=0))), highest + lowest]
            found += self._sum(walker)
        return np.column_stack(found)

    def _sum(self, walker: Walker) -> list[np.ndarray]:
        """Of the numbers as written: scaled ones do not add up."""
        table, walk = self.path[-1].end, walker.walk(self.path)
        if not isinstance(block := walker.related.block(table, self.column), Number):
            return []
        amounts = np.zeros(0)
        if len(walk.ends):
            (cells,) = walker.related.cells(table, block, walk.ends)
            amounts = np.nan_to_num(with_bounds(cells.with_decimal(block.decimal)).values)
        total, size = walk.total(np.column_stack([amounts, np.abs(amounts)])).T
        return [np.where(np.abs(total) > 1e-12 * size, total, 0)]


@dataclass(eq=False)
class Means(Aggregate):
    """The mean of a column as it is encoded: for categories, their shares. A wide column is
    projected on a ``basis``. With ``counted``, how many rows have each category is added."""

    kind = "means"
    basis: np.ndarray | None = None
    counted: bool = False

    def values(self, walker: Walker) -> np.ndarray:
        walk, (matrix, filled) = walker.walk(self.path), walker.encoded(self.path, self.column)
        means = steady(walk.mean(matrix, filled, self.basis))
        return np.hstack([means, np.log1p(walk.total(matrix))]) if self.counted else means

    def _scale(self, values: np.ndarray) -> Scale:
        """One spread for all, so that rare categories stay small."""
        variances = np.nanvar(values, axis=0)
        spread = np.sqrt(variances.sum() / min(len(variances), _DIRECTIONS_VARIANCE))
        center = np.nanmean(values, axis=0)
        return {"pivot": 0 * center, "center": center, "spread": np.full(len(center), spread)}


@dataclass(eq=False)
class ByKind(Aggregate):
    """The mean of a number among the rows of each kind, which the category ``by`` gives."""

    kind = "by kind"
    by: str = ""

    def values(self, walker: Walker) -> np.ndarray:
        walk, (matrix, filled) = walker.walk(self.path), walker.encoded(self.path, self.column)
        kinds = csr_array(walker.encoded(self.path, self.by).matrix)
        counts = walk.total(kinds * filled[:, None])
        return steady(walk.total(kinds * matrix[:, :1]) / np.where(counts > 0, counts, np.nan))

    @property
    def name(self) -> str:
        return f"{super().name} by {self.by}"
