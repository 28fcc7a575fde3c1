"""What the layers share: PyG's common options, and the way from ``forward`` to the equation."""

import sys
from collections.abc import Sequence
from itertools import chain
from typing import Any, ClassVar

import torch
from torch import Tensor

from nodewise.nn import compiled
from nodewise.nn.call import Call, Features, Size, call_of, graph_of
from nodewise.nn.graphs import GraphLike, InputGraph
from nodewise.nn.hooks import listed_for_edge_masks

_FLOWS = ("source_to_target", "target_to_source")
_STAGES = ("message", "aggregate", "message_and_aggregate", "update", "edge_update", "propagate")


def unsupported(layer: Any, what: str) -> NotImplementedError:
    return NotImplementedError(f"nodewise's {type(layer).__name__} does not support {what}")


class FusedConv(torch.nn.Module):
    """A layer whose ``forward`` hands its arguments to :meth:`_run`, which calls its equation.

    An equation is a function of a layer, a graph and a call. It reads only the attributes that
    PyG's layer of the same name has, so ``accelerate`` runs it on that layer too.
    """

    aggregations: ClassVar[Sequence[str]] = ("add", "sum")
    bipartite: ClassVar[bool] = False

    def __init__(
        self,
        aggr: Any = "add",
        *,
        aggr_kwargs: dict[str, Any] | None = None,
        flow: str = "source_to_target",
        node_dim: int = -2,
        decomposed_layers: int = 1,  # saves PyG memory on per-edge messages; we make none
    ) -> None:
        super().__init__()
        if flow not in _FLOWS:
            raise ValueError(f"flow is {flow!r}; expected {' or '.join(map(repr, _FLOWS))}")
        if not isinstance(aggr, str) or aggr not in self.aggregations:
            raise unsupported(self, f"aggr={aggr!r}; it has {', '.join(self.aggregations)}")
        if aggr_kwargs:
            raise unsupported(self, f"aggr_kwargs={aggr_kwargs!r}")
        if node_dim not in (-2, 0):
            raise unsupported(self, f"node_dim={node_dim!r}; nodes are the last dimension but one")
        self.aggr, self.flow = aggr, flow
        self.node_dim, self.decomposed_layers = node_dim, decomposed_layers
        self._handle = compiled.register(self)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if overridden := [name for name in _STAGES if hasattr(cls, name)]:
            raise NotImplementedError(
                f"{cls.__name__} defines {overridden[0]}(), which a fused layer would never call; "
                "subclass PyG's layer instead"
            )

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._handle = compiled.register(self)

    def named_modules(self, *args: Any, **kwargs: Any) -> Any:
        if not torch.compiler.is_compiling() and listed_for_edge_masks():
            raise unsupported(
                self,
                "PyG's edge masks; use PyG's own layer, with nodewise.accelerate(model) for speed",
            )
        return super().named_modules(*args, **kwargs)

    def _equation(self, graph: InputGraph, call: Call) -> Any:
        raise NotImplementedError

    def _width(self, x: Tensor) -> int:
        """The number of output channels."""
        raise NotImplementedError

    def _run(
        self,
        x: Features,
        edges: GraphLike,
        edge_data: Tensor | None = None,
        size: Size = None,
        seed: Tensor | None = None,
        return_weights: bool = False,
    ) -> Any:
        if isinstance(x, tuple | list) and not self.bipartite:
            raise ValueError(f"{type(self).__name__} takes no bipartite input; SAGEConv does")
        call = call_of(self, x, edges, edge_data, size, seed, return_weights)
        x = call.x
        if x.dim() > 2 and self.node_dim == 0:
            raise unsupported(self, f"x of shape {tuple(x.shape)}; give nodes × channels")
        if not torch.is_autocast_enabled(x.device.type):
            return self._dispatch(call)
        # Half precision cannot count past a few hundred neighbours.
        dtype = next(chain(self.parameters(), self.buffers())).dtype
        with torch.autocast(x.device.type, enabled=False):
            return self._dispatch(call.to(dtype))

    def _dispatch(self, call: Call) -> Any:
        if torch.compiler.is_compiling():
            return compiled.run(self, call) if compiled.takes(call) else _untraced(self, call)
        if torch.jit.is_tracing():  # it would record the kernels' results as constants
            raise unsupported(self, "torch.jit.trace; use torch.compile")
        # The compiler may have given up on the caller's frame, and would then trace this one.
        return _untraced(self, call) if "torch._dynamo" in sys.modules else self._eager(call)

    def _eager(self, call: Call) -> Any:
        return self._equation(graph_of(self, call), call)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.extra_repr()})"


# Unlike torch.compiler.disable, this imports the compiler only when it is first called.
_untraced = torch._disable_dynamo(FusedConv._eager)
