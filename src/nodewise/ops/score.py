"""What an attention call consists of, as every back end receives it."""

from typing import Literal, NamedTuple

from torch import Tensor

from nodewise.ops.noise import Noise

Score = Literal["cosine", "dot", "additive", "gatv2"]
SCORES: tuple[Score, ...] = ("cosine", "dot", "additive", "gatv2")


class Settings(NamedTuple):
    score: Score
    slope: float
    noise: Noise
    return_weights: bool


class Operands(NamedTuple):
    """See :func:`nodewise.ops.attention.neighbor_attention`. Gradients come back in this form."""

    value: Tensor
    query: Tensor | None
    key: Tensor | None
    scale: Tensor | None
    edge: Tensor | None
