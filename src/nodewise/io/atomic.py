"""Writing files whole or not at all, never over an input, and never over somebody else's file."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from nodewise.errors import InputError
from nodewise.io.ours import written_by_nodewise

PathLike = str | os.PathLike[str]
RUN_FILES = ("predictions.csv", "metrics.json", "report.html", "model.safetensors")


def check_output(path: PathLike, inputs: Iterable[PathLike] = (), overwrite: bool = False) -> None:
    """Refuse now, before any work, a file that could not be written later."""
    path = Path(path).expanduser()
    _check_parent(path)
    if not path.exists():
        return
    if any(Path(other).exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is one of the inputs, which are never replaced. Change --out.")
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "not an ordinary file"
        raise InputError(f"{path} is {kind}. Give --out the name of a file.")
    if path.stat().st_size == 0:  # a name reserved by mktemp holds nothing to lose
        return
    if not written_by_nodewise(path):
        raise InputError(
            f"{path} exists and nodewise did not write it, so even --overwrite leaves it alone. "
            "Move it, or change --out."
        )
    if not overwrite:
        raise InputError(f"{path} exists. Add --overwrite to replace it, or change --out.")


def check_folder(
    folder: PathLike,
    inputs: Iterable[PathLike] = (),
    overwrite: bool = False,
    names: Sequence[str] = RUN_FILES,
) -> None:
    """:func:`check_output` for a set of files. The folder may exist, and hold other files."""
    inputs = tuple(inputs)
    for name in names:
        check_output(Path(folder) / name, inputs, overwrite)


@contextmanager
def whole_file(
    path: PathLike, inputs: Iterable[PathLike] = (), overwrite: bool = False
) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of ``path`` if the block ends well."""
    path = Path(path).expanduser().resolve()
    with whole_folder(path.parent, inputs, overwrite, [path.name]) as draft:
        yield draft / path.name


@contextmanager
def whole_folder(
    folder: PathLike,
    inputs: Iterable[PathLike] = (),
    overwrite: bool = False,
    names: Sequence[str] = RUN_FILES,
) -> Iterator[Path]:
    """Yields an empty folder in which to write ``names``; they then enter ``folder`` together.

    A new folder appears in one rename. In an existing one, nothing is touched until every new
    file is on disk; then the old files step aside, last name first, and the new ones enter, last
    name last. So old and new files never mix, and the last name is there only with all the rest.
    """
    inputs = tuple(inputs)
    check_folder(folder, inputs, overwrite, names)
    folder = Path(folder).expanduser().resolve()
    home = folder if folder.exists() else folder.parent
    stage = home / f".nodewise-{secrets.token_hex(6)}.partial"
    draft = stage / "new"
    try:
        draft.mkdir(parents=True)
        yield draft
        for file in draft.iterdir():
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        check_folder(folder, inputs, overwrite, names)  # another run may have ended meanwhile
        if folder.exists():
            _exchange(folder, draft, stage / "earlier", names)
        else:
            draft.rename(folder)
    except OSError as error:
        place = folder / names[0] if len(names) == 1 else folder
        raise InputError(
            f"{place} could not be written: {error.strerror or error}. Nothing there was changed. "
            "Make room, close any program that has it open, or change --out."
        ) from error
    finally:
        if not (stage / "earlier").exists():
            shutil.rmtree(stage, ignore_errors=True)


def _exchange(folder: Path, draft: Path, earlier: Path, names: Sequence[str]) -> None:
    old = [name for name in reversed(names) if (folder / name).exists()]
    new = [name for name in names if (draft / name).exists()]
    for name in set(old) & set(new):
        shutil.copymode(folder / name, draft / name)  # a private result stays private
    if len(names) == 1:
        (draft / names[0]).replace(folder / names[0])
        return
    moves = [(folder / name, earlier / name) for name in old]
    moves += [(draft / name, folder / name) for name in new]
    earlier.mkdir()
    try:
        for origin, goal in moves:
            origin.replace(goal)
    except BaseException:
        for origin, goal in reversed(moves):
            if goal.exists() and not origin.exists():
                goal.replace(origin)
        earlier.rmdir()
        raise
    with suppress(OSError):
        shutil.rmtree(earlier)


def _check_parent(path: Path) -> None:
    try:
        nearest = next(parent for parent in path.absolute().parents if parent.exists())
        path.exists()
    except (OSError, StopIteration) as error:
        raise InputError(f"{path} cannot be written ({error}). Change --out.") from error
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, not a folder. Change --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} is not writable. Change --out.")
