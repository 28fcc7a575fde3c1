"""The graph attention layer of Veličković et al."""

from typing import Any

from torch import Tensor

from nodewise.nn.attention import attend, by_head, dropout_seed, edge_features
from nodewise.nn.call import Call, Features, Size
from nodewise.nn.dense import is_plain, parameter, project, weight_for
from nodewise.nn.graphs import GraphLike, InputGraph
from nodewise.nn.loops import Fill
from nodewise.nn.multi_head import MultiHeadConv
from nodewise.ops.convolve import head_dots
from nodewise.ops.linear import linear
from nodewise.ops.score import Operands


def gat(layer: Any, graph: InputGraph, call: Call) -> Any:
    h = by_head(layer, project(layer.lin or layer.lin_src, call.x))
    if call.x_target is call.x and is_plain(layer.lin) and layer.lin.bias is None:
        made_of = call.x, weight_for(layer.lin, call.x)
        key, query = head_dots(h, layer.att_src, layer.att_dst, made_of=made_of)
    elif call.x_target is call.x and layer.lin is not None:
        key, query = head_dots(h, layer.att_src, layer.att_dst)
    elif call.x_target is None:
        (key,), query = head_dots(h, layer.att_src), h.new_zeros(graph.adj.shape[0], layer.heads)
    else:
        h_target = by_head(layer, project(layer.lin or layer.lin_dst, call.x_target))
        (key,), (query,) = head_dots(h, layer.att_src), head_dots(h_target, layer.att_dst)
    operands = Operands(h, query, key, None, _edge_scores(layer, graph, call))
    return attend(layer, graph, call, "additive", operands)


def _edge_scores(layer: Any, graph: InputGraph, call: Call) -> Tensor | None:
    if layer.lin_edge is None or (features := edge_features(layer, graph, call)) is None:
        return None
    if not is_plain(layer.lin_edge) or layer.lin_edge.bias is not None:
        return head_dots(by_head(layer, layer.lin_edge(features)), layer.att_edge)[0]
    # a_edge · W_e is taken first, so that no E × heads × out tensor is made.
    weight = weight_for(layer.lin_edge, features).view(layer.heads, layer.out_channels, -1)
    return linear(features, (weight * layer.att_edge[0, :, :, None]).sum(1))


class GATConv(MultiHeadConv):
    """From "Graph Attention Networks" (2018). For each head::

        out_i = Σ_j softmax_j(leaky(a_dst · W x_i + a_src · W x_j + a_edge · W_e e_ij)) W x_j + b

    Args:
        in_channels: a pair for a bipartite graph, each side with its own W; -1 takes it from the
            first input.
        concat: concatenate the heads, or else average them.
        dropout: the rate at which attention weights are dropped in training.
        edge_dim: the width of ``edge_attr``, which as in PyG is ignored without it.
        fill_value: an added self-loop's features, or the reduction of the node's other edges
            that gives them: ``mean``, ``add``, ``min``, ``max`` or ``mul``.
        residual: add a learned linear map of x_i.

    Shapes: ``x`` is nodes × in, or a pair of those; the result is targets × (heads · out), or
    targets × out. With ``return_attention_weights`` it is ``out, (edge_index, E × heads)``.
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
        residual: bool = False,
        **kwargs: Any,
    ) -> None:
        scoring = negative_slope, dropout, add_self_loops, edge_dim, fill_value
        super().__init__(in_channels, out_channels, heads, concat, *scoring, **kwargs)
        self.lin: Any = None
        self.lin_src: Any = None
        self.lin_dst: Any = None
        if isinstance(in_channels, int):
            self.lin = self._projection(in_channels)
        else:
            self.lin_src, self.lin_dst = map(self._projection, in_channels)
        self.att_src = parameter(1, heads, out_channels)
        self.att_dst = parameter(1, heads, out_channels)
        self.lin_edge = None if edge_dim is None else self._projection(edge_dim)
        self.att_edge: Any = None if edge_dim is None else parameter(1, heads, out_channels)
        self._add_output(residual, bias)
        self.reset_parameters()

    def forward(
        self,
        x: Features,
        edge_index: GraphLike,
        edge_attr: Tensor | None = None,
        size: Size = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        wanted = bool(return_attention_weights)
        return self._run(x, edge_index, edge_attr, size, dropout_seed(self), wanted)

    _equation = gat
