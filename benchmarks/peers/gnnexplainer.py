"""PyG's GNNExplainer on a fitted two-layer GCN of ours."""

import time

import numpy as np
import torch
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.nn import SimpleConv
from torch_geometric.utils import k_hop_subgraph


class SameGCN(torch.nn.Module):
    """Takes ``X W0``, and the whole graph's normalisation, so that a subgraph gives its answers."""

    def __init__(self, predictor):
        super().__init__()
        self.hops, self.blend = predictor.members[0].network.hops, predictor.blend
        self.conv = SimpleConv("sum")

    def forward(self, x, edge_index, weight, own):
        first, second = self.hops
        h = (self.conv(x, edge_index, weight) + own * x + first.bias.detach()).relu()
        h = h @ second.conv.neighbors[0].matrix.detach()
        scores = self.conv(h, edge_index, weight) + own * h + second.bias.detach()
        return scores * self.blend.weights[0]


def gnnexplainer(fitted):
    """A function from a node and its probabilities to its ranked links and the CPU seconds."""
    model = SameGCN(fitted.predictor)
    first = model.hops[0].conv.neighbors[0].matrix.detach().numpy()
    x = torch.from_numpy(fitted.inputs.features.matrix @ first)
    matrix = fitted.inputs.topology.rule("symmetric", "added")[0].to_scipy().tocoo()
    own, links = torch.from_numpy(matrix.diagonal())[:, None], matrix.row != matrix.col
    edge_index = torch.from_numpy(np.stack([matrix.col, matrix.row])[:, links]).long()
    weight = torch.from_numpy(matrix.data[links])
    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    explainer = Explainer(model, GNNExplainer(), "model", config, edge_mask_type="object")

    def explain(node, probabilities):
        nodes, edges, at, kept = k_hop_subgraph(int(node), 2, edge_index, True, len(x))
        given = {"weight": weight[kept], "own": own[nodes]}
        same = model(x[nodes], edges, **given)[at[0]].softmax(0).numpy()
        assert np.allclose(same, probabilities, atol=1e-4), "the two networks differ"
        torch.manual_seed(0)
        start = time.process_time()
        mask = explainer(x[nodes], edges, index=at, **given).edge_mask
        seconds = time.process_time() - start
        # A link ranks by the higher of its two directions.
        pairs = nodes[edges[:, mask.argsort(descending=True, stable=True)]].T.tolist()
        return list(dict.fromkeys(tuple(sorted(pair)) for pair in pairs)), seconds

    return explain
