"""Templates to HTML. Everything that goes into one is escaped."""

import math
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nodewise.explain.text import answer, chance, effect, number

if TYPE_CHECKING:
    from jinja2 import Environment

_PACKAGE = Path(__file__).parents[1]


def render(template: str, **values: Any) -> str:
    """``explain/attention`` is ``explain/templates/attention.html``."""
    return _environment().get_template(template).render(values)


def source(name: str) -> str:
    folder, file = name.split("/")
    path = _PACKAGE / folder / "templates" / (file if "." in file else f"{file}.html")
    return path.read_text("utf-8")


def _percent(value: float | None, digits: int = 0) -> str:
    return "–" if value is None or math.isnan(value) else f"{value:.{digits}%}"


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    environment = Environment(
        loader=FunctionLoader(source),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "answer": answer,
        "chance": chance,
        "count": "{:,}".format,
        "effect": effect,
        "number": number,
        "percent": _percent,
    }
    environment.globals["zip"] = zip
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment
