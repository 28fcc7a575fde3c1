"""When a call may leave PyG's path. A function named ``*_obstacle`` returns why not, or None."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import Module, Parameter
from torch.overrides import TorchFunctionMode

from nodewise.nn.hooks import has_hooks
from nodewise.ops.autograd import in_forward_mode

# The tests pass on these. Equations restate a layer's forward, which another version may change.
KNOWN_VERSIONS = ("2.6", "2.7", "2.8")

STAGES = ("forward", "message", "aggregate", "update", "message_and_aggregate", "edge_update")
_PYG_HOOKS = [
    f"_{stage}_forward_{kind}"
    for stage in ("propagate", "message", "aggregate", "message_and_aggregate", "edge_update")
    for kind in ("hooks", "pre_hooks")
]
_PLAIN = (Tensor, Parameter)


class OwnMode(TorchFunctionMode):
    """Marks the one function mode that is no obstacle."""


def version_obstacle() -> str | None:
    from torch_geometric import __version__

    if ".".join(__version__.split(".")[:2]) in KNOWN_VERSIONS:
        return None
    return f"nodewise knows PyG {', '.join(KNOWN_VERSIONS)}, and this is {__version__}"


def is_traced() -> bool:
    """If so, even reading a tensor's size would be recorded."""
    return bool(torch._C._get_tracing_state() or torch._C._len_torch_dispatch_stack())


def context_obstacle() -> str | None:
    """What this thread is doing that needs to see torch's own operations."""
    state = torch._C
    if state._dynamo.eval_frame.get_eval_frame_callback() is not None:
        return "torch.compile is running"
    modes = map(state._get_function_stack_at, range(state._len_torch_function_stack()))
    foreign_mode = any(not isinstance(mode, OwnMode) for mode in modes)
    if is_traced() or foreign_mode:
        return "it is being traced, or a torch mode is active"
    if state._are_functorch_transforms_active() or in_forward_mode():
        return "torch.func or forward-mode differentiation is running"
    if torch.is_autocast_enabled("cpu"):
        return "autocast is on"
    # A checkpoint runs its function again in the backward pass, and both runs must drop alike.
    in_function = not (state._is_fwd_grad_enabled() or torch.is_inference_mode_enabled())
    in_backward = state._current_graph_task_id() != -1
    if in_function or in_backward or state._autograd._top_saved_tensors_default_hooks(True):
        return "it is inside a checkpoint, an autograd function or hooks on saved tensors"
    return None


def layer_obstacle(layer: Any) -> str | None:
    attributes = vars(layer)
    if attributes["_explain"] or layer._edge_mask is not None:
        return "it has an edge mask"
    if any(attributes[name] for name in _PYG_HOOKS):
        return "it has message hooks"
    if attributes["_decomposed_layers"] != 1:
        return "decomposed_layers is set"
    # PyG's explainers leave the class's own propagate behind on the instance.
    own_propagate = "propagate" in attributes and not is_pyg_propagate(attributes["propagate"])
    if own_propagate or any(name in attributes for name in STAGES):
        return "one of its methods has been replaced"
    return _module_obstacle(layer)


def _module_obstacle(module: Module) -> str | None:
    if has_hooks(module):
        return "it has hooks (a lazy layer has one until its first call)"
    if any(p is not None and type(p) not in _PLAIN for p in module._parameters.values()):
        return "its parameters are not plain tensors"
    for child in module._modules.values():
        if child is not None and (reason := _module_obstacle(child)):
            return reason
    return None


def is_pyg_propagate(method: Any) -> bool:
    """The base class's, or the copy that PyG generates for each class in a module of its own."""
    home = getattr(method, "__module__", None) or ""
    return home == "torch_geometric.nn.conv.message_passing" or home.endswith("_propagate")


def is_dense(x: Any) -> bool:
    """Whether ``x`` is an ordinary float32 tensor on the CPU."""
    if type(x) not in _PLAIN:
        return False
    return x.dtype is torch.float32 and x.is_cpu and x.layout is torch.strided and not x.is_nested


def is_sparse_matrix(matrix: Any) -> bool:
    """Whether it is a constant float32 matrix on the CPU, in CSR or coalesced COO form."""
    if type(matrix) is not Tensor or matrix.layout not in (torch.sparse_csr, torch.sparse_coo):
        return False
    if matrix.requires_grad or (matrix.is_sparse and not matrix.is_coalesced()):
        return False
    plain = matrix.dtype is torch.float32 and matrix.is_cpu
    return plain and matrix.dim() == 2 and matrix.dense_dim() == 0


def is_edge_index(edges: Any) -> bool:
    if type(edges) is not Tensor and type(edges).__module__ != "torch_geometric.edge_index":
        return False
    indices = edges.dtype in (torch.int64, torch.int32) and edges.layout is torch.strided
    return indices and edges.is_cpu and edges.dim() == 2 and edges.shape[0] == 2


def reduction(layer: Any) -> str | None:
    """``sum``, ``mean``, ``max`` or ``min``, if that is how the layer aggregates."""
    kind = type(layer.aggr_module)
    if kind.__module__ != "torch_geometric.nn.aggr.basic":
        return None
    name = kind.__name__.removesuffix("Aggregation").lower()
    return name if name in ("sum", "mean", "max", "min") else None
