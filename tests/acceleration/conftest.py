import pytest
import torch

from nodewise.acceleration import functions, size


@pytest.fixture(autouse=True)
def any_size(monkeypatch):
    """Seeded, and with the kernels serving the tests' small graphs."""
    monkeypatch.setattr(size, "MIN_EDGES", 1)
    monkeypatch.setattr(size, "MIN_VALUES", 1)
    for name in ("MIN_PRODUCT", "MIN_ROWS"):
        monkeypatch.setattr(functions, name, 1)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield
