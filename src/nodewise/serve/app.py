"""The routes: parse, ask the bound model, and write JSON."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from anyio import to_thread
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError

from nodewise import __version__
from nodewise.errors import InputError
from nodewise.estimators.bound import BoundModel
from nodewise.options.serving import ServeOptions
from nodewise.pipeline.predictions import records
from nodewise.serve.guard import Guard
from nodewise.serve.schemas import ExplainRequest, Predictions, PredictRequest, Problem
from nodewise.tasks import Binary

_THREADS = 4  # requests worked on at once; more only contend for the interpreter
_MOST_EXPLAINED = 20  # each takes dozens of predictions


def application(live: BoundModel, options: ServeOptions, token: str | None = None) -> FastAPI:
    app = FastAPI(
        title="nodewise",
        version=__version__,
        lifespan=_few_threads,
        responses={"4XX": {"model": Problem}},
    )
    app.add_middleware(Guard, token=token, max_body=options.max_body)
    app.add_exception_handler(InputError, _refused)
    app.add_exception_handler(RequestValidationError, _malformed)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok", "version": __version__}

    _add_node_routes(app, live, options.max_rows)
    return app


def _add_node_routes(app: FastAPI, live: BoundModel, max_rows: int) -> None:
    threshold = _threshold(live)

    @app.post("/predict", response_model=Predictions)
    def predict(asked: PredictRequest) -> Response:
        """Answers for known `ids`, or for new `nodes` with their `edges`. Nothing is kept."""
        _check_size(asked.rows, max_rows, "rows and ids", "--max-rows")
        table, remarks = live.answer(only=asked.ids, **asked.new_rows)
        return _json({"predictions": records(table), "remarks": remarks, **threshold})

    @app.post("/explain")
    def explain(asked: ExplainRequest) -> Response:
        """The neighbours, columns and words behind each answer. It works on the whole graph."""
        _check_size(asked.rows, max_rows, "rows and ids", "--max-rows")
        found = live.explain(
            asked.ids, label=asked.label, limit=asked.limit, most=_MOST_EXPLAINED, **asked.new_rows
        )
        return _json({"explanations": [one.to_dict() for one in found], **threshold})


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


def _check_size(count: int, most: int, what: str, flag: str) -> None:
    if count > most:
        raise HTTPException(
            413, f"The request has {count:,} {what}; the limit is {most:,} ({flag})."
        )


def _json(content: Any, status: int = 200) -> Response:
    """In ASCII, since a request can spell text that UTF-8 cannot."""
    return Response(json.dumps(content), status, media_type="application/json")


async def _refused(request: Request, error: Exception) -> Response:
    return _json({"detail": str(error)}, 422)


async def _malformed(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    field = ".".join(map(str, first["loc"][1:3])) if first["type"] != "json_invalid" else ""
    return _json({"detail": f"{field or 'body'}: {first['msg']}"}, 422)


@asynccontextmanager
async def _few_threads(app: FastAPI) -> AsyncIterator[None]:
    to_thread.current_default_thread_limiter().total_tokens = _THREADS
    yield
