"""``auto``: candidates train on one fold, and the useful ones on the rest, within a budget."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nodewise.members import boosting
from nodewise.members.blend import Blend, held_out_loss
from nodewise.members.member import Member
from nodewise.members.network import NetworkMember
from nodewise.members.trees import Trees
from nodewise.models.recipe import Recipe
from nodewise.options.supervised import FitOptions
from nodewise.selection.choice import Choice, Trial
from nodewise.selection.holdout import Holdout
from nodewise.selection.portfolio import Candidate, portfolio
from nodewise.selection.work import work
from nodewise.training.progress import Progress
from nodewise.training.supervised import Problem


@dataclass(frozen=True)
class Effort:
    budget: float  # units of work
    large: float  # or, if that is more, so many times the work of a plain GraphSAGE
    stretch: float  # how long networks train, against their recipes
    gain: float  # the share by which a member must lower the blend's loss to be trained again
    runs: int  # how many times, from other seeds, a useful network is trained


EFFORTS = {
    "fast": Effort(budget=6, large=0.5, stretch=0.6, gain=0.03, runs=1),
    "normal": Effort(budget=75, large=2, stretch=1, gain=0.015, runs=2),
    "thorough": Effort(budget=800, large=50, stretch=2, gain=0.002, runs=4),
}
_LEADER = 0.12  # of a blend's weight, from which a network is worth another run
ENOUGH = 2000  # held-out labels, beyond which more folds tell nothing new
_VOTERS = 2  # folds that choose how long to train
_TO_STOP = 15  # held-out labels in a fold, below which they choose no epoch
_TO_ELIMINATE = 100  # and below which they eliminate nobody


def race(
    holdout: Holdout, options: FitOptions, progress: Progress, remark: Callable[[str], None]
) -> Choice:
    offered = portfolio(holdout.folds[0], holdout.hand_picked)
    if any(isinstance(c.member, Trees) for c in offered) and (reason := boosting.unavailable()):
        remark(f"{reason} The fit goes on without trees.")
        offered = [c for c in offered if not isinstance(c.member, Trees)]
    return Race(holdout, options, progress).run(offered)


class Race:
    def __init__(self, holdout: Holdout, options: FitOptions, progress: Progress) -> None:
        self.options, self.progress, self.effort = options, progress, EFFORTS[options.effort]
        self.first = first = holdout.folds[0]
        self.folds = holdout.folds[: math.ceil(ENOUGH / max(len(first.val), 1))]
        self.fits = len(self.folds) + (holdout.everything is not None)  # of each finalist
        plain = NetworkMember("", "sage", {"hidden": 64}, Recipe(epochs=150)).with_options(options)
        self.left = max(self.effort.budget, self.effort.large * work(plain, first))

    def run(self, offered: list[Candidate]) -> Choice:
        entrants = [self._prepared(entrant) for entrant in offered if self._allowed(entrant.member)]
        trials = self._start(entrants)
        for trial in self._still_in(trials):
            cost = self._work(trial.member) * (self.fits - 1)
            if trial.always or cost <= self.left or _first_of_its_kind(trial, trials):
                self.left -= 0 if trial.always else cost
                self._finish(trial)
        finalists = [trial for trial in trials if trial.outcome == "finished"]
        others = [trial for trial in trials if trial.outcome != "finished"]
        return Choice(self.folds, finalists + self._repeats(finalists), others)

    def _allowed(self, member: Member) -> bool:
        refuses_weights = self.options.aggregator in ("max-pool", "lstm")
        sage = isinstance(member, NetworkMember) and member.model in ("sage", "typed sage")
        return not (sage and refuses_weights and self.first.inputs.topology.weighted)

    def _prepared(self, candidate: Candidate) -> Candidate:
        if not isinstance(member := candidate.member, NetworkMember):
            return candidate
        epochs = round(member.recipe.epochs * self.effort.stretch)
        member = replace(member, recipe=replace(member.recipe, epochs=epochs))
        member = member.with_options(self.options)
        if len(self.first.val) < _TO_STOP:
            member.recipe = replace(member.recipe, validate_every=max(member.recipe.epochs, 1))
        return replace(candidate, member=member)

    def _start(self, entrants: list[Candidate]) -> list[Trial]:
        """Each is trained in full on the first fold, while enough is left to finish the dearest."""
        trials: list[Trial] = []
        reserve = 0.0
        for entrant in entrants:
            member, cost = entrant.member, self._work(entrant.member)
            rest = max(reserve, cost * (self.fits - 1))
            # A sampled graph has no closed-form member, and needs a network that reads links.
            essential = self.first.inputs.sampled and len(trials) < 2
            if not entrant.always:
                if not essential and cost + rest > self.left:
                    continue
                self.left, reserve = self.left - cost, rest
            member.fit(self.first, self.progress)
            scores = [_scores(member, self.first)]
            trials.append(Trial(member, scores, "out of budget", entrant.trust, entrant.always))
        return trials

    def _still_in(self, trials: list[Trial]) -> list[Trial]:
        """The most useful first. With one fold there is nothing left to save by dropping any."""
        if len(self.first.val) < _TO_ELIMINATE or self.fits == 1:
            return trials
        shares = _shares(trials, self.folds[:1])
        kept = [trials[at] for at in np.argsort(-shares, kind="stable")]
        loss = _blend_loss(kept, self.first)
        for trial in reversed(kept):
            rest = [other for other in kept if other is not trial]
            if trial.always or all(other.member.uses_labels for other in rest):
                continue
            if (without := _blend_loss(rest, self.first)) < loss * (1 + self.effort.gain):
                trial.outcome, kept, loss = "eliminated", rest, without
        return kept

    def _finish(self, trial: Trial) -> None:
        """The first folds choose how long to train. The rest are told, so that most held-out
        labels have had no say in the model that they judge."""
        trial.outcome = "finished"
        for number, fold in enumerate(self.folds[1:], start=1):
            if number < _VOTERS:
                member = trial.member.unfitted()
                member.fit(fold, self.progress)
                trial.member = max(trial.member, member, key=lambda voter: voter.length)
            else:
                member = trial.member.for_refit()
                member.fit(replace(fold, val=fold.val[:0]), self.progress)
            trial.scores.append(_scores(member, fold))

    def _repeats(self, finalists: list[Trial]) -> list[Trial]:
        """What is left goes on training the most useful networks again: their mean is steadier."""
        shares, repeats = _shares(finalists, self.folds), []
        leaders = [finalists[at] for at in np.argsort(-shares)[:3] if shares[at] > _LEADER]
        # With folds, a run costs several fits, and the first has been paid for in that way.
        runs = self.effort.runs if self.fits == 1 else self.effort.runs // 2
        for run in range(1, runs):
            for leader in leaders:
                member, cost = leader.member, self._work(leader.member) * self.fits
                if isinstance(member, NetworkMember) and cost <= self.left:
                    self.left -= cost
                    again = replace(member, name=f"{member.name} #{run + 1}", run=run)
                    again.fit(self.first, self.progress)
                    repeats.append(Trial(again, [_scores(again, self.first)], trust=leader.trust))
                    self._finish(repeats[-1])
        return repeats

    def _work(self, member: Member) -> float:
        return work(member, self.first)


def _first_of_its_kind(trial: Trial, trials: list[Trial]) -> bool:
    """Whatever the budget, the leader finishes, and so does one member that needs no labels."""
    done = [other for other in trials if other.outcome == "finished"]
    if not done:
        return True
    return not trial.member.uses_labels and all(other.member.uses_labels for other in done)


def _scores(member: Member, fold: Problem) -> np.ndarray:
    return member.scores(fold.inputs, fold.task, fold.val)


def _shares(trials: list[Trial], folds: list[Problem]) -> np.ndarray:
    scores = np.stack([np.concatenate(trial.scores) for trial in trials])
    nodes = np.concatenate([fold.val for fold in folds])
    values, counts = folds[0].values[nodes], folds[0].weights_of(nodes)
    trust = np.array([trial.trust for trial in trials])
    weights = np.array(Blend.fit(folds[0].task, scores, values, trust, counts).weights)
    return weights / weights.sum()


def _blend_loss(trials: list[Trial], fold: Problem) -> float:
    """Of their first scores, which are for this fold."""
    scores, values = np.stack([trial.scores[0] for trial in trials]), fold.values[fold.val]
    trust, counts = np.array([trial.trust for trial in trials]), fold.weights_of(fold.val)
    blend = Blend.fit(fold.task, scores, values, trust, counts)
    return held_out_loss(fold.task, blend(list(scores)), values, counts)
