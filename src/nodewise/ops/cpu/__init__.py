"""The primitives as threaded, explicitly vectorised Numba kernels."""

from nodewise.ops.cpu.aggregate import (
    dropped_sum,
    edge_dots,
    neighbor_sum,
)
from nodewise.ops.cpu.attend import attention, attention_backward, reads_output
from nodewise.ops.cpu.dense import gram, product
from nodewise.ops.cpu.maximum import neighbor_max, neighbor_max_backward
from nodewise.ops.cpu.messages import message_sum
from nodewise.ops.cpu.pointwise import activate, activate_backward, unit_rows

__all__ = [
    "activate",
    "activate_backward",
    "attention",
    "attention_backward",
    "dropped_sum",
    "edge_dots",
    "gram",
    "message_sum",
    "neighbor_max",
    "neighbor_max_backward",
    "neighbor_sum",
    "product",
    "reads_output",
    "unit_rows",
]
