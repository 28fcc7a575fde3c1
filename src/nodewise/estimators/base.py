"""What the estimators share. They do not inherit from scikit-learn, whose import takes a second."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from functools import wraps
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar
from weakref import WeakKeyDictionary

from nodewise.errors import printable
from nodewise.estimators.checks import InputCheck, check_options, check_time, unlike_fit
from nodewise.files.atomic import PathLike
from nodewise.graph.graph import Graph
from nodewise.io.read import read_graph
from nodewise.ops.modes import default_modes
from nodewise.options.columns import PredictOptions
from nodewise.options.field import check, pick, plain
from nodewise.pipeline.damage import applying
from nodewise.pipeline.file import write_model
from nodewise.pipeline.predictor import Predictor
from nodewise.pipeline.preprocessor import Preprocessor, checked_device

T = TypeVar("T")
# They describe one run on one machine, so a loaded model starts from their defaults.
_NOT_SAVED = (
    "device",
    "verbose",
    "memory",
    "checkpoint",
    "checkpoint_every",
    "allow_changed_input",
)


class NotFittedError(ValueError, AttributeError):
    pass


def _guarded(method: Callable[..., T]) -> Callable[..., T]:
    """A public method runs in torch's default modes, and names the file of a model that fails."""
    signature = inspect.signature(method)

    @wraps(method)
    def guarded(self: "Estimator", *args: Any, **options: Any) -> T:
        signature.bind(self, *args, **options)  # a wrong call stays a TypeError
        if method.__name__.startswith("fit"):
            self._file = None
        with default_modes(), applying(self._file):
            return method(self, *args, **options)

    return guarded


class Estimator(PredictOptions):
    """A subclass is also a dataclass of options, which are its parameters."""

    kind: ClassVar[str]  # its key in a model file
    verbose: bool
    device: str
    directed: bool | None
    _file: Path | None = None  # where it was loaded from

    def __init_subclass__(cls) -> None:
        for name, method in list(vars(cls).items()):
            if inspect.isfunction(method) and not name.startswith("_"):
                setattr(cls, name, _guarded(method))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {spec.name: getattr(self, spec.name) for spec in fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no parameter {min(unknown)!r}")
        vars(self).update(params)
        return self

    def save(self, path: PathLike, overwrite: bool = True) -> None:
        """Write one safetensors file. It only ever replaces a file that nodewise wrote."""
        params = {k: plain(v) for k, v in self.get_params().items() if k not in _NOT_SAVED}
        write_model(path, {"estimator": self.kind, "params": params, **self._state()}, overwrite)

    def read_graph(self, graph: Any = None, **given: Any) -> Graph:
        """:func:`nodewise.read_graph`, with the options that the training graph was read with.

        A column that is mostly unseen or blank, unlike at fit, is refused unless the estimator's
        ``allow_changed_input`` is set.
        """
        fitted = self._preprocessor().options
        check_options(vars(graph.source.options) if isinstance(graph, Graph) else {}, fitted)
        check_options(given, fitted)
        check_time(given.get("time"), self._is_dated())
        graph = self._read_as_at_fit(graph, given)
        self._check(graph).columns(self._preprocessor())
        return graph

    def _read_with_labels(self, given: Any, use_labels: bool) -> Graph:
        """:meth:`read_graph`, then the same check of the labels, which are counted aloud."""
        graph = self.read_graph(given)
        self._check(graph).labels(self._predictor(), use_labels)
        return graph

    def _check(self, graph: Graph) -> InputCheck:
        """One call passes a graph along several times, so what was checked is remembered."""
        graphs = vars(self).setdefault("_checked", WeakKeyDictionary())
        fit = self._preprocessor(), self.allow_changed_input
        done = graphs.setdefault(graph, {}).setdefault(fit, set())
        return InputCheck(
            graph, self.allow_changed_input, self._remark if self.verbose else None, done
        )

    def _read_as_at_fit(self, graph: Any, given: Mapping[str, Any]) -> Graph:
        preprocessor = self._preprocessor()
        if isinstance(graph, Graph) and not given:
            return preprocessor.orient(graph)
        chosen = {name: value for name, value in given.items() if value is not None}
        if chosen.get("directed", preprocessor.directed) != preprocessor.directed:
            raise unlike_fit("directed", "" if preprocessor.directed else None)
        options, source = asdict(preprocessor.options) | chosen, graph
        graph, ends = read_graph(source, **options), tuple(preprocessor.end_names)
        if graph.end_names == ends[::-1] and not (options["src"] or options["dst"]):
            # The columns are those of the fit in another order, which must not turn the links.
            graph = read_graph(source, **options | {"src": ends[0], "dst": ends[1]})
        per = preprocessor.options.per
        if "per" in chosen and per and graph.source.options.per not in (None, per):
            raise unlike_fit("per", per)
        return preprocessor.orient(graph)

    def _is_dated(self) -> bool:
        return isinstance(self._preprocessor().options.time, dict)

    def _options(self, group: type[T]) -> T:
        check(options := pick(group, self))
        checked_device(self.device)
        return options

    def _training_graph(self, graph: Any) -> Graph:
        return read_graph(graph, directed=self.directed)

    def _remark(self, line: str) -> None:
        if self.verbose:
            print(printable(line), file=sys.stderr)

    def _fitted(self, name: str) -> Any:
        if name not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return vars(self)[name]

    def _predictor(self) -> Predictor:
        return self._fitted("predictor_")

    def _preprocessor(self) -> Preprocessor:
        raise NotImplementedError

    def _state(self) -> dict[str, Any]:
        raise NotImplementedError

    def _restore(self, state: Mapping[str, Any]) -> None:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle leaves out what is kept about the graphs that it was given."""
        return {k: v for k, v in vars(self).items() if k not in ("_last", "_checked")}

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def __repr__(self) -> str:
        defaults = type(self)().get_params()
        changed = (
            f"{k}={v!r}" for k, v in self.get_params().items() if repr(v) != repr(defaults[k])
        )
        return f"{type(self).__name__}({', '.join(changed)})"
