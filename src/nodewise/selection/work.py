"""What fitting a member costs, counted from sizes alone so that every run makes the same choices.

A unit is about a second on one core of a recent processor.
"""

import numpy as np

from nodewise.graph.typed import Schema
from nodewise.members.member import Member
from nodewise.members.network import NetworkMember, settings_of
from nodewise.members.trees import Trees
from nodewise.members.typed import TypedMember
from nodewise.training.supervised import Problem
from nodewise.training.typed_inputs import TypedInputs

_CALL = 3e-4  # Python's share of one layer, forward and backward
_PER_VALUE, _PER_PRODUCT = 3e-9, 4e-11  # a hidden value's passes; one multiply-add's


def work(member: Member, problem: Problem) -> float:
    inputs, task = problem.inputs, problem.task
    edges = sum(side.num_edges for side in inputs.topology.sides)
    if isinstance(member, TypedMember):
        return member.recipe.epochs * _typed_epoch(member, problem)
    if isinstance(member, NetworkMember):
        return member.recipe.epochs * member.recipe.passes * _epoch(member, problem, edges)
    if isinstance(member, Trees):
        columns = len(member.columns) * (5 if member.neighbors else 1) + 5
        columns += 2 * task.width * member.uses_labels
        trees = 200 * (1 if task.name == "binary" else task.width)
        return (
            trees * (1e-4 + columns * (1e-9 * len(problem.train) + 1e-5)) + 2e-9 * edges * columns
        )
    return 40 * _gather(edges, task.width)  # a closed-form member


def _epoch(member: NetworkMember, problem: Problem, edges: int) -> float:
    settings = settings_of(member.model) | member.settings
    matrix, nodes = problem.inputs.features.matrix, problem.inputs.count
    width, hops = settings["hidden"], settings.get("layers", 0)
    matrices = {"sage": 2, "gcn": 1}.get(member.model, 0)
    if isinstance(matrix, np.ndarray):
        reading = matrix.size * width * _PER_PRODUCT * 0.7
    else:  # Adam visits every weight, too
        reading = 1.5 * _gather(matrix.nnz, width) + matrix.shape[1] * width * _PER_VALUE
    passes = 1 + matrices + settings["standardize"]
    hop = _CALL + nodes * width * (passes * _PER_VALUE + matrices * width * _PER_PRODUCT)
    hop += _gather(edges, width)
    outputs = nodes * problem.task.width * (width * _PER_PRODUCT + 2 * _PER_VALUE)
    return 3 * _CALL + reading * max(matrices, 1) + hops * hop + outputs


def _typed_epoch(member: TypedMember, problem: Problem) -> float:
    settings = settings_of(member.model) | member.settings
    schema, width = Schema.from_state(settings["schema"]), settings["hidden"]
    typed, total = TypedInputs.of(problem.inputs, schema), 0.0
    for table in schema.within(settings["layers"]):
        values = typed.table(table).features.matrix.size
        total += _CALL + _gather(values, width) + schema.widths[table] * width * _PER_VALUE
    per_row = width * (2 * _PER_VALUE + width * _PER_PRODUCT)
    for hop in range(settings["layers"]):
        for link in (link for table in schema.within(hop) for link in schema.into(table)):
            adj = typed.links[link].adjacency
            total += _CALL + adj.shape[0] * per_row + _gather(adj.num_edges, width)
            total += adj.num_edges * per_row if schema.edge_width(link) else 0
    return total


def _gather(entries: int, width: int) -> float:
    return entries * (3e-9 + 8e-11 * width)
