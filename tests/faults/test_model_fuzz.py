"""A damaged model file gives a finite result or an InputError, and nothing else."""

import copy
from pathlib import Path

import numpy as np
import pytest

import nodewise as nw
from nodewise.cli import main
from nodewise.pipeline.file import read_model, write_model
from tests.graphs import communities, read

FOLDER = Path(__file__).parents[1] / "fixtures"
SHOP = {"nodes": FOLDER / "shop.nodes.csv", "edges": FOLDER / "shop.edges.csv"}
PLAIN = {"nodes": FOLDER / "nodes.csv", "edges": FOLDER / "edges.csv"}
MODELS = {"classifier": PLAIN, "embedder": PLAIN, "binary": SHOP, "amounts": SHOP, "topics": SHOP}
STRANGERS = [None, True, -1, 0, 3, 10**12, 0.5, 1e300, float("nan"), "", "x", [], [1], ["x"], {}]


def use(path, graph):
    try:
        model = nw.load(path)
        if model.kind == "embedder":
            assert np.isfinite(model.transform(graph)).all()
        else:
            assert np.isfinite(model.predict_table(graph)["confidence"]).all()
    except nw.InputError:
        return "refused"
    return "answered"


def places(tree, path=()):
    """The path of every value. Of a long list, just the first items."""
    keys = list(tree) if isinstance(tree, dict) else range(min(len(tree), 3))
    for key in keys:
        yield (*path, key)
        if isinstance(tree[key], dict | list):
            yield from places(tree[key], (*path, key))


def spoiled(value, rng):
    choices = [STRANGERS[rng.integers(len(STRANGERS))]]
    if isinstance(value, np.ndarray) and value.size:
        changed = value.copy()
        changed.flat[rng.integers(value.size)] = np.nan if value.dtype.kind == "f" else 120
        choices += [changed, value.ravel()[1:], value.T, value.astype(np.int8), value[None]]
    elif isinstance(value, list):
        choices += [value[1:], value * 2]
    elif isinstance(value, str) and value:
        at = rng.integers(len(value))
        choices += [value[:at], value[:at] + "9" + value[at + 1 :]]
    elif isinstance(value, int | float):
        choices += [value + 1, -value, value * 10**9]
    return choices[rng.integers(len(choices))]


def damaged_states(state, rng, count):
    paths = [path for path in places(state) if path[0] != "metrics"]
    for _ in range(count):
        *route, key = path = paths[rng.integers(len(paths))]
        parent = damaged = copy.deepcopy(state)
        for step in route:
            parent = parent[step]
        if rng.random() < 0.1:
            del parent[key]
            yield f"{path} removed", damaged
        else:
            parent[key] = spoiled(parent[key], rng)
            yield f"{path} = {str(parent[key])[:60]}", damaged


def saved_model(name, folder):
    """Its file, and a graph for it. A new fit has the members that format 1 lacked."""
    if name in MODELS:
        path = FOLDER / f"format-1.{name}.safetensors"
        return path, nw.load(path).read_graph(**MODELS[name])
    graph = read(*communities(known=0.15)[:2])
    nw.NodeClassifier().fit(graph, "label").save(folder / "new")
    return folder / "new", graph


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", [*MODELS, "new"])
def test_a_damaged_state_under_a_valid_checksum(name, tmp_path):
    (original, graph), outcomes = saved_model(name, tmp_path), set()
    for change, state in damaged_states(read_model(original), np.random.default_rng(0), 50):
        write_model(tmp_path / "model", state, overwrite=True)
        try:
            outcomes.add(use(tmp_path / "model", graph))
        except Exception as error:
            error.add_note(change)
            raise
    assert outcomes == {"refused", "answered"}


def test_damaged_bytes_are_refused_or_change_nothing(tmp_path):
    model, path = nw.load(FOLDER / "format-1.classifier.safetensors"), tmp_path / "model"
    graph, rng = model.read_graph(**PLAIN), np.random.default_rng(0)
    model.save(path)
    expected, content, refused = model.predict_proba(graph), path.read_bytes(), 0
    header = 8 + int.from_bytes(content[:8], "little")
    for attempt in range(300):
        damaged, at = bytearray(content), rng.integers(header if attempt % 2 else len(content))
        damaged[at] ^= 1 << rng.integers(8)
        path.write_bytes(content[:at] if attempt % 10 == 0 else damaged)
        try:
            found = nw.load(path).predict_proba(graph)
        except nw.InputError:
            refused += 1
        else:
            np.testing.assert_array_equal(found, expected)
    assert refused > 250


@pytest.mark.parametrize(("setting", "value"), [("layers", 10**9), ("hidden", 10**7)])
def test_a_small_edit_cannot_ask_for_a_huge_network(tmp_path, setting, value):
    state = read_model(FOLDER / "format-1.embedder.safetensors")
    state["embedding"]["member"]["settings"][setting] = value
    write_model(tmp_path / "model", state, overwrite=False)
    with pytest.raises(nw.InputError, match=r"it has \d+ layers|do not match its weights"):
        nw.load(tmp_path / "model")


def test_the_command_names_the_file_and_writes_nothing(tmp_path, capsys):
    state = read_model(FOLDER / "format-1.classifier.safetensors")
    state["predictor"]["blend"]["weights"] = [1.0]
    write_model(path := tmp_path / "model", state, overwrite=False)
    graph = [f"--{name}={file}" for name, file in PLAIN.items()]
    with pytest.raises(SystemExit, match="2"):
        main(["predict", str(path), *graph, f"--out={tmp_path / 'out.csv'}"])
    assert str(path) in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [path]


def test_a_wrong_call_is_not_blamed_on_the_file():
    with pytest.raises(TypeError):
        nw.load(FOLDER / "format-1.classifier.safetensors").predict(grape=1)
