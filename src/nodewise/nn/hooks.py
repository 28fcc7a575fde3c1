"""Noticing the tools that expect to see or change a layer's inner steps."""

import sys
from types import FrameType

import torch
from torch.nn.modules import module as torch_module

_MASK_SETTERS = ("set_masks", "set_hetero_masks")


def has_hooks(module: torch.nn.Module) -> bool:
    """Whether a hook of its own, or one for all modules, runs when ``module`` is called."""
    return bool(
        module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        or torch_module._global_forward_hooks
        or torch_module._global_forward_pre_hooks
        or torch_module._global_backward_hooks
        or torch_module._global_backward_pre_hooks
    )


def listed_for_edge_masks() -> bool:
    """Called from ``named_modules``: whether PyG is looking for layers to put edge masks on.

    It passes over any that is not a ``MessagePassing``, so the search is all that a layer sees.
    """
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_name in ("named_modules", "modules"):
        frame = frame.f_back
    if frame is None:
        return False
    caller = frame.f_globals.get("__name__", "")
    if not caller.startswith("torch_geometric.explain"):
        return False
    return frame.f_code.co_name in _MASK_SETTERS or caller.endswith("graphmask_explainer")
