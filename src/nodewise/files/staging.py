"""The hidden folder in which new files wait, and their way from there into place.

A stage holds ``new``, then also ``earlier`` for the files that step aside. Once all those have,
``new`` is renamed ``entering``. So wherever a kill falls, one whole set of files can be put in
place, and no file need be replaced to do so.
"""

import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from nodewise.files.locks import try_lock

_STARTING = 60  # seconds, within which an empty stage may be about to be locked


@contextmanager
def staged(home: Path) -> Iterator[Path]:
    """Yields an empty folder ``new``, in a stage that stays locked while this process lives."""
    stage = home / f".nodewise-{secrets.token_hex(6)}.partial"
    try:
        stage.mkdir(parents=True)
        with (stage / "lock").open("wb") as lock:
            with suppress(OSError):  # where there are no locks, nobody can clear it either
                try_lock(lock.fileno())
            (stage / "new").mkdir()
            yield stage / "new"
    finally:
        if not (stage / "earlier").exists():
            shutil.rmtree(stage, ignore_errors=True)


def exchange(folder: Path, draft: Path, names: Sequence[str]) -> None:
    """The old files step aside, last name first, and the new ones enter, last name last."""
    old = [name for name in reversed(names) if (folder / name).exists()]
    new = [name for name in names if (draft / name).exists()]
    for name in set(old) & set(new):
        shutil.copymode(folder / name, draft / name)  # a private result stays private
    if len(names) == 1:
        (draft / names[0]).replace(folder / names[0])
        return
    earlier, entering = draft.with_name("earlier"), draft.with_name("entering")
    moves = [*((folder / name, earlier / name) for name in old), (draft, entering)]
    moves += [(entering / name, folder / name) for name in new]
    earlier.mkdir()
    try:
        for origin, goal in moves:
            origin.replace(goal)
    except BaseException:
        for origin, goal in reversed(moves):
            if goal.exists() and not origin.exists() and origin.parent.exists():
                goal.replace(origin)
        earlier.rmdir()
        raise
    shutil.rmtree(earlier, ignore_errors=True)


def recover(folder: Path) -> None:
    """Complete or undo what killed processes left half done in ``folder``, and clear it away."""
    if sys.platform == "win32":
        return
    with suppress(OSError):
        for stage in folder.glob(".nodewise-*.partial"):
            with suppress(OSError):
                _recover_stage(stage, folder)


def _recover_stage(stage: Path, folder: Path) -> None:
    status = stage.lstat()
    if status.st_uid != os.getuid() or stage.is_symlink():
        return
    if {part.name for part in stage.iterdir()} <= {"lock"}:
        if time.time() - status.st_mtime > _STARTING:
            shutil.rmtree(stage)
        return
    with (stage / "lock").open("rb+") as lock:
        if not try_lock(lock.fileno()):  # its writer lives
            return
        parts = {part.name: part for part in stage.iterdir()}
        if any(part.is_symlink() for part in parts.values()):
            return
        waiting = parts.get("entering") or parts.get("earlier")
        files = sorted(waiting.iterdir(), key=_is_model) if waiting else []
        if any(os.path.lexists(folder / file.name) for file in files):
            return
        for file in files:
            file.rename(folder / file.name)
        shutil.rmtree(stage / "earlier", ignore_errors=True)
        shutil.rmtree(stage)


def _is_model(file: Path) -> bool:
    return file.suffix == ".safetensors"
