"""LinkPredictor."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from nodewise.errors import InputError
from nodewise.estimators.base import Estimator
from nodewise.files.atomic import PathLike, whole_file, whole_folder
from nodewise.files.provenance import checksum_of
from nodewise.graph.graph import Graph
from nodewise.io.read import read_graph
from nodewise.io.write import write_table
from nodewise.links.fit import FittedLinks, fit_links
from nodewise.links.model import LinkModel
from nodewise.links.recommender import Recommender, Suggestion
from nodewise.links.relation import graph_of_links
from nodewise.options.links import LinkOptions
from nodewise.pipeline.file import NAME
from nodewise.pipeline.preprocessor import Preprocessor
from nodewise.tasks.base import Table
from nodewise.training.progress import progress_bar


@dataclass(kw_only=True, eq=False, repr=False)
class LinkPredictor(LinkOptions, Estimator):
    """Learns which links are missing, or come next. It takes the options of ``fit --task links``.

    A ``graph`` is a :class:`~nodewise.Graph`, or anything that ``read_graph`` takes alone. The
    model holds no ids, so it also answers for new nodes and other graphs. A link that is being
    scored is never among its own inputs.

    Attributes:
        metrics_: how held-out links ranked, beside popularity and common neighbours.
        model_: the fitted pipeline.
    """

    kind = "links"

    def fit(self, graph: Any, target: str | None = None) -> Self:
        """If the graph was read from several tables, ``target`` names the one of links."""
        options = self._options(LinkOptions)
        if options.device != "cpu":
            raise InputError(f"Links are predicted on the CPU. Drop --device {options.device}.")
        graph = read_graph(graph, directed=self.directed, bipartite=self.bipartite)
        with progress_bar(self.verbose) as progress:
            self.fitted_ = fit_links(graph, target, options, self._remark, progress)
        self.model_, self.metrics_ = self.fitted_.model, self.fitted_.metrics
        return self

    def predict(self, graph: Any, pairs: Any) -> np.ndarray:
        """The probability of a link for each pair, in order.

        ``pairs`` is a file, a data frame, or rows of a source's and a target's id. If the model
        has a ``time``, pairs may have that column too, and then see only the links before it.
        """
        return self.predict_table(graph, pairs)["score"]

    def predict_table(self, graph: Any, pairs: Any) -> Table:
        """The columns of ``pairs``, and ``score``."""
        return self._bound(graph).predict_table(pairs)

    def recommend(
        self,
        graph: Any,
        top: int = 10,
        *,
        only: Any = None,
        repeats: bool = False,
        reasons: bool = False,
    ) -> Table:
        """Each source's best targets, as the columns ``source``, ``target``, ``score``, ``rank``.

        Args:
            only: the ids of the sources, if not all.
            repeats: targets that a source is linked to already are candidates too.
            reasons: add a column that says what each pair has in common.
        """
        return self._bound(graph).recommend(top, only=only, repeats=repeats, reasons=reasons)

    def recommend_batches(self, graph: Any, top: int = 10, **options: Any) -> Iterator[Table]:
        """:meth:`recommend` in pieces of bounded size."""
        return self._bound(graph).recommend_batches(top, **options)

    def explain(self, graph: Any, nodes: Any, top: int = 10) -> list[Suggestion]:
        """The best targets of one source or several, by name, with what each pair shares."""
        bound = self._bound(graph)
        return bound.suggestions(bound.ids.sources(nodes), top)

    def bind(self, graph: Any) -> Recommender:
        """An object with the methods above for this one graph, which threads may share."""
        return Recommender(self._model(), self.read_graph(graph)).prepare()

    def held_out_table(self) -> Table:
        """The columns of ``held_out.csv``: held-out links, and where each was ranked."""
        from nodewise.report.links import held_out_table

        fitted = self._own_fit("held_out.csv")
        return held_out_table(fitted, self._bound(fitted.graph))

    def save_report(self, path: PathLike, overwrite: bool = True) -> None:
        """Write the page that ``nodewise fit`` writes. It replaces only nodewise's own files."""
        from nodewise.report.links import render_report

        fitted = self._own_fit("report.html")
        with whole_file(path, fitted.graph.source.paths, overwrite) as draft:
            page = render_report(fitted, self._bound(fitted.graph))
            draft.write_text(page, "utf-8", "backslashreplace")

    def _own_fit(self, file: str) -> FittedLinks:
        self._model()
        if "fitted_" not in vars(self):
            raise InputError(
                "This needs the held-out links of a fit, which a model file does not keep. Open "
                f"the {file} beside the file, or fit again."
            )
        return self.fitted_

    def _bound(self, graph: Any) -> Recommender:
        """The last Graph's is kept, so that asking about it again is quick."""
        model, (kept, bound) = self._model(), vars(self).get("_last", (None, None))
        key = graph if isinstance(graph, Graph) else object(), model
        if key != kept:
            self._last = key, (bound := Recommender(model, self.read_graph(graph)))
        return bound

    def _read_as_at_fit(self, graph: Any, given: Mapping[str, Any]) -> Graph:
        if table := self._model().table:
            if given or not isinstance(graph, Graph):
                chosen = {name: value for name, value in given.items() if value is not None}
                graph = read_graph(graph, **(asdict(self._preprocessor().options) | chosen))
            graph, given = graph_of_links(graph, table) if graph.database else graph, {}
        return super()._read_as_at_fit(graph, given)

    def _is_dated(self) -> bool:
        return self._model().time is not None

    def _model(self) -> LinkModel:
        return self._fitted("model_")

    def _preprocessor(self) -> Preprocessor:
        return self._model().preprocessor

    def _state(self) -> dict[str, Any]:
        return {"links": self._model().state(), "metrics": self.metrics_}

    def _restore(self, state: Mapping[str, Any]) -> None:
        self.model_, self.metrics_ = LinkModel.from_state(state["links"]), state["metrics"]


def write_run(model: LinkPredictor, folder: PathLike, overwrite: bool = False) -> list[str]:
    """The files of ``nodewise fit --task links``, together or not at all. Returns remarks."""
    fitted = model.fitted_
    with whole_folder(folder, fitted.graph.source.paths, overwrite) as draft:
        remarks = write_table(draft / "held_out.csv", model.held_out_table())
        more = {"data": fitted.data, "crc32": {"held_out.csv": checksum_of(draft / "held_out.csv")}}
        (draft / "metrics.json").write_text(
            json.dumps(fitted.metrics | more, indent=2) + "\n", "utf-8"
        )
        model.save_report(draft / "report.html")
        model.save(draft / NAME)
    return remarks
