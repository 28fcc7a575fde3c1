"""Kernel ridge regression on how often a whole graph holds each small pattern."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from scipy.sparse import csr_array, hstack
from torch import Tensor

from nodewise.features.cells import evenly
from nodewise.members.member import Member
from nodewise.members.ridge import prior_scores
from nodewise.tasks import Task
from nodewise.training.inputs import WORD_ROLES, Inputs
from nodewise.training.progress import Progress, silent
from nodewise.training.supervised import Problem

_STEPS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256])
_GAIN = 4.0  # the inverse slope of the logistic function at its middle
_BLOCK, _MOST = 5_000, 15_000  # training graphs that are solved together, and in all
_COMMON = 0.03  # of the graphs; steps that more of them reach are multiplied as a dense matrix
_BESIDE_SUMS = 0.3  # the patterns' weight


class _Graphs(NamedTuple):
    """``steps`` holds each count as the steps that it has reached, so a dot product is how many
    patterns two graphs can pair off: the optimal assignment kernel (Kriege et al., 2016).
    ``others`` has the other features."""

    steps: csr_array
    others: np.ndarray

    @classmethod
    def of(cls, inputs: Inputs, rows: np.ndarray) -> "_Graphs":
        matrix, roles = inputs.features.matrix[rows], np.empty(inputs.features.matrix.shape[1], "O")
        for _, role, place in inputs.features.groups:
            roles[place] = role
        counts = matrix[:, np.flatnonzero(roles == "patterns")].expm1()
        heights = np.sqrt(np.diff(_STEPS, prepend=0), dtype=np.float32)
        parts = [(counts > step - 0.5) * h for step, h in zip(_STEPS, heights, strict=True)]
        others = matrix[:, np.flatnonzero(~np.isin(roles, WORD_ROLES))].toarray()
        return cls(csr_array(hstack(parts), dtype=np.float32), others)

    @property
    def sizes(self) -> Tensor:
        return torch.tensor(self.steps.power(2).sum(axis=1)).clamp(min=1)


@dataclass(eq=False)
class Patterns(Member):
    """Classes are told by the share of patterns that graphs have in common, squared. A number, such
    as a solubility, follows their sums and means more, so for one the kernel mostly compares those.

    Attributes:
        penalties: validation picks one.
    """

    kind = "patterns"
    name: str
    penalties: tuple[float, ...] = (0.15, 0.02, 1.0)
    penalty: float = field(init=False)
    known: _Graphs = field(init=False, repr=False)
    weights: np.ndarray = field(init=False, repr=False)  # of the known graphs

    @property
    def reach(self) -> int:
        return 0

    @property
    def length(self) -> float:
        return 1 / self.penalty

    def for_refit(self) -> Self:
        return replace(self, penalties=(self.penalty,))

    def fit(self, problem: Problem, progress: Progress = silent) -> None:
        """Many graphs are solved in blocks, whose answers are averaged."""
        task, inputs, val = (
            problem.task,
            problem.inputs,
            problem.val[evenly(len(problem.val), 2000)],
        )
        train = problem.train[evenly(len(problem.train), _MOST)]
        truth, held = (
            torch.tensor(task.matrix(problem.values[rows]) - task.mean_label).float()
            for rows in (train, val)
        )
        given = problem.weights_of(train)
        noise = torch.ones(len(train)) if given is None else 1 / torch.tensor(given + 1e-6).float()
        self.known, blocks = _Graphs.of(inputs, train), math.ceil(len(train) / _BLOCK)
        penalties = self.penalties if len(val) else self.penalties[:1]
        weights = torch.zeros(len(penalties), *truth.shape)
        for block in (slice(start, None, blocks) for start in range(blocks)):
            kernel = self._kernel(_Graphs.of(inputs, train[block]), task, block)
            for at, penalty in enumerate(penalties):
                root = torch.linalg.cholesky(kernel + torch.diag(penalty * noise[block]))
                weights[at, block] = torch.cholesky_solve(truth[block], root) / blocks
        best = 0
        if len(penalties) > 1:
            errors = self._kernel(_Graphs.of(inputs, val), task) @ weights - held
            best = int(errors.square().sum((1, 2)).argmin())
        self.penalty, self.weights = penalties[best], weights[best].numpy()

    def scores(self, inputs: Inputs, task: Task, rows: np.ndarray | None = None) -> np.ndarray:
        rows = np.arange(inputs.count) if rows is None else rows
        found = [
            self._kernel(_Graphs.of(inputs, part), task).double()
            @ torch.tensor(self.weights).double()
            for part in np.array_split(rows, 1 + len(rows) // 1000)
        ]
        gain = 1.0 if task.numeric else _GAIN / (2 if task.name == "binary" else 1)
        return (prior_scores(task) + gain * torch.cat(found).float()).numpy()

    def _kernel(self, graphs: _Graphs, task: Task, among: slice = slice(None)) -> Tensor:
        """These graphs × the known ones."""
        sizes, shared = self.known.sizes, _dots(graphs.steps, self.known.steps[among])
        if not task.numeric:
            return shared.square_().div_(graphs.sizes[:, None]).div_(sizes[among])
        ours, theirs = (torch.tensor(g.others).double() for g in (graphs, self.known))
        typical = math.sqrt(2 * self.known.others.var(0).sum()) or 1.0
        near = torch.cdist(ours, theirs[among]).div_(-2 * typical).exp_().float()
        return near.add_(shared, alpha=_BESIDE_SUMS / float(sizes.mean()))

    def state(self) -> dict[str, Any]:
        steps = self.known.steps
        return {
            "name": self.name,
            "penalty": self.penalty,
            "weights": self.weights,
            "steps": [steps.data, steps.indices, steps.indptr],
            "shape": list(steps.shape),
            "others": self.known.others,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        member, steps = cls(state["name"]), csr_array(tuple(state["steps"]), tuple(state["shape"]))
        steps.check_format()
        member.penalty, member.weights = state["penalty"], state["weights"]
        member.known = _Graphs(steps, state["others"])
        return member


def _dots(rows: csr_array, known: csr_array) -> Tensor:
    is_common = np.bincount(known.indices, minlength=known.shape[1]) > _COMMON * known.shape[0]
    common, rare = np.flatnonzero(is_common), np.flatnonzero(~is_common)
    left, right = (torch.from_numpy(matrix[:, common].toarray()) for matrix in (rows, known))
    return torch.from_numpy((rows[:, rare] @ known[:, rare].T).toarray()).addmm_(left, right.T)
