"""NodeClassifier and NodeRegressor."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from nodewise.errors import ChangedInputWarning, InputError
from nodewise.estimators.base import Estimator
from nodewise.estimators.given import (
    names_columns,
    read_weights,
    same_graph,
    with_column,
    with_labels,
)
from nodewise.estimators.scoring import rows_to_score
from nodewise.files.atomic import PathLike, whole_file
from nodewise.graph.graph import Graph
from nodewise.graph.lookup import id_texts, rows_of
from nodewise.graph.naming import aimed, without_table
from nodewise.options.columns import several
from nodewise.options.supervised import FitOptions
from nodewise.pipeline.predictions import joined, predicted
from nodewise.pipeline.predictor import Predictor
from nodewise.pipeline.preprocessor import Preprocessor
from nodewise.tasks.base import Table
from nodewise.training.inputs import Inputs
from nodewise.training.progress import progress_bar

if TYPE_CHECKING:
    from nodewise.estimators.bound import BoundModel
    from nodewise.explain.attention import Attention
    from nodewise.explain.explainer import Explainer
    from nodewise.selection.fit import Fitted


@dataclass(kw_only=True, eq=False, repr=False)
class NodePredictor(FitOptions, Estimator):
    """Learns a column of the node table. Its parameters are the options of ``nodewise fit``.

    A ``graph`` is a :class:`~nodewise.Graph`, or anything that ``read_graph`` takes alone. Results
    have one row per node, in the order of ``graph.ids``. With ``use_labels``, labels that the
    graph holds are evidence for other nodes; validation and test labels never are.

    Attributes:
        metrics_: the expected score, held-out and test figures, and what was tried.
        predictor_: the fitted pipeline.
        fitted_: held-out predictions and learning curves. Not saved.
    """

    _default_task: ClassVar[str | None] = None
    _given = None  # the training graph with its labels, if fit was given those apart

    def fit(self, graph: Any, target: Any = None, sample_weight: Any = None) -> Self:
        """
        Args:
            target: the name of the column of labels, or several names. Or the labels themselves:
                an array with one for each node, or a Series or dict by id. An .npz file or a PyG
                object brings its own.
            sample_weight: how much each node's label counts, in the same forms as the labels.
        """
        from nodewise.graph.dating import dated_if_timed
        from nodewise.selection.dated import fit_dated
        from nodewise.selection.fit import fit

        options, wanted = self._options(FitOptions), self._default_task
        if wanted and self.task and (self.task == "regression") != (wanted == "regression"):
            raise InputError(
                f"{type(self).__name__} cannot take task={self.task!r}; use the other estimator."
            )
        options = replace(options, task=self.task or wanted)
        graph, names = aimed(self._training_graph(graph), target)
        options = replace(options, split=without_table(graph, options.split))
        weights = read_weights(graph, sample_weight, options.label_weight)
        if options.label_weight:
            options = replace(options, ignore=[*several(options.ignore), options.label_weight])
        given_apart = not names_columns(graph, names)
        if given_apart:
            graph, name, remarks = with_labels(graph, target, weights)
            names = [name]
            for line in remarks:
                self._remark(line)
        graph = dated_if_timed(graph, several(options.ignore), several(names))
        self._given = graph if given_apart else None
        fitter = fit_dated if graph.dated else fit
        with progress_bar(self.verbose) as progress:
            self.fitted_: Fitted = fitter(graph, names, options, self._remark, progress, weights)
        self.predictor_, self.metrics_ = self.fitted_.predictor, self.fitted_.metrics
        return self

    def predict(self, graph: Any, *, use_labels: bool = True) -> np.ndarray:
        """One of ``classes_`` for each node; 0/1 rows over them if multi-label; or numbers."""
        predictor = self._predictor()
        answers = predictor.task.answers(predictor.decision, self._outputs(graph, use_labels))
        if predictor.task.exclusive:
            return predictor.class_names.values[answers]
        return answers.astype(np.int64) if answers.dtype == bool else answers

    def predict_table(
        self, graph: Any, *, only: Sequence[Any] | None = None, use_labels: bool = True
    ) -> Table:
        """The columns of ``predictions.csv``, for the ids in ``only`` or for every node."""
        return joined(list(self.predict_batches(graph, only=only, use_labels=use_labels)))

    def predict_batches(
        self, graph: Any, *, only: Sequence[Any] | None = None, use_labels: bool = True
    ) -> Iterator[Table]:
        """:meth:`predict_table` in pieces of bounded size."""
        graph, predictor = self._read_with_labels(graph, use_labels), self._predictor()
        return predicted(predictor, graph, only, use_labels, self.device, self.memory)

    def bind(self, graph: Any, *, use_labels: bool = True) -> "BoundModel":
        """Work through the graph once, so that later answers cost only their neighbourhood."""
        from nodewise.binding.whole import Settings
        from nodewise.estimators.bound import BoundModel

        graph, exact = self._read_with_labels(graph, use_labels), self.metrics_["model"] != "auto"
        return BoundModel(
            self._predictor(), graph, Settings(exact, use_labels, self.device, self.memory)
        )

    def score(self, graph: Any, *, only: Sequence[Any] | None = None) -> float:
        """The metric of ``metrics_["expected"]``, without weights.

        It is taken on the ids in ``only``, or else on the test rows, or else on every labelled
        row. Rows that the model learned from are left out, and no scored label is evidence.
        """
        graph, predictor = self.read_graph(graph), self._predictor()
        labels = predictor.target.read(graph)
        scored = rows_to_score(graph, labels, only, vars(self).get("fitted_"))
        shown, rows = replace(labels, evidence=labels.evidence & ~scored), np.flatnonzero(scored)
        outputs = predictor.outputs(predictor.inputs(graph, shown, self.device, self.memory), rows)
        value = predictor.task.score(predictor.decision, outputs, labels.values[rows])
        if value is None:
            raise InputError(f"{graph.source.name} has too few labelled rows to score.")
        return value

    def embed(self, graph: Any, *, use_labels: bool = True) -> np.ndarray:
        """The last hidden layer of the weightiest network that reads no labels. With none, the
        smoothed features of a linear member, followed by the outputs."""
        predictor, inputs = self._predictor(), self._inputs(graph, use_labels)
        return predictor.embedding(inputs)

    def explain(
        self,
        graph: Any,
        nodes: Any,
        *,
        label: Any = None,
        limit: int | None = None,
        features: bool = True,
        use_labels: bool = True,
    ) -> Any:
        """An :class:`~nodewise.explain.results.Explanation` for one id, or for each of several.

        Each effect is measured by making the removal and predicting again. A node's own known
        label is never evidence in its explanation.

        Args:
            label: the class to explain, instead of the predicted one.
            limit: the most links, columns and words to measure for a node. By default 32 of each,
                and fewer where a prediction is costly.
            features: False measures the links only, which is quicker.
        """
        from nodewise.explain.results import Explanations

        many = isinstance(nodes, Iterable) and not isinstance(nodes, str)
        ids = id_texts(nodes)
        explainer = self._explainer(graph, use_labels)
        distinct = explainer.explain(rows_of(explainer.view.graph, ids), label, limit, features)
        found = dict(zip(dict.fromkeys(ids), distinct, strict=True))
        return Explanations(found[name] for name in ids) if many else distinct[0]

    def review(
        self,
        graph: Any,
        label: Any = None,
        *,
        top: int = 20,
        limit: int | None = None,
        use_labels: bool = True,
    ) -> Table:
        """The ``top`` unlabelled nodes for a class, as one table with each one's main reasons.

        By default the class is the rare one of two. A regressor lists its highest predictions.
        """
        from nodewise.explain.review import review_list

        return review_list(self._explainer(graph, use_labels), label, top, limit)

    def attention(self, graph: Any, *, use_labels: bool = True) -> "Attention":
        """The attention weights of an AGNN or a GAT; for a blend, of the weightiest one in it."""
        from nodewise.explain.attention import Attention

        return Attention.of(self._explainer(graph, use_labels).view)

    def save_report(self, path: PathLike, overwrite: bool = True) -> None:
        """Write the page that ``nodewise fit`` writes. It replaces only nodewise's own files."""
        from nodewise.report.page import render_report

        fitted = self._own_fit("report.html")
        with whole_file(path, fitted.graph.source.paths, overwrite) as draft:
            draft.write_text(render_report(fitted), "utf-8", "backslashreplace")

    def held_out_table(self) -> Table:
        """The columns of ``held_out.csv``: known rows, answered without their own labels."""
        from nodewise.selection.held_out_table import held_out_table

        return held_out_table(self._own_fit("held_out.csv"))

    def _read_with_labels(self, given: Any, use_labels: bool) -> Graph:
        """Labels that fit was given apart from the graph stay that graph's labels."""
        graph = self.read_graph(given)
        if self._given is not None:
            (name,) = self._predictor().target.columns
            if same_graph(graph, self._given):
                graph = with_column(graph, name, self._given.table[name])
            elif use_labels and self._predictor().uses_labels and name not in graph.table:
                warnings.warn(
                    "The labels given to fit belong to another graph. For known labels to be "
                    f"evidence in this one, put them in its column {name!r}.",
                    ChangedInputWarning,
                    stacklevel=2,
                )
        return super()._read_with_labels(graph, use_labels)

    def _own_fit(self, file: str) -> "Fitted":
        self._predictor()
        if "fitted_" not in vars(self):
            raise InputError(
                "This needs the held-out predictions of a fit, which a model file does not "
                f"keep. Open the {file} beside the file, or fit again."
            )
        return self.fitted_

    def _repr_html_(self) -> str:
        from nodewise.report.page import render_card

        return render_card(repr(self), vars(self).get("metrics_"))

    def _explainer(self, graph: Any, use_labels: bool) -> "Explainer":
        """The last Graph's is kept, so that asking about it again encodes nothing."""
        from nodewise.explain.explainer import Explainer
        from nodewise.explain.view import View

        predictor, (kept, explainer) = self._predictor(), vars(self).get("_last", (None, None))
        key = graph if isinstance(graph, Graph) else object(), predictor, use_labels, self.device
        if key != kept:
            graph = self._read_with_labels(graph, use_labels)
            view = View(
                predictor, graph, self._inputs(graph, use_labels), predictor.target.read(graph)
            )
            self._last = key, (explainer := Explainer(view))
        return explainer

    def _outputs(self, graph: Any, use_labels: bool) -> np.ndarray:
        return self._predictor().outputs(self._inputs(graph, use_labels))

    def _inputs(self, graph: Any, use_labels: bool) -> Inputs:
        graph, predictor = self._read_with_labels(graph, use_labels), self._predictor()
        labels = predictor.target.read(graph) if use_labels and predictor.uses_labels else None
        return predictor.inputs(graph, labels, self.device, self.memory)

    def _preprocessor(self) -> Preprocessor:
        return self._predictor().preprocessor

    def _state(self) -> dict[str, Any]:
        """Test labels leave no trace in it."""
        predictor, metrics = self._predictor(), self.metrics_ | {"test": None}
        if time := metrics.get("time"):
            metrics["time"] = {
                "same_as_last_time": time["same_as_last_time"] | {"test": None},
                "periods": [period for period in time["periods"] if period["part"] != "test"],
            }
        return {"predictor": predictor.state(), "metrics": metrics}

    def _restore(self, state: Mapping[str, Any]) -> None:
        self.predictor_, self.metrics_ = Predictor.from_state(state["predictor"]), state["metrics"]


class NodeClassifier(NodePredictor):
    """Predicts one class per node, or several. See :class:`NodePredictor`."""

    kind = "classifier"
    _default_task = "classes"

    @property
    def classes_(self) -> np.ndarray:
        """Whole numbers and booleans keep their type; any other class is text."""
        return self._predictor().class_names.values

    def predict_proba(self, graph: Any, *, use_labels: bool = True) -> np.ndarray:
        """Calibrated probabilities, nodes × ``classes_``."""
        return self._outputs(graph, use_labels)


class NodeRegressor(NodePredictor):
    """Predicts a number per node. See :class:`NodePredictor`."""

    kind = "regressor"
    _default_task = "regression"


def fit_either(options: Mapping[str, Any], graph: Any, target: Any) -> NodePredictor:
    """A fitted classifier or regressor, whichever the target calls for."""
    either = NodePredictor(**options).fit(graph, target)
    model = (NodeRegressor if either.predictor_.task.numeric else NodeClassifier)(**options)
    model.fitted_, model.predictor_, model.metrics_ = (
        either.fitted_,
        either.predictor_,
        either.metrics_,
    )
    return model
