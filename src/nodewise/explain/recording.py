"""Running a network so that it gives up its attention weights."""

from typing import NamedTuple

import numpy as np
import torch

from nodewise.members.network import NetworkMember
from nodewise.models.agnn import CosineAttention
from nodewise.models.gat import AttentionConv
from nodewise.models.inputs import Context
from nodewise.ops.csr import spans
from nodewise.pipeline.predictor import Predictor
from nodewise.training.batches import exact_batch
from nodewise.training.inputs import Inputs


def attending(predictor: Predictor) -> NetworkMember | None:
    """The weightiest network that has attention."""
    kinds = CosineAttention | AttentionConv
    found = (
        member
        for member in predictor.networks()
        if not member.typed
        and any(isinstance(module, kinds) for module in member.network.modules())
    )
    return next(found, None)


class Entries(NamedTuple):
    """The attention of one layer on one side of the graph."""

    layer: int
    side: int
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray  # entries × heads
    even: np.ndarray  # the weight that an entry would have if all scores were equal


@torch.no_grad()
def recorded(member: NetworkMember, inputs: Inputs, targets: np.ndarray | None) -> list[Entries]:
    network, context = member.network.to(inputs.device), Context(attention=[])
    batch = exact_batch(inputs, targets, network.reach, member.unit)
    network.run(batch.x, batch.graph, context, batch.evidence(network, inputs, inputs.evidence))
    entries = []
    for number, (side, adj, weights) in enumerate(context.attention or ()):
        rows = batch.rows if adj.row_ids is None else np.arange(len(batch.rows))
        indptr, at = spans(adj.indptr, rows)
        counts, source = np.diff(indptr), adj.indices[at]
        given = 1.0 if adj.weights is None else adj.weights[at]
        entries.append(
            Entries(
                number // network.common.sides,
                side,
                source if adj.col_ids is None else adj.col_ids[source],
                np.repeat(batch.rows, counts),
                weights.cpu().numpy()[at],
                given / np.repeat(adj.row_sums[rows], counts),
            )
        )
    return entries
