"""From a graph and options to a fitted predictor, with what was learned on the way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nodewise import __version__
from nodewise.features.encoder import Encoder
from nodewise.features.paths.fit import fit_encoder
from nodewise.features.summary import describe
from nodewise.features.target import Labels, Target, infer_target
from nodewise.graph.graph import Graph
from nodewise.members.network import NetworkMember, given, settings_of
from nodewise.options.field import flag
from nodewise.options.model import NetworkOptions, RecipeOptions
from nodewise.options.supervised import FitOptions
from nodewise.pipeline.planning import Plan, resumable, training_plan
from nodewise.pipeline.predictor import Predictor, known_labels_of
from nodewise.pipeline.preprocessor import Preprocessor
from nodewise.selection import summary, traits
from nodewise.selection.choice import Choice
from nodewise.selection.estimate import expectation, from_positives_only
from nodewise.selection.holdout import Holdout, dealt
from nodewise.selection.memory import LARGEST_NETWORK, candidate_needs
from nodewise.selection.mixing import Mixer
from nodewise.selection.named import named_network
from nodewise.selection.periods import by_period
from nodewise.selection.race import race
from nodewise.selection.shift import Shift
from nodewise.selection.weights import label_weights
from nodewise.tasks import Binary, fit_task
from nodewise.training.inputs import Inputs
from nodewise.training.progress import Progress
from nodewise.training.supervised import Problem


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
        predictor, held, weights = _blended(preprocessor, target, choice, options)
        finalists = [trial.member for trial in choice.finalists]
        curves = {m.name: m.history for m in finalists if isinstance(m, NetworkMember)}
        nodes, answers = choice.nodes, held
        if options.hold_out_all:
            more = _rest_held_out(
                predictor, holdout.everything or holdout.folds[0], nodes, progress
            )
            nodes, answers = np.append(nodes, more[0]), np.vstack([held, more[1]])
        if options.model == "auto" and holdout.everything is not None and len(choice.nodes):
            predictor = _refitted(predictor, holdout.everything, progress)
        outputs = predictor.outputs(inputs)

    tried = summary.candidates(choice, weights, holdout.unseen)
    metrics = {"nodewise": __version__, "model": options.model, "sampled": inputs.sampled}
    metrics |= _judged(
        predictor, inputs, labels, choice, held, outputs, holdout.unseen, graph.dated
    )
    metrics |= summary.baselines(tried, task.metric) | {"candidates": tried}
    return Fitted(
        predictor, graph, inputs, labels, outputs, nodes, answers, metrics, data, curves, counts
    )


def _plan(
    graph: Graph, encoder: Encoder, labels: Labels, outputs: int, options: FitOptions
) -> Plan:
    chosen = given(options, NetworkOptions) | {"outputs": outputs}
    if options.model != "auto":
        return training_plan(graph, encoder, settings_of(options.model) | chosen, options, labels)
    others = candidate_needs(encoder, labels, outputs, graph.directed)
    return training_plan(graph, encoder, {**LARGEST_NETWORK, **chosen}, options, labels, others)


def _blended(
    preprocessor: Preprocessor, target: Target, choice: Choice, options: FitOptions
) -> tuple[Predictor, np.ndarray, dict[str, float]]:
    """The finalists as one predictor, its held-out outputs, and each finalist's weight."""
    mixer, task = Mixer.of(choice), choice.folds[0].task
    blend, label_free = mixer.fit(np.arange(len(choice.nodes)))
    held = mixer.cross_fitted(options.seed)
    weights = dict(zip((trial.name for trial in choice.finalists), blend.weights, strict=True))
    kept = np.flatnonzero(np.add(blend.weights, label_free.weights))
    members = [choice.finalists[at].member for at in kept]
    decision = task.decide_weighted(held, mixer.values, options.coverage, mixer.counts)
    predictor = Predictor(
        preprocessor, target, task, members, blend.of(kept), label_free.of(kept), decision
    )
    # A node with nothing to go on gets the prior, held out or not.
    informed = [predictor.informed(fold.inputs, fold.val) for fold in choice.folds]
    held[~np.concatenate(informed)] = task.prior
    return predictor, held, weights


def _refitted(predictor: Predictor, problem: Problem, progress: Progress) -> Predictor:
    """The same members and blend, trained on all of the problem's training labels and no others."""
    members = [member.for_refit() for member in predictor.members]
    for member in members:
        member.fit(replace(problem, val=problem.val[:0]), progress)
    return replace(predictor, members=members)


def _rest_held_out(
    predictor: Predictor, whole: Problem, done: np.ndarray, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """The training nodes that are not ``done``, and their outputs from models without them."""
    folds = dealt(whole, np.setdiff1d(whole.train, done))
    nodes = [done[:0]]
    outputs: list[np.ndarray] = [np.zeros((0, whole.task.width), whole.task.dtype)]
    for fold in folds:
        nodes.append(fold.val)
        outputs.append(_refitted(predictor, fold, progress).outputs(fold.inputs, fold.val))
    return np.concatenate(nodes), np.vstack(outputs)


def _judged(
    predictor: Predictor,
    inputs: Inputs,
    labels: Labels,
    choice: Choice,
    held: np.ndarray,
    outputs: np.ndarray,
    unseen: float,
    dated: bool,
) -> dict[str, Any]:
    """The scores: expected, held out and on the test rows."""
    task, decision, values = predictor.task, predictor.decision, labels.values[choice.nodes]
    others = np.flatnonzero(~(labels.train | labels.val))
    picked, shift = traits.sample(choice.nodes), None
    # The latest period is held out because it is unlike the past, as the future will be.
    if len(others) and len(picked) and not (predictor.target.presumed or dated):
        rest = others[traits.sample(others)]
        families = traits.of_nodes(inputs, choice.nodes[picked], rest)
        families.append(traits.of_places(choice.folds, picked, rest))
        families.append(traits.of_answers(predictor, held[picked], np.asarray(outputs[rest])))
        shift = Shift.find(families)
    judges = slice(None) if shift is None else picked
    first = choice.folds[0]
    counts = first.weights_of(choice.nodes[judges])
    expected = expectation(
        task, decision, held[judges], values[judges], len(others), unseen, shift, counts
    )
    if predictor.target.presumed:
        expected = from_positives_only(expected)
    test = task.measure(decision, outputs[labels.test], labels.values[labels.test])
    return {
        "task": task.name,
        "target": list(predictor.target.columns),
        "classes": list(predictor.target.classes),
        "expected": expected,
        "warnings": summary.warnings(
            predictor, held, values, outputs, first.weights_of(choice.nodes)
        ),
        "unseen_classes": unseen,
        "coverage": decision.coverage if shift is None else None,
        "threshold": decision.threshold,
        "validation": task.measure(decision, held, values),
        "test": test if test["nodes"] else None,
    }


def _unused(options: FitOptions, choice: Choice) -> list[str]:
    members = [trial.member for trial in (*choice.finalists, *choice.others)]
    models = {member.model for member in members if isinstance(member, NetworkMember)}
    known = {name for model in models for name in settings_of(model)}
    unused = [name for name in given(options, NetworkOptions) if name not in known]
    if not models:
        unused += given(options, RecipeOptions)
    return [f"{options.model} has no use for {flag(name)} here." for name in unused]
