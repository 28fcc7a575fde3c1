"""GraphSAGE's layer."""

from typing import Any

import torch
from torch import Tensor

from nodewise.nn.base import Conv
from nodewise.nn.call import Call, Features, Size
from nodewise.nn.dense import Linear, by_channel
from nodewise.nn.links import Edges, Links
from nodewise.nn.lstm import lstm_aggregate
from nodewise.nn.weights import Rule, weighted
from nodewise.ops.aggregate import neighbor_max
from nodewise.ops.pointwise import activate
from nodewise.ops.unit import unit_rows


class SAGEConv(Conv):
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

    def forward(self, x: Features, edge_index: Edges, size: Size = None) -> Tensor:
        out = self._run(x, edge_index, size=size)
        kind = out.device.type  # as in PyG, this layer ends in a product, which autocast narrows
        narrow = torch.is_autocast_enabled(kind) and out.dtype == torch.float32
        return out.to(torch.get_autocast_dtype(kind)) if narrow else out

    def _equation(self, links: Links, call: Call) -> Tensor:
        out = self._neighbors(links, call.x)
        if self.root_weight and call.x_target is not None:
            out = self.lin_r(call.x_target, add=out)
        return unit_rows(out) if self.normalize else out

    def _neighbors(self, links: Links, x: Tensor) -> Tensor:
        adj = links.adj
        if self.project:
            x = self.lin(x) if self.aggr == "max" else _relu(self.lin(x), inplace=True)
        if self.aggr in ("mean", "sum", "add"):
            graph = weighted(links, None, Rule(mean=self.aggr == "mean"), x)
            return self.lin_l.of_sum(graph, x, self.lin_l.bias)
        if links.values is not None and (links.values.requires_grad or (links.values != 1).any()):
            raise self._unsupported(f"edge weights with aggr={self.aggr!r}")
        if x.layout != torch.strided:
            raise self._unsupported(f"a sparse x with aggr={self.aggr!r} and no projection")
        if self.aggr == "lstm":
            return self.lin_l(lstm_aggregate(self.aggr_module.lstm, adj, x))
        if self.aggr == "min":
            return self.lin_l(by_channel(lambda h: -neighbor_max(adj, -h), x))
        pooled = by_channel(lambda h: neighbor_max(adj, h), x)
        return self.lin_l(_relu(pooled) if self.project else pooled)  # after it, no zeros tie

    def _width(self, x: Tensor) -> int:
        return self.out_channels

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, aggr={self.aggr}"


def _relu(x: Tensor, inplace: bool = False) -> Tensor:
    return activate(x, None, "relu", inplace=inplace) if x.dim() == 2 else x.relu()
