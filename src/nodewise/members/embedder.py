"""A network whose outputs are embeddings, trained on random walks."""

from dataclasses import replace
from typing import Self

import numpy as np

from nodewise.errors import InputError
from nodewise.features.encoder import Encoder
from nodewise.members.network import NetworkMember, settings_of
from nodewise.models.recipe import Recipe
from nodewise.options.embedding import WIDTH, EmbedOptions
from nodewise.training.checkpoints import current_checkpoints
from nodewise.training.inputs import WORD_ROLES, Inputs
from nodewise.training.loop import Trainer
from nodewise.training.progress import Progress
from nodewise.training.team import current_group
from nodewise.training.unsupervised import RandomWalks, WalkBatches

_RECIPE = Recipe(lr=0.001, epochs=50, weight_decay=0.0)
_NODES_PER_WORD, _BRIEF_EPOCHS = 10, 30
_FEATURELESS_LR = 0.01
# Sampled training takes two walks from each node, within these totals. The weights are few, so a
# large graph need not be walked from every node.
_FEWEST_WALKS, _MOST_WALKS = 6_000, 100_000


class EmbedderMember(NetworkMember):
    @classmethod
    def chosen(cls, options: EmbedOptions, encoder: Encoder, nodes: int) -> Self:
        """The defaults for such a graph, under the user's options."""
        model, recipe = options.model, _RECIPE
        heads = int(options.heads or settings_of(model)["heads"]) if model == "gat" else 1
        dim = int(options.dim or (options.hidden * heads if options.hidden else WIDTH))
        settings = {"outputs": dim, "hidden": max(dim // heads, 1), "dropout": 0.5}
        words = sum(at.stop - at.start for _, role, at in encoder.groups if role in WORD_ROLES)
        if nodes < _NODES_PER_WORD * words:  # a network would soon learn the links by heart
            recipe = replace(recipe, epochs=_BRIEF_EPOCHS)
            if model == "gcn" and not (options.dim and options.hidden):
                settings["layers"] = 1
        if encoder.structure:
            recipe = replace(recipe, lr=_FEATURELESS_LR)
        return cls(model, model, settings, recipe, unit=True).with_options(options)

    def learn(self, inputs: Inputs, options: EmbedOptions, progress: Progress) -> None:
        recipe, seed = self.recipe, int(options.seed)
        self.build(inputs, self.settings["outputs"], seed)
        if not recipe.epochs:
            return
        if not inputs.topology.sides[0].num_edges:
            raise InputError(
                "The graph has no edges between different nodes, so there is nothing to walk on. "
                "Give --edges, or --epochs 0 for an untrained network."
            )
        budgeted = inputs.sampled and not self.fixed_epochs
        shape = self.reach, options.walk_length, options.negatives
        batches = WalkBatches(inputs, *shape, _MOST_WALKS if budgeted else None, current_group())
        if budgeted:
            walks = min(max(2 * len(batches.starts), _FEWEST_WALKS), _MOST_WALKS)
            recipe = replace(recipe, epochs=min(round(walks / len(batches.starts)), recipe.epochs))
        objective = RandomWalks(self.network, batches)
        trainer = Trainer(self.network, objective, recipe, seed, current_checkpoints())
        trainer.run(tick=lambda epoch: progress(self.name, epoch, recipe.epochs))
        self.history = trainer.history

    def vectors(self, inputs: Inputs) -> np.ndarray:
        """The outputs at length 1, which is how the objective compares them."""
        outputs = self.outputs(inputs)
        lengths = np.sqrt(np.einsum("ij,ij->i", outputs, outputs))[:, None]
        return np.divide(outputs, lengths, out=outputs, where=lengths > 0)
