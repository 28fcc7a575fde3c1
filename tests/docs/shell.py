"""The few commands that the docs type, run in this process."""

import io
import os
import runpy
import shlex
import socket
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from nodewise.cli import main
from nodewise.serve import server
from nodewise.training import progress


class Shell:
    """``serve`` returns at once and opens no port; ``curl`` then calls its application."""

    def __init__(self, monkeypatch):
        self.names, self.client = {}, None
        monkeypatch.setattr(progress, "_lines", lambda: progress.silent)  # they go by the clock
        monkeypatch.setattr(server, "listener", lambda options: socket.socket())
        monkeypatch.setattr(server, "address", lambda _: "http://127.0.0.1:8000")
        monkeypatch.setattr(server, "server", self._keep)
        monkeypatch.setattr("gc.freeze", lambda: None)

    def run(self, code, python=False):
        """Returns what was printed."""
        with redirect_stdout(io.StringIO()) as self.printed, redirect_stderr(self.printed):
            if python:
                exec(code, self.names)
            else:
                program, *args = shlex.split(code.replace("\\\n", " "), comments=True)
                getattr(self, program)(*args)
        return self.printed.getvalue()

    def nodewise(self, *args):
        """A page may show a refusal, by ending the command with ``|| true``."""
        refused = args[-2:] == ("||", "true")
        with pytest.raises(SystemExit) as ended:
            main(args[:-2] if refused else args)
        assert ended.value.code == (2 if refused else 0), f"{args}\n{self.printed.getvalue()}"

    def python(self, script):
        runpy.run_path(script)

    def cd(self, folder):
        os.chdir(folder)

    def cat(self, path):
        print(Path(path).read_text("utf-8"), end="")

    def head(self, count, path):
        print(*Path(path).read_text("utf-8").splitlines()[: -int(count)], sep="\n")

    def curl(self, url, flag=None, body=None):
        path, headers = url.removeprefix("localhost:8000"), {"content-type": "application/json"}
        assert path.startswith("/") and flag in (None, "--json")
        method = "GET" if body is None else "POST"
        print(self.client.request(method, path, content=body, headers=headers).text)

    def _keep(self, app):
        self.client = TestClient(app, base_url="http://localhost:8000")
        return SimpleNamespace(run=lambda sockets: None)
