"""The routes of a model that labels nodes."""

from typing import Any

from fastapi import FastAPI, Response

from nodewise.estimators.bound import BoundModel
from nodewise.pipeline.predictions import records
from nodewise.serve.replies import check_size, reply
from nodewise.serve.schemas import ExplainRequest, Predictions, PredictRequest
from nodewise.tasks import Binary

_MOST_EXPLAINED = 20  # each takes dozens of predictions


def add_node_routes(app: FastAPI, live: BoundModel, max_rows: int) -> None:
    threshold = _threshold(live)

    @app.post("/predict", response_model=Predictions)
    def predict(asked: PredictRequest) -> Response:
        """Answers for known `ids`, or for new `nodes` with their `edges`. Nothing is kept."""
        check_size(asked.rows, max_rows, "rows and ids")
        table, remarks = live.answer(only=asked.ids, **asked.new_rows)
        return reply({"predictions": records(table), "remarks": remarks, **threshold})

    @app.post("/explain")
    def explain(asked: ExplainRequest) -> Response:
        """The neighbours, columns and words behind each answer. It works on the whole graph."""
        check_size(asked.rows, max_rows, "rows and ids")
        found = live.explain(
            asked.ids, label=asked.label, limit=asked.limit, most=_MOST_EXPLAINED, **asked.new_rows
        )
        return reply({"explanations": [one.to_dict() for one in found], **threshold})


def _threshold(live: BoundModel) -> dict[str, Any]:
    """Without it, a rare class that is predicted at a probability of 0.2 looks like a mistake."""
    task, threshold = live.predictor.task, live.predictor.decision.threshold
    if threshold is None:
        return {}
    if not isinstance(task, Binary):
        return {"threshold": threshold}
    return {
        "threshold": threshold,
        "rare_class": live.predictor.class_names.values.tolist()[task.rarer],
    }
