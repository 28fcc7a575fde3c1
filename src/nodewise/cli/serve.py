"""``nodewise serve``."""

import gc
import os
from contextlib import suppress
from importlib.util import find_spec

from nodewise.cli.console import remark
from nodewise.cli.flags import Device, GraphOptions, NoLabels, Run, with_options
from nodewise.cli.predict import load_predictor, remark_on
from nodewise.errors import InputError
from nodewise.options.columns import PredictOptions
from nodewise.options.serving import TOKEN, ServeOptions, is_loopback

_SHORTEST_TOKEN = 16


@with_options
def serve(
    run: Run,
    source: GraphOptions,
    options: ServeOptions,
    checks: PredictOptions,
    no_labels: NoLabels = False,
    device: Device = "cpu",
) -> None:
    """Answer for known and new nodes over HTTP."""
    token = os.environ.get(TOKEN) or None
    if (token is None and not is_loopback(options.host)) or (
        token and len(token) < _SHORTEST_TOKEN
    ):
        raise InputError(
            f"Set {TOKEN} to a secret of {_SHORTEST_TOKEN} characters or more, which clients then "
            "send as a Bearer token. Only a loopback --host, such as 127.0.0.1, can do without."
        )
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise InputError("Serving needs FastAPI and uvicorn: pip install fastapi uvicorn")
    from nodewise.serve.app import application
    from nodewise.serve.server import address, listener, server

    with listener(options) as listening:  # a port that is taken shows before any reading
        model = load_predictor(run, links=True).set_params(
            **vars(checks), device=device, verbose=True
        )
        graph = model.read_graph(**vars(source))
        remark_on(model, graph)
        links = model.kind == "links"
        live = model.bind(graph) if links else model.bind(graph, use_labels=not no_labels)
        app = application(live, options, token)
        gc.freeze()
        gc.set_threshold(700, 10, 10)  # Python's own; the short-lived commands collect less often
        remark(f"Serving on {address(listening)}, described at /docs. Ctrl-C stops it.")
        with suppress(KeyboardInterrupt):
            server(app).run([listening])
