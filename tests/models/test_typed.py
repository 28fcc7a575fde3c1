"""Networks over typed links, against dense equations written from the tables themselves."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn import functional

import nodewise as nw
from nodewise.cli import main
from nodewise.errors import InputError
from nodewise.graph.typed import receiver, sender
from nodewise.models.inputs import Context
from nodewise.training.memory import Budget
from nodewise.training.typed_batches import typed_batch
from nodewise.training.typed_inputs import TypedInputs

SCHEMA = {
    "tables": {
        "customers": {"pkey": "customer", "fkeys": {"region": "regions"}},
        "products": {"pkey": "product"},
        "orders": {"fkeys": {"customer": "customers", "product": "products"}},
    }
}
TARGET = "customers.kind"


def shop(customers=40, orders=120, seed=0):
    """Some customers have no order or no region, some orders no product, and pairs repeat."""
    rng = np.random.default_rng(seed)

    def ids(prefix, numbers, blank=0.0):
        return [None if rng.random() < blank else f"{prefix}{n}" for n in numbers]

    return {
        "customers": pd.DataFrame(
            {
                "customer": ids("c", range(customers)),
                "region": ids("r", rng.integers(3, size=customers), 0.1),
                "age": rng.normal(size=customers),
                "kind": rng.choice(["a", "b", "c"], customers),
            }
        ),
        "products": pd.DataFrame({"product": ids("p", range(9)), "price": rng.normal(size=9)}),
        "orders": pd.DataFrame(
            {
                "customer": ids("c", rng.integers(customers - 3, size=orders)),
                "product": ids("p", rng.integers(8, size=orders), 0.05),
                "amount": rng.normal(size=orders),
            }
        ),
    }


def read(tables):
    return nw.read_graph(tables=tables, schema=SCHEMA)


def fitted(graph, target=TARGET, **options):
    options = {"model": "sage", "epochs": 3, "hidden": 4, "verbose": False} | options
    return nw.NodeClassifier(**options).fit(graph, target)


def network_and_inputs(model, graph):
    predictor = model._predictor()
    return predictor.members[0], predictor.inputs(graph, None)


def listed(tables, related, link):
    """Each link's receiver, sender and row, from the ids in the frames."""

    def rows_of(table, column):
        return pd.Index(related.database.tables[table].ids.to_pylist()).get_indexer(column)

    frame = tables[link[0].table]
    rows, ends = np.arange(len(frame)), []
    for step in link:
        ends.append(rows_of(step.parent, frame[step.columns[0]]))
    if len(link) == 1:
        ends = [ends[0], rows] if link[0].down else [rows, ends[0]]
    kept = (ends[0] >= 0) & (ends[1] >= 0)
    return (torch.tensor(part[kept]) for part in (*ends, rows))


def softmax_by(member, scores):
    """``member`` is receivers × links; ``scores`` is links × heads."""
    weights = member[:, :, None] * scores.exp()
    return weights / weights.sum(1, keepdim=True).clamp(min=1e-30)


def gathered(settings, conv, member, own, messages, sent):
    degree = member.sum(1, keepdim=True).clamp(min=1)
    if "propagation" in settings:
        scale = degree.rsqrt() * sent.rsqrt() if settings["propagation"] == "symmetric" else 1
        return (member * scale) @ messages @ conv.weight.matrix
    if settings.get("aggregator") == "mean":
        return member / degree @ messages @ conv.weight.matrix
    if "aggregator" in settings:
        layer = conv.aggregator.transform
        pooled = (messages @ layer.weight.matrix + layer.bias).relu()
        return (member[:, :, None] * pooled).amax(1) @ conv.aggregator.weight.matrix
    own = member.T @ own
    if "first_beta" in settings:
        scores = conv.attention.beta * functional.cosine_similarity(own, messages)
        return softmax_by(member, scores[:, None])[:, :, 0] @ messages @ conv.weight.matrix
    heads, score = conv.heads, settings["attention_score"]

    def by_head(x, weight):
        return (x @ weight.matrix).view(len(x), *heads.shape)

    value = by_head(messages, heads.value)
    if score == "additive":
        terms = by_head(own, heads.value) * heads.vectors[0] + value * heads.vectors[1]
        scores = functional.leaky_relu(terms.sum(2), 0.2)
    elif score == "gatv2":
        terms = functional.leaky_relu(by_head(own, heads.query) + value, 0.2)
        scores = (terms * heads.vectors[0]).sum(2)
    else:
        terms = by_head(own, heads.query) * by_head(messages, heads.key)
        scores = terms.sum(2) / heads.shape[1] ** 0.5
    return torch.einsum("rlh,lhc->rhc", softmax_by(member, scores), value).flatten(1)


def dense_outputs(member, inputs, tables):
    network, related, settings = member.network, inputs.related, member.settings
    features = {name: related.features(name).matrix for name in ("products", "orders")}
    features["customers"] = inputs.features.matrix
    ids = related.database.tables["regions"].ids.to_pylist()
    features["regions"] = np.log1p(tables["customers"].region.value_counts()[ids].to_frame()) / 4
    features = {name: torch.tensor(np.float32(matrix)) for name, matrix in features.items()}

    def affine(layer, x):
        return x @ layer.weight.matrix + layer.bias

    stems = zip(network.stages[0], [network.stem, *network.other_stems], strict=True)
    states = {table: affine(stem, features[table]).relu() for table, stem in stems}
    activation = {"typed gat": functional.elu, "typed agnn": lambda h: h}
    for hops, computed in zip(network.hops, network.stages[1:], strict=True):
        before, states = states, {}
        for hop, table in zip(hops, computed, strict=True):
            h = before[table] @ hop.conv.own.matrix + hop.bias
            for conv, link in zip(hop.conv.links, network.schema.into(table), strict=True):
                receivers, senders, rows = listed(tables, related, link)
                messages = before[sender(link)][senders]
                if link[0].table == "orders":
                    messages = (messages + affine(conv.edge, features["orders"][rows])).relu()
                belongs = functional.one_hot(receivers, len(h)).T.float()
                sent = senders.bincount()[senders].float()
                h = h + gathered(settings, conv, belongs, before[table], messages, sent)
            states[table] = activation.get(member.model, torch.relu)(h)
    return affine(network.head, states["customers"])


@pytest.mark.parametrize(
    "options",
    [
        {"model": "gcn"},
        {"model": "gcn", "propagation": "sum"},
        {"model": "sage", "layers": 3},
        {"model": "sage", "aggregator": "max-pool"},
        {"model": "gat", "heads": 2},
        {"model": "gat", "heads": 2, "attention_score": "gatv2"},
        {"model": "gat", "heads": 2, "attention_score": "dot"},
        {"model": "agnn"},
    ],
    ids=lambda options: " ".join(map(str, options.values())),
)
def test_outputs_and_gradients_are_those_of_the_dense_equation(options):
    graph = read(tables := shop())
    member, inputs = network_and_inputs(fitted(graph, **options), graph)
    network, generator = member.network, torch.Generator().manual_seed(1)
    assert {(receiver(link), sender(link)) for link in network.schema.links} == {
        pair[::way]
        for pair in [("customers", "regions"), ("customers", "products")]
        for way in (1, -1)
    }
    learned = [parameter for parameter in network.parameters() if parameter.requires_grad]
    for parameter in learned:
        parameter.data = 0.4 * torch.randn(parameter.shape, generator=generator)
    rows, typed = np.array([38, 3, 17, 5]), TypedInputs.of(inputs, network.schema)
    batch = typed_batch(typed, rows, [None] * network.reach, True)
    ours, dense = (
        network.run(batch.x, batch.graph, Context()),
        dense_outputs(member, inputs, tables),
    )
    torch.testing.assert_close(ours, dense[rows], atol=1e-4, rtol=1e-4)
    upstream = torch.randn(ours.shape, generator=generator)
    grads = [torch.autograd.grad(out, learned, upstream) for out in (ours, dense[rows])]
    torch.testing.assert_close(*grads, atol=1e-3, rtol=1e-3)

    class Tight(Budget):
        piece = 2000  # bytes: many blocks, and states on disk

    bounded = member.outputs(replace(inputs, sampled=True, budget=Tight()))
    np.testing.assert_allclose(bounded, dense.detach(), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("model", ["gcn", "sage", "gat", "agnn"])
def test_no_order_of_rows_or_tables_changes_a_saved_models_answers(model, tmp_path):
    graph = read(tables := shop())
    fitted(graph, model=model, epochs=10).save(tmp_path / "model.safetensors")
    loaded = nw.load(tmp_path / "model.safetensors")
    mixed = {name: tables[name].sample(frac=1, random_state=1) for name in reversed(tables)}
    expected = loaded.predict_proba(graph)
    assert expected.std(0).min() > 1e-3
    found = loaded.predict_proba(read(mixed))
    np.testing.assert_allclose(found, expected[mixed["customers"].index], atol=1e-5)
    some = loaded.predict_table(graph, only=["c7"])
    np.testing.assert_allclose(some["p_a"], expected[7, 0], atol=1e-5)


def payments(count=300, seed=0):
    """A node is marked if it got a large sum from a risky node: no summary of one column tells."""
    rng = np.random.default_rng(seed)
    risky, large = rng.random(count) < 0.5, rng.random(2 * count) < 0.5
    target = np.repeat(np.arange(count), 2)
    source = (target + rng.integers(1, count, 2 * count)) % count
    marked = (risky[source] & large).reshape(count, 2).any(1)
    nodes = pd.DataFrame({"id": range(count), "risky": risky, "marked": marked.astype(int)})
    return nodes, pd.DataFrame({"source": source, "target": target, "large": large})


@pytest.mark.parametrize("options", [{"epochs": 80}, {"epochs": 30, "batch_size": 64}])
def test_it_learns_what_only_an_edge_and_its_sender_tell_together(options):
    def graph_of(seed):
        nodes, edges = payments(seed=seed)
        return nw.read_graph(nodes=nodes, edges=edges, directed=True), nodes.marked

    model = fitted(graph_of(0)[0], "marked", hidden=32, layers=1, **options)
    other, truth = graph_of(1)
    assert model.metrics_["sampled"] == ("batch_size" in options)
    assert np.mean(model.predict(other) == truth) > 0.95


def test_only_edge_columns_or_other_tables_make_a_network_typed():
    nodes, edges = payments(60)

    def name(edges):
        model = fitted(nw.read_graph(nodes=nodes, edges=edges), "marked")
        return model.metrics_["candidates"][0]["name"]

    bare = edges[["source", "target"]]
    assert name(bare) == name(pd.concat([bare, bare])) == name(bare.assign(weight=2.0)) == "sage"
    assert name(edges) == "typed sage"


def test_links_keep_their_direction_and_their_weight():
    nodes, edges = payments(60)
    edges["weight"] = np.random.default_rng(0).random(len(edges)) + 0.5
    graph = nw.read_graph(nodes=nodes, edges=edges, directed=True)
    member, inputs = network_and_inputs(fitted(graph, "marked"), graph)
    received = np.zeros((60, 60))
    np.add.at(received, (edges.target, edges.source), edges.weight)
    for link, links in TypedInputs.of(inputs, member.network.schema).links.items():
        expected = received if link[0].columns == ("target",) else received.T
        np.testing.assert_allclose(links.adjacency.to_scipy().toarray(), expected, rtol=1e-5)


def test_an_edge_listed_both_ways_is_one_and_two_tables_equal_nodes_and_edges():
    nodes, edges = payments(60)
    edges["large"] = np.random.default_rng(0).normal(size=len(edges))
    graph = nw.read_graph(nodes=nodes, edges=edges)
    model = fitted(graph, "marked")
    back = edges.rename(columns={"source": "target", "target": "source"})
    twice = nw.read_graph(nodes=nodes, edges=pd.concat([edges, back]))
    np.testing.assert_allclose(model.predict_proba(twice), model.predict_proba(graph), atol=1e-5)
    tables = nw.read_graph(tables={"nodes": nodes, "edges": edges})
    found = fitted(tables, "nodes.marked").predict_proba(tables)
    np.testing.assert_allclose(found, model.predict_proba(graph), atol=1e-5)


@pytest.mark.parametrize("directed", [False, True])
def test_it_labels_edges_from_their_ends(directed):
    nodes, edges = payments(150)
    risky = nodes.risky.to_numpy()
    truth = (risky[edges.source] & risky[edges.target] & edges.large).astype(int)
    edges["fraud"] = truth.where(np.arange(len(edges)) % 3 > 0)
    graph = nw.read_graph(nodes=nodes[["id", "risky"]], edges=edges, directed=directed)
    model = fitted(graph, "edges.fraud", hidden=16, epochs=60)
    assert model.metrics_["candidates"][0]["name"] == "typed sage"
    assert np.mean(model.predict(graph)[::3] == truth[::3]) > 0.95


def test_new_rows_and_an_empty_table_are_answered_as_in_the_whole():
    nodes, edges = payments(60)
    graph, late = nw.read_graph(nodes=nodes, edges=edges), edges.index >= 100
    model = fitted(graph, "marked")
    live = model.bind(nw.read_graph(nodes=nodes, edges=edges[~late]))
    found = live.predict_table(only=[55], edges=edges[late])
    np.testing.assert_allclose(found["p_1"], model.predict_proba(graph)[55, 1], atol=1e-5)

    tables = shop()
    for name in ("sage", "gat"):
        model, orders = fitted(read(tables), model=name), tables["orders"]
        tables["customers"].loc[39, "region"] = None  # it has no order either
        empty = model.predict_proba(read(tables | {"orders": orders[:0]}))
        np.testing.assert_allclose(empty[39], model.predict_proba(read(tables))[39], atol=1e-5)


def test_embeddings_are_the_last_states_and_attention_is_refused_by_name(tmp_path):
    graph = read(shop())
    model = fitted(graph, model="agnn")
    member, inputs = network_and_inputs(model, graph)
    head = member.network.head
    scores = torch.tensor(member.embed(inputs)) @ head.weight.matrix + head.bias
    np.testing.assert_allclose(scores.detach(), member.outputs(inputs), atol=1e-5)
    with pytest.raises(InputError, match="Attention is not listed"):
        model.attention(graph)


def test_an_explanation_measures_what_removing_the_row_or_link_would_do():
    nodes, edges = payments(60)
    edges = edges.drop_duplicates(["source", "target"])
    graph = nw.read_graph(nodes=nodes, edges=edges, directed=True)
    model = fitted(graph, "marked", hidden=16, epochs=30, layers=1)
    (explained,) = model.explain(graph, [7], label=1)
    assert explained.neighbors and explained.rows
    before = model.predict_proba(graph)[7, 1]

    def drop(rows):
        fewer = nw.read_graph(nodes=nodes, edges=edges[~rows], directed=True)
        return before - model.predict_proba(fewer)[7, 1]

    for neighbor in explained.neighbors:
        ends = (int(neighbor.id), 7)[:: 1 if neighbor.direction == "in" else -1]
        rows = (edges.source == ends[0]) & (edges.target == ends[1])
        assert neighbor.effect == pytest.approx(drop(rows), abs=1e-5)
    touching = edges.index[(edges.source == 7) | (edges.target == 7)]
    expected = sorted(drop(edges.index == row) for row in touching)
    assert sorted(row.effect for row in explained.rows) == pytest.approx(expected, abs=1e-5)


def test_the_command_fits_reports_and_explains_whole_graphs(tmp_path):
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame({"id": range(240), "graph": np.arange(240) // 4, "x": rng.random(240)})
    edges = pd.DataFrame({"source": nodes.id, "target": nodes.graph * 4 + (nodes.id + 1) % 4})
    graphs = pd.DataFrame({"graph": range(60), "y": nodes.groupby("graph").x.sum()})
    (folder := tmp_path / "tables").mkdir()
    for name, frame in {"nodes": nodes, "edges": edges, "graphs": graphs}.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    tables, run = ["--tables", str(folder)], str(tmp_path / "run")
    options = ["--target", "graphs.y", "--model", "gcn", "--epochs", "60", "--hidden", "16"]
    with pytest.raises(SystemExit, match="0"):
        main(["fit", *tables, *options, "--out", run])
    (tried,) = json.loads((tmp_path / "run/metrics.json").read_text())["candidates"]
    assert (tried["name"], tried["hops"]) == ("typed gcn", 5)  # four, and one for the aggregates
    assert tried["score"] > 0.8
    assert (tmp_path / "run/report.html").exists()
    with pytest.raises(SystemExit, match="0"):
        main(["explain", run, *tables, "--node", "3"])
