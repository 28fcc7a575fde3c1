"""A network as a member: built from plain settings, trained by the one loop."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
import torch

from nodewise.members.member import Member
from nodewise.models import ALL_NETWORKS
from nodewise.models.common import Common
from nodewise.models.inputs import Context, dense
from nodewise.models.network import Network
from nodewise.models.recipe import Recipe, for_labels, in_steps
from nodewise.ops.noise import derive
from nodewise.options.model import NetworkOptions, RecipeOptions
from nodewise.tasks import Task
from nodewise.training.batches import Batches, exact_batch
from nodewise.training.checkpoints import current_checkpoints
from nodewise.training.inputs import Inputs
from nodewise.training.layerwise import layer_by_layer
from nodewise.training.loop import Trainer
from nodewise.training.progress import Progress, silent
from nodewise.training.states import RIM
from nodewise.training.supervised import Problem, Supervised
from nodewise.training.team import current_group


def settings_of(model: str) -> dict[str, Any]:
    """Every setting that a network takes, with its default."""
    own = inspect.signature(ALL_NETWORKS[model]).parameters.values()
    return {p.name: p.default for p in own if p.default is not p.empty} | asdict(Common())


def given(options: Any, group: type) -> dict[str, Any]:
    """The options of one group that the user set, as plain Python values."""
    values = {spec.name: getattr(options, spec.name) for spec in fields(group)}
    return {
        k: v.item() if isinstance(v, np.generic) else v for k, v in values.items() if v is not None
    }


@dataclass(eq=False)
class NetworkMember(Member):
    """One of :data:`nodewise.models.ALL_NETWORKS`, with its recipe.

    Attributes:
        settings: the network's constructor arguments. Once built, all of them, so that a saved
            model does not depend on any default.
        unit: it reads bags of words at length 1.
        fixed_epochs: the recipe's epochs stand, however many steps each has.
        run: other runs of the same network start from other seeds.
    """

    kind = "network"
    name: str
    model: str
    settings: dict[str, Any]
    recipe: Recipe
    unit: bool = False
    uses_labels: bool = False
    fixed_epochs: bool = False
    run: int = 0
    network: Network = field(init=False, repr=False)
    history: list[dict[str, float]] = field(default_factory=list, init=False, repr=False)
    best_epoch: int = field(default=0, init=False)

    @classmethod
    def named(cls, model: str) -> Self:
        return cls(model, model, {}, ALL_NETWORKS[model].recipe)

    def with_options(self, options: Any) -> Self:
        """Under the user's options, as far as this network has them."""
        known, recipe = settings_of(self.model), given(options, RecipeOptions)
        settings = {k: v for k, v in given(options, NetworkOptions).items() if k in known}
        if "epochs" in recipe:
            recipe["patience"] = None
        return replace(
            self,
            settings=self.settings | settings,
            recipe=replace(self.recipe, **recipe),
            fixed_epochs=self.fixed_epochs or "epochs" in recipe,
        )

    @property
    def reach(self) -> int:
        return self.network.reach

    @property
    def length(self) -> float:
        return self.best_epoch

    def build(self, inputs: Inputs, outputs: int, seed: int) -> None:
        defaults = settings_of(self.model)
        if not inputs.mostly_words:
            defaults["input_dropout"] = 0.0
        self.settings = defaults | self.settings
        self.settings |= {
            "inputs": inputs.features.groups[-1][2].stop,
            "outputs": outputs,
            "directed": inputs.topology.directed,
            "evidence": outputs + 1 if self.uses_labels else 0,
            "seed": seed,
        }
        self.network = ALL_NETWORKS[self.model](**self.settings).to(inputs.device).eval()

    def fit(self, problem: Problem, progress: Progress = silent) -> None:
        trainer = self._new_trainer(problem)
        trainer.run(lambda epoch: progress(self.name, epoch, trainer.recipe.epochs))
        trainer.restore_best()
        self.history, self.best_epoch = trainer.history, trainer.best_epoch

    def _new_trainer(self, problem: Problem) -> Trainer:
        inputs, task = problem.inputs, problem.task
        seed = derive(problem.seed, self.run) if self.run else problem.seed
        self.build(inputs, task.width, seed)
        if task.imbalanced:
            self.network.start_from(torch.tensor(task.unlink(np.array(task.prior))))
        objective = Supervised(
            self.network, problem, self.recipe, self.unit, current_group(), self.batches()
        )
        recipe = for_labels(self.recipe, len(problem.train))
        if not self.fixed_epochs:
            recipe = in_steps(recipe, objective.batches.steps)
        return Trainer(self.network, objective, recipe, seed, current_checkpoints())

    def batches(self) -> Callable[..., Batches]:
        return Batches

    def for_refit(self) -> Self:
        recipe = replace(self.recipe, epochs=self.best_epoch, patience=None)
        return replace(self, recipe=recipe, fixed_epochs=True)

    def scores(self, inputs: Inputs, task: Task, rows: np.ndarray | None = None) -> np.ndarray:
        return self.outputs(inputs, rows)

    def embed(self, inputs: Inputs, rows: np.ndarray | None = None) -> np.ndarray:
        """The last hidden layer."""
        return self.outputs(inputs, rows, hidden=True)

    @torch.no_grad()
    def outputs(
        self, inputs: Inputs, rows: np.ndarray | None = None, hidden: bool = False
    ) -> np.ndarray:
        network = self.network.to(inputs.device)
        if inputs.sampled:
            return layer_by_layer(network, inputs, rows, self.unit, hidden)
        if inputs.states.in_use and self.reach > RIM:
            scores = self._hop_by_hop(inputs)
            return scores if rows is None else scores[rows]
        batch = exact_batch(
            inputs, rows, network.embedding_reach if hidden else self.reach, self.unit
        )
        evidence = batch.evidence(network, inputs, inputs.evidence)
        if hidden:
            return network.embed(batch.x, batch.graph, evidence=evidence).cpu().numpy()
        return network.run(batch.x, batch.graph, Context(), evidence).cpu().numpy()

    def _hop_by_hop(self, inputs: Inputs) -> np.ndarray:
        network, batch = self.network, exact_batch(inputs, None, self.reach, self.unit)
        h = network.start(batch.x, Context(), batch.evidence(network, inputs, inputs.evidence))
        context = Context(origin=dense(h) if network.needs_origin else None)
        for hop in range(self.reach):
            h = network.step(hop, h, inputs.topology, context)
            if hop < self.reach - RIM:
                h = inputs.states.pinned((network, hop + 1), h)
        return network.finish(dense(h), context).cpu().numpy()

    def state(self) -> dict[str, Any]:
        weights = {name: t.cpu().numpy() for name, t in self.network.state_dict().items()}
        plain = {name: getattr(self, name) for name in ("name", "model", "settings", "unit")}
        return plain | {"weights": weights}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        model, settings = state["model"], dict(state["settings"])
        recipe, uses_labels = ALL_NETWORKS[model].recipe, bool(settings["evidence"])
        member = cls(state["name"], model, settings, recipe, state["unit"], uses_labels)
        member.network = ALL_NETWORKS[model](**settings).eval()
        member.network.load_state_dict({k: torch.tensor(v) for k, v in state["weights"].items()})
        return member
