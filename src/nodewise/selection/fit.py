"""From a graph and options to a fitted predictor, with what was learned on the way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nodewise import __version__
from nodewise.features.encoder import Encoder
from nodewise.features.paths.fit import fit_encoder
from nodewise.features.summary import describe
from nodewise.features.target import Labels, infer_target
from nodewise.graph.graph import Graph
from nodewise.members.network import NetworkMember, given, settings_of
from nodewise.options.field import flag
from nodewise.options.model import NetworkOptions, RecipeOptions
from nodewise.options.supervised import FitOptions
from nodewise.pipeline.planning import Plan, resumable, training_plan
from nodewise.pipeline.predictor import Predictor, known_labels_of
from nodewise.pipeline.preprocessor import Preprocessor
from nodewise.selection import summary
from nodewise.selection.choice import Choice
from nodewise.selection.finalists import blended, refitted, rest_held_out
from nodewise.selection.holdout import Holdout
from nodewise.selection.judging import judged
from nodewise.selection.memory import LARGEST_NETWORK, candidate_needs
from nodewise.selection.named import named_network
from nodewise.selection.periods import by_period
from nodewise.selection.race import race
from nodewise.selection.typed import named_needs
from nodewise.selection.weights import label_weights
from nodewise.tasks import Binary, fit_task
from nodewise.training.inputs import Inputs
from nodewise.training.progress import Progress


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fit's results. Only ``predictor`` and ``metrics`` go into a model file.

    Attributes:
        outputs: the predictor's outputs for every node, with the training labels as evidence.
        held_nodes, held_outputs: known nodes, and their outputs when their labels were held out.
        curves: each network's losses by epoch.
        weights: how much each node's label counted, if not all alike.
        answered: the nodes that ``predictions.csv`` holds, if not all: a forecast's entities.
    """

    predictor: Predictor
    graph: Graph
    inputs: Inputs
    labels: Labels
    outputs: np.ndarray
    held_nodes: np.ndarray
    held_outputs: np.ndarray
    metrics: dict[str, Any]
    data: dict[str, Any]
    curves: dict[str, list[dict[str, float]]]
    weights: np.ndarray | None = None
    answered: np.ndarray | None = None


def fit(
    graph: Graph,
    target_names: str | Sequence[str] | None,
    options: FitOptions,
    remark: Callable[[str], None],
    progress: Progress,
    sample_weight: np.ndarray | None = None,
) -> Fitted:
    target, remarks = infer_target(graph, target_names, options)
    labels = target.read(graph)
    preprocessor = Preprocessor.of(graph, fit_encoder(graph, options, target, labels))
    data = describe(graph, preprocessor.encoder, target, labels)
    data["remarks"] += remarks
    for line in data["remarks"]:
        remark(line)

    def note(line: str) -> None:
        data["remarks"].append(line)
        remark(line)

    train = np.flatnonzero(labels.train)
    task = fit_task(target.task, len(target.classes), labels.values[train], options.metric)
    if target.presumed and isinstance(task, Binary):
        task = replace(task, positives_only=True)
    counts = label_weights(graph, target, labels, options.class_weight, sample_weight)
    plan = _plan(graph, preprocessor.encoder, labels, task.width, options)
    if not graph.dated:  # its examples have no links, and its networks always train in batches
        remark(plan.remark)
    known = known_labels_of(graph, task, labels.values, train)
    inputs = preprocessor.inputs(graph, known, options.device, plan)
    others = np.flatnonzero(~(labels.train | labels.val))
    holdout = Holdout.of(inputs, task, labels, options.seed, counts)
    if graph.dated:
        holdout, line = by_period(holdout, graph)
        note(line)
    elif not target.presumed:  # known positives are unlike the other rows by their nature
        holdout = holdout.compared_with(others)

    seen = labels.train, labels.val, labels.values[labels.train | labels.val]
    with resumable(inputs, options, remark, *seen, *([] if counts is None else [counts])):
        if options.model == "auto":
            choice = race(holdout, options, progress, note)
        else:
            choice = named_network(holdout.folds[0], options, progress)
        for line in _unused(options, choice):
            note(line)
        predictor, held, weights = blended(preprocessor, target, choice, options)
        finalists = [trial.member for trial in choice.finalists]
        curves = {m.name: m.history for m in finalists if isinstance(m, NetworkMember)}
        nodes, answers = choice.nodes, held
        if options.hold_out_all:
            whole = holdout.everything or holdout.folds[0]
            more = rest_held_out(predictor, graph, whole, nodes, progress)
            nodes, answers = np.append(nodes, more[0]), np.vstack([held, more[1]])
        refits = options.model == "auto" or graph.dated
        if refits and holdout.everything is not None and len(choice.nodes):
            predictor = refitted(predictor, holdout.everything, progress)
        outputs = predictor.outputs(inputs)

    tried = summary.candidates(choice, weights, holdout.unseen)
    metrics = {"nodewise": __version__, "model": options.model, "sampled": inputs.sampled}
    metrics |= judged(predictor, inputs, labels, choice, held, outputs, holdout.unseen, graph)
    metrics |= summary.baselines(tried, task.metric) | {"candidates": tried}
    return Fitted(
        predictor, graph, inputs, labels, outputs, nodes, answers, metrics, data, curves, counts
    )


def _plan(
    graph: Graph, encoder: Encoder, labels: Labels, outputs: int, options: FitOptions
) -> Plan:
    chosen = given(options, NetworkOptions) | {"outputs": outputs}
    if options.model != "auto":
        network, others = named_needs(graph, encoder, options.model, chosen)
        return training_plan(graph, encoder, network, options, labels, others)
    sides = len(graph.topology.sides) if graph.num_edges else 0
    others = candidate_needs(encoder, labels, outputs, sides)
    return training_plan(graph, encoder, {**LARGEST_NETWORK, **chosen}, options, labels, others)


def _unused(options: FitOptions, choice: Choice) -> list[str]:
    members = [trial.member for trial in (*choice.finalists, *choice.others)]
    models = {member.model for member in members if isinstance(member, NetworkMember)}
    known = {name for model in models for name in settings_of(model)}
    unused = [name for name in given(options, NetworkOptions) if name not in known]
    if not models:
        unused += given(options, RecipeOptions)
    return [f"{options.model} has no use for {flag(name)} here." for name in unused]
