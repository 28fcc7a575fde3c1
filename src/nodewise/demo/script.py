"""A PyTorch Geometric script, which trains one network with and without ``accelerate``."""

_SCRIPT = """\
import time

import torch
import torch.nn.functional as F
from torch_geometric.nn import GAT

import nodewise


def train(accelerated):
    torch.manual_seed(0)
    x, y = torch.randn(4000, 64), torch.randint(3, (4000,))
    edge_index = torch.randint(4000, (2, 60_000))
    model = GAT(64, 64, num_layers=2, out_channels=3, heads=8)
    if accelerated:
        nodewise.accelerate(model)  # the one new line
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    times = []
    for _ in range(5):
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x, edge_index), y)
        loss.backward()
        optimizer.step()
        times.append(time.perf_counter() - start)
    return loss.item(), 1000 * min(times)


(loss, epoch), (new_loss, new_epoch) = train(False), train(True)
print(f"Loss: {loss:.4f} with PyG alone, and {new_loss:.4f} accelerated.")
print(f"An epoch: {epoch:.0f} ms with PyG alone, and {new_epoch:.0f} ms accelerated.")
"""


def files() -> dict[str, list[str]]:
    return {"train.py": _SCRIPT.splitlines()}
