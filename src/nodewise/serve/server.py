"""Listening, until the process is told to stop."""

import socket

import uvicorn
from fastapi import FastAPI

from nodewise.errors import InputError
from nodewise.options.serving import ServeOptions

_GRACE = 10  # seconds that requests under way get, after a signal to stop
_CONNECTIONS = 256  # beyond these, a client is told to come back later


def listener(options: ServeOptions) -> socket.socket:
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        found = socket.create_server((options.host, options.port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {options.host}, port {options.port}: {error.strerror}. "
            "Choose another --host or --port."
        ) from error
    found.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms
    return found


def address(listening: socket.socket) -> str:
    host, port = listening.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server(app: FastAPI) -> uvicorn.Server:
    """Requests hold users' data, so none is logged."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=_GRACE,
        limit_concurrency=_CONNECTIONS,
    )
    return uvicorn.Server(config)
