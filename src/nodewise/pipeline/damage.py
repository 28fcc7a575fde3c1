"""A model file whose checksum matches, but whose parts do not fit together, as after an edit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nodewise.errors import InputError, out_of_memory
from nodewise.pipeline.file import DAMAGE
from nodewise.training.footprint import network_footprint

_DEEPEST = 1000  # hops, layers within one, or rounds of propagation
_LEEWAY = 1 << 28  # bytes of weights, by which their estimate may be wrong


def check_sizes(state: dict[str, Any]) -> None:
    """Raises ValueError where a few edited bytes would ask for hours or gigabytes."""
    for name in ("layers", "depth", "hops", "rounds"):
        if isinstance(state.get(name), int | float) and state[name] > _DEEPEST:
            raise ValueError(f"it has {state[name]} {name}")
    if "settings" in state and "weights" in state:
        settings, saved = state["settings"], sum(w.nbytes for w in state["weights"].values())
        asked = network_footprint(settings, settings["inputs"], 0, 1, torch.device("cpu")).weights
        if asked > 10 * saved + _LEEWAY:
            raise ValueError("a network's settings do not match its weights")
    for value in state.values():
        for part in value if isinstance(value, list) else [value]:
            if isinstance(part, dict):
                check_sizes(part)


@contextmanager
def applying(path: Path | None) -> Iterator[None]:
    """The block uses the model that was loaded from ``path``, if it came from a file."""
    try:
        yield
    except InputError:
        raise
    except DAMAGE as error:
        if path is None or out_of_memory(error):
            raise
        raise InputError(
            f"The model in {path} could not be applied ({type(error).__name__}: {error}). If its "
            "file was edited, copy it again from where it was saved, or fit again."
        ) from error


def finite(outputs: np.ndarray) -> np.ndarray:
    if not np.isfinite([outputs.min(initial=0), outputs.max(initial=0)]).all():
        raise InputError(
            "The model's outputs are not finite. Its file is damaged, or the graph holds numbers "
            "far beyond those that it was fitted on. Check the graph, or fit again."
        )
    return outputs
