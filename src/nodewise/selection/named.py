"""The simplest selection: the one network that the user named."""

from dataclasses import replace

from nodewise.members.network import NetworkMember, settings_of
from nodewise.options.supervised import FitOptions
from nodewise.selection.choice import Choice, Trial
from nodewise.training.progress import Progress
from nodewise.training.supervised import Problem

_FEW = 200  # training labels


def named_network(problem: Problem, options: FitOptions, progress: Progress) -> Choice:
    member = NetworkMember.named(options.model)
    # The recipes are for a few labels and thousands of words. On anything else they underfit.
    decay = member.recipe.weight_decay * min(1, _FEW / len(problem.train))
    member.recipe = replace(member.recipe, weight_decay=decay)
    if len(problem.train) > _FEW or not problem.inputs.mostly_words:
        member.settings = {"dropout": min(settings_of(options.model)["dropout"], 0.5)}
    member = member.with_options(options)
    member.fit(problem, progress=progress)
    return Choice(
        [problem], [Trial(member, [member.scores(problem.inputs, problem.task, problem.val)])]
    )
