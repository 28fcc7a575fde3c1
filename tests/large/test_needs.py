"""What a plan counts. ``benchmarks/memory.py`` sets the sums beside real peaks."""

import numpy as np
import pandas as pd
import psutil
import pytest
import torch

import nodewise as nw
from nodewise.features.encoder import Encoder
from nodewise.members.network import settings_of
from nodewise.models import NETWORKS
from nodewise.options.columns import FeatureOptions
from nodewise.pipeline.needs import Needs
from nodewise.training.footprint import Footprint, network_footprint
from nodewise.training.loop import Trainer
from nodewise.training.memory import total_memory
from tests.graphs import communities, of_edges, read

CPU = torch.device("cpu")


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(Trainer, "__init__", lambda *_: pytest.fail("it began to train"))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    ("model", "given"),
    [
        ("gcn", {"layers": 6}),
        ("gcn", {"layers": 6, "residual": True, "depth": 3}),
        ("gln", {"layers": 4}),
        ("agnn", {}),
        ("gat", {"layers": 4, "attention_score": "dot", "output_heads": 3}),
        ("sage", {"layers": 5}),
        ("sage", {"aggregator": "lstm"}),
        ("sage", {"aggregator": "max-pool", "layers": 3}),
    ],
)
def test_the_weights_are_counted_about_right(model, given, directed):
    settings = settings_of(model) | given | {"hidden": 48, "outputs": 30, "directed": directed}
    true = sum(4 * p.numel() for p in NETWORKS[model](inputs=70, **settings).parameters())
    counted = network_footprint(settings, 70, 280, 1 + directed, CPU).weights
    assert 0.8 * true <= counted <= 3.1 * true


@pytest.mark.parametrize("model", ["gcn", "auto"])
def test_too_many_classes_for_the_memory_are_refused_before_training(no_training, model):
    ids = np.arange(24_000)
    nodes = pd.DataFrame({"id": ids, "x": ids % 7 / 3, "label": [f"c{n % 4000}" for n in ids]})
    graph = read(nodes, pd.DataFrame({"source": ids[1:], "target": ids[:-1]}))
    with pytest.raises(nw.InputError, match=r"for each class.*there is 1\.0 GB"):
        nw.NodeClassifier(model=model, memory="1GB").fit(graph, "label")


def test_too_many_weights_are_refused_before_training(no_training):
    model = nw.NodeClassifier(model="gcn", hidden=16_000, layers=200)
    with pytest.raises(nw.InputError, match=r"weights.*Lower --hidden"):
        model.fit(read(*communities()[:2]), "label")


@pytest.mark.parametrize(
    ("pairs", "reached"),
    [
        ([(n, n + 1) for n in range(99)], [1, 3, 5, 7]),
        ([(0, n) for n in range(1, 100)], [1, 100, 100, 100]),  # a hub's hop takes the whole graph
    ],
)
def test_only_nodes_within_reach_of_the_labels_count(pairs, reached):
    needs = Needs(of_edges(100, pairs).topology, Footprint(hops=3), np.array([50]), 0, 0)
    assert needs._reached() == reached


def test_tables_count_in_memory_but_not_in_a_store(tmp_path):
    nodes, edges, _ = communities()
    nw.prepare(nodes=nodes, edges=edges, out=tmp_path / "store")
    sizes = [
        Needs.of(graph, Encoder.fit(graph, FeatureOptions()), settings_of("gcn"), None, CPU).tables
        for graph in (read(nodes, edges), nw.read_graph(tmp_path / "store"))
    ]
    assert sizes[0] > nodes[["x", "y"]].to_numpy().nbytes
    assert sizes[1] == 0


def test_the_total_is_known_without_sysconf_or_control_groups(tmp_path, monkeypatch):
    """As on Windows."""
    total = psutil.virtual_memory()._replace(total=64 << 30)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: total)
    monkeypatch.delattr("os.sysconf")
    assert total_memory(CPU, tmp_path) == 64 << 30
