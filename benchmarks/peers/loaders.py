"""PyG's and DGL's samplers and loaders. Every core computes, so none has worker processes."""

import numpy as np
import torch
from torch.nn import functional

from benchmarks.peers import dgl_layers


def _dgl_graph(data):
    dgl = dgl_layers.imported()
    # With 32-bit ids, the fused sampler of DGL 1.1.3 loses nodes from the second batch on.
    graph = dgl.graph(tuple(torch.from_numpy(data.edge_index)), num_nodes=data.num_nodes)
    return dgl, graph.formats("csc")


def pyg_sampler(data, batches, fanouts):
    from pyg_lib.sampler import neighbor_sample

    source, target = data.edge_index
    indptr = torch.from_numpy(np.searchsorted(target, np.arange(data.num_nodes + 1)))
    graph, options = (indptr, torch.from_numpy(source)), {"csc": True, "return_edge_id": False}
    seeds = torch.from_numpy(batches)
    return lambda: [
        len(neighbor_sample(*graph, rows, list(fanouts), **options)[2]) for rows in seeds
    ]


def dgl_sampler(data, batches, fanouts):
    dgl, graph = _dgl_graph(data)
    sampler, seeds = dgl.dataloading.NeighborSampler(fanouts[::-1]), torch.from_numpy(batches)
    return lambda: [len(sampler.sample_blocks(graph, rows)[0]) for rows in seeds]


def _epoch(loader, layers, lr, loss_of):
    optimizer = torch.optim.Adam(torch.nn.ModuleList(layers).parameters(), lr, fused=True)

    def step():
        losses = []
        for batch in loader:
            optimizer.zero_grad()
            (loss := loss_of(batch)).backward()
            optimizer.step()
            losses.append(loss.item())
        return np.mean(losses)

    return step


def _between(x):
    return functional.dropout(x.relu_(), 0.5)


def pyg_epoch(data, train, fanouts, batch, weights, lr):
    """Each layer is trimmed to the nodes and edges that later ones read."""
    import pyg_lib  # noqa: F401 - NeighborLoader's back end
    from torch_geometric.data import Data
    from torch_geometric.loader import NeighborLoader
    from torch_geometric.nn import SAGEConv

    x, y = torch.from_numpy(data.x), torch.from_numpy(data.y)
    graph = Data(x, torch.from_numpy(data.edge_index), y=y)
    loader = NeighborLoader(
        graph, list(fanouts), torch.from_numpy(train), batch_size=batch, shuffle=True
    )
    layers = [SAGEConv(*own.shape[::-1]) for _, own in weights]
    for layer, (near, own) in zip(layers, weights, strict=True):
        layer.load_state_dict(
            {"lin_l.weight": near, "lin_l.bias": torch.zeros(len(own)), "lin_r.weight": own}
        )

    def loss_of(sample):
        h, nodes, edges = (
            sample.x,
            np.cumsum(sample.num_sampled_nodes),
            np.cumsum(sample.num_sampled_edges),
        )
        for hop, layer in zip(reversed(range(len(layers))), layers, strict=True):
            h = layer((h, h[: nodes[hop]]), sample.edge_index[:, : edges[hop]])
            h = _between(h) if hop else h
        return functional.cross_entropy(h, sample.y[: sample.batch_size])

    return _epoch(loader, layers, lr, loss_of)


def dgl_epoch(data, train, fanouts, batch, weights, lr):
    dgl, graph = _dgl_graph(data)
    x, y = torch.from_numpy(data.x), torch.from_numpy(data.y)
    sampler, seeds = dgl.dataloading.NeighborSampler(fanouts[::-1]), torch.from_numpy(train)
    loader = dgl.dataloading.DataLoader(graph, seeds, sampler, batch_size=batch, shuffle=True)
    layers = [dgl.nn.SAGEConv(*own.shape[::-1], "mean") for _, own in weights]
    for layer, (near, own) in zip(layers, weights, strict=True):
        layer.load_state_dict(
            {"fc_neigh.weight": near, "fc_self.bias": torch.zeros(len(own)), "fc_self.weight": own}
        )

    def loss_of(sample):
        sources, targets, blocks = sample
        h = x.index_select(0, sources)
        for layer, block in zip(layers, blocks, strict=True):
            h = layer(block, h)
            h = h if layer is layers[-1] else _between(h)
        return functional.cross_entropy(h, y.index_select(0, targets))

    return _epoch(loader, layers, lr, loss_of)
