"""NodeEmbedder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nodewise.errors import InputError
from nodewise.estimators.base import Estimator
from nodewise.options.embedding import EmbedOptions
from nodewise.pipeline.embedding import Embedding
from nodewise.pipeline.preprocessor import Preprocessor
from nodewise.training.progress import progress_bar

Columns = str | Sequence[str] | None


@dataclass(kw_only=True, eq=False, repr=False)
class NodeEmbedder(EmbedOptions, Estimator):
    """Learns a vector per node without labels. It takes the options of ``nodewise embed``.

    Nodes that meet on short random walks get similar vectors. What is learned is a network, not a
    table, so it also embeds nodes and graphs that it has never seen. ``epochs=0`` leaves it
    untrained. A ``graph`` is a :class:`~nodewise.Graph`, or whatever ``read_graph`` takes alone.

    Attributes:
        embedding_: the fitted pipeline.
        columns_: the columns of the node table that it reads.
    """

    kind = "embedder"

    def fit(self, graph: Any, target: Columns = None) -> Self:
        """``target`` names columns of labels, to leave out. An .npz file's own always are."""
        options = self._options(EmbedOptions)
        names = [] if target is None else [target] if isinstance(target, str) else target
        if not (isinstance(names, list | tuple) and all(isinstance(n, str) for n in names)):
            raise InputError("NodeEmbedder takes no labels: target names columns to leave out.")
        graph = self._training_graph(graph)
        if graph.source.options.time not in (None, "none"):
            raise InputError(
                "Embeddings without labels are of the whole graph, at all times. Drop --time and "
                "--forecast, or embed with a model that was fitted on dated labels."
            )
        with progress_bar(self.verbose) as progress:
            self.embedding_ = Embedding.fit(graph, names, options, self._remark, progress)
        return self

    def fit_transform(self, graph: Any, target: Columns = None) -> np.ndarray:
        graph = self._training_graph(graph)
        return self.fit(graph, target).transform(graph)

    def transform(self, graph: Any) -> np.ndarray:
        """Float32 rows of length 1, in the order of ``graph.ids``."""
        return self._embedding().vectors(self.read_graph(graph), self.device, self.memory)

    embed = transform

    @property
    def columns_(self) -> list[str]:
        return [
            decision.name for decision in self._preprocessor().encoder.decisions if decision.width
        ]

    def _embedding(self) -> Embedding:
        return self._fitted("embedding_")

    def _preprocessor(self) -> Preprocessor:
        return self._embedding().preprocessor

    def _state(self) -> dict[str, Any]:
        return {"embedding": self._embedding().state()}

    def _restore(self, state: Mapping[str, Any]) -> None:
        self.embedding_ = Embedding.from_state(state["embedding"])
