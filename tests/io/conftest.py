import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def file(tmp_path):
    """Writes text or bytes, exactly, and returns the path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def arcs():
    """A graph's edges as listed: ``{(source id, target id): weight}``."""

    def listed(graph):
        entries = graph.arcs.to_scipy().tocoo()
        pairs = zip(graph.ids[entries.col], graph.ids[entries.row], strict=True)
        return dict(zip(pairs, entries.data.tolist(), strict=True))

    return listed


@pytest.fixture(scope="session")
def read_capped():
    """Each file's number of nodes, or its refusal, from a process that has little to spend."""
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on memory")

    def read(paths):
        command = [sys.executable, Path(__file__).with_name("capped.py"), *paths]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        results = list(map(json.loads, done.stdout.splitlines()))
        assert done.returncode == 0, f"at {paths[len(results) :][:1]}: {done.stderr[-2000:]}"
        return results

    return read
