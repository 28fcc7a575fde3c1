"""Writing files whole or not at all, never over an input, and never over somebody else's file."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from nodewise.errors import InputError
from nodewise.files.locks import sole_writer
from nodewise.files.provenance import attach_checksum, written_by_nodewise
from nodewise.files.staging import exchange, recover, staged

PathLike = str | os.PathLike[str]
RUN_FILES = ("predictions.csv", "held_out.csv", "metrics.json", "report.html", "model.safetensors")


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
            f"{path} exists and nodewise did not write it, or it has been changed since, so even "
            "--overwrite leaves it alone. Move it, or change --out."
        )
    if not overwrite:
        raise InputError(f"{path} exists. Add --overwrite to replace it, or change --out.")


def check_folder(
    folder: PathLike,
    inputs: Iterable[PathLike] = (),
    overwrite: bool = False,
    names: Sequence[str] = RUN_FILES,
) -> None:
    """:func:`check_output` for a set of files. The folder may exist, and hold other files.

    What a killed run left there is first made whole.
    """
    inputs, place = tuple(inputs), Path(folder).expanduser()
    _check_parent(place / names[0])
    with sole_writer(place):
        recover(place.parent)  # where a new folder waits
        recover(place)
        for name in names:
            check_output(place / name, inputs, overwrite)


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
    file is on disk; old and new files never mix, and the last name is there only with all the rest.
    """
    inputs = tuple(inputs)
    check_folder(folder, inputs, overwrite, names)
    folder = Path(folder).expanduser().resolve()
    try:
        with staged(folder if folder.exists() else folder.parent) as draft:
            yield draft
            for file in draft.iterdir():
                attach_checksum(file)
                with file.open("rb+") as written:
                    os.fsync(written.fileno())
            with sole_writer(folder):
                recover(folder)
                for name in names:  # another run may have ended meanwhile
                    check_output(folder / name, inputs, overwrite)
                if folder.exists():
                    exchange(folder, draft, names)
                else:
                    draft.rename(folder)
    except OSError as error:
        place = folder / names[0] if len(names) == 1 else folder
        raise InputError(
            f"{place} could not be written: {error.strerror or error}. Nothing there was changed. "
            "Make room, close any program that has it open, or change --out."
        ) from error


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
