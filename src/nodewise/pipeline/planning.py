"""Whole graph or samples: the choice, from an estimate of memory, and what a long fit needs."""

import json
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch

from nodewise import __version__
from nodewise.errors import InputError
from nodewise.features.encoder import Encoder
from nodewise.features.target import Labels
from nodewise.graph.graph import Graph
from nodewise.graph.topology import Topology
from nodewise.options.running import RunOptions, fanout_list, memory_bytes
from nodewise.pipeline.needs import ALONE, PROCESS, Needs, OtherMembers, footprint
from nodewise.training.checkpoints import Checkpoints, checkpointed
from nodewise.training.footprint import Settings
from nodewise.training.inputs import Inputs
from nodewise.training.memory import SMALLEST_STEP, Budget, readable, total_memory
from nodewise.training.team import current_group

TYPICAL: Settings = {"hidden": 256, "layers": 4}  # where the network is not known yet
_AT_ONCE = 2 << 30  # the most that a prediction on the CPU takes to work on the whole graph
_LEAST = 10**9  # the process itself takes most of this, so no job is refused for wanting it
_SESSION = ("verbose", "device", "checkpoint", "checkpoint_every")
_memory_of = cache(total_memory)  # finding it out takes as long as a small prediction


class Plan(NamedTuple):
    sampled: bool
    budget: Budget
    remark: str = ""


def training_plan(
    graph: Graph,
    encoder: Encoder,
    network: Settings,
    options: RunOptions,
    labels: Labels | None = None,
    others: OtherMembers = ALONE,
) -> Plan:
    """Samples if asked for, among several processes, or if the graph needs over half the memory.

    Refuses a job that would not fit even so.
    """
    device, group = torch.device(options.device), current_group()
    memory = int(group.numbers(memory_bytes(options.memory) or total_memory(device)).min())
    needs = Needs.of(graph, encoder, network, labels, device, others)
    room, sizes = max(memory, _LEAST) - PROCESS, needs.footprint
    if needs.fixed + SMALLEST_STEP > room:
        raise _too_large(needs, memory)
    spare = room - needs.held - needs.fixed
    budget = Budget(memory, fanout_list(options.fanout), options.batch_size, sizes, spare)

    def estimate(work: float) -> str:
        return f"about {readable(needs.peak(work))} of {readable(memory)}"

    if group.size > 1:
        reason = f"shared among {group.size} processes"
    elif budget.fanout or budget.batch_size:
        reason = "as asked"
    elif (whole := needs.whole()) > min(memory / 2, max(spare, SMALLEST_STEP)):
        reason = f"because the whole graph would take {readable(needs.peak(whole))}"
    else:
        return Plan(False, budget, f"Training on the whole graph, in {estimate(whole)}.")
    fanouts = ",".join(str(fanout or "all") for fanout in budget.fanouts(sizes.hops))
    pace = f"fan-out {fanouts}; batches of {budget.batch(graph.topology, sizes.hops):,}"
    pace = "" if getattr(options, "model", "") == "auto" else f" ({pace})"
    taken = estimate(needs.sampled(budget))
    return Plan(True, budget, f"Training on sampled neighbourhoods{pace}, in {taken}, {reason}.")


def _too_large(needs: Needs, memory: int) -> InputError:
    if needs.labels + needs.others.blending > needs.footprint.optimizing:
        cause = "a number for each class and labelled node"
        cure = "Merge rare classes, keep fewer labels"
        cure += ", name one network with --model" if needs.others.blending else ""
    else:
        cause = f"the network's {needs.footprint.weights / 4:,.0f} weights and their optimiser"
        cure = "Lower --hidden or --layers"
    return InputError(
        f"This job needs about {readable(PROCESS + needs.fixed + SMALLEST_STEP)} of memory even "
        f"on samples, mostly for {cause}, and there is {readable(memory)}. {cure}, or give a "
        "larger --memory if the machine has it."
    )


def prediction_plan(
    topology: Topology,
    encoder: Encoder,
    networks: Iterable[Settings],
    device: torch.device,
    memory: Any = None,
) -> Plan:
    """Both ways are exact, so the bounded one is taken well before memory runs out."""
    sizes = footprint(topology, encoder, list(networks) or [TYPICAL], device)
    budget = Budget(memory_bytes(memory) or _memory_of(device), footprint=sizes)
    most = min(budget.memory / 2, _AT_ONCE) if device.type == "cpu" else budget.memory / 2
    large = sizes.graph(topology) + sizes.prediction(topology) > most
    return Plan(large or current_group().size > 1, budget)


def resumable(
    inputs: Inputs, options: RunOptions, remark: Callable[[str], None], *labels: np.ndarray
) -> AbstractContextManager[None]:
    """The block to train in. ``labels`` is whatever else the result depends on."""

    def job() -> int:
        settings = {k: v for k, v in vars(options).items() if k not in _SESSION}
        text = json.dumps([__version__, inputs.sampled, settings], default=str)
        return inputs.checksum(np.frombuffer(text.encode(), np.uint8), *labels)

    current_group().agree("data or options", job)
    folder, every = options.checkpoint, options.checkpoint_every
    return checkpointed(Checkpoints(folder, every, job, remark) if folder else None)
