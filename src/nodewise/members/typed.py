"""A network over typed links as a member."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Self, cast

import numpy as np
import torch

from nodewise.graph.typed import Schema, receiver, sender
from nodewise.members.network import NetworkMember
from nodewise.models import ALL_NETWORKS
from nodewise.models.inputs import Context
from nodewise.models.typed import TypedNetwork
from nodewise.training.batches import Batches
from nodewise.training.inputs import Inputs
from nodewise.training.supervised import Problem
from nodewise.training.typed_batches import TypedBatches, step_bytes, table_by_table, typed_batch
from nodewise.training.typed_inputs import TypedInputs

_FEW = 200  # training labels


def of_whole_graphs(schema: Schema) -> bool:
    """The root's rows are the parents of rows that are linked among themselves."""
    parts = {sender(link) for link in schema.into(schema.root) if len(link) == 1 and link[0].down}
    linked = {sender(link) for link in schema.links if sender(link) == receiver(link)}
    return bool((parts & linked) - {schema.root})


def default_hops(schema: Schema) -> int:
    """Two lead back to the root's table. Whole graphs need several within them, and one to pool."""
    return 4 if of_whole_graphs(schema) else 2


class TypedMember(NetworkMember):
    """Its settings hold the schema that it follows."""

    kind = "typed network"
    typed = True

    @classmethod
    def suited(cls, model: str, schema: Schema, problem: Problem) -> Self:
        """The typed form of a named network, with defaults for the problem."""
        name, labels, hops = f"typed {model}", len(problem.train), default_hops(schema)
        settings = {"schema": schema.state(), "layers": hops, "dropout": 0.1}
        recipe = ALL_NETWORKS[name].recipe
        if TypedInputs.of(problem.inputs, schema).root.mostly_words:
            settings |= {"dropout": 0.5, "input_dropout": 0.6}
            recipe = replace(recipe, weight_decay=2e-3)
        else:  # only the inner layers can tell one kind of link from another
            recipe = replace(recipe, least_pace=0.5)
        recipe = replace(recipe, weight_decay=recipe.weight_decay * min(1, _FEW / labels))
        return cls(name, name, settings, recipe, unit=True)

    def build(self, inputs: Inputs, outputs: int, seed: int) -> None:
        typed = TypedInputs.of(inputs, Schema.from_state(self.settings["schema"]))
        super().build(typed.root, outputs, seed)

    def batches(self) -> Callable[..., Batches]:
        return partial(TypedBatches, cast(TypedNetwork, self.network))

    @torch.no_grad()
    def outputs(
        self, inputs: Inputs, rows: np.ndarray | None = None, hidden: bool = False
    ) -> np.ndarray:
        network = cast(TypedNetwork, self.network.to(inputs.device))
        rows = np.arange(inputs.count) if rows is None else rows
        typed, every = TypedInputs.of(inputs, network.schema), [None] * self.reach
        at_once = step_bytes(typed.related, network.schema, network.width, inputs.count, every)
        if inputs.sampled or at_once > 8 * inputs.budget.piece:
            return table_by_table(network, inputs, rows, self.unit, hidden)
        batch = typed_batch(typed, rows, every, self.unit)
        evidence = batch.evidence(network, inputs, inputs.evidence)
        if hidden:
            return network.embed(batch.x, batch.graph, evidence=evidence).cpu().numpy()
        return network.run(batch.x, batch.graph, Context(), evidence).cpu().numpy()
