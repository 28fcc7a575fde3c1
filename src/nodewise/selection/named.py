"""The one network that the user named, with its published recipe adapted to the problem.

The recipes were made for shallow networks, a few labels and short texts. Each rule here leaves
that case as published, and the user's options override them all.
"""

from dataclasses import replace

import numpy as np

from nodewise.features.cells import evenly
from nodewise.members.dated import DatedMember
from nodewise.members.network import NetworkMember, given, settings_of
from nodewise.members.typed import TypedMember
from nodewise.options.model import NetworkOptions
from nodewise.options.supervised import FitOptions
from nodewise.selection.choice import Choice, Trial
from nodewise.selection.typed import named_schema
from nodewise.training.progress import Progress
from nodewise.training.supervised import Problem

_FEW = 200  # training labels
_MILD_DROPOUT, _POOLED_INPUT_DROPOUT = 0.5, 0.2
_SHORT = 0.15  # the length of 45 equal shares that sum to 1
_DROP_AT_EVERY_LAYER = ("gcn", "gat", "sage")


def named_network(problem: Problem, options: FitOptions, progress: Progress) -> Choice:
    member: NetworkMember
    if problem.inputs.neighbors is not None:
        member = DatedMember.suited(options.model, problem.inputs.neighbors)
    elif schema := named_schema(problem.inputs.related, options.model):
        member = TypedMember.suited(options.model, schema, problem)
    else:
        member = _of_one_type(problem, options)
    member = member.with_options(options)
    member.fit(problem, progress=progress)
    scores = member.scores(problem.inputs, problem.task, problem.val)
    return Choice([problem], [Trial(member, [scores])])


def _of_one_type(problem: Problem, options: FitOptions) -> NetworkMember:
    member = NetworkMember.named(options.model)
    decay = member.recipe.weight_decay * min(1, _FEW / len(problem.train))
    member.recipe = replace(member.recipe, weight_decay=decay)
    member.unit = has_short_bags(problem)
    if options.dropout is None:
        member.settings = _dropouts(problem, options)
    return member


def has_short_bags(problem: Problem) -> bool:
    """Whether a bag's rows are so faint that weight decay would outweigh what they teach.

    A bag sums to 1, so the more words a node has, the shorter its row is.
    """
    features = problem.inputs.features
    bags = [place for _, role, place in features.groups if role == "bag"]
    if not bags:
        return False
    rows = features.matrix[problem.train[evenly(len(problem.train), 1000)]]
    for bag in bags:
        lengths = np.sqrt((rows[:, bag] ** 2).sum(axis=1))
        if lengths.any() and np.median(lengths[lengths > 0]) < _SHORT:
            return True
    return False


def _dropouts(problem: Problem, options: FitOptions) -> dict[str, float]:
    """The default rates. A deeper network drops as much in all as the published one."""
    published = settings_of(options.model)
    settings = published | given(options, NetworkOptions)
    rate, words = published["dropout"], problem.inputs.mostly_words
    # The mean of dropped states is right on average. Their maximum, or any other curve, is not.
    pooled = options.model == "sage" and settings["aggregator"] not in ("mean", "gcn")
    if len(problem.train) > _FEW or not words or pooled:
        rate = min(rate, _MILD_DROPOUT)
    rates = {"dropout": rate}
    if words:
        rates["input_dropout"] = _POOLED_INPUT_DROPOUT if pooled else rate
    if options.model not in _DROP_AT_EVERY_LAYER or settings["residual"]:
        return rates

    hops, depth = settings["layers"], settings["depth"]
    hidden_layers = hops * depth if depth > 1 else hops - 1
    rates["dropout"] = _shared(rate, hidden_layers)
    if options.model == "gat":
        rates["attention_dropout"] = _shared(rate, hops / published["layers"])
    return rates


def _shared(rate: float, layers: float) -> float:
    """The rate at which that many layers together keep as much as one does at ``rate``."""
    return 1 - (1 - rate) ** (1 / layers) if layers > 1 else rate
