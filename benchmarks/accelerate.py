"""PyG's own layers and scripts, with and without ``nodewise.accelerate``.

A layer's step is forward and backward at width 64. Ours is given an edge index, which it checks at
each call. PyG is given an edge index, and a CSR tensor wherever the layer takes one, normalised
beforehand if the layer allows. Molecule batches are new at every step, for both.
"""

import copy
import statistics
import time
from functools import partial
from itertools import cycle

import torch
from torch.nn import Linear, ReLU, Sequential, functional

import nodewise
from benchmarks import graphs
from benchmarks.harness import Unavailable, close, table

WIDTH, RELATIONS = 64, 4
MOLECULES = (8, 32, 128, 160)  # in a batch; each has 52 directed edges
_PRENORMALIZED = {"GCNConv": True, "APPNP": True, "LGConv": False}  # and whether it adds loops


def layers():
    """Each layer, and what it takes for each edge besides the graph."""
    from torch_geometric import nn

    def mlp():
        return Sequential(Linear(WIDTH, WIDTH), ReLU(), Linear(WIDTH, WIDTH))

    torch.manual_seed(0)
    return [
        (nn.GINConv(mlp()), None),
        (nn.GraphConv(WIDTH, WIDTH), None),
        (nn.APPNP(K=10, alpha=0.1), None),
        (nn.SGConv(WIDTH, WIDTH, K=2), None),
        (nn.LGConv(), None),
        (nn.RGCNConv(WIDTH, WIDTH, RELATIONS), "types"),
        (nn.TransformerConv(WIDTH, WIDTH // 8, heads=8), None),
        (nn.GINEConv(mlp()), "features"),
        (nn.GCNConv(WIDTH, WIDTH), None),
        (nn.SAGEConv(WIDTH, WIDTH), None),
        (nn.GATConv(WIDTH, WIDTH // 8, heads=8), None),
        (nn.EdgeConv(Linear(2 * WIDTH, WIDTH)), None),  # the kernels cannot sum its messages
        (nn.GIN(WIDTH, WIDTH, 3, dropout=0.0, norm="batch_norm"), None),  # a whole model
    ]


def main(bench):
    for layer, per_edge in layers():
        name = type(layer).__name__
        if bench.wants(title := f"{name}, Photo"):
            photo = graphs.load("amazon_photo")
            batch = _inputs(photo.num_nodes, torch.from_numpy(photo.edge_index), per_edge)
            ours = partial(_stepper, nodewise.accelerate(copy.deepcopy(layer)), [batch])
            peers = {"PyG": partial(_stepper, layer, [batch])}
            bench.compare(title, ours, peers | {"PyG CSR": partial(_with_csr, layer, batch)})
    for name, network in {"GCN": GCN, "GAT": GAT, "AGNN": AGNN}.items():
        if bench.wants(title := f"{name} script, Cora"):
            _compare_scripts(bench, title, network)
    rows = [
        [type(layer).__name__, *(_on_molecules(layer, per_edge, count) for count in MOLECULES)]
        for layer, per_edge in layers()
        if bench.wants(f"{type(layer).__name__}, molecules")
    ]
    if rows:
        print("\n" + table(["Speed-up", *(f"{count} molecules" for count in MOLECULES)], rows))


def _molecules(count, atoms=25):
    """Random trees with two more bonds each, listed both ways."""
    later = torch.cat([torch.arange(1, atoms), torch.tensor([atoms - 2, atoms - 1])])
    earlier = (torch.rand(count, len(later)) * later).long()
    ends = torch.stack([earlier, later.expand_as(earlier)]) + atoms * torch.arange(count)[:, None]
    return torch.cat([ends.flatten(1), ends.flatten(1).flip(0)], dim=1)


def _inputs(nodes, edge_index, per_edge):
    x, upstream = torch.randn(2, nodes, WIDTH).unbind()
    extra = []
    if per_edge == "types":
        extra = [torch.randint(RELATIONS, edge_index.shape[1:])]
    elif per_edge == "features":
        extra = [torch.randn(edge_index.shape[1], WIDTH, requires_grad=True)]
    return x.requires_grad_(), upstream, edge_index, extra


def _stepper(layer, batches):
    upcoming = cycle(batches)

    def step():
        x, upstream, graph, extra = next(upcoming)
        out = layer(x, graph, *extra)
        wanted = [x, *(t for t in extra if t.requires_grad), *layer.parameters()]
        return out.detach(), torch.autograd.grad(out, wanted, upstream)[0]

    return step


def _with_csr(layer, batch):
    from torch_geometric.nn.conv.gcn_conv import gcn_norm
    from torch_geometric.utils import to_torch_csr_tensor

    (x, upstream, edge_index, extra), layer, weights = batch, copy.deepcopy(layer), None
    if not getattr(layer, "fuse", True) or extra:  # a whole model leaves it to its layers
        raise Unavailable("this layer has no sparse product")
    if (loops := _PRENORMALIZED.get(type(layer).__name__)) is not None:
        edge_index, weights = gcn_norm(edge_index, num_nodes=len(x), add_self_loops=loops)
        layer.normalize = False
    matrix = to_torch_csr_tensor(edge_index.flip(0), weights, size=len(x))
    return _stepper(layer, [(x, upstream, matrix, extra)])


def _on_molecules(layer, per_edge, count):
    """The median ratio of steps taken in turn, which shows a difference of a few percent."""
    batches = [_inputs(25 * count, _molecules(count), per_edge) for _ in range(41)]
    faster = nodewise.accelerate(copy.deepcopy(layer))
    steps, ratios = [_stepper(faster, batches), _stepper(layer, batches)], []
    close(*(step() for step in steps))
    for turn in range(len(batches) - 1):
        seconds = {}
        for step in steps if turn % 2 else reversed(steps):
            start = time.perf_counter()
            step()
            seconds[step] = time.perf_counter() - start
        ratios.append(seconds[steps[1]] / seconds[steps[0]])
    return f"{statistics.median(ratios):.2f}x"


class GCN(torch.nn.Module):
    def __init__(self, nn, inputs, classes):
        super().__init__()
        self.first, self.second = nn.GCNConv(inputs, 16), nn.GCNConv(16, classes)

    def forward(self, x, edge_index):
        x = self.first(functional.dropout(x, 0.5, self.training), edge_index).relu()
        return self.second(functional.dropout(x, 0.5, self.training), edge_index)


class GAT(torch.nn.Module):
    def __init__(self, nn, inputs, classes):
        super().__init__()
        self.first = nn.GATConv(inputs, 8, heads=8, dropout=0.6)
        self.second = nn.GATConv(64, classes, concat=False, dropout=0.6)

    def forward(self, x, edge_index):
        x = functional.elu(self.first(functional.dropout(x, 0.6, self.training), edge_index))
        return self.second(functional.dropout(x, 0.6, self.training), edge_index)


class AGNN(torch.nn.Module):
    def __init__(self, nn, inputs, classes):
        super().__init__()
        self.embed, self.classify = Linear(inputs, 16), Linear(16, classes)
        self.first, self.second = nn.AGNNConv(requires_grad=False), nn.AGNNConv()

    def forward(self, x, edge_index):
        x = self.embed(functional.dropout(x, 0.5, self.training)).relu()
        x = self.second(self.first(x, edge_index), edge_index)
        return self.classify(functional.dropout(x, 0.5, self.training))


def _compare_scripts(bench, title, network):
    """An epoch is a step of Adam, then the accuracies. The untrained outputs must agree."""
    from torch_geometric import nn

    data = graphs.load("cora").to_pyg()
    x = functional.normalize(data.x, p=1)
    masks = [data[f"{part}_mask"].view(len(x), -1)[:, 0] for part in ("train", "val", "test")]
    y = data.y.long()

    def build(speed_up):
        torch.manual_seed(0)
        model = speed_up(network(nn, x.shape[1], int(y.max()) + 1))
        optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
        untrained = model.eval()(x, data.edge_index).detach()

        def epoch():
            optimizer.zero_grad()
            out = model.train()(x, data.edge_index)
            functional.cross_entropy(out[masks[0]], y[masks[0]]).backward()
            optimizer.step()
            with torch.no_grad():
                predicted = model.eval()(x, data.edge_index).argmax(1)
            for mask in masks:
                int((predicted[mask] == y[mask]).sum())
            return untrained

        return epoch

    bench.compare(title, partial(build, nodewise.accelerate), {"PyG": partial(build, lambda m: m)})
