"""How every Numba kernel is compiled: serial, without the GIL, cached, announced on stderr."""

import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from nodewise.ops.kernel_cache import KernelCache

# Numba's cache notices edits to a kernel's own file only. Kernels also inline these, so their
# checksum goes into the cached file's name.
_SHARED = sorted(Path(__file__).parent.glob("cpu/simd*.py"))
_STAMP = zlib.crc32(b"".join(path.read_bytes() for path in _SHARED))

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
INNER = _OPTIONS | {"no_cpython_wrapper": True}  # for code that only other compiled code calls


class _Announcer(event.Listener):
    announced = False

    def on_start(self, happening: event.Event) -> None:
        ours = happening.data["dispatcher"].py_func.__module__.startswith("nodewise.")
        if ours and not self.announced:
            self.announced = True
            print("nodewise: compiling kernels for this machine (once)...", file=sys.stderr)

    def on_end(self, happening: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call. Nothing is bounds-checked: the caller validates every index."""
    function.__qualname__ += f"_{_STAMP:08x}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError, OSError):  # no writable folder anywhere: compile in each process
        compiled._cache = KernelCache(function)
    return compiled


def inline(function: Callable[..., Any]) -> Any:
    """A piece of a kernel. Keep it in the kernel's own file, or in ``cpu/simd*.py``."""
    return numba.njit(forceinline=True, _nrt=False, **INNER)(function)
