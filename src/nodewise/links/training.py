"""From a graph to examples, and from examples to trained members and their blend."""

from dataclasses import dataclass, replace

import numpy as np

from nodewise.links.efforts import Effort
from nodewise.links.examples import Examples, ExampleSampler
from nodewise.links.features import PairFeatures
from nodewise.links.graph import LinkGraph, Pairs
from nodewise.links.model import LinkModel
from nodewise.links.network import PairNetwork
from nodewise.links.scorer import Dataset, Scorer
from nodewise.members.blend import Blend
from nodewise.ops.noise import derive
from nodewise.options.links import LinkOptions
from nodewise.tasks import Binary
from nodewise.training.progress import Progress

_THINNED = 0.1  # of the links
_FEWEST_VALIDATED = 10  # links
_NEWCOMERS = 10, 0.02, 0.08  # so many nodes, but between these shares of them
_TRUSTED = 200  # held-out links, which move the blend halfway from an even one
_EVEN = 0.2  # degrees are even if their variance is below this share of their mean
_FAINT = 0.1  # a member with less of the blend is not worth its time


def some_links(graph: LinkGraph, share: float, rng: np.random.Generator) -> np.ndarray:
    """Marks that share of the linked pairs, each in both directions."""
    if not share:
        return np.zeros(graph.links.size, bool)
    keys, rows = np.unique(graph.unordered_key(graph.links), return_inverse=True)
    return (rng.permutation(len(keys)) < share * len(keys))[rows]


def is_even(degrees: np.ndarray) -> bool:
    linked = degrees[degrees > 0]
    return bool(linked.var() < _EVEN * linked.mean())


@dataclass(frozen=True)
class LinkTrainer:
    """``most_sent`` is how many links each source has, if they all have about as many."""

    untrained: LinkModel
    options: LinkOptions
    effort: Effort
    most_sent: int | None
    rng: np.random.Generator
    progress: Progress

    def fit(self, visible: PairFeatures, whole: PairFeatures, held: Pairs) -> LinkModel:
        """Learn from the ``visible`` links. The ``held`` ones choose how long, and the blend."""
        parts, members = self._datasets(visible), self.effort.members()
        if held.size >= _FEWEST_VALIDATED:
            features = whole if whole.graph.dated else visible
            sampler = ExampleSampler(features, self.effort.search, self.effort.ratio, self.rng)
            examples = sampler.draw_held(held, self.effort.links // 8)
            parts.append(self._dataset(features, whole.graph, examples, validation=True))
        if self.options.model != "auto":
            members = [PairNetwork.named(self.options)]
        self._fit(members, visible, data := Dataset.joined(parts))
        return replace(self.untrained, members=members, blend=_blend(members, visible, data))

    def refit(self, model: LinkModel, whole: PairFeatures) -> LinkModel:
        """The same members, for as long, on all the links."""
        members = [member.for_refit() for member in model.members]
        self._fit(members, whole, Dataset.joined(self._datasets(whole)))
        return replace(model, members=members)

    def _fit(self, members: list[Scorer], features: PairFeatures, data: Dataset) -> None:
        for number, member in enumerate(members):
            member.fit(features, data, derive(self.options.seed, number), self.progress)

    def _datasets(self, given: PairFeatures) -> list[Dataset]:
        """A hidden link changes its ends' features, so on a small graph a member could learn every
        node's features by heart, and take any others for a link. So examples come from several
        copies of it, which lack different links."""
        effort, graph, parts = self.effort, given.graph, []
        for copy in range(effort.copies):
            self.progress("measuring pairs", copy, effort.copies)
            kept = ~some_links(graph, _THINNED if effort.copies > 1 else 0, self.rng)
            shown = kept & ~self._of_newcomers(given)
            features = given if shown.all() else given.on(graph.keep(shown))
            sampler = ExampleSampler(features, effort.search, effort.ratio, self.rng)
            most = -(-effort.links // effort.copies)
            if (shown == kept).all():
                examples = sampler.draw(most)
            else:
                examples = sampler.draw_held(graph.links.take(kept), most)
            parts.append(self._dataset(features, graph, examples, validation=False))
        return parts

    def _of_newcomers(self, features: PairFeatures) -> np.ndarray:
        """Marks all the links of a few nodes. Those nodes stand for the ones that will come with
        columns and no links, of which only a graph with times has examples of its own."""
        graph = features.graph
        if features.columns is None or graph.dated:
            return np.zeros(graph.links.size, bool)
        count, least, most = _NEWCOMERS
        is_new = self.rng.random(graph.count) < np.clip(count / graph.count, least, most)
        is_new &= graph.degrees < graph.links.size / 10  # most of the graph must be left
        return is_new[graph.links.source] | is_new[graph.links.target]

    def _dataset(
        self, features: PairFeatures, known: LinkGraph, examples: Examples, validation: bool
    ) -> Dataset:
        fair = known.dated | (known.entries(examples.pairs) < 0)
        if self.most_sent:  # a link's source is one short, so a full one would give itself away
            fair &= features.graph.sent[examples.pairs.source] < self.most_sent
        examples = examples.take(examples.labels | fair)
        return Dataset(
            examples, features(examples.pairs), np.full(len(examples.labels), validation)
        )


def _blend(members: list[Scorer], features: PairFeatures, data: Dataset) -> Blend:
    """Each member is calibrated by its own loss, so the blend is a weighted mean."""
    weights = np.ones(len(members))
    if len(members) > 1 and data.validation.any():
        pairs, labels, offsets = data.examples.take(data.validation)
        table, values = data.table[data.validation], labels.astype(int)
        odds = np.array([member(features, pairs, table) + offsets for member in members])
        task = Binary((0.5, 0.5))
        weights = np.array(Blend.fit(task, odds[..., None] * task.shift, values).weights)
        weights = labels.sum() * weights / weights.sum() + _TRUSTED / len(members)
        weights *= weights >= _FAINT * weights.sum()
    return Blend(tuple((weights / weights.sum()).tolist()), (0.0,))
