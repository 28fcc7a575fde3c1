"""Accelerated models among the tools of torch and PyG."""

import copy
import io
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.nn import functional
from torch.nn.utils import prune
from torch.utils.checkpoint import checkpoint

from nodewise import accelerate
from nodewise.acceleration import restore, routes
from tests.acceleration.compare import assert_close, compare, results
from tests.nn.parity import features, pyg, random_edges

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
FAST = ["fused", "aggregation"]


class Net(torch.nn.Module):
    def __init__(self, inputs=5):
        super().__init__()
        self.first, self.second = pyg.SAGEConv(inputs, 6), pyg.GraphConv(6, 3)

    def forward(self, x: torch.Tensor, edge_index: torch.Tensor) -> torch.Tensor:
        return self.second(self.first(x, edge_index).tanh(), edge_index)


def paths(model):
    return [route.path for route in routes(model).values()]


@pytest.fixture
def models():
    plain = Net()
    return accelerate(copy.deepcopy(plain)), plain


@pytest.fixture
def given():
    return features(), random_edges()


def test_the_modules_stay_pygs_and_it_can_be_undone(given):
    model, other = Net(), Net()
    before = repr(model), list(model.state_dict()), [set(vars(m)) for m in model.modules()]
    assert accelerate(accelerate(model)) is model
    assert paths(model) == ["not called"] * 2
    model(*given), other(*given)
    assert (paths(model), paths(other)) == (FAST, ["PyG"] * 2)
    assert type(model.first) is pyg.SAGEConv
    assert (repr(model), list(model.state_dict())) == before[:2]
    assert [set(vars(m)) for m in restore(model).modules()] == before[2]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_copies_are_accelerated_and_independent(duplicate, given):
    model = accelerate(Net())
    expected, twin, original = results(model, *given), duplicate(model), weakref.ref(model)
    del model
    assert original() is None
    assert_close(results(twin, *given), expected)
    assert paths(twin) == FAST


def test_shallow_copies_do_not_call_the_original(given):
    layer = accelerate(pyg.SimpleConv())
    for twin in (copy.copy(layer), layer._replicate_for_data_parallel()):
        twin.flow = "target_to_source"
        torch.testing.assert_close(twin(*given), layer(given[0], given[1].flip(0)))


def test_threads(models):
    cases = [(features(), random_edges()) for _ in range(40)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda case: models[0](*case), cases))
    torch.testing.assert_close(found, [models[1](*case) for case in cases])


def test_an_unknown_version_is_declined(monkeypatch, given):
    saved = pickle.dumps(accelerate(Net()))
    monkeypatch.setattr("torch_geometric.__version__", "3.0.0")
    with pytest.warns(UserWarning, match=r"3\.0\.0"):
        declined = accelerate(Net())
    for model in (declined, pickle.loads(saved)):
        model(*given)
        assert all(path == "PyG" and "3.0.0" in reason for path, reason in routes(model).values())


@pytest.mark.parametrize("first", [False, True])
def test_to_hetero(first):
    x = {"a": features(23, 5), "b": features(11, 4)}
    edges = {("a", "to", "b"): random_edges(23, 11), ("b", "to", "a"): random_edges(11, 23)}
    found = []
    for speed_up in (lambda model: model, accelerate):
        torch.manual_seed(0)
        model = pyg.to_hetero(speed_up(Net(-1)) if first else Net(-1), (list(x), list(edges)))
        model = model if first else speed_up(model)
        model(x, edges)  # which sizes the lazy layers
        found.append(results(model, x, edges))
    assert_close(*found)
    for twin in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert_close(results(twin, x, edges), found[0])
        assert paths(twin) == ["fused"] * 2 + ["aggregation"] * 2


@pytest.mark.parametrize("name", ["GCN", "GraphSAGE", "GAT", "GIN"])
def test_ready_made_models(name, given):
    assert "PyG" not in compare(getattr(pyg, name)(5, 8, 2, norm="batch_norm", jk="cat"), *given)


def test_explainer(models, given):
    from torch_geometric.explain import Explainer, GNNExplainer, fidelity

    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    found = []
    for model in models:
        torch.manual_seed(0)
        explainer = Explainer(model, GNNExplainer(5), "model", config, edge_mask_type="object")
        explanation = explainer(given[0].detach(), given[1])
        found.append([explanation.edge_mask, torch.tensor(fidelity(explainer, explanation))])
    assert_close(*found)
    models[0](*given)
    assert paths(models[0]) == FAST


@pytest.mark.parametrize(
    "hook",
    [
        lambda conv: conv.register_message_forward_hook(lambda _, given, out: out.sin()),
        lambda conv: conv.register_aggregate_forward_hook(lambda _, given, out: out.sin()),
        lambda conv: conv.register_propagate_forward_hook(lambda _, given, out: out.sin()),
        lambda conv: conv.register_forward_hook(lambda _, given, out: out.sin()),
        lambda conv: prune.l1_unstructured(list(conv.children())[1], "weight", 0.5),
    ],
)
def test_hooks(hook, models, given):
    for model in models:
        hook(model.first), hook(model.second)
    assert_close(*(results(model, *given) for model in models))
    assert paths(models[0]) == ["PyG"] * 2


@pytest.mark.parametrize(
    "convert",
    [
        lambda model, given: torch.jit.script(model),
        torch.jit.trace,
        lambda model, given: torch.export.export(model, given).module(),
        lambda model, given: torch.compile(model, backend="aot_eager", fullgraph=True),
        lambda model, given: model.compile(backend="eager") or model,
    ],
    ids=["script", "trace", "export", "compile", "compile in place"],
)
def test_converted_models_serve_another_graph(convert, models, given):
    converted, other = convert(models[0], given), (features(), random_edges())
    assert_close(results(converted, *other), results(models[1], *other))


def test_onnx_export(models, given):
    reference = pytest.importorskip("onnx.reference")
    file, x, edges = io.BytesIO(), features().detach(), random_edges()
    torch.onnx.export(models[0], given, file, input_names=["x", "edges"], dynamo=False)
    inputs = {"x": x.numpy(), "edges": edges.numpy()}
    (out,) = reference.ReferenceEvaluator(file.getvalue()).run(None, inputs)
    assert_close([torch.tensor(out)], [models[1](x, edges).detach()])


def test_torch_func_and_second_derivatives(models, given):
    (x, edges), batch, found = given, torch.randn(2, 23, 5), []
    for model in models:

        def call(x, model=model):
            return model(x, edges)

        doubled = {name: 2 * value for name, value in model.named_parameters()}
        (slope,) = torch.autograd.grad(call(x).square().sum(), x, create_graph=True)
        outputs = [
            torch.func.grad(lambda x: call(x).square().sum())(x),
            torch.func.vmap(call)(batch),
            torch.func.jvp(call, (x,), (batch[0],))[1],
            torch.func.functional_call(model, doubled, given),
            torch.autograd.grad(slope.square().sum(), x)[0],
        ]
        found.append([out.detach() for out in outputs])
    assert_close(*found)


class Dropping(torch.nn.Module):
    def __init__(self, run):
        super().__init__()
        self.run = run

    def forward(self, x):
        return self.run(lambda x: functional.dropout(x, 0.25, self.training) * x, x)


def test_dropout_is_ours_within_the_model_only():
    import nodewise.nn

    model, ones = accelerate(Dropping(lambda f, x: f(x))), torch.ones(200, 100)
    drawn = []
    for drop in (
        model,
        lambda x: nodewise.nn.dropout(x, 0.25),
        lambda x: functional.dropout(x, 0.25),
    ):
        torch.manual_seed(0)
        drawn.append(drop(ones))
    assert torch.equal(drawn[0], drawn[1])
    assert not torch.equal(drawn[0], drawn[2])
    assert torch.equal(model.eval()(ones), ones)


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_drops_the_same_values_both_times(reentrant):
    model = accelerate(Dropping(lambda f, x: checkpoint(f, x, use_reentrant=reentrant)))
    x = torch.ones(200, 100, requires_grad=True)
    out = model(x)
    out.sum().backward()
    torch.testing.assert_close(x.grad, 2 * out)


def test_the_size_of_the_graph_decides_the_path(monkeypatch, models, given):
    monkeypatch.undo()
    models[0](*given)
    assert all("too small" in route.reason for route in routes(models[0]).values())
    assert compare(models[1], features(3000), torch.randint(3000, (2, 9000))) == FAST


def test_other_types_take_pygs_path(models, given):
    with torch.autocast("cpu"):
        assert compare(models[1], *given) == ["PyG"] * 2
    assert compare(models[1].double(), features(dtype=torch.float64), given[1]) == ["PyG"] * 2
