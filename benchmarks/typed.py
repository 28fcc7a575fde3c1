"""An epoch of typed GraphSAGE on the whole graph: forward, backward and Adam, without dropout.

Every contender has a linear layer for each table, two hops of width 64 and a linear head, with the
same weights. The last hop computes only the target's table. PyG is given edge lists, and then
sparse matrices; the peers get bags of words as sparse matrices too. The generated graph has
customers, products and shops, and two tables of edges, each followed both ways.
"""

import warnings

import numpy as np
import pandas as pd
import torch
from torch import nn

import nodewise as nw
from benchmarks import graphs
from benchmarks.peers.dgl_layers import imported
from nodewise.graph.typed import receiver, sender
from nodewise.models.inputs import Context
from nodewise.ops.pool import reusing_memory
from nodewise.training.typed_batches import typed_batch
from nodewise.training.typed_inputs import TypedInputs

WIDTH = 64


def generated(edges):
    rng, tables, schema = np.random.default_rng(0), {}, {}
    counts = {"customers": edges // 20, "products": edges // 40, "shops": edges // 400}
    for name, count in counts.items():
        columns = rng.normal(size=(count, 32)).astype(np.float32)
        tables[name] = pd.DataFrame(columns).add_prefix("x").assign(id=np.arange(count))
        schema[name] = {"pkey": "id"}
    tables["customers"]["kind"] = rng.choice(list("abcdefgh"), counts["customers"])
    for name, other, share in (("bought", "products", 0.75), ("visited", "shops", 0.25)):
        rows = int(edges * share)
        popular = (counts[other] * rng.random(rows) ** 2).astype(int)
        who = rng.integers(counts["customers"], size=rows)
        tables[name] = pd.DataFrame({"customer": who, "what": popular})
        schema[name] = {"fkeys": {"customer": "customers", "what": other}}
    return nw.read_graph(tables=tables, schema={"tables": schema}), "customers.kind"


def acm():
    return nw.read_graph(tables=graphs.SHARED.parent / "tables/acm"), "papers.area"


class Case:
    def __init__(self, graph, target):
        settings = {"hidden": WIDTH, "dropout": 0.0, "input_dropout": 0.0, "verbose": False}
        model = nw.NodeClassifier(model="sage", epochs=0, **settings).fit(graph, target)
        predictor = model._predictor()
        self.network = network = predictor.members[0].network
        for parameter in network.parameters():
            nn.init.normal_(parameter, std=0.1)
        self.initial = {name: value.clone() for name, value in network.state_dict().items()}
        self.typed = TypedInputs.of(predictor.inputs(graph, None), network.schema)
        self.root, self.links = network.schema.root, network.schema.links
        self.truth = torch.randint(predictor.task.width, (self.typed.inputs.count,))

    def epoch(self, forward, parameters):
        optimizer = torch.optim.Adam(parameters, lr=1e-3, fused=True)

        def step():
            optimizer.zero_grad()
            outputs = forward()
            nn.functional.cross_entropy(outputs, self.truth).backward()
            optimizer.step()
            return outputs.detach().clone()

        return step

    def ours(self):
        network = self.network
        batch = typed_batch(self.typed, np.arange(len(self.truth)), [None, None], True)
        step = self.epoch(
            lambda: network.run(batch.x, batch.graph, Context()), network.parameters()
        )
        return step

    def kind(self, link):
        return sender(link), f"link{self.links.index(link)}", receiver(link)

    def peer(self, hop_of, edges):
        """``hop_of`` makes a hop from each kind of link's neighbour matrix, own matrix and bias."""
        network, weights = self.network, self.initial
        x = {table: _tensor(self.typed.table(table).matrix(True)) for table in network.stages[0]}
        names = ["stem", *(f"other_stems.{at}" for at in range(len(x) - 1))]
        ends = nn.ParameterList(
            weights[f"{name}.{part}"].clone()
            for name in [*names, "head"]
            for part in ("weight.matrix", "bias")
        )
        hops = nn.ModuleList()
        for hop, tables in enumerate(network.stages[1:]):
            parts = {}
            for number, table in enumerate(tables):
                into, name = network.schema.into(table), f"hops.{hop}.{number}"
                own, bias = weights[f"{name}.conv.own.matrix"], weights[f"{name}.bias"]
                for at, link in enumerate(into):
                    matrix = weights[f"{name}.conv.links.{at}.weight.matrix"]
                    parts[self.kind(link)] = (
                        matrix.T,
                        *((own.T, bias) if at == 0 else (None,) * 2),
                    )
            hops.append(hop_of(parts))

        def forward():
            h = {t: (x[t] @ ends[2 * at] + ends[2 * at + 1]).relu() for at, t in enumerate(x)}
            for hop in hops:
                h = {table: state.relu() for table, state in hop(h, edges).items()}
            return h[self.root] @ ends[-2] + ends[-1]

        return self.epoch(forward, [*ends, *hops.parameters()])

    def pairs(self, link):
        adj = self.typed.links[link].adjacency
        return torch.tensor(np.stack([adj.indices, adj.targets()]), dtype=torch.int64)

    def pyg(self, sparse):
        edges = {}
        for link in self.links:
            adj = self.typed.links[link].adjacency
            edges[self.kind(link)] = _tensor(adj.to_scipy()) if sparse else self.pairs(link)
        return self.peer(PygHop, edges)

    def dgl(self):
        pairs = {self.kind(link): tuple(self.pairs(link).int()) for link in self.links}
        graph = imported().heterograph(pairs, self.typed.sampler.lengths)
        graph.create_formats_()
        return self.peer(DglHop, graph)


def _tensor(matrix):
    if isinstance(matrix, np.ndarray):
        return torch.tensor(matrix)
    parts = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data
    return torch.sparse_csr_tensor(*map(torch.tensor, parts), matrix.shape)


class PygHop(nn.Module):
    """``to_hetero`` of one SAGEConv. Only one kind of link into a table keeps a root weight."""

    def __init__(self, parts):
        from torch_geometric.nn import SAGEConv, to_hetero

        class One(nn.Module):
            def __init__(self):
                super().__init__()
                self.conv = SAGEConv(WIDTH, WIDTH)

            def forward(self, x, edge_index):
                return self.conv(x, edge_index)

        super().__init__()
        self.tables = sorted({table for kind in parts for table in kind[::2]})
        self.typed = to_hetero(One(), (self.tables, list(parts)), aggr="sum")
        for kind, (matrix, own, bias) in parts.items():
            conv = self.typed.conv["__".join(kind)]
            conv.lin_l.weight.data, conv.root_weight = matrix.contiguous().clone(), own is not None
            conv.lin_l.bias = None if bias is None else nn.Parameter(bias.clone())
            if own is not None:
                conv.lin_r.weight.data = own.contiguous().clone()

    def forward(self, h, edges):
        return {table: out for table, out in self.typed(h, edges).items() if out is not None}


class DglHop(nn.Module):
    """HeteroGraphConv of mean GraphConvs, beside one matrix for each table's own state."""

    def __init__(self, parts):
        from dgl.nn import GraphConv, HeteroGraphConv

        super().__init__()
        convs, self.own = {}, nn.ModuleDict()
        for (_, name, table), (matrix, own, bias) in parts.items():
            convs[name] = GraphConv(WIDTH, WIDTH, "right", bias=False, allow_zero_in_degree=True)
            convs[name].weight.data = matrix.T.contiguous().clone()
            if own is not None:
                self.own[table] = nn.Linear(WIDTH, WIDTH)
                self.own[table].load_state_dict({"weight": own, "bias": bias})
        self.typed, self.kinds, self.graph = HeteroGraphConv(convs), list(parts), None

    def forward(self, h, graph):
        if self.graph is None:
            self.graph = graph.edge_type_subgraph(self.kinds)
        return {t: out + self.own[t](h[t]) for t, out in self.typed(self.graph, h).items()}


def main(bench):
    warnings.simplefilter("ignore")
    edges = int(2_000_000 * bench.args.scale)
    cases = {f"{count:,} edges": lambda n=count: generated(n) for count in (edges // 10, edges)}
    for name, make in {"ACM": acm, **cases}.items():
        if bench.wants(name):
            case = Case(*make())
            peers = {
                "PyG": lambda case=case: case.pyg(False),
                "PyG, CSR": lambda case=case: case.pyg(True),
                "DGL": case.dgl,
            }
            with reusing_memory():  # as in the training loop; it does not touch the peers
                bench.compare(f"Typed GraphSAGE, {name}", case.ours, peers)
