"""The Triton kernels on a real GPU."""

import numpy as np
import pytest
import torch

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.backend import kernels_for
from nodewise.ops.pointwise import activate
from nodewise.ops.score import SCORES
from tests.ops.gpu_cases import TritonCases, everything, run
from tests.ops.primitive_cases import attention_case, random

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
pytest.importorskip("triton", reason="Triton is not installed")


def test_cuda_tensors_take_the_reference_path_by_default(monkeypatch):
    monkeypatch.delenv("NODEWISE_KERNELS", raising=False)
    assert kernels_for(torch.ones(1, device="cuda")) is None


class TestOnGpu(TritonCases):
    device = "cuda"
    size = 120  # the hub then has more than 64 × 64 entries, each way

    def calls(self):
        adj = self.graph("hub", 0, weighted=True)
        ids = np.arange(adj.shape[0])
        cases = [
            *everything(adj, 40),
            *(attention_case(adj, s, 3, 7, extras) for s in SCORES for extras in (False, True)),
            (lambda x: activate(x, None, "relu", 0.5, 1, ids=ids), [random(0, len(ids), 40)]),
        ]
        return [(function, [t.cuda() for t in inputs]) for function, inputs in cases]

    def test_every_run_gives_the_same_bytes(self):
        for case in self.calls():
            first = run(*case, "cuda")
            for _ in range(10):
                assert all(map(torch.equal, first, run(*case, "cuda")))

    def test_no_call_after_the_first_waits_for_the_device(self):
        for case in self.calls():
            run(*case, "cuda")
            torch.cuda.set_sync_debug_mode("error")
            try:
                run(*case, "cuda")
            finally:
                torch.cuda.set_sync_debug_mode("default")

    @pytest.mark.parametrize("score", SCORES)
    def test_attention_makes_no_per_edge_tensor(self, score):
        nodes, heads = 1024, 8
        ends = np.indices((nodes, nodes)).reshape(2, -1)
        adj = Adjacency.from_edges(ends[0], ends[1], (nodes, nodes))
        case = attention_case(adj, score, heads, 4, False)
        run(*case, "cuda")
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        run(*case, "cuda")
        assert torch.cuda.max_memory_allocated() - before < adj.num_edges * heads * 4 / 2
