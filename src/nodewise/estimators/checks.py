"""What a fitted model does about input that differs from what it was fitted on."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from nodewise.errors import ChangedInputWarning, InputError
from nodewise.features.changes import Change
from nodewise.features.key_changes import changed_keys
from nodewise.features.label_changes import changed_labels
from nodewise.graph.graph import Graph
from nodewise.options.field import flag
from nodewise.options.reading import ReadOptions, is_none
from nodewise.pipeline.predictor import Predictor
from nodewise.pipeline.preprocessor import Preprocessor
from nodewise.tables.names import listing

_MOST = 5  # changes that one message describes


def check_options(given: Mapping[str, Any], fitted: ReadOptions) -> None:
    """Refuse those that would change what is predicted, which was settled at fit."""
    for name in ("forecast", "horizon", "label_delay"):
        now, then = given.get(name), getattr(fitted, name)
        if now is not None and str(now).strip().casefold() != str(then).strip().casefold():
            raise unlike_fit(name, then)


def check_time(given: Any, dated: bool) -> None:
    if isinstance(given, str) and is_none(given) == dated:
        raise unlike_fit("time", "" if dated else None)


def unlike_fit(name: str, value: Any) -> InputError:
    how = f"without {flag(name)}" if value is None else f"with {flag(name)} {value}".strip()
    return InputError(
        f"The model was fitted {how}, and reads every graph that way. Drop the option, or fit "
        "again."
    )


@dataclass(frozen=True)
class InputCheck:
    graph: Graph
    allow_changes: bool
    remark: Callable[[str], None] | None  # without it, changes are warnings
    done: set[str]  # the checks that this graph has passed, which are not repeated

    def columns(self, preprocessor: Preprocessor) -> None:
        if "columns" not in self.done:
            keys = changed_keys(self.graph, preprocessor.joined)
            self._heed(keys + preprocessor.encoder.changes(self.graph))
            self.done.add("columns")

    def labels(self, predictor: Predictor, use_labels: bool) -> None:
        check = "labels" if use_labels else "no labels"
        if check in self.done:
            return
        if not predictor.uses_labels:
            count = "0 (this model uses none)"
        elif not use_labels:
            count = "0 (as asked)"
        else:
            labels = predictor.target.read(self.graph)
            self._heed(changed_labels(predictor.target, labels))
            count = f"{(labels.evidence & labels.known).sum():,}"
        if self.remark:
            self.remark(f"Labels read as evidence: {count}.")
        self.done.add(check)

    def _heed(self, changes: list[Change]) -> None:
        serious = [change for change in changes if change.serious]
        if serious and not self.allow_changes:
            raise InputError(
                f"{self._described(serious)} The answers would be unreliable. Write the values "
                "as at fit, or fit again, or go on with --allow-changed-input (in Python, "
                "model.set_params(allow_changed_input=True))."
            )
        if changes and self.remark:
            self.remark(self._described(changes))
        elif changes:
            warnings.warn(self._described(changes), ChangedInputWarning, stacklevel=2)

    def _described(self, changes: list[Change]) -> str:
        lines = [f"column {change.column!r} {change.what}" for change in changes[:_MOST]]
        if rest := [change.column for change in changes[_MOST:]]:
            lines.append(f"also changed: {listing(rest)}")
        return f"{self.graph.source.name}: {'; '.join(lines)}."
