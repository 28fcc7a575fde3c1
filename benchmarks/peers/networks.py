"""One of our networks rebuilt from a library's layers, and an epoch as PyG's examples run it."""

from unittest import mock

import numpy as np
import torch
from torch.nn import functional

import nodewise.nn
from nodewise.models import aggregators
from nodewise.models.inputs import Context
from nodewise.training.batches import exact_batch
from nodewise.training.unsupervised import TEMPERATURE


def _drop_in(member, hop):
    """The class, arguments, options and parameters of the PyG layer that equals a hop, if any."""
    conv, settings = hop.conv, member.settings
    if member.model == "gcn":
        weight = conv.neighbors[0].matrix
        return "GCNConv", weight.shape, {}, {"lin.weight": weight.t(), "bias": hop.bias}
    if member.model == "agnn":
        return "AGNNConv", (), {}, {"beta": conv.beta}
    if member.model == "sage" and settings["aggregator"] == "mean":
        state = {"lin_l.weight": conv.sides[0].weight.matrix.t(), "lin_l.bias": hop.bias}
        state["lin_r.weight"] = conv.own.matrix.t()
        return "SAGEConv", conv.own.matrix.shape, {"aggr": "mean"}, state
    if member.model != "gat":
        return None
    heads, value = conv.sides[0], conv.sides[0].value.matrix
    args, vectors = (len(value), *heads.shape[::-1]), [vector[None] for vector in heads.vectors]
    if heads.score == "additive":
        state = {"lin.weight": value.t(), "att_dst": vectors[0], "att_src": vectors[1]}
        return "GATConv", args, {}, state | {"bias": hop.bias}
    state = {"lin_l.weight": value.t(), "lin_r.weight": heads.query.matrix.t(), "att": vectors[0]}
    zeros = dict.fromkeys(("lin_l.bias", "lin_r.bias"), torch.zeros(value.shape[1]))
    return "GATv2Conv", args, {}, state | zeros | {"bias": hop.bias}


def _linear(weight, bias=None):
    linear = torch.nn.Linear(*weight.matrix.shape, bias=bias is not None)
    linear.load_state_dict({"weight": weight.matrix.t()} | ({} if bias is None else {"bias": bias}))
    return linear


class Mirror(torch.nn.Module):
    """Hops that have no ready layer are made of the library's sums and torch's products."""

    def __init__(self, member, inputs, edge_index, library, form, sparse=False):
        super().__init__()
        self.member, self.library, self.form, self.sparse = member, library, form, sparse
        self.dropout = getattr(library, "dropout", functional.dropout)
        self.parts, network, matrix = (
            torch.nn.ModuleList(),
            member.network,
            inputs.matrix(member.unit),
        )
        x = torch.tensor(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
        self.x, self.edge_index = x.to_sparse_csr() if sparse else x, edge_index
        width = member.settings["hidden"] * member.settings.get("heads", 1)
        self.shape, self.sequences = (
            torch.empty(1).expand(len(x), width),
            _sequences(member, inputs),
        )
        self.ends = [
            self._own(_linear(e.weight, e.bias)) for e in (network.stem, network.head) if e
        ]
        self.hops = [self._hop(hop) for hop in network.hops]

    def _own(self, module):
        self.parts.append(module)
        return module

    def _reducer(self, kind, edge_index=None, lstm=None):
        edge_index = self.edge_index if edge_index is None else edge_index
        return self.library.reducer(kind, edge_index, self.shape, *self.form, lstm=lstm)

    def _hop(self, hop):
        conv, kind = hop.conv, self.member.settings.get("aggregator")
        if found := _drop_in(self.member, hop):
            name, args, options, state = found
            layer = getattr(nodewise.nn, name)(*args, **options)
            layer.load_state_dict(state)
            spec = layer, name, tuple(args), options, self.edge_index, self.shape
            forward, module = self.library.layer_like(*spec, *self.form)
            self._own(module).requires_grad_(getattr(conv, "fixed_beta", None) is None)
            return forward
        if self.member.model == "gln":
            return self._reducer("symmetric")
        if kind == "gcn":
            linear = self._own(_linear(conv.neighbors[0], hop.bias))
            return _at_narrower(self._reducer("mean with loops"), linear)
        side, own = conv.sides[0], self._own(_linear(conv.own, hop.bias))
        first = self._own(_linear(side.transform.weight, side.transform.bias))
        last = self._own(_linear(side.weight))
        if kind == "mean-pool":
            near = _at_narrower(self._reducer("mean"), last)
            return lambda x: near(first(x).relu()) + own(x)
        if kind == "lstm":
            lstm = self._own(torch.nn.LSTM(*[side.lstm.hidden_size] * 2, batch_first=True))
            lstm.load_state_dict(side.lstm.state_dict())
            pool = self._reducer("lstm", self.sequences.pop(0), lstm)
        else:
            pool = self._reducer("max")
        return lambda x: last(pool(first(x).relu())) + own(x)

    def forward(self, training):
        network, x, ends = self.member.network, self.x, self.ends
        if self.sparse:
            values = self.dropout(x.values(), network.input_dropout, training)
            h = torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), values, x.shape)
        else:
            h = self.dropout(x, network.input_dropout, training)
        h = _ACTIVATIONS[network.stem.activation](ends[0](h)) if ends else h
        for hop, ours in zip(self.hops, network.hops, strict=True):
            h = self.dropout(_ACTIVATIONS[ours.activation](hop(h)), ours.dropout, training)
        return ends[1](self.dropout(h, network.head.dropout, training)) if ends else h

    def optimizer(self):
        return torch.optim.Adam(self.parameters(), self.member.recipe.lr, weight_decay=5e-4)


_ACTIVATIONS = {"none": lambda x: x, "relu": functional.relu, "elu": functional.elu}


def _at_narrower(mean, linear):
    if linear.in_features > linear.out_features:
        return lambda x: mean(linear(x))
    return lambda x: linear(mean(x))


def _sequences(member, inputs):
    """The edges that each LSTM reads, in its order. A peer keeps them; we shuffle at every step."""
    found, original = [], aggregators.sequences

    def record(*args):
        adj = original(*args)
        found.append(torch.from_numpy(np.stack([adj.indices, adj.targets()], dtype=np.int64)))
        return adj

    if member.settings.get("aggregator") == "lstm":
        batch = exact_batch(inputs, None, member.reach)
        with mock.patch.object(aggregators, "sequences", record), torch.no_grad():
            member.network.run(batch.x, batch.graph, Context())
    return found


def epoch_of(fitted, edge_index, library, *form, sparse=False):
    """A step that trains and validates once, and returns the outputs from before any step."""
    member, labels = fitted.predictor.members[0], fitted.labels
    network = Mirror(member, fitted.inputs, edge_index, library, form, sparse)
    y, optimizer = torch.tensor(labels.values), network.optimizer()
    train, val = (torch.tensor(part).nonzero()[:, 0] for part in (labels.train, labels.val))
    with torch.no_grad():
        before = network(False)[val]

    def step():
        optimizer.zero_grad()
        functional.cross_entropy(network(True)[train], y[train]).backward()
        optimizer.step()
        with torch.no_grad():
            functional.cross_entropy(network(False)[val], y[val]).item()
        return before

    return step


def walk_epoch_of(member, inputs, batches, edge_index, library, *form):
    """A step on the random-walk loss. The peer is given the walks and negatives, drawn once."""
    network = Mirror(member, inputs, edge_index, library, form)
    optimizer = network.optimizer()
    next(batches.epoch(0))
    pairs = torch.tensor(batches.pairs).long()
    dots = library.pair_dots(pairs, network.shape)
    with torch.no_grad():
        before = network(False)

    def step():
        optimizer.zero_grad()
        scores = dots(functional.normalize(network(True))) / TEMPERATURE
        near, far = scores[:, : batches.length], scores[:, batches.length :]
        functional.softplus(far.logsumexp(1, keepdim=True) - near).mean().backward()
        optimizer.step()
        return before

    return step
