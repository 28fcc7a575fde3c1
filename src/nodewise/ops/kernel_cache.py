"""Compiled kernels on disk. Any failure to load is a miss, and a failure to save is harmless.

Numba keeps numbered files and an index of them. Two processes that compile at once can leave the
index pointing at the other's code, and a cut file fails for good. So here a file is named for
everything that its code depends on, holds a checksum, and appears whole by one rename.
"""

import hashlib
import os
import pickle
import sys
import time
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.runtime import rtsys

from nodewise import __version__

_DIGEST = hashlib.sha256().digest_size
_DAY = 86_400
_KEPT_UNUSED = 30 * _DAY


class _Files:
    """Stands in for Numba's index and data files."""

    def __init__(self, folder: str, kernel: str, source: Any) -> None:
        self.folder, self.kernel, self.source = Path(folder), kernel, source

    def _path(self, key: tuple[Any, ...]) -> Path:
        signature, *machine_and_code = key
        types = [str(argument) for argument in signature]
        identity = repr((numba.__version__, sys.version, self.source, types, machine_and_code))
        variant = hashlib.sha256(identity.encode()).hexdigest()[:32]
        # A kernel's code holds the constants that it imports, which another release may change.
        return self.folder / f"{self.kernel}.{variant}.{__version__}.nbc"

    def load(self, key: tuple[Any, ...]) -> Any:
        path = self._path(key)
        content = path.read_bytes()
        digest, code = content[:_DIGEST], content[_DIGEST:]
        if digest != _digest(path, code):
            return None
        with suppress(OSError):
            if _age(path) > _DAY:
                os.utime(path)  # it is in use
        return pickle.loads(code)

    def save(self, key: tuple[Any, ...], compiled: Any) -> None:
        _remove_unused(self.folder)
        path, code = self._path(key), serialize.dumps(compiled)
        draft = path.with_suffix(f".{uuid.uuid4().hex}.partial")
        try:
            draft.write_bytes(_digest(path, code) + code)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def flush(self) -> None:
        for path in self.folder.glob(f"{self.kernel}.*.nbc"):
            path.unlink(missing_ok=True)


@cache
def _remove_unused(folder: Path) -> None:
    """Kernels of other versions, Numba's own indexes, and the drafts of killed processes."""
    for path in folder.iterdir():
        with suppress(OSError):
            if path.suffix in (".nbc", ".nbi", ".partial") and _age(path) > _KEPT_UNUSED:
                path.unlink()


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def _digest(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest()


class KernelCache(caching.FunctionCache):
    """Numba still chooses the folder, and turns compiled code into bytes and back."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        source = self._impl.locator.get_source_stamp()
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, source)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's own method first imports the whole compiler, which takes 0.3 s. Code that is
        already compiled needs only the runtime, unless it hashes strings, and no kernel does."""
        with suppress(Exception):
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)
