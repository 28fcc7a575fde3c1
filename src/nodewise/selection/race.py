"""``auto``: candidates run a heat, the hopeless drop out, and the rest finish within a budget."""

import math
from dataclasses import dataclass, replace

import numpy as np

from nodewise.members.blend import Blend, held_out_loss
from nodewise.members.member import Member
from nodewise.members.network import NetworkMember
from nodewise.members.propagation import Propagation
from nodewise.models.network import Recipe
from nodewise.options.supervised import FitOptions
from nodewise.selection.choice import Choice, Trial
from nodewise.selection.holdout import Holdout
from nodewise.selection.portfolio import portfolio
from nodewise.selection.work import work
from nodewise.training.progress import Progress
from nodewise.training.supervised import Problem


@dataclass(frozen=True)
class Effort:
    budget: float  # units of work, for a graph of ordinary size
    stretch: float  # how long networks train, against their recipes
    runs: int  # how many times, from other seeds, a useful network is trained


EFFORTS = {"fast": Effort(16, 0.6, 1), "normal": Effort(90, 1, 2), "thorough": Effort(800, 2, 4)}
_ORDINARY = 16.0  # units for a plain GraphSAGE; on larger graphs the budget grows in step with it
_HEAT = 0.35  # of a network's epochs
_MARGIN = 1.08  # times the best network's loss: above it, a member of no use in a blend is out
_USEFUL = 0.06  # of a blend's weight
_ENOUGH = 3000  # held-out labels, beyond which more folds tell nothing new
_VOTERS = 2  # folds
_JUDGES = 15  # held-out labels in a fold, below which they choose no epoch and eliminate nobody


def race(holdout: Holdout, options: FitOptions, progress: Progress) -> Choice:
    return _Race(holdout, options, progress).run()


class _Race:
    def __init__(self, holdout: Holdout, options: FitOptions, progress: Progress) -> None:
        self.options, self.progress, self.effort = options, progress, EFFORTS[options.effort]
        self.first = first = holdout.folds[0]
        self.folds = holdout.folds[: math.ceil(_ENOUGH / max(len(first.val), 1))]
        self.fits = len(self.folds) + (holdout.everything is not None)  # of each finalist
        self.judged = len(first.val) >= _JUDGES
        plain = NetworkMember("", "sage", {"hidden": 64}, Recipe(epochs=150)).with_options(options)
        self.left = self.effort.budget * max(1.0, work(plain, first) / _ORDINARY)

    def run(self) -> Choice:
        offered = portfolio(self.first)
        entrants = [self._prepared(member) for member in offered if self._allowed(member)]
        trials = self._heat(entrants)
        for trial in self._ranked(trials):
            cost = self._cost(trial.member, self.fits - _share(trial.member))
            if cost <= self.left or self._needed(trial, trials):
                self.left -= cost
                self._finish(trial)
        finalists = [trial for trial in trials if trial.outcome == "finished"]
        linked = [t for t in finalists if t.member.reach and not t.member.uses_labels]
        if linked and not len(self.first.val):  # nothing can weigh them, so trust the links
            finalists = linked
        others = [trial for trial in trials if trial not in finalists]
        repeats = self._repeats(finalists) if self.effort.runs > 1 else []
        return Choice(self.folds, finalists + repeats, others)

    def _allowed(self, member: Member) -> bool:
        refuses_weights = self.options.aggregator in ("max-pool", "lstm")
        sage = isinstance(member, NetworkMember) and member.model == "sage"
        return not (sage and refuses_weights and self.first.inputs.topology.weighted)

    def _prepared(self, member: Member) -> Member:
        if not isinstance(member, NetworkMember):
            return member
        epochs = round(member.recipe.epochs * self.effort.stretch)
        member = replace(member, recipe=replace(member.recipe, epochs=epochs))
        member = member.with_options(self.options)
        if not self.judged:
            member.recipe = replace(member.recipe, validate_every=max(member.recipe.epochs, 1))
        return member

    def _heat(self, entrants: list[Member]) -> list[Trial]:
        """Entrants start in turn, while enough is left to finish the dearest of them."""
        trials: list[Trial] = []
        reserve = 0.0
        for member in entrants:
            cost, rest = (
                self._cost(member, n) for n in (_share(member), self.fits - _share(member))
            )
            networks = sum(isinstance(trial.member, NetworkMember) for trial in trials)
            essential = isinstance(member, NetworkMember) and networks < 2
            if essential or cost + max(reserve, rest) * 1.5 <= self.left:
                self.left, reserve = self.left - cost, max(reserve, rest)
                member.fit(self.first, _HEAT, self.progress)
                trials.append(Trial(member, [_scores(member, self.first)], "out of budget"))
        return trials

    def _ranked(self, trials: list[Trial]) -> list[Trial]:
        """Those still in the race, the most useful first."""
        if not self.judged:
            return trials
        task, values = self.first.task, self.first.values[self.first.val]
        losses = np.array([held_out_loss(task, trial.scores[0], values) for trial in trials])
        useful = _shares(trials, self.folds[:1])
        # A network is only partly trained, so it is compared with the other networks alone.
        best = min(loss for loss, t in zip(losses, trials, strict=True) if _share(t.member) < 1)
        margin = _MARGIN + 1 / math.sqrt(len(values))
        for trial, loss, share in zip(trials, losses, useful, strict=True):
            if loss > margin * best and share < _USEFUL and not _is_baseline(trial.member):
                trial.outcome = "eliminated"
        order = np.lexsort((-useful, losses * (1 - useful / 2)))
        label_free = next(trials[t] for t in order if not trials[t].member.uses_labels)
        return [
            trials[t] for t in order if trials[t].outcome != "eliminated" or trials[t] is label_free
        ]

    def _needed(self, trial: Trial, trials: list[Trial]) -> bool:
        """Whatever the budget: the baselines, the leader, and the best that needs no labels."""
        member = trial.member
        done = [t.member for t in trials if t.outcome == "finished" and not _is_baseline(t.member)]
        first_free = not member.uses_labels and all(other.uses_labels for other in done)
        return _is_baseline(member) or not done or first_free

    def _finish(self, trial: Trial) -> None:
        """The first folds choose how long to train. The rest are told, so that most held-out
        labels have had no say in the model that they judge."""
        trial.scores, trial.outcome, voters = [], "finished", []
        for number, fold in enumerate(self.folds):
            if number < _VOTERS:
                voters.append(member := trial.member.unfitted() if number else trial.member)
                member.fit(fold, 1.0, self.progress)
                trial.member = max(voters, key=lambda voter: voter.length)
            else:
                member = trial.member.for_refit()
                member.fit(replace(fold, val=fold.val[:0]), 1.0, self.progress)
            trial.scores.append(_scores(member, fold))

    def _repeats(self, finalists: list[Trial]) -> list[Trial]:
        """What is left goes on training the most useful networks again: their mean is steadier."""
        shares, repeats = _shares(finalists, self.folds), []
        leaders = [finalists[t].member for t in np.argsort(-shares)[:3] if shares[t] > 2 * _USEFUL]
        for run in range(1, self.effort.runs):
            for member in leaders:
                if isinstance(member, NetworkMember) and self._cost(member, self.fits) <= self.left:
                    self.left -= self._cost(member, self.fits)
                    again = replace(member, name=f"{member.name}, run {run + 1}", run=run)
                    repeats.append(Trial(again, []))
                    self._finish(repeats[-1])
        return repeats

    def _cost(self, member: Member, fits: float) -> float:
        return work(member, self.first) * fits


def _share(member: Member) -> float:
    """How much of one fit a heat is."""
    return _HEAT if isinstance(member, NetworkMember) else 1.0


def _is_baseline(member: Member) -> bool:
    """The summary compares with these, so they always finish."""
    return isinstance(member, Propagation) or getattr(member, "model", None) == "mlp"


def _scores(member: Member, fold: Problem) -> np.ndarray:
    return member.scores(fold.inputs, fold.task, fold.val)


def _shares(trials: list[Trial], folds: list[Problem]) -> np.ndarray:
    scores = np.stack([np.concatenate(trial.scores) for trial in trials])
    values = np.concatenate([fold.values[fold.val] for fold in folds])
    weights = np.array(Blend.fit(folds[0].task, scores, values).weights)
    return weights / weights.sum()
