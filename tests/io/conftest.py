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
