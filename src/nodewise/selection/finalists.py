"""The finalists as one predictor: blended, and trained again on other labels."""

from dataclasses import replace

import numpy as np

from nodewise.features.target import Target
from nodewise.graph.graph import Graph
from nodewise.options.supervised import FitOptions
from nodewise.pipeline.predictor import Predictor
from nodewise.pipeline.preprocessor import Preprocessor
from nodewise.selection.choice import Choice
from nodewise.selection.holdout import dealt
from nodewise.selection.mixing import Mixer
from nodewise.selection.periods import earlier_periods
from nodewise.training.progress import Progress
from nodewise.training.supervised import Problem


def blended(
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


def refitted(predictor: Predictor, problem: Problem, progress: Progress) -> Predictor:
    """The same members and blend, trained on all of the problem's training labels and no others."""
    members = [member.for_refit() for member in predictor.members]
    for member in members:
        member.fit(replace(problem, val=problem.val[:0]), progress)
    return replace(predictor, members=members)


def rest_held_out(
    predictor: Predictor, graph: Graph, whole: Problem, done: np.ndarray, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """The training nodes that are not ``done``, and their outputs from models without them."""
    rest = np.setdiff1d(whole.train, done)
    folds = earlier_periods(whole, rest, graph) if graph.dated else dealt(whole, rest)
    nodes = [done[:0]]
    outputs: list[np.ndarray] = [np.zeros((0, whole.task.width), whole.task.dtype)]
    for fold in folds:
        nodes.append(fold.val)
        outputs.append(refitted(predictor, fold, progress).outputs(fold.inputs, fold.val))
    return np.concatenate(nodes), np.vstack(outputs)
