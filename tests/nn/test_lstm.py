import numpy as np
import pytest
import torch

from nodewise.nn.lstm import lstm_aggregate
from nodewise.ops.adjacency import Adjacency


@pytest.fixture(params=[1, 2])
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(before)


def one_row_at_a_time(lstm, adj, x):
    lists = np.split(adj.indices.astype(np.int64), adj.indptr[1:-1])
    zero = x.new_zeros(lstm.hidden_size)
    return torch.stack([lstm(x[row])[0][-1] if len(row) else zero for row in lists])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("rows", "edges", "hidden"), [(9, 14, 5), (150, 500, 37), (1, 400, 16), (40, 200, 70)]
)
def test_matches_torch_on_uneven_degrees(rows, edges, hidden, dtype, threads, device, monkeypatch):
    monkeypatch.setattr("nodewise.nn.lstm._GROUP", 20)
    monkeypatch.setattr("nodewise.nn.lstm._WAVE", 70)
    monkeypatch.setattr(torch.backends.cudnn, "enabled", False)  # it rounds to TF32
    rng = np.random.default_rng(0)
    targets = (rng.random(edges) ** 3 * rows).astype(int)
    adj = Adjacency.from_edges(rng.integers(20, size=edges), targets, (rows, 20))
    lstm = torch.nn.LSTM(6, hidden, bias=hidden != 16).to(device, dtype)
    x, upstream = (torch.randn(shape).to(device, dtype) for shape in ((20, 6), (rows, hidden)))
    x[0] *= 300  # saturates the gates
    inputs = [x.requires_grad_(), *lstm.parameters()]
    ours, theirs = (
        [out, *(torch.autograd.grad(out, inputs, upstream, retain_graph=True) for _ in range(2))]
        for out in (lstm_aggregate(lstm, adj, x), one_row_at_a_time(lstm, adj, x))
    )
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-4)


def test_no_edges_gives_zeros_and_zero_gradients():
    lstm = torch.nn.LSTM(3, 4)
    nothing = np.empty(0, int)
    out = lstm_aggregate(lstm, Adjacency.from_edges(nothing, nothing, (5, 2)), torch.ones(2, 3))
    out.sum().backward()
    assert out.shape == (5, 4)
    assert not out.any()
    assert not any(parameter.grad.any() for parameter in lstm.parameters())
