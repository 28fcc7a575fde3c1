"""Dropout with torch's arguments. Torch's own takes longer on the CPU than a whole layer here."""

import torch
from torch import Tensor
from torch.nn import functional

from nodewise.ops.backend import kernels_for
from nodewise.ops.pointwise import activate


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """As :func:`torch.nn.functional.dropout`. Torch's generator seeds a hash; no mask is kept."""
    traced = torch.compiler.is_compiling() or torch.jit.is_tracing()
    plain = input.is_cpu and input.layout == torch.strided and input.dim() and input.numel()
    if traced or inplace or not (training and 0 < p < 1 and plain and kernels_for(input)):
        return functional.dropout(input, p, training, inplace)
    return activate(input.reshape(-1, input.shape[-1]), dropout=p).view(input.shape)


class Dropout(torch.nn.Dropout):
    """As :class:`torch.nn.Dropout`."""

    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, self.training, self.inplace)
