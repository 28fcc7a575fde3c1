import pytest
import torch

from nodewise.nn import Dropout, dropout


@pytest.mark.parametrize("shape", [(40_000,), (200, 200), (4, 100, 100)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64])
def test_it_drops_the_stated_share_and_scales_the_rest(shape, dtype):
    torch.manual_seed(0)
    x = torch.ones(shape, dtype=dtype, requires_grad=True)
    out = dropout(x, 0.75)
    assert out.dtype == dtype and out.unique().tolist() == [0, 4]
    assert (out == 0).double().mean() == pytest.approx(0.75, abs=0.01)
    expected = out.detach().clone()
    out.mul_(2).sum().backward()
    assert torch.equal(x.grad, 2 * expected) and (x == 1).all()


def test_torchs_seed_decides_the_draw():
    x, layer = torch.ones(50, 20), Dropout(0.5)
    torch.manual_seed(3)
    first, second = layer(x), layer(x)
    torch.manual_seed(3)
    assert torch.equal(layer(x), first) and not torch.equal(first, second)


def test_the_edge_cases_are_torchs():
    x = torch.ones(5, 3)
    assert torch.equal(Dropout(0.5).eval()(x), x) and torch.equal(dropout(x, 0.0), x)
    assert not dropout(x, 1.0).any() and dropout(x[:0]).shape == (0, 3)
    assert dropout(x, 0.5, inplace=True) is x
    with pytest.raises(ValueError, match="between 0 and 1"):
        dropout(x, 1.5)


def test_it_compiles_whole():
    out = torch.compile(Dropout(0.5), fullgraph=True, backend="aot_eager")(torch.ones(30, 30))
    assert out.unique().tolist() == [0, 2]
