"""The primitives as Triton kernels. They are opt-in: see docs/gpu.md."""

from nodewise.ops.gpu.aggregate import (
    dropped_sum,
    edge_dots,
    message_sum,
    neighbor_max,
    neighbor_max_backward,
    neighbor_sum,
)
from nodewise.ops.gpu.attend import attention, attention_backward
from nodewise.ops.gpu.pointwise import activate, activate_backward

__all__ = [
    "activate",
    "activate_backward",
    "attention",
    "attention_backward",
    "dropped_sum",
    "edge_dots",
    "message_sum",
    "neighbor_max",
    "neighbor_max_backward",
    "neighbor_sum",
]
