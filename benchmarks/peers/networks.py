"""One of our networks rebuilt from a peer's layers, and an epoch as their examples run it."""

import torch
from torch.nn import functional

import nodewise.nn


def layers_of(member):
    """For each hop: the drop-in layer that equals it, with its class, arguments and options."""
    for hop in member.network.hops:
        conv, options = hop.conv, {}
        if member.model == "gcn":
            name, state = "GCNConv", {"lin.weight": conv.neighbors[0].matrix.t(), "bias": hop.bias}
            args = conv.neighbors[0].matrix.shape
        elif member.model == "sage":
            name, args, options = "SAGEConv", conv.own.matrix.shape, {"aggr": "mean"}
            state = {"lin_l.weight": conv.sides[0].weight.matrix.t(), "lin_l.bias": hop.bias}
            state["lin_r.weight"] = conv.own.matrix.t()
        elif member.model == "gat":
            heads = conv.sides[0]
            name, args = "GATConv", (len(heads.value.matrix), *heads.shape[::-1])
            state = {"lin.weight": heads.value.matrix.t(), "bias": hop.bias}
            state |= {"att_dst": heads.vectors[0][None], "att_src": heads.vectors[1][None]}
        else:
            name, args, state = "AGNNConv", (), {"beta": conv.beta}
        layer = getattr(nodewise.nn, name)(*args, **options)
        layer.load_state_dict(state)
        yield layer, name, tuple(args), options


def _linear(layer):
    linear = torch.nn.Linear(*layer.weight.matrix.shape)
    linear.load_state_dict({"weight": layer.weight.matrix.t(), "bias": layer.bias})
    return linear


def epoch_of(fitted, edge_index, library, *form, sparse=False):
    """A step that trains and validates once, and returns the outputs from before any step."""
    member, labels = fitted.predictor.members[0], fitted.labels
    network, matrix = member.network, fitted.inputs.features.matrix
    x = torch.tensor(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
    x = x.to_sparse_csr() if sparse else x
    shape = torch.empty(1).expand(
        len(x), member.settings["hidden"] * member.settings.get("heads", 1)
    )
    built = [library.layer_like(*spec, edge_index, shape, *form) for spec in layers_of(member)]
    ends = [_linear(network.stem), _linear(network.head)] if member.model == "agnn" else []
    modules = torch.nn.ModuleList([*ends, *(module for _, module in built)])
    if ends and network.hops[0].conv.fixed_beta is not None:
        built[0][1].requires_grad_(False)
    activation = functional.elu if member.model == "gat" else functional.relu

    def forward(training):
        if sparse:
            values = functional.dropout(x.values(), network.input_dropout, training)
            h = torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), values, x.shape)
        else:
            h = functional.dropout(x, network.input_dropout, training)
        h = ends[0](h).relu() if ends else h
        for number, (layer, _) in enumerate(built):
            if number and not ends:
                h = functional.dropout(activation(h), member.settings["dropout"], training)
            h = layer(h)
        return ends[1](functional.dropout(h, network.head_dropout, training)) if ends else h

    y = torch.tensor(labels.values)
    train, val = (
        torch.tensor(labels.train).nonzero()[:, 0],
        torch.tensor(labels.val).nonzero()[:, 0],
    )
    optimizer = torch.optim.Adam(modules.parameters(), member.recipe.lr, weight_decay=5e-4)
    with torch.no_grad():
        before = forward(False)[val]

    def step():
        optimizer.zero_grad()
        functional.cross_entropy(forward(True)[train], y[train]).backward()
        optimizer.step()
        with torch.no_grad():
            functional.cross_entropy(forward(False)[val], y[val]).item()
        return before

    return step
