"""From a graph to examples, and from examples to trained members and their blend."""

from dataclasses import dataclass, replace

import numpy as np

from nodewise.links.efforts import Effort
from nodewise.links.examples import Examples, ExampleSampler
from nodewise.links.features import PairFeatures
from nodewise.links.graph import LinkGraph, Pairs
from nodewise.links.model import LinkModel
from nodewise.links.network import PairNetwork
from nodewise.links.scorer import Lesson, Scorer
from nodewise.members.blend import Blend
from nodewise.ops.noise import derive
from nodewise.options.links import LinkOptions
from nodewise.tasks import Binary
from nodewise.training.progress import Progress

_THINNED = 0.1  # of the links
_FEWEST_JUDGED = 10  # links
_EVEN = 0.2  # degrees are even if their variance is below this share of their mean
_FAINT = 0.1  # a member with less of the blend is not worth its time


def some_links(graph: LinkGraph, share: float, rng: np.random.Generator) -> np.ndarray:
    """Marks that share of the linked pairs, each in both directions."""
    keys, rows = np.unique(graph.unordered_key(graph.links), return_inverse=True)
    return (rng.permutation(len(keys)) < share * len(keys))[rows]


def is_even(degrees: np.ndarray) -> bool:
    linked = degrees[degrees > 0]
    return bool(linked.var() < _EVEN * linked.mean())


@dataclass(frozen=True)
class Teacher:
    """``most_sent`` is how many links each source has, if they all have about as many."""

    untrained: LinkModel
    options: LinkOptions
    effort: Effort
    most_sent: int | None
    rng: np.random.Generator
    progress: Progress

    def first(self, visible: PairFeatures, whole: PairFeatures, held: Pairs) -> LinkModel:
        """Learn from the ``visible`` links. The ``held`` ones choose how long, and the blend."""
        parts, members = self._lessons(visible), self.effort.members()
        if held.size >= _FEWEST_JUDGED:
            features = whole if whole.graph.dated else visible
            sampler = ExampleSampler(features, self.effort.search, self.effort.ratio, self.rng)
            examples = sampler.draw_held(held, self.effort.links // 8)
            parts.append(self._lesson(features, whole.graph, examples, judging=True))
        if self.options.model != "auto":
            members = [PairNetwork.named(self.options)]
        self._fit(members, visible, lesson := Lesson.joined(parts))
        return replace(self.untrained, members=members, blend=_blend(members, visible, lesson))

    def again(self, model: LinkModel, whole: PairFeatures) -> LinkModel:
        """The same members, for as long, on all the links."""
        members = [member.for_refit() for member in model.members]
        self._fit(members, whole, Lesson.joined(self._lessons(whole)))
        return replace(model, members=members)

    def _fit(self, members: list[Scorer], features: PairFeatures, lesson: Lesson) -> None:
        for number, member in enumerate(members):
            member.fit(features, lesson, derive(self.options.seed, number), self.progress)

    def _lessons(self, given: PairFeatures) -> list[Lesson]:
        """A hidden link changes its ends' features, so on a small graph a member could learn every
        node's features by heart, and take any others for a link. So examples come from several
        copies of it, which lack different links."""
        effort, parts, features = self.effort, [], given
        for copy in range(effort.copies):
            self.progress("measuring pairs", copy, effort.copies)
            if effort.copies > 1:
                features = given.on(given.graph.keep(~some_links(given.graph, _THINNED, self.rng)))
            sampler = ExampleSampler(features, effort.search, effort.ratio, self.rng)
            examples = sampler.draw(-(-effort.links // effort.copies))
            parts.append(self._lesson(features, given.graph, examples, judging=False))
        return parts

    def _lesson(
        self, features: PairFeatures, known: LinkGraph, examples: Examples, judging: bool
    ) -> Lesson:
        fair = known.dated | (known.entries(examples.pairs) < 0)
        if self.most_sent:  # a link's source is one short, so a full one would give itself away
            fair &= features.graph.sent[examples.pairs.source] < self.most_sent
        examples = examples.take(examples.labels | fair)
        return Lesson(examples, features(examples.pairs), np.full(len(examples.labels), judging))


def _blend(members: list[Scorer], features: PairFeatures, lesson: Lesson) -> Blend:
    """Each member is calibrated by its own loss, so the blend is a weighted mean."""
    weights = np.ones(len(members))
    if len(members) > 1 and lesson.judging.any():
        pairs, labels, offsets = lesson.examples.take(lesson.judging)
        table, values = lesson.table[lesson.judging], labels.astype(int)
        odds = np.array([member(features, pairs, table) + offsets for member in members])
        task = Binary((0.5, 0.5))
        weights = np.array(Blend.fit(task, odds[..., None] * task.shift, values).weights)
        weights *= weights >= _FAINT * weights.sum()
    return Blend(tuple((weights / weights.sum()).tolist()), (0.0,))
