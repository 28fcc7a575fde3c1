"""An LSTM over each node's neighbours, with no padding."""

import numpy as np
import torch
from torch import Tensor

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.backend import expect
from nodewise.ops.csr import offsets
from nodewise.ops.linear import linear


def lstm_aggregate(lstm: torch.nn.LSTM, adj: Adjacency, x: Tensor) -> Tensor:
    """The last hidden state over each row's neighbours in stored order, and 0 without any."""
    if lstm.num_layers != 1 or lstm.bidirectional or lstm.proj_size:
        raise NotImplementedError("the LSTM must have one layer, one direction and no projection")
    expect("x", x, (adj.shape[1], lstm.input_size), x)
    bias = lstm.bias_ih_l0 + lstm.bias_hh_l0 if lstm.bias else None
    gates = linear(x, lstm.weight_ih_l0, bias)  # once per node, not per edge
    rows = np.argsort(-adj.counts, kind="stable")
    active = np.cumsum(np.bincount(adj.counts)[:0:-1])[::-1]  # rows still running at each step
    steps = np.repeat(np.arange(len(active)), active)
    entries = adj.indptr[rows[np.arange(adj.num_edges) - offsets(active)[steps]]] + steps
    inputs = gates[torch.tensor(adj.indices[entries], device=x.device)]
    h = c = gates.new_zeros(len(rows), lstm.hidden_size)
    finished = []
    for step in inputs.split(active.tolist()) if len(active) else [inputs]:
        finished.append(h[len(step) :])
        i, f, g, o = linear(h[: len(step)], lstm.weight_hh_l0, add=step).chunk(4, dim=1)
        c = f.sigmoid() * c[: len(step)] + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
    return torch.cat([h, *finished[::-1]])[torch.tensor(np.argsort(rows), device=x.device)]
