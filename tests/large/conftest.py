import pytest

from nodewise.training import memory


@pytest.fixture
def small_pieces(monkeypatch, tmp_path):
    """Tiny graphs are then worked on in several pieces, and their arrays spill to disk."""
    monkeypatch.setattr(memory, "_PIECES", (900, 900))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
