"""What the attention layers share: the graph they attend over, edge features, heads and output."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from nodewise.nn.base import Conv
from nodewise.nn.call import Call
from nodewise.nn.dense import Linear, parameter
from nodewise.nn.links import Links, check_length, constant, in_stored_order, positions
from nodewise.nn.loops import REDUCTIONS, Fill, looped_features, looped_positions
from nodewise.nn.weights import Rule, weighted
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.attention import neighbor_attention
from nodewise.ops.noise import MASK
from nodewise.ops.pointwise import activate
from nodewise.ops.score import Operands, Score


def attended(links: Links, add_self_loops: bool) -> Adjacency:
    """A Graph's weights count, as log w in the score. As in PyG, a sparse tensor's do not."""
    links = links if links.matrix is None else Links(links.adj)
    return weighted(links, None, Rule(loop=float(add_self_loops)), None)[0]


def finished(out: Tensor, bias: Tensor | None = None) -> Tensor:
    """``out + bias`` in new memory: the backward pass reads ``out``, and callers write in place."""
    return activate(
        out, out.new_zeros(out.shape[1]) if bias is None and out.requires_grad else bias
    )


class MultiHeadConv(Conv):
    """GAT and GATv2, but for their scores."""

    bipartite = True
    res: Linear | None
    bias: Tensor | None

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        heads: int,
        concat: bool,
        negative_slope: float,
        dropout: float,
        add_self_loops: bool,
        edge_dim: int | None,
        fill_value: Fill,
        **kwargs: Any,
    ) -> None:
        super().__init__(node_dim=0, **kwargs)
        if isinstance(fill_value, str) and fill_value not in REDUCTIONS:
            raise self._unsupported(f"fill_value={fill_value!r}; it has {', '.join(REDUCTIONS)}")
        self.in_channels, self.out_channels, self.heads = in_channels, out_channels, heads
        self.concat, self.negative_slope, self.dropout = concat, negative_slope, dropout
        self.add_self_loops, self.edge_dim, self.fill_value = add_self_loops, edge_dim, fill_value

    def _projection(self, in_channels: int, bias: bool = False) -> Linear:
        return Linear(in_channels, self.heads * self.out_channels, bias, glorot=True)

    def _add_output(self, residual: bool, bias: bool) -> None:
        inputs = self.in_channels if isinstance(self.in_channels, int) else self.in_channels[1]
        width, self.residual = self.out_channels * (self.heads if self.concat else 1), residual
        self.res = Linear(inputs, width, bias=False, glorot=True) if residual else None
        self.bias = parameter(width) if bias else None

    def _width(self, x: Tensor) -> int:
        return self.out_channels * (self.heads if self.concat else 1)

    def _seed(self) -> Tensor | None:
        return torch.randint(MASK, (), device="cpu") if self.training and self.dropout else None

    def _by_head(self, x: Tensor) -> Tensor:
        return x.view(len(x), self.heads, self.out_channels)

    def _edge_features(self, links: Links, call: Call) -> Tensor | None:
        """One row for each entry of the graph that is attended over."""
        features = call.edge_data
        if features is None and links.values is not None and links.values.dim() > 1:
            features = links.values
        if features is None:
            return None
        check_length("edge_attr", features, links.adj)
        features = (features[:, None] if features.dim() == 1 else features).to(call.x.dtype)
        if self.add_self_loops:
            return looped_features(links.adj, features, self.fill_value, self.reverse)
        return in_stored_order(links.adj, features)

    def _attend(self, links: Links, call: Call, score: Score, operands: Operands) -> Any:
        adj, (value, query, key, scale, edge) = attended(links, self.add_self_loops), operands
        out, weights = neighbor_attention(
            adj,
            score,
            value,
            query,
            key,
            scale=scale,
            edge=edge,
            slope=self.negative_slope,
            dropout=0.0 if call.seed is None else self.dropout,
            seed=None if call.seed is None else int(call.seed),
            return_weights=call.return_weights,
        )
        out = out.flatten(1) if self.concat or self.heads == 1 else out.mean(1)
        if self.res is not None and call.x_target is not None:
            out = self.res(call.x_target, add=out)
        out = finished(out, self.bias)
        return out if weights is None else (out, self._listed(links, adj, weights))

    def _listed(self, links: Links, adj: Adjacency, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The edges with their weights in PyG's order: as they were given, then the self-loops."""
        matrix = links.matrix
        resorted = matrix is not None and self.add_self_loops

        def entries() -> np.ndarray:
            targets = adj.targets()
            places = (looped_positions if self.add_self_loops else positions)(links.adj)
            order = np.lexsort((adj.indices, targets)) if resorted else np.argsort(places)
            return np.stack([order, adj.indices[order], targets[order]])

        order, sources, targets = constant(adj, ("listed", resorted), weights, entries)
        weights = weights.index_select(0, order)
        if matrix is None:
            return torch.stack([targets, sources] if self.reverse else [sources, targets]), weights
        size = *adj.shape, self.heads
        options: dict[str, Any] = {"check_invariants": False}
        if matrix.layout == torch.sparse_csr:
            indptr = torch.tensor(adj.indptr, device=weights.device)
            return torch.sparse_csr_tensor(
                indptr, sources.clone(), weights, size, **options
            ), weights
        ends = torch.stack([targets, sources])
        return torch.sparse_coo_tensor(ends, weights, size, **options).coalesce(), weights

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, heads={self.heads}"
