"""The Triton kernels in Triton's interpreter, with every address checked.

Triton picks the interpreter as it is imported, so an ordinary run repeats this file in a process
of its own. ``TRITON_INTERPRET=1 pytest tests/ops/test_gpu_interpreter.py`` runs it directly.
"""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from tests.ops.gpu_cases import TritonCases

pytest.importorskip("triton", reason="Triton is not installed")


class Watch:
    """Fails a launch that strays outside its tensors, or whose result depends on program order."""

    def __init__(self, monkeypatch):
        from triton.runtime import interpreter

        self.launches, self.builder = 0, interpreter.interpreter_builder
        builder, call = self.builder, interpreter.GridExecutor.__call__
        load, store = builder.create_masked_load, builder.create_masked_store

        def watched_call(executor, **arguments):
            self.start(arguments.values())
            call(executor, **arguments)
            self.check()

        def watched_load(pointers, mask, *rest, **options):
            self.touch(self.reads, pointers, mask)
            return load(pointers, mask, *rest, **options)

        def watched_store(pointers, values, mask, *rest, **options):
            self.touch(self.writes, pointers, mask)
            return store(pointers, values, mask, *rest, **options)

        monkeypatch.setattr(interpreter.GridExecutor, "__call__", watched_call)
        monkeypatch.setattr(builder, "create_masked_load", watched_load)
        monkeypatch.setattr(builder, "create_masked_store", watched_store)

    def start(self, arguments):
        tensors = [t for t in arguments if isinstance(t, torch.Tensor)]
        self.spans = np.array([(t.data_ptr(), t.data_ptr() + t.nbytes) for t in tensors])
        self.reads, self.writes = [np.empty((2, 0), int)], [np.empty((2, 0), int)]
        self.launches += 1

    def touch(self, log, pointers, mask):
        at = pointers.data[np.broadcast_to(mask.data, pointers.data.shape)].astype(np.int64)
        inside = (self.spans[:, :1] <= at) & (at < self.spans[:, 1:])
        assert inside.all(1).any(), "an access outside its tensor"
        x, y, _ = self.builder.grid_idx
        log.append(np.stack([at, np.full_like(at, x << 16 | y)]))

    def check(self):
        (read, reader), (written, writer) = np.hstack(self.reads), np.hstack(self.writes)
        places, first = np.unique(written, return_index=True)
        assert len(places) == len(written), "an address written twice"
        both = np.isin(read, places)
        owners = writer[first[np.searchsorted(places, read[both])]]
        assert (owners == reader[both]).all(), "an address shared by two programs"


def allow_loaded_loop_bounds(monkeypatch):
    """Triton 3.6's interpreter calls ``int`` on an array of one value, which NumPy 2.4 refuses."""
    from triton.runtime import interpreter

    patch = interpreter._patch_lang_tensor

    def patched(tensor, scope):
        patch(tensor, scope)
        scope.set_attr(tensor, "__index__", lambda self: self.handle.data.item())

    monkeypatch.setattr(interpreter, "_patch_lang_tensor", patched)


if os.environ.get("TRITON_INTERPRET") != "1":

    def test_in_the_interpreter(request):
        result = subprocess.run(
            [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__],
            env=os.environ | {"TRITON_INTERPRET": "1", "PYTEST_ADDOPTS": ""},
            cwd=request.config.rootpath,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        assert "skipped" not in result.stdout

else:

    @pytest.fixture(autouse=True)
    def watch(monkeypatch):
        allow_loaded_loop_bounds(monkeypatch)
        torch.use_deterministic_algorithms(True)  # new tensors start as NaN, so gaps show
        with np.errstate(all="ignore"):  # tl.where computes both of its branches
            yield Watch(monkeypatch)
        torch.use_deterministic_algorithms(False)

    class TestInterpreted(TritonCases):
        longest = 4
