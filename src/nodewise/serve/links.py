"""The routes of a model that predicts links."""

from fastapi import FastAPI, Response

from nodewise.links.recommender import Recommender
from nodewise.pipeline.predictions import records
from nodewise.serve.replies import check_size, reply
from nodewise.serve.schemas import PairsRequest, Predictions, Recommendations, RecommendRequest


def add_link_routes(app: FastAPI, live: Recommender, max_rows: int) -> None:
    def recommended(asked: RecommendRequest, reasons: bool) -> Response:
        check_size(len(asked.ids) * asked.top, max_rows, "rows to return, ids times top")
        table = live.recommend(asked.top, only=asked.ids, repeats=asked.repeats, reasons=reasons)
        return reply({"recommendations": records(table), "remarks": []})

    @app.post("/recommend", response_model=Recommendations)
    def recommend(asked: RecommendRequest) -> Response:
        """The likeliest new links of each of `ids`."""
        return recommended(asked, reasons=False)

    @app.post("/explain", response_model=Recommendations)
    def explain(asked: RecommendRequest) -> Response:
        """The same, with what each pair has in common."""
        return recommended(asked, reasons=True)

    @app.post("/predict", response_model=Predictions)
    def predict(asked: PairsRequest) -> Response:
        """The `pairs`, in order, each with the probability of a link as its `score`."""
        check_size(len(asked.pairs), max_rows, "pairs")
        names = dict.fromkeys(name for pair in asked.pairs for name in pair)
        columns = {name: [pair.get(name) for pair in asked.pairs] for name in names}
        return reply({"predictions": records(live.predict_table(columns)), "remarks": []})
