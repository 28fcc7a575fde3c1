"""The dynamic graph attention of Brody, Alon and Yahav."""

from typing import Any

from torch import Tensor

from nodewise.nn.attention import attend, by_head, dropout_seed, edge_features
from nodewise.nn.call import Call, Features
from nodewise.nn.dense import parameter, project
from nodewise.nn.graphs import GraphLike, InputGraph
from nodewise.nn.loops import Fill
from nodewise.nn.multi_head import MultiHeadConv
from nodewise.ops.score import Operands


def gatv2(layer: Any, graph: InputGraph, call: Call) -> Any:
    if call.x_target is None:
        raise ValueError("GATv2Conv scores both ends of an edge, so x[1] cannot be None")
    value, query = by_head(layer, project(layer.lin_l, call.x)), None
    if not (layer.share_weights and call.x_target is call.x):
        query = by_head(layer, project(layer.lin_r, call.x_target))
    edge = edge_features(layer, graph, call)
    if edge is not None:
        if layer.lin_edge is None:
            raise ValueError("GATv2Conv was given edge_attr, but was made without edge_dim")
        edge = by_head(layer, project(layer.lin_edge, edge))
    return attend(layer, graph, call, "gatv2", Operands(value, query, None, layer.att[0], edge))


class GATv2Conv(MultiHeadConv):
    """From "How Attentive are Graph Attention Networks?" (2022). For each head::

        out_i = Σ_j softmax_j(a · leaky(W_r x_i + W_l x_j + W_e e_ij)) W_l x_j + b

    Args:
        share_weights: use W_l for W_r.

    The other arguments and the shapes are those of :class:`GATConv`.
    """

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        heads: int = 1,
        concat: bool = True,
        negative_slope: float = 0.2,
        dropout: float = 0.0,
        add_self_loops: bool = True,
        edge_dim: int | None = None,
        fill_value: Fill = "mean",
        bias: bool = True,
        share_weights: bool = False,
        residual: bool = False,
        **kwargs: Any,
    ) -> None:
        scoring = negative_slope, dropout, add_self_loops, edge_dim, fill_value
        super().__init__(in_channels, out_channels, heads, concat, *scoring, **kwargs)
        self.share_weights = share_weights
        source, target = (in_channels,) * 2 if isinstance(in_channels, int) else in_channels
        self.lin_l = self._projection(source, bias)
        self.lin_r = self.lin_l if share_weights else self._projection(target, bias)
        self.att = parameter(1, heads, out_channels)
        self.lin_edge = None if edge_dim is None else self._projection(edge_dim)
        self._add_output(residual, bias)
        self.reset_parameters()

    def forward(
        self,
        x: Features,
        edge_index: GraphLike,
        edge_attr: Tensor | None = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        wanted = bool(return_attention_weights)
        return self._run(x, edge_index, edge_attr, None, dropout_seed(self), wanted)

    _equation = gatv2
