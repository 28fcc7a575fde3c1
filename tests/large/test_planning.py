import numpy as np
import pandas as pd
import pytest
import torch

import nodewise as nw
from nodewise.cli import main
from nodewise.features.encoder import Encoder
from nodewise.graph.sampling import Sampler
from nodewise.models.recipe import Recipe, in_steps
from nodewise.options.running import fanout_list, memory_bytes
from nodewise.training.footprint import Footprint
from nodewise.training.memory import Budget, total_memory
from tests.graphs import communities, of_edges, read


def test_sizes_and_fanouts_as_people_type_them():
    sizes = {"8GB": 8e9, "1.5 g": 1.5e9, "512MiB": 2**29, "300m": 3e8, 10**9: 1e9}
    assert {given: memory_bytes(given) for given in sizes} == sizes
    assert fanout_list("25, 10") == fanout_list([25, 10]) == fanout_list("[25 10]") == (25, 10)
    assert fanout_list("All,-1,3") == (None, None, 3) and fanout_list(7) == (7,)
    for bad in ("8", 8, "0GB", "-1GB", "lots", float("nan")):
        with pytest.raises(nw.InputError, match="--memory"):
            memory_bytes(bad)
    for bad in ("", "0", "2.5", "-2", [], "ten"):
        with pytest.raises(nw.InputError, match="--fanout"):
            fanout_list(bad)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "6000000", "memory.max": "9000000"}),
        ("3:cpu:/x\n2:memory:/docker/1", {"memory/memory.limit_in_bytes": "6000000"}),
    ],
)
def test_a_containers_limit_is_shared_by_its_processes(tmp_path, monkeypatch, membership, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    assert total_memory(torch.device("cpu"), tmp_path) == 3_000_000


def test_the_default_batch_shrinks_to_fit_but_one_asked_for_stands():
    graph = of_edges(100_000, [(n, n // 2) for n in range(100_000)])
    heavy = Footprint(source=0, target=8e6)
    sizes = [Budget(gb << 30, footprint=heavy).batch(graph.topology, 1) for gb in (64, 4)]
    assert sizes == [512, 128]
    assert Budget(1, batch_size=900, footprint=heavy).batch(graph.topology, 1) == 900
    assert Budget(fanout=(7, None)).fanouts(3) == (7, None, None)


def test_default_epochs_fall_as_steps_rise():
    recipe = Recipe(epochs=1000, patience=100)
    found = [in_steps(recipe, steps) for steps in (1, 50, 10_000)]
    assert [(r.epochs, r.patience) for r in found] == [(1000, 100), (100, 10), (10, 3)]


@pytest.mark.parametrize(("memory", "said"), [(None, "the whole graph, in"), ("50kB", "of 50 kB")])
def test_fit_says_which_way_it_trains(memory, said, capsys):
    model = nw.NodeClassifier(model="gcn", epochs=2, memory=memory, verbose=True)
    model.fit(read(*communities()[:2]), "label")
    assert said in capsys.readouterr().err and model.metrics_["sampled"] == bool(memory)
    assert model.metrics_["candidates"][0]["epochs"] == 2


@pytest.mark.parametrize("words", [False, True])
def test_bounded_and_partial_predictions_equal_the_plain_one(
    tmp_path, monkeypatch, small_pieces, words
):
    monkeypatch.chdir(tmp_path)
    nodes = communities(1500)[0]
    if words:
        nodes["colour"] = [f"shade {n % 60}" for n in range(len(nodes))]
    nodes.loc[:20, ["x", "y", "colour"]] = None
    nodes.to_csv("nodes.csv", index=False)
    pd.DataFrame({"src": nodes.id[:-1].values, "dst": nodes.id[1:].values}).to_csv("edges.csv")

    def run(command):
        with pytest.raises(SystemExit, match="0"):
            main(command.split())

    run("prepare --nodes nodes.csv --edges edges.csv --out store")
    run("fit --graph store --target label --model gcn --epochs 3 --out run")
    assert nw.load("run").predictor_.preprocessor.encoder.sparse == words
    run("predict run --graph store --memory 1kB --out bounded.csv")
    encoded, blocks, encode, block = [], [], Encoder.transform, Sampler.block
    monkeypatch.setattr(Encoder, "transform", lambda *a: encoded.extend(a[2]) or encode(*a))
    monkeypatch.setattr(Sampler, "block", lambda *a: blocks.extend(a[1]) or block(*a))
    run("predict run --graph store --only n700,n5 --out only.csv")
    run("predict run --graph store --only n700,n5 --memory 1kB --out both.csv")
    assert set(encoded) == {*range(3, 8), *range(698, 703)}
    assert set(blocks) == {4, 5, 6, 699, 700, 701}
    plain = pd.read_csv("run/predictions.csv")
    assert "no_evidence" in set(plain.status)
    for name, rows in (("bounded", plain.index), ("only", [700, 5]), ("both", [700, 5])):
        found, expected = pd.read_csv(f"{name}.csv"), plain.loc[rows]
        assert found.status.tolist() == expected.status.tolist()
        np.testing.assert_allclose(found.filter(like="p_"), expected.filter(like="p_"), atol=1e-6)
