"""Saving training as it goes, so that the same command run again ends with the same model.

A fit is a fixed sequence of *stretches*: calls of ``Trainer.run``, of one network or of several.
Each has a file. A second run goes through the same sequence, and starts each from its file.
"""

import json
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save_file

from nodewise.errors import InputError
from nodewise.files.atomic import PathLike, check_output, whole_file
from nodewise.files.container import crc32
from nodewise.files.provenance import MARK
from nodewise.training.team import current_group

State = tuple[dict[str, Any], list[np.ndarray]]  # JSON values, and arrays
_FILE = re.compile(r"checkpoint-[0-9a-f]{8}-\d+\.safetensors")


class Checkpoints:
    """Only the first process of a process group reads and writes the folder.

    Args:
        job: a checksum of the data and options; it is not asked for in a short run.
    """

    def __init__(
        self, folder: PathLike, every: float, job: Callable[[], int], remark: Callable[[str], None]
    ) -> None:
        self.folder, self._every, self._remark = Path(folder).expanduser(), every, remark
        self._job, self._group, self._stretch = job, current_group(), 0
        self._first = self._next = time.monotonic() + every
        self._announced = False

    @cached_property
    def _prefix(self) -> str:
        return f"checkpoint-{self._job():08x}-"

    @property
    def _path(self) -> Path:
        return self.folder / f"{self._prefix}{self._stretch}.safetensors"

    def check(self) -> None:
        """Refuse now a folder that could not be written later."""
        with _renamed():
            check_output(self.folder / "checkpoint-new")
        if (found := _files(self.folder)) and not any(self._prefix in f.name for f in found):
            self._remark(
                f"The checkpoints in {self.folder} are of other data or options: not used."
            )

    def begin(self) -> State | None:
        """Start the next stretch, and give what an earlier run saved of it."""
        self._stretch += 1
        if not (content := self._group.from_first(self._read)):
            return None
        if not self._announced:
            self._announced = True
            self._remark(f"Resuming from the checkpoints in {self.folder}.")
        return _unpacked(content)

    def offer(self, state: Callable[[], State], last: bool = False) -> None:
        """Save if it is time. Once a fit has proved long, a stretch's ``last`` state always is."""
        if time.monotonic() < (self._first if last else self._next) or self._group.rank:
            return
        with _renamed(), whole_file(self._path, overwrite=True) as draft:
            _write(draft, *state())
        self._next = time.monotonic() + self._every

    def _read(self) -> bytes | None:
        if not (_files(self.folder) and self._path.exists()):
            return None
        try:
            _unpacked(content := self._path.read_bytes())
        except (SafetensorError, OSError, KeyError, ValueError) as error:
            raise InputError(f"{self._path} is damaged ({error}). Delete it.") from error
        return content


def _write(path: Path, plain: dict[str, Any], arrays: list[np.ndarray]) -> None:
    arrays = [np.frombuffer(json.dumps(plain).encode(), np.uint8), *arrays]
    named = {str(at): array for at, array in enumerate(arrays)}
    named["crc32"] = np.array([crc32(arrays)])
    try:
        save_file(named, path, {MARK: '{"kind": "checkpoint"}'})
    except SafetensorError as error:  # such as a full disk
        raise OSError(str(error)) from error


def _unpacked(content: bytes) -> State:
    named = load(content)
    arrays = [named[str(at)] for at in range(len(named) - 1)]
    if named["crc32"][0] != crc32(arrays):
        raise ValueError("its checksum does not match")
    return json.loads(arrays[0].tobytes()), arrays[1:]


def _files(folder: Path) -> list[Path]:
    return [path for path in folder.glob("checkpoint-*") if _FILE.fullmatch(path.name)]


@contextmanager
def _renamed() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        message = str(error).replace("change --out", "set --checkpoint")
        raise InputError(message.replace("Change --out", "Set --checkpoint")) from error


def remove_checkpoints(folder: Path) -> None:
    """With the drafts that a kill left, and the folder if nothing else is in it."""
    with suppress(OSError):
        for path in _files(folder):
            path.unlink()
        for draft in folder.glob(".nodewise-*.partial"):
            shutil.rmtree(draft)
        folder.rmdir()


_current: ContextVar[Checkpoints | None] = ContextVar("checkpoints", default=None)


def current_checkpoints() -> Checkpoints | None:
    return _current.get()


@contextmanager
def checkpointed(checkpoints: Checkpoints | None) -> Iterator[None]:
    """Every trainer that is made in this block saves there, and resumes from there."""
    if checkpoints:
        current_group().from_first(checkpoints.check)
    token = _current.set(checkpoints)
    try:
        yield
    finally:
        _current.reset(token)
