"""An estimator on one graph, whose samples are node ids, as scikit-learn's tools need."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags, TransformerTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from nodewise.errors import InputError
from nodewise.estimators.given import column_of, columns_holding, distinct_rows, placed
from nodewise.features.frame import Frame, lookup
from nodewise.features.split import mask_columns, split_columns
from nodewise.graph.graph import Graph
from nodewise.graph.lookup import rows_of
from nodewise.io.read import read_graph
from nodewise.tasks.metrics import gain


def _only_for(*kinds: str) -> Any:
    return available_if(lambda self: self.estimator.kind in kinds)


class OnGraph(BaseEstimator):
    """For ``cross_val_score``, ``GridSearchCV`` and ``Pipeline``. ``X`` is a sequence of ids.

    The labels given to :meth:`fit` are the only ones that the model sees. The graph's own column
    of those labels is left out, and so is its split. Every node's columns and links are inputs.

    Args:
        estimator: a ``NodeClassifier``, ``NodeRegressor`` or ``NodeEmbedder``. It is not changed.
        graph: a :class:`~nodewise.Graph`, or whatever ``read_graph`` takes alone.

    Attributes:
        estimator_: the fitted copy.
    """

    def __init__(self, estimator: Any, graph: Any) -> None:
        self.estimator, self.graph = estimator, graph

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        model = clone(self.estimator)
        self._graph = graph = self._without_split(read_graph(self.graph, directed=model.directed))
        rows = distinct_rows(graph, _ids(X))
        if y is not None and np.shape(y)[0] != len(rows):
            raise InputError(f"X has {len(rows):,} ids, and y has {np.shape(y)[0]:,} labels.")
        if model.kind == "embedder":
            labels = [] if y is None else columns_holding(graph, placed(graph, column_of(y), rows))
            self.estimator_, self._outputs = model, model.fit_transform(graph, labels)
            return self
        if y is None:
            raise InputError("Give fit the label of each id, as y.")
        weights = None if sample_weight is None else placed(graph, column_of(sample_weight), rows)
        model.set_params(split="none", split_index=0)
        one_class_each = model.kind == "classifier" and np.shape(y)[1:] in ((), (1,))
        if one_class_each:
            self.classes_, firsts = np.unique(np.ravel(y), return_index=True)
            model.set_params(task="binary" if len(firsts) == 2 else "multiclass", unlabeled=())
            model.set_params(keep_label=[str(name) for name in self.classes_])
        self.estimator_ = model.fit(graph, placed(graph, column_of(y), rows), weights)
        self._outputs = model.fitted_.outputs
        if one_class_each:
            self._places = self._class_numbers(rows[firsts])
        elif model.kind == "classifier":
            self.classes_ = self._places = np.arange(self._outputs.shape[1])
        return self

    @_only_for("classifier", "regressor")
    def predict(self, X: Any) -> np.ndarray:
        rows, predictor = self._rows(X), self.estimator_.predictor_
        answers = predictor.task.answers(predictor.decision, self._outputs[rows])
        if predictor.task.exclusive:
            return self.classes_[np.argsort(self._places)[answers]]
        return answers if predictor.task.numeric else answers.astype(np.int64)

    @_only_for("classifier")
    def predict_proba(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        return self._outputs[rows][:, self._places]

    @_only_for("classifier", "regressor")
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or R², unless the estimator has a ``metric``. An error is negated."""
        rows, predictor = self._rows(X), self.estimator_.predictor_
        task, values = predictor.task, np.asarray(y)
        if task.chosen_metric is None:
            usual = r2_score if task.numeric else accuracy_score
            return float(usual(y, self.predict(X), sample_weight=sample_weight))
        if task.exclusive:
            numbers = dict(zip(self.classes_.tolist(), self._places, strict=True))
            values = np.array([numbers.get(label, -1) for label in values.ravel().tolist()])
        weights = None if sample_weight is None else np.asarray(sample_weight)
        values = values.ravel() if task.numeric else values
        found = task.score(predictor.decision, self._outputs[rows], values, weights)
        return np.nan if found is None else gain(task.metric, found)

    @_only_for("embedder")
    def transform(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        return self._outputs[rows]

    @_only_for("embedder")
    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X, y).transform(X)

    def _without_split(self, graph: Graph) -> Graph:
        """A split may have been drawn by class, and then it says something about the labels."""
        frame, named = Frame.of(graph), lookup(graph.table, getattr(self.estimator, "split", None))
        gone = {named, *split_columns(frame), *mask_columns(frame).values()}
        table = {name: graph.table[name] for name in graph.table if name not in gone}
        return replace(graph, table=table, source=replace(graph.source, masks=None))

    def _class_numbers(self, examples: np.ndarray) -> np.ndarray:
        """The model's number for each of ``classes_``, from a node that has it."""
        numbers = self.estimator_.fitted_.labels.values[examples]
        if sorted(numbers) != list(range(len(numbers))):
            raise InputError(
                "y has a blank label, classes that differ only in spelling, or a class without "
                "weight. Give only the labelled ids, with each class written one way."
            )
        return numbers

    def _rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        distinct, places = np.unique(_ids(X), return_inverse=True)
        return rows_of(self._graph, distinct)[places]

    def __sklearn_clone__(self) -> Self:
        return type(self)(clone(self.estimator), self.graph)  # a graph never changes, so is shared

    def __sklearn_tags__(self) -> Tags:
        kind = self.estimator.kind
        tags = Tags(estimator_type=None, target_tags=TargetTags(required=kind != "embedder"))
        tags.input_tags.one_d_array = tags.input_tags.string = True
        if kind == "classifier":
            return replace(tags, estimator_type=kind, classifier_tags=ClassifierTags())
        if kind == "regressor":
            return replace(tags, estimator_type=kind, regressor_tags=RegressorTags())
        return replace(tags, transformer_tags=TransformerTags())


def _ids(X: Any) -> np.ndarray:
    ids = np.asarray(X)
    if ids.shape[1:] not in ((), (1,)) or not ids.ndim:
        raise InputError(f"X is a sequence of node ids, or one column of them, not {ids.shape}.")
    return np.strings.strip(ids.ravel().astype(str))
