"""The web application: its guard, its routes, and how it refuses."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio import to_thread
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError

from nodewise import __version__
from nodewise.errors import InputError
from nodewise.estimators.bound import BoundModel
from nodewise.links.recommender import Recommender
from nodewise.options.serving import ServeOptions
from nodewise.serve.guard import Guard
from nodewise.serve.links import add_link_routes
from nodewise.serve.nodes import add_node_routes
from nodewise.serve.replies import reply
from nodewise.serve.schemas import Problem

_THREADS = 4  # requests worked on at once; more only contend for the interpreter


def application(
    live: BoundModel | Recommender, options: ServeOptions, token: str | None = None
) -> FastAPI:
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

    if isinstance(live, Recommender):
        add_link_routes(app, live, options.max_rows)
    else:
        add_node_routes(app, live, options.max_rows)
    return app


async def _refused(request: Request, error: Exception) -> Response:
    return reply({"detail": str(error)}, 422)


async def _malformed(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    if "json" not in request.headers.get("content-type", ""):
        return reply({"detail": "body: send JSON, with Content-Type: application/json."}, 422)
    first = error.errors()[0]
    field = ".".join(map(str, first["loc"][1:3])) if first["type"] != "json_invalid" else ""
    return reply({"detail": f"{field or 'body'}: {first['msg']}"}, 422)


@asynccontextmanager
async def _few_threads(app: FastAPI) -> AsyncIterator[None]:
    to_thread.current_default_thread_limiter().total_tokens = _THREADS
    yield
