"""Options that say where and how training runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from nodewise.errors import InputError
from nodewise.options.field import option

MEMORY_HELP = "Plan for this much memory, such as 8GB; by default, the machine's total."
_SIZE = re.compile(r"(\d+(?:\.\d*)?|\.\d+) *(?:([kmgt])(i?)b?|(b))", re.IGNORECASE)


@dataclass(kw_only=True, eq=False, repr=False)
class RunOptions:
    seed: int = option(0, "Decides every random choice.", least=0, below=2**63)
    device: str = option("cpu", "cpu, cuda or cuda:N.")
    memory: str | int | None = option(None, MEMORY_HELP, metavar="SIZE")
    fanout: str | int | Sequence[int] | None = option(
        None, "Sample this many neighbours per hop, nearest first: 25,10 or all.", metavar="LIST"
    )
    batch_size: int | None = option(
        None, "Train on samples around this many nodes a step, over all processes.", least=1
    )
    checkpoint: str | None = option(
        None, "Keep checkpoints in this folder, and resume from them.", metavar="DIR"
    )
    checkpoint_every: float = option(30.0, "Seconds between checkpoints.", least=0.0)
    verbose: bool = option(False, "Print remarks and progress to stderr.")


def memory_bytes(given: Any) -> int | None:
    """``8GB``, ``512MiB`` or, from Python, a number of bytes."""
    if given is None:
        return None
    size = float(given) if isinstance(given, Real) and 1024 <= float(given) < 2**63 else 0.0
    if found := _SIZE.fullmatch(str(given).strip()):
        power = "bkmgt".index((found[2] or found[4]).lower())
        size = float(found[1]) * (1024 if found[3] else 1000) ** power
    if size < 1:
        raise InputError(f"--memory is {given!r}; give a size with its unit, such as 8GB or 500MB.")
    return int(size)


def fanout_list(given: Any) -> tuple[int | None, ...] | None:
    """None in the list stands for ``all`` (or -1, as PyG and DGL write it)."""
    if given is None:
        return None
    words = re.findall(r"[^\s,\[\]()]+", given.lower()) if isinstance(given, str) else given
    words = [str(word) for word in words] if hasattr(words, "__iter__") else [str(words)]
    if not words or not all(re.fullmatch(r"all|-1|None|[1-9][0-9]*", word) for word in words):
        raise InputError(
            f"--fanout is {given!r}; give a whole number from 1, or all, for each hop: 25,10."
        )
    return tuple(int(word) if word.isdigit() else None for word in words)
