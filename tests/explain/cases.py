"""Small graphs and models to explain, and the slow, plain way to get an effect."""

from dataclasses import replace

import numpy as np

import nodewise as nw
from nodewise.members.blend import Blend
from nodewise.members.linear import BY_DISTANCE, Linear
from nodewise.members.network import NetworkMember
from nodewise.members.propagation import Propagation
from nodewise.members.trees import Trees
from nodewise.selection.holdout import Holdout
from tests.graphs import communities, read

TOPICS = {"a": "comet nebula quasar", "b": "pollen orchid seedling", "c": "chord tempo sonata"}
FILLER = [f"{a}{b}ing" for a in ("walk", "read", "build", "mend") for b in "qxzjkvw"]


def tables(count=90, weighted=False):
    """Self-loops and pairs listed both ways included."""
    nodes, edges, truth = communities(count)
    edges.loc[len(edges)] = "n1", "n1"
    edges.loc[len(edges)] = edges.target[4], edges.source[4]
    edges = edges.drop_duplicates()
    if weighted:
        edges["weight"] = np.random.default_rng(1).uniform(0.5, 3, len(edges))
    return nodes, edges, truth


def with_titles(nodes, truth):
    rng = np.random.default_rng(2)
    titles = [[rng.choice(TOPICS[t].split()), *rng.choice(FILLER, 5)] for t in truth]
    return nodes.assign(title=[" ".join(rng.permutation(words)).title() for words in titles])


def fitted(nodes, edges, **options):
    options = {"model": "gcn", "epochs": 25, "lr": 0.05} | options
    options["allow_changed_input"] = True  # effects are checked by blanking whole columns
    return nw.NodeClassifier(**options).fit(read(nodes, edges), "label")


def blended(nodes, edges, kinds=("plain", "labels", "spread", "trees"), **options):
    """A blend as ``auto`` makes them, whose members do not depend on how a race ends."""
    model = fitted(nodes, edges, **options)
    fit, plain = model.fitted_, model.predictor_.members[0]
    problem = Holdout.of(fit.inputs, fit.predictor.task, fit.labels, 0).folds[0]
    offered = {
        "plain": NetworkMember("plain", "sage", {"hidden": 64, "dropout": 0.7}, plain.recipe),
        "labels": NetworkMember("labels", "agnn", {"layers": 2}, plain.recipe, uses_labels=True),
        "spread": Propagation(),
        "sharpened": Propagation(by_density=True, rounds=2, balance=0.5),
        "linear": Linear("linear", BY_DISTANCE, degree=True),
        "label trees": Trees("label trees", np.arange(0), False, True, rounds=(10,)),
        "trees": Trees("trees", np.arange(2), rounds=(10,)),
    }
    members = [offered[kind] for kind in kinds]
    for member in members:
        member.fit(problem)
    bias = (0.0,) * fit.predictor.task.width
    blend = Blend((0.3,) * len(members), bias)
    free = Blend(tuple(0.0 if member.uses_labels else 0.5 for member in members), bias)
    model.predictor_ = replace(fit.predictor, members=members, blend=blend, label_free=free)
    return model


def without_link(edges, node, link):
    into = (edges.source == link.id) & (edges.target == node)
    out = (edges.source == node) & (edges.target == link.id)
    return edges[~{"in": into, "out": out, None: into | out}[link.direction]]


def value_of(model, nodes, edges, explanation):
    """Read the tables anew, and predict."""
    table = model.predict_table(model.read_graph(nodes=nodes, edges=edges), only=[explanation.id])
    return table[f"p_{explanation.explained}" if explanation.explained else "prediction"][0]
