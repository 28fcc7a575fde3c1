"""From a graph and options to a fitted predictor, with what was learned on the way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nodewise import __version__
from nodewise.features.encoder import Encoder
from nodewise.features.summary import describe
from nodewise.features.target import Labels, Target, infer_target
from nodewise.graph.graph import Graph
from nodewise.members.blend import Blend
from nodewise.members.network import NetworkMember, given, settings_of
from nodewise.options.field import flag
from nodewise.options.model import NetworkOptions
from nodewise.options.supervised import FitOptions
from nodewise.pipeline.planning import TYPICAL, resumable, training_plan
from nodewise.pipeline.predictor import Predictor, known_labels_of
from nodewise.pipeline.preprocessor import Preprocessor
from nodewise.selection import summary
from nodewise.selection.holdout import Holdout
from nodewise.selection.mixing import Mixer
from nodewise.selection.named import named_network
from nodewise.selection.portfolio import NETWORKS_TRIED
from nodewise.selection.race import race
from nodewise.tasks import Task, fit_task
from nodewise.training.inputs import Inputs
from nodewise.training.progress import Progress


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fit's results. Only ``predictor`` and ``metrics`` go into a model file.

    Attributes:
        outputs: the predictor's outputs for every node, with the training labels as evidence.
        held_nodes, held_outputs: known nodes, and their outputs when their labels were held out.
        curves: each network's losses by epoch.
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


def fit(
    graph: Graph,
    target_names: str | Sequence[str] | None,
    options: FitOptions,
    remark: Callable[[str], None],
    progress: Progress,
) -> Fitted:
    target, remarks = infer_target(graph, target_names, options)
    labels = target.read(graph)
    preprocessor = Preprocessor.of(graph, Encoder.fit(graph, options, target, labels))
    data = describe(graph, preprocessor.encoder, target, labels)
    data["remarks"] += remarks + _unused(options)
    for line in data["remarks"]:
        remark(line)

    train = np.flatnonzero(labels.train)
    task = fit_task(target.task, len(target.classes), labels.values[train])
    network = TYPICAL if options.model == "auto" else settings_of(options.model)
    network = {**network, **given(options, NetworkOptions), "outputs": task.width}
    plan = training_plan(graph, preprocessor.encoder, network, options, labels)
    remark(plan.remark)
    inputs = preprocessor.inputs(
        graph, known_labels_of(graph, task, labels.values, train), options.device, plan
    )
    seen = labels.train, labels.val, labels.values[labels.train | labels.val]
    with resumable(inputs, options, remark, *seen):
        return _selected(graph, preprocessor, target, labels, task, inputs, data, options, progress)


def _selected(
    graph: Graph,
    preprocessor: Preprocessor,
    target: Target,
    labels: Labels,
    task: Task,
    inputs: Inputs,
    data: dict[str, Any],
    options: FitOptions,
    progress: Progress,
) -> Fitted:
    holdout = Holdout.of(inputs, task, labels, options.seed)
    if options.model == "auto":
        choice = race(holdout, options, progress)
    else:
        choice = named_network(holdout.folds[0], options, progress)

    nodes, values = choice.nodes, labels.values[choice.nodes]
    members = [trial.member for trial in choice.finalists]
    uses_labels = np.array([member.uses_labels for member in members])
    near = choice.near() if uses_labels.any() else np.ones(len(nodes), bool)
    mixer = Mixer(task, choice.scores, values, uses_labels, near)
    blends, held = mixer.fit(np.arange(len(nodes))), mixer.cross_fitted(options.seed)
    curves = {m.name: m.history for m in members if isinstance(m, NetworkMember)}
    weights = {m.name: weight for m, weight in zip(members, blends[0].weights, strict=True)}
    tried = summary.candidates(choice, weights, holdout.unseen)

    kept = np.flatnonzero(np.add(blends[0].weights, blends[1].weights))
    members = [members[m] for m in kept]
    if options.model == "auto" and holdout.everything is not None and len(nodes):
        members = [member.for_refit() for member in members]
        for member in members:
            member.fit(holdout.everything, progress=progress)
    blend, label_free = (_of(blend, kept) for blend in blends)
    decision = task.decide(held, values, options.coverage)
    predictor = Predictor(preprocessor, target, task, members, blend, label_free, decision)

    outputs = predictor.outputs(inputs)
    # A node with nothing to go on gets the prior, held out or not.
    held[~predictor.informed(inputs, nodes)] = task.prior
    unlabelled = int(np.count_nonzero(~(labels.train | labels.val)))
    test = task.measure(decision, outputs[labels.test], labels.values[labels.test])
    metrics = {
        "nodewise": __version__,
        "model": options.model,
        "sampled": inputs.sampled,
        "task": task.name,
        "target": list(target.columns),
        "classes": list(target.classes),
        "expected": summary.expectation(task, decision, held, values, unlabelled, holdout.unseen),
        "unseen_classes": holdout.unseen,
        **summary.baselines(tried),
        "threshold": decision.threshold,
        "validation": task.measure(decision, held, values),
        "test": test if test["nodes"] else None,
        "candidates": tried,
    }
    return Fitted(predictor, graph, inputs, labels, outputs, nodes, held, metrics, data, curves)


def _of(blend: Blend, members: np.ndarray) -> Blend:
    return replace(blend, weights=tuple(blend.weights[m] for m in members))


def _unused(options: FitOptions) -> list[str]:
    models = NETWORKS_TRIED if options.model == "auto" else (options.model,)
    known = {name for model in models for name in settings_of(model)}
    unused = [name for name in given(options, NetworkOptions) if name not in known]
    return [f"{options.model} has no use for {flag(name)} here." for name in unused]
