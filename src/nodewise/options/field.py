"""How an option is declared and checked."""

import math
import os
from collections.abc import Mapping, Sequence, Set
from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any, TypeVar

from nodewise.errors import InputError

T = TypeVar("T")


def option(
    default: Any,
    help: str,
    *,
    choices: Sequence[str] = (),
    least: float | None = None,
    below: float = math.inf,
    metavar: str | None = None,
) -> Any:
    """A dataclass field that is also a flag: ``split_index`` becomes ``--split-index``.

    A field annotated ``Sequence[str]`` is a flag that may repeat. A number must lie in
    ``[least, below)``, and be whole if ``least`` is an ``int``.
    """
    rules = {"help": help, "choices": choices, "least": least, "below": below, "metavar": metavar}
    return field(default=default, metadata=rules)


def like(group: type, name: str) -> Any:
    """The option that ``group`` declares, for a class that takes only some of that group."""
    (spec,) = (spec for spec in fields(group) if spec.name == name)
    return field(default=spec.default, metadata=spec.metadata)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def plain(value: Any) -> Any:
    """NumPy's and pandas' values, sets, ranges and paths as JSON can hold them."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, Set):
        return sorted(value, key=str)
    if isinstance(value, range):
        return list(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def pick(group: type[T], holder: Any) -> T:
    """The options of one group, copied from anything that has them as attributes."""
    return group(**{f.name: plain(getattr(holder, f.name)) for f in fields(group)})  # type: ignore[arg-type]


def check(options: Any) -> None:
    """Refuse a value outside its choices or range. A class may add a ``check`` of its own."""
    if hasattr(options, "check"):
        options.check()
    for spec in fields(options):
        value, rules = getattr(options, spec.name), spec.metadata
        if (value is None and spec.default is None) or not rules:
            continue
        choices, least, below = rules["choices"], rules["least"], rules["below"]
        if choices and value not in choices:
            raise InputError(f"{flag(spec.name)} is {value!r}; use one of {', '.join(choices)}.")
        if spec.type in (bool, bool | None) and value not in (True, False):
            raise InputError(f"{spec.name} is {value!r}; use True or False.")
        if least is None:
            continue
        whole = isinstance(least, int)
        if not (isinstance(value, Integral if whole else Real) and least <= value < below):
            kind = "a whole number" if whole else "a number"
            limit = f" and below {below}" if below < math.inf else ""
            raise InputError(f"{flag(spec.name)} is {value!r}; use {kind} from {least}{limit}.")
