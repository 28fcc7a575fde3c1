"""When a typed network is used, and what it costs."""

from dataclasses import replace
from typing import Any

from nodewise.features.encoder import Encoder
from nodewise.features.paths.encoder import PathEncoder
from nodewise.features.paths.related import Related
from nodewise.graph.graph import Graph
from nodewise.graph.typed import Schema
from nodewise.members.network import settings_of
from nodewise.members.typed import TypedMember, default_hops, of_whole_graphs
from nodewise.models import ALL_NETWORKS
from nodewise.pipeline.needs import ALONE, OtherMembers
from nodewise.training.footprint import Settings
from nodewise.training.supervised import Problem
from nodewise.training.typed_batches import step_bytes
from nodewise.training.typed_inputs import schema_of

_WIDTH = 32  # in auto


def named_schema(related: Related | None, model: str) -> Schema | None:
    """If the named network is to pass messages through other tables or edges' columns."""
    return schema_of(related) if f"typed {model}" in ALL_NETWORKS else None


def named_needs(
    graph: Graph, encoder: Encoder, model: str, chosen: dict[str, Any]
) -> tuple[Settings, OtherMembers]:
    """The network's settings, and the memory that it takes beyond the nodes' own table."""
    related = encoder.related(graph) if isinstance(encoder, PathEncoder) else None
    schema = named_schema(related, model)
    if related is None or schema is None:
        return settings_of(model) | chosen, ALONE
    settings = settings_of(f"typed {model}") | {"layers": default_hops(schema)} | chosen
    width, every = settings["hidden"] * settings.get("heads", 1), [None] * settings["layers"]
    step = step_bytes(related, schema, width, graph.num_nodes, every)
    return settings, OtherMembers(kept=step / graph.num_nodes)


def typed_candidates(problem: Problem) -> list[TypedMember]:
    """For ``auto``: on whole graphs and on words, if it fits beside the others. Where the tables
    hold numbers and categories, trees on their aggregates do as well in less time."""
    inputs = problem.inputs
    if inputs.related is None or (schema := schema_of(inputs.related)) is None:
        return []
    if not inputs.mostly_words and not of_whole_graphs(schema):
        return []
    every = [None] * default_hops(schema)
    step = step_bytes(inputs.related, schema, _WIDTH, inputs.count, every)
    if step > min(inputs.budget.memory, inputs.budget.spare) / 4:
        return []
    member = TypedMember.suited("sage", schema, problem)
    member.settings["hidden"] = _WIDTH
    return [replace(member, recipe=replace(member.recipe, epochs=150, validate_every=5))]
