"""What a PyG user runs for a GCN on an .npz file: train, keep the best epoch, write predictions.

``python pyg_script.py fit|predict GRAPH MODEL OUT``
"""

import sys

import numpy as np
import torch
from scipy.sparse import csr_array
from torch.nn import functional
from torch_geometric.nn import GCNConv
from torch_geometric.utils import to_undirected

job, source, model_file, out = sys.argv[1:]
data = np.load(source)
x = csr_array((data["x_data"], data["x_indices"], data["x_indptr"]), tuple(data["x_shape"]))
x = functional.normalize(torch.tensor(x.toarray()).float(), p=1)
edges, y = to_undirected(torch.tensor(data["edge_index"]).long()), torch.tensor(data["y"]).long()
train, val = torch.tensor(data["train_mask"]), torch.tensor(data["val_mask"])
first, second = GCNConv(x.shape[1], 16, cached=True), GCNConv(16, int(y.max()) + 1, cached=True)
model = torch.nn.ModuleList([first, second])


def forward(training):
    h = first(functional.dropout(x, 0.5, training), edges).relu()
    return second(functional.dropout(h, 0.5, training), edges)


if job == "fit":
    groups = [{"params": first.parameters(), "weight_decay": 5e-4}, {"params": second.parameters()}]
    optimizer, best = torch.optim.Adam(groups, lr=0.01), np.inf
    for _ in range(200):
        optimizer.zero_grad()
        functional.cross_entropy(forward(True)[train], y[train]).backward()
        optimizer.step()
        with torch.no_grad():
            loss = functional.cross_entropy(forward(False)[val], y[val]).item()
        if loss < best:
            best, state = loss, {name: t.clone() for name, t in model.state_dict().items()}
    torch.save(state, model_file)
model.load_state_dict(torch.load(model_file, weights_only=True))
with torch.no_grad():
    np.savetxt(out, forward(False).softmax(1), delimiter=",")
