import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import nodewise as nw
from nodewise.options.model import NAMED_MODELS
from nodewise.training import unsupervised
from tests.graphs import communities, read

NODES, EDGES, TRUTH = communities(count=240)
SMALL = {"dim": 16, "epochs": 5}


def probe(vectors):
    return LogisticRegression().fit(vectors[:60], TRUTH[:60]).score(vectors[60:], TRUTH[60:])


def kinship(vectors):
    """How much more alike two nodes are within a community than across two."""
    dots, same = vectors @ vectors.T, TRUTH[:, None] == TRUTH
    return dots[same].mean() - dots[~same].mean()


@pytest.mark.parametrize("model", NAMED_MODELS)
def test_every_network_learns_the_communities(model):
    graph, options = read(NODES, EDGES), {"model": model, "dim": 32, "lr": 0.01}
    untrained = nw.NodeEmbedder(epochs=0, **options).fit_transform(graph)
    trained = nw.NodeEmbedder(epochs=30, **options).fit_transform(graph)
    assert np.linalg.norm(trained, axis=1) == pytest.approx(1, abs=1e-5)
    assert kinship(trained) > kinship(untrained) + 0.1
    assert probe(trained) > 0.85


@pytest.mark.parametrize("directed", [False, True])
def test_without_features_the_links_alone_show_the_communities(directed, capsys):
    edges = EDGES.assign(weight=np.arange(len(EDGES)) % 3 + 1)
    model = nw.NodeEmbedder(dim=32, lr=0.01, epochs=30, directed=directed, verbose=True)
    assert probe(model.fit_transform(read(NODES[["id"]], edges))) > 0.9
    assert "hashed from its id" in capsys.readouterr().err


@pytest.mark.parametrize("columns", [["id", "x", "y", "colour"], ["id"]])
def test_a_graph_too_large_for_memory_is_sampled_and_learned_as_well(columns, capsys):
    graph = read(NODES[columns], EDGES)
    model = nw.NodeEmbedder(dim=32, lr=0.01, memory="100kB", verbose=True)
    bounded = model.fit_transform(graph)
    assert "sampled neighbourhoods" in capsys.readouterr().err
    assert kinship(bounded) > 0.5
    assert probe(bounded) > 0.85
    assert model.set_params(memory=None).transform(graph) == pytest.approx(bounded, abs=1e-5)


def test_a_checkpoint_resumes_to_the_same_vectors(tmp_path, monkeypatch):
    graph, options = read(NODES, EDGES), SMALL | {"batch_size": 280, "epochs": 2}
    expected = nw.NodeEmbedder(**options).fit_transform(graph)
    model = nw.NodeEmbedder(checkpoint=str(tmp_path), checkpoint_every=0, **options)
    loss, calls = unsupervised.walk_loss, iter(range(100))

    def interrupted(*args):
        if next(calls) == 9:
            raise KeyboardInterrupt
        return loss(*args)

    monkeypatch.setattr(unsupervised, "walk_loss", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.fit(graph)
    assert np.array_equal(model.fit_transform(graph), expected)
    assert next(calls) < 10 + 12  # it did not make all twelve steps again


def test_an_untrained_gcn_is_its_equation():
    graph = read(NODES, EDGES)
    model = nw.NodeEmbedder(epochs=0, dim=8).fit(graph)
    x = model.embedding_.preprocessor.encoder.transform(graph).matrix
    w0, w1 = (
        p.detach().numpy() for p in model.embedding_.member.network.parameters() if p.ndim > 1
    )
    a = graph.adjacency.to_scipy().toarray()
    np.fill_diagonal(a, 1)
    p = a / np.sqrt(np.outer(a.sum(1), a.sum(1)))
    z = p @ np.maximum(p @ x @ w0, 0) @ w1
    assert model.embed(graph) == pytest.approx(z / np.linalg.norm(z, axis=1)[:, None], abs=1e-5)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"topic": TRUTH}, {"target": "Topic"}),
        ({"topic": TRUTH, "other": TRUTH == "a"}, {"target": "topic,other"}),
        ({"Label": TRUTH}, {}),
        ({"topic": NODES["label"]}, {}),
        ({"topic": NODES["label"].map({"a": 3, "b": 5, "c": 9})}, {}),
        ({"part": np.where(TRUTH == "a", "train", "test")}, {}),
        ({"train_mask": TRUTH == "a"}, {}),
    ],
)
def test_labels_and_splits_change_nothing(columns, options):
    plain = NODES.drop(columns="label")
    expected = nw.NodeEmbedder(**SMALL).fit_transform(read(plain, EDGES))
    model = nw.NodeEmbedder(**SMALL)
    found = model.fit_transform(read(plain.assign(**columns), EDGES), **options)
    assert np.array_equal(found, expected)
    assert model.columns_ == ["x", "y", "colour"]


def test_a_suspected_column_can_be_kept():
    model = nw.NodeEmbedder(column="label=keep", **SMALL).fit(read(NODES, EDGES))
    assert model.columns_ == ["x", "y", "colour", "label"]


def test_an_npz_files_labels_and_masks_change_nothing(tmp_path):
    rng = np.random.default_rng(0)
    arrays = {"edge_index": rng.integers(40, size=(2, 90)), "x": rng.normal(size=(40, 3))}
    np.savez(tmp_path / "bare.npz", **arrays)
    np.savez(tmp_path / "full.npz", y=np.arange(40) % 2, train_mask=np.arange(40) < 9, **arrays)
    bare, full = (nw.NodeEmbedder(**SMALL).fit_transform(f) for f in sorted(tmp_path.iterdir()))
    assert np.array_equal(bare, full)


@pytest.mark.parametrize("columns", [["id", "x", "y", "colour"], ["id"]])
def test_a_saved_embedder_embeds_new_nodes_and_moves_no_old_one(columns, tmp_path):
    nodes = NODES[columns]
    model = nw.NodeEmbedder(**SMALL)
    before = model.fit_transform(read(nodes, EDGES))
    model.save(tmp_path / "e.safetensors")
    assert b"n239" not in (tmp_path / "e.safetensors").read_bytes()

    new_nodes, new_edges, _ = communities(count=60, seed=1, prefix="new")
    both = pd.concat([nodes, new_nodes[columns]]).iloc[::-1, ::-1]
    loaded = nw.load(tmp_path / "e.safetensors")
    after = loaded.transform(read(both, pd.concat([new_edges, EDGES[::-1]])))[::-1]
    assert after[:240] == pytest.approx(before, abs=1e-5)
    alone = model.transform(read(new_nodes[columns], new_edges))
    assert after[240:] == pytest.approx(alone, abs=1e-5)


def test_the_seed_decides_everything_and_no_global_state_moves():
    graph, model, state = read(NODES, EDGES), nw.NodeEmbedder(**SMALL), torch.get_rng_state()
    first = model.fit_transform(graph)
    assert torch.equal(state, torch.get_rng_state())
    assert np.array_equal(clone(model).fit(graph).transform(graph), first)
    assert not np.allclose(clone(model).set_params(seed=1).fit_transform(graph), first, atol=0.01)


@pytest.mark.parametrize(
    ("options", "width"),
    [
        ({}, 256),
        ({"hidden": 12}, 12),
        ({"hidden": 12, "dim": 5}, 5),
        ({"model": "gat", "hidden": 3, "heads": 2}, 6),
    ],
)
def test_the_width(options, width):
    vectors = nw.NodeEmbedder(epochs=1, **options).fit_transform(read(NODES, EDGES))
    assert (vectors.shape, vectors.dtype) == ((240, width), np.float32)


def test_isolated_and_blank_nodes_get_finite_vectors():
    nodes = pd.concat([NODES, pd.DataFrame({"id": ["alone"]})])
    edges = pd.concat([EDGES, pd.DataFrame({"source": ["n1"], "target": ["unknown"]})])
    vectors = nw.NodeEmbedder(**SMALL).fit_transform(read(nodes, edges))
    assert np.linalg.norm(vectors[-2:], axis=1) == pytest.approx(1, abs=1e-5)


def test_bad_requests_are_refused():
    with pytest.raises(nw.InputError, match="nothing to walk"):
        nw.NodeEmbedder().fit(nw.read_graph(nodes=NODES))
    with pytest.raises(nw.InputError, match="no column 'topic'"):
        nw.NodeEmbedder().fit(read(NODES, EDGES), "topic")
    with pytest.raises(nw.InputError, match="takes no labels"):
        nw.NodeEmbedder().fit(read(NODES, EDGES), np.arange(240))
    with pytest.raises(ValueError, match="not fitted"):
        nw.NodeEmbedder().transform(read(NODES, EDGES))


@pytest.mark.parametrize(("name", "least"), [("cora", 0.80), ("citeseer", 0.68)])
def test_a_linear_model_on_the_default_embeddings(shared, name, least):
    path = shared / "data" / f"{name}.npz"
    vectors, data = nw.NodeEmbedder().fit_transform(path), np.load(path)
    y, train, test = data["y"], data["train_mask"], data["test_mask"]
    assert LogisticRegression().fit(vectors[train], y[train]).score(vectors[test], y[test]) >= least
