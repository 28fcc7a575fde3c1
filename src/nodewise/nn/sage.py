"""GraphSAGE's layer."""

from typing import Any

import torch
from torch import Tensor

from nodewise.nn.base import FusedConv, unsupported
from nodewise.nn.call import Call, Features, Size
from nodewise.nn.dense import Linear, by_channel, is_plain, project, project_sum, summed
from nodewise.nn.graphs import GraphLike, InputGraph
from nodewise.nn.lstm import lstm_aggregate
from nodewise.nn.weights import Normalization, weighted
from nodewise.ops.aggregate import neighbor_max
from nodewise.ops.pointwise import activate
from nodewise.ops.unit import unit_rows


def sage(layer: Any, graph: InputGraph, call: Call) -> Tensor:
    out = _neighbors(layer, graph, call.x)
    if layer.root_weight and call.x_target is not None:
        out = project(layer.lin_r, call.x_target, add=out)
    return unit_rows(out) if layer.normalize else out


def _neighbors(layer: Any, graph: InputGraph, x: Tensor) -> Tensor:
    adj, lin = graph.adj, layer.lin_l
    if layer.project:
        x = project(layer.lin, x)
        if layer.aggr != "max":
            x = _relu(x, inplace=is_plain(layer.lin))
    if layer.aggr in ("mean", "sum", "add"):
        matrix = weighted(graph, None, Normalization(mean=layer.aggr == "mean"), x)
        if is_plain(lin):
            return project_sum(lin, matrix, x, lin.bias)
        return lin(summed(matrix, x.to_dense()))
    if graph.values is not None and (graph.values.requires_grad or (graph.values != 1).any()):
        raise unsupported(layer, f"edge weights with aggr={layer.aggr!r}")
    if x.layout != torch.strided:
        raise unsupported(layer, f"a sparse x with aggr={layer.aggr!r} and no projection")
    if layer.aggr == "lstm":
        if layer.aggr_module.lstm._forward_pre_hooks:
            raise unsupported(layer, "hooks on its LSTM, such as pruning; use PyG's own layer")
        return lin(lstm_aggregate(layer.aggr_module.lstm, adj, x))
    if layer.aggr == "min":
        return lin(by_channel(lambda h: -neighbor_max(adj, -h), x))
    pooled = by_channel(lambda h: neighbor_max(adj, h), x)
    return lin(_relu(pooled) if layer.project else pooled)  # after it, no zeros tie


class SAGEConv(FusedConv):
    """From "Inductive Representation Learning on Large Graphs" (Hamilton et al. 2017)::

        out_i = W_l aggr_j(x_j) + b + W_r x_i

    Args:
        in_channels: a pair for a bipartite graph; -1 takes it from the first input.
        aggr: ``mean``, ``sum`` (or ``add``), ``max``, ``min`` or ``lstm``. The LSTM reads each
            node's neighbours in the order that they are listed.
        normalize: scale each output row to unit length.
        root_weight: whether there is a W_r.
        project: first replace each neighbour by ``relu(W x_j + b)``. With ``max``, this is the
            paper's pooling aggregator.

    Shapes: ``x`` is (batch ×) nodes × in, or a pair of those; the result is targets × out.
    """

    aggregations = ("mean", "sum", "add", "max", "min", "lstm")
    bipartite = True

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        aggr: str = "mean",
        normalize: bool = False,
        root_weight: bool = True,
        project: bool = False,
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(aggr, **kwargs)
        self.in_channels, self.out_channels = in_channels, out_channels
        self.normalize, self.root_weight, self.project = normalize, root_weight, project
        source, target = (in_channels,) * 2 if isinstance(in_channels, int) else in_channels
        if source <= 0 and (project or aggr == "lstm"):
            raise ValueError("project=True and aggr='lstm' need in_channels; it cannot be -1")
        if aggr == "lstm":
            lstm = torch.nn.LSTM(source, source, batch_first=True)
            lstm.reset_parameters()  # PyG draws twice here; a seed then gives the same weights
            self.aggr_module: Any = torch.nn.ModuleDict({"lstm": lstm})
        if project:
            self.lin = Linear(source, source)
        self.lin_l = Linear(source, out_channels, bias=bias)
        if root_weight:
            self.lin_r = Linear(target, out_channels, bias=False)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for part in self.modules():
            if isinstance(part, Linear | torch.nn.LSTM):
                part.reset_parameters()

    def forward(self, x: Features, edge_index: GraphLike, size: Size = None) -> Tensor:
        out = self._run(x, edge_index, size=size)
        kind = out.device.type  # as in PyG, this layer ends in a product, which autocast narrows
        narrow = torch.is_autocast_enabled(kind) and out.dtype == torch.float32
        return out.to(torch.get_autocast_dtype(kind)) if narrow else out

    _equation = sage

    def _width(self, x: Tensor) -> int:
        return self.out_channels

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, aggr={self.aggr}"


def _relu(x: Tensor, inplace: bool = False) -> Tensor:
    return activate(x, None, "relu", inplace=inplace) if x.dim() == 2 else x.relu()
