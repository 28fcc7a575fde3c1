"""What a PyG user runs for a GCN on an .npz file: train and keep the best epoch, then use it.

``python pyg_script.py JOB GRAPH MODEL OUT NUMBER``: ``fit`` for NUMBER epochs, ``predict``,
``embed``, or ``explain`` the node NUMBER.
"""

import sys

import numpy as np
import torch
from scipy.sparse import csr_array
from torch.nn import functional
from torch_geometric.nn import GCNConv
from torch_geometric.utils import k_hop_subgraph, to_undirected


class GCN(torch.nn.Module):
    def __init__(self, inputs, outputs, cached=True):
        super().__init__()
        self.first = GCNConv(inputs, 16, cached=cached)
        self.second = GCNConv(16, outputs, cached=cached)

    def embed(self, x, edge_index):
        return self.first(self._dropped(x), edge_index).relu()

    def forward(self, x, edge_index):
        return self.second(self._dropped(self.embed(x, edge_index)), edge_index)

    def _dropped(self, x):
        if not x.is_sparse_csr:
            return functional.dropout(x, 0.5, self.training)
        values = functional.dropout(x.values(), 0.5, self.training)
        return torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), values, x.shape)


def trained(x, edges, y, train, val, epochs):
    model, best = GCN(x.shape[1], int(y.max()) + 1), np.inf
    first = {"params": model.first.parameters(), "weight_decay": 5e-4}
    optimizer = torch.optim.Adam([first, {"params": model.second.parameters()}], lr=0.01)
    for _ in range(epochs):
        optimizer.zero_grad()
        functional.cross_entropy(model.train()(x, edges)[train], y[train]).backward()
        optimizer.step()
        with torch.no_grad():
            loss = functional.cross_entropy(model.eval()(x, edges)[val], y[val]).item()
        if loss < best:
            best, state = loss, {name: t.clone() for name, t in model.state_dict().items()}
    model.load_state_dict(state)
    return model


def explained(model, x, edges, node):
    """GNNExplainer's mask over the links within two hops."""
    from torch_geometric.explain import Explainer, GNNExplainer

    nodes, edges, at, _ = k_hop_subgraph(node, 2, edges, True, len(x))
    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    explainer = Explainer(model, GNNExplainer(), "model", config, edge_mask_type="object")
    return explainer(x[nodes], edges, index=at).edge_mask


def run(job, source, model_file, out, number):
    data = np.load(source)
    if "x" in data:
        x = torch.tensor(data["x"]).float()
        x = (x - x.mean(0)) / x.std(0).clamp(min=1e-9)
    else:
        x = csr_array((data["x_data"], data["x_indices"], data["x_indptr"]), tuple(data["x_shape"]))
        x = functional.normalize(torch.tensor(x.toarray()).float(), p=1)
    edges = to_undirected(torch.tensor(data["edge_index"]).long())
    y = torch.tensor(data["y"]).long()
    if job == "fit":
        masks = (torch.tensor(np.atleast_2d(data[f"{part}_mask"])[0]) for part in ("train", "val"))
        model = trained(x, edges, y, *masks, int(number))
        torch.save(model.state_dict(), model_file)
    else:
        model = GCN(x.shape[1], int(y.max()) + 1, cached=False).eval()
        model.load_state_dict(torch.load(model_file, weights_only=True))
    if job == "explain":
        return np.savetxt(out, explained(model, x, edges, int(number)))
    with torch.no_grad():
        if job == "embed":
            return np.save(out, model.embed(x, edges))
        np.savetxt(out, model(x, edges).softmax(1), "%.9g", ",")


if __name__ == "__main__":
    run(*sys.argv[1:])
