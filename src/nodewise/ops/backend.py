"""Which implementation of the primitives serves a tensor."""

import os
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.autograd import in_forward_mode

_KERNEL_TYPES = (torch.float32, torch.bfloat16, torch.float16)


@cache
def _load(name: str) -> Any:
    return import_module(f"nodewise.ops.{name}")


def kernels_for(x: Tensor) -> Any:
    """The module of kernels for ``x``, or None where the plain PyTorch reference serves.

    ``NODEWISE_KERNELS`` is ``triton`` to opt in to the GPU kernels, or ``reference`` for none.
    """
    choice = os.environ.get("NODEWISE_KERNELS")
    if x.dtype not in _KERNEL_TYPES or choice == "reference" or in_forward_mode():
        return None
    if choice == "triton" and (x.is_cuda or os.environ.get("TRITON_INTERPRET") == "1"):
        return _load("gpu")
    return _load("cpu") if x.is_cpu else None


def on_device(adj: Adjacency, name: str, device: torch.device) -> Any:
    """One of an adjacency's arrays as a tensor (None if it has none), copied once per device."""

    def copy() -> Tensor | None:
        array = adj.targets() if name == "targets" else getattr(adj, name)
        with torch.inference_mode(False):  # the copy may later be saved for a backward pass
            return None if array is None else torch.tensor(array, device=device)

    return adj.derived((name, device), copy)


def expect(name: str, tensor: Tensor | None, shape: tuple[int | None, ...], like: Tensor) -> None:
    """Kernels check no bounds, so every shape is checked here first. None matches any size."""
    if tensor is None:
        return
    sizes = tensor.shape
    if sizes != shape and not _fits(sizes, shape):
        wanted = ", ".join("any" if size is None else str(size) for size in shape)
        raise ValueError(f"{name} has shape {tuple(sizes)}; expected ({wanted})")
    if not tensor.is_floating_point() or tensor.layout is not torch.strided:
        raise TypeError(f"{name} must be a dense floating-point tensor, not {tensor.dtype}")
    if tensor is not like and tensor.device != like.device:
        raise ValueError(f"{name} is on {tensor.device}; expected {like.device}")


@lru_cache(256)
def _fits(sizes: tuple[int, ...], shape: tuple[int | None, ...]) -> bool:
    pairs = zip(sizes, shape, strict=False)
    return len(sizes) == len(shape) and all(wanted in (None, size) for size, wanted in pairs)
