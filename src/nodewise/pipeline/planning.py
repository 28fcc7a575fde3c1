"""Whole graph or samples: the choice, from an estimate of memory, and what a long fit needs."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch

from nodewise import __version__
from nodewise.features.encoder import Encoder
from nodewise.graph.topology import Topology
from nodewise.options.running import RunOptions, fanout_list, memory_bytes
from nodewise.training.checkpoints import Checkpoints, checkpointed
from nodewise.training.inputs import Inputs
from nodewise.training.memory import Budget, Footprint, readable, total_memory
from nodewise.training.team import current_group

Settings = Mapping[str, Any]  # of a network's constructor
TYPICAL: Settings = {"hidden": 256, "layers": 4}  # where the network is not known yet
_AT_ONCE = 2 << 30  # the most that a prediction on the CPU takes to work on the whole graph
_SESSION = ("verbose", "device", "checkpoint", "checkpoint_every")
_memory_of = cache(total_memory)  # finding it out takes as long as a small prediction


class Plan(NamedTuple):
    sampled: bool
    budget: Budget
    remark: str = ""


def footprint(encoder: Encoder, networks: Iterable[Settings], device: torch.device) -> Footprint:
    """The most that any of the networks takes."""
    # A stored value of a sparse matrix is also kept transposed, with its coordinates.
    features = 20 * min(encoder.width / 4, 200) if encoder.sparse else 4 * encoder.width
    unfused = device.type != "cpu" and os.environ.get("NODEWISE_KERNELS") != "triton"
    sizes = []
    for settings in networks:
        width = 4 * max(settings["hidden"] * settings.get("heads", 1), settings.get("outputs", 1))
        per_edge = 8 * (settings.get("aggregator") == "lstm") + 2 * unfused
        sizes.append(
            (3 * width * settings.get("depth", 1), width * per_edge, settings.get("layers", 0))
        )
    return Footprint(features, *map(max, zip(*sizes, strict=True)))


def training_plan(
    topology: Topology, encoder: Encoder, network: Settings, options: RunOptions
) -> Plan:
    """Samples if asked for, among several processes, or if the graph needs over half the memory."""
    device, group = torch.device(options.device), current_group()
    sizes = footprint(encoder, [network], device)
    memory = int(group.numbers(memory_bytes(options.memory) or total_memory(device)).min())
    budget = Budget(memory, fanout_list(options.fanout), options.batch_size, sizes)
    need = sizes.whole(topology)
    estimate = f"about {readable(need)} of {readable(memory)}"
    if group.size > 1:
        reason = f"shared among {group.size} processes"
    elif budget.fanout or budget.batch_size:
        reason = "as asked"
    elif need > memory / 2:
        reason = f"because the whole graph would take {estimate}"
    else:
        return Plan(False, budget, f"Training on the whole graph, in {estimate}.")
    fanouts = ",".join(str(fanout or "all") for fanout in budget.fanouts(sizes.hops))
    pace = f"fan-out {fanouts}; batches of {budget.batch(topology, sizes.hops):,}"
    pace = "" if getattr(options, "model", "") == "auto" else f" ({pace})"
    return Plan(True, budget, f"Training on sampled neighbourhoods{pace}, {reason}.")


def prediction_plan(
    topology: Topology,
    encoder: Encoder,
    networks: Iterable[Settings],
    device: torch.device,
    memory: Any = None,
) -> Plan:
    """Both ways are exact, so the bounded one is taken well before memory runs out."""
    sizes = footprint(encoder, list(networks) or [TYPICAL], device)
    budget = Budget(memory_bytes(memory) or _memory_of(device), footprint=sizes)
    most = min(budget.memory / 2, _AT_ONCE) if device.type == "cpu" else budget.memory / 2
    large = sizes._replace(hops=1).whole(topology) > most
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
