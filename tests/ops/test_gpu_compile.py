"""Compile the Triton kernels for real cards, from the arguments of real calls. No GPU is needed."""

import re
import subprocess
from types import SimpleNamespace

import pytest
import torch

from nodewise.ops import backend
from nodewise.ops.linear import sparse_product
from nodewise.ops.noise import MULTIPLIERS
from nodewise.ops.pointwise import activate
from tests.ops.gpu_cases import everything, run, star
from tests.ops.primitive_cases import attention_case, make_graph, random

triton = pytest.importorskip("triton", reason="Triton is not installed")
pytestmark = pytest.mark.skipif(triton.knobs.runtime.interpret, reason="the interpreter is on")


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return str(tmp_path_factory.mktemp("triton"))


@pytest.fixture
def compiled(arch, cache, monkeypatch):
    """Each launch compiles for ``arch`` and runs nothing. Returns the binaries as they come."""
    from triton.backends.compiler import GPUTarget

    from nodewise.ops import gpu

    driver = SimpleNamespace(
        get_current_target=lambda: GPUTarget("cuda", arch, 32),
        get_current_device=lambda: f"sm_{arch}",
        get_current_stream=lambda device: 0,
    )
    binaries, launch = {}, triton.JITFunction.run

    def compile_only(kernel, *args, warmup, **arguments):
        binary = launch(kernel, *args, warmup=True, **arguments)
        binaries[binary.hash] = binary

    monkeypatch.setenv("TRITON_CACHE_DIR", cache)
    monkeypatch.delenv("NODEWISE_KERNELS", raising=False)
    monkeypatch.setattr(triton.runtime.driver, "_active", driver)
    monkeypatch.setattr(triton.JITFunction, "run", compile_only)
    monkeypatch.setattr(backend, "_load", lambda name: gpu)
    return binaries


def spilled_bytes(binary, folder):
    path = folder / "kernel.cubin"
    path.write_bytes(binary.asm["cubin"])
    usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", path])
    return int(re.search(rb"STACK:(\d+)", usage)[1])


def check(binaries, arch, folder, names):
    assert {binary.name for binary in binaries.values()} == names
    for binary in binaries.values():
        ptx, source = binary.asm["ptx"], binary.asm["ttir"]
        assert f".target sm_{arch}" in ptx
        assert not re.search(r"\b(atom|red)\.", ptx), "an atomic"
        assert "f64" not in source, "double precision"
        if str(MULTIPLIERS[0]) in source:
            assert "cmpi uge" in source, "a signed comparison in the hash"
            assert "shrsi" not in source, "a signed shift in the hash"
        # ptxas may park an address or two to fit one more program on a core; a tile is far more.
        assert spilled_bytes(binary, folder) <= 16, f"{binary.name} spills registers"


def hub():
    return make_graph("hub", 0, weighted=True, size=2)


@pytest.mark.parametrize(("arch", "dtype"), [(80, torch.float32), (90, torch.bfloat16)])
def test_sums_and_pointwise(compiled, arch, dtype, tmp_path):
    block = make_graph("block", 0, weighted=True)
    cases = [
        *everything(hub(), 40),
        (lambda w: sparse_product(block, w, 0.5, 1), [random(0, block.shape[1], 16)]),
        (lambda x: activate(x, None, "relu", 0.5, 1, ids=block.col_ids), [random(0, 23, 256)]),
    ]
    for function, inputs in cases:
        run(function, inputs, "cpu", dtype)
    check(compiled, arch, tmp_path, {"gather", "dots", "pointwise"})


@pytest.mark.parametrize(
    ("arch", "score", "heads", "width", "extras", "dtype"),
    [
        (80, "cosine", 1, 64, False, torch.float32),
        (80, "dot", 3, 7, True, torch.float32),
        (80, "additive", 8, 8, False, torch.float16),
        (80, "gatv2", 4, 32, True, torch.bfloat16),
        (90, "cosine", 2, 16, True, torch.float16),
        (90, "dot", 1, 1024, False, torch.bfloat16),
        (90, "additive", 8, 8, True, torch.float32),
        (90, "gatv2", 1, 4096, False, torch.float32),
    ],
)
def test_attention(compiled, arch, score, heads, width, extras, dtype, tmp_path):
    run(*attention_case(hub(), score, heads, width, extras), "cpu", dtype)
    check(compiled, arch, tmp_path, {"forward", "backward", "gather"})


@pytest.mark.parametrize("arch", [80])
def test_no_seed_or_graph_size_compiles_again(compiled):
    def call(adj, seed):
        for function, inputs in everything(adj, 40, seed):
            run(function, inputs, "cpu")
        run(*attention_case(adj, "cosine", 1, 64, False), "cpu")

    call(hub(), 3)
    before = set(compiled)
    for nodes, seed in ((1, 1), (16, 2**31), (4097, 32)):
        call(star(nodes).with_weights(torch.ones(nodes).numpy()), seed)
    assert set(compiled) == before
