"""From a path to bytes that can be read: found, unpacked, and known by format."""

import bz2
import difflib
import gzip
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from nodewise.errors import InputError
from nodewise.io import limits
from nodewise.io.session import Session

GRAPH_FORMATS = ("npz", "mtx", "graphml", "gexf", "gml")
_CHUNK = 1 << 22
_PACKED: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_SIGNATURES = {
    "parquet": rb"PAR1[\x00-\x1f]",
    "zip": rb"PK\x03\x04",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "mtx": rb"(?i)%%?MatrixMarket",
    "graphml": rb"(?s)\W*<.*<graphml|<graphml",
    "gexf": rb"(?s)\W*<.*<gexf|<gexf",
    "json": rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"',
}
_SUFFIXES = {".jsonl": "json", ".ndjson": "json", ".json": "json", ".parquet": "parquet"} | {
    f".{name}": name for name in GRAPH_FORMATS
}
_FOREIGN = {
    rb"\x80[\x02-\x05]": "a pickle, which could run code and is never loaded",
    rb"ARROW1": "an Arrow file",
    rb"\x93NUMPY": "a bare NumPy array",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd",
    rb"(?i)\s*<(!doctype html|html)": "a web page, as a failed download leaves",
    rb"version https://git-lfs": "a Git LFS pointer, not the data",
    rb"%PDF-|\x89PNG|\x89HDF|SQLite format": "not a table or a graph",
}
_ADVICE = "Save the data as CSV or Parquet, or load it in Python and pass it to read_graph."


@dataclass(frozen=True)
class File:
    name: str  # as the user gave it
    path: Path  # its unpacked bytes
    format: str
    parsed: dict[str, Any] = field(default_factory=dict)  # one workbook serves several tables


def open_file(given: str | os.PathLike[str], session: Session) -> File:
    name, path = os.fspath(given), Path(given).expanduser()
    try:
        if not path.exists():
            raise InputError(_missing(name, path))
        session.paths.append(str(path.absolute()))
        if path.is_dir():
            if not (parts := sorted(path.glob("*.parquet"))):
                raise InputError(f"{name} is a folder. Name the file in it that holds the data.")
            session.paths.extend(str(part.absolute()) for part in parts)
            return File(name, path, "parquet")
        if not path.is_file():  # a pipe can be read only once
            path = _copy(partial(path.open, "rb"), limits.UNPACKED_BYTES, name, session)
        return _identify(name, _unpacked(name, path, session), session)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if cause := getattr(error, "strerror", None):
            raise InputError(f"{name} cannot be read: {cause}.") from error
        raise damaged(name, "compressed", error) from error


def damaged(name: str, kind: str, error: object) -> InputError:
    cause = str(error).strip().split("\n")[0][:300].rstrip(".")
    return InputError(
        f"{name} cannot be read as a {kind} file ({cause}). It may be cut short or damaged: "
        "save or download it again."
    )


def chunks(path: Path) -> Iterator[bytes]:
    """The file in pieces that end where a line does."""
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            yield chunk + file.readline()


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1 << 14)


def _unpacked(name: str, path: Path, session: Session) -> Path:
    head = _head(path)
    for signature, opener in _PACKED.items():
        if re.match(signature, head):
            return _copy(partial(opener, path), path.stat().st_size, name, session)
    return path


def _copy(opener: Callable[[], Any], packed: int, name: str, session: Session) -> Path:
    copy = session.new_file()
    with opener() as source, copy.open("wb") as goal:
        while chunk := source.read(_CHUNK):
            goal.write(chunk)
            limits.check_unpacked(goal.tell(), packed, name)
    return copy


def _identify(name: str, path: Path, session: Session) -> File:
    head = _head(path)
    if not head:
        raise InputError(f"{name} is empty. Export it again, with at least its header.")
    for signature, what in _FOREIGN.items():
        if re.match(signature, head):
            raise InputError(f"{name} is {what}. {_ADVICE}")
    suffix = Path(re.sub(r"\.(gz|gzip|bz2|xz|zip)$", "", name.lower())).suffix
    marked = (kind for kind, signature in _SIGNATURES.items() if re.match(signature, head))
    kind = next(marked, _SUFFIXES.get(suffix, "text"))
    return _archive(name, path, session) if kind == "zip" else File(name, path, kind)


def _archive(name: str, path: Path, session: Session) -> File:
    """Workbooks and .npz files are zip archives too."""
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not re.search("^__MACOSX/|/$", m.filename)]
        names, size = [m.filename for m in members], sum(m.file_size for m in members)
        limits.check_unpacked(size, path.stat().st_size, name)
        if all(member.endswith(".npy") for member in names):
            return File(name, path, "npz")
        if any(member.startswith("xl/") or member == "content.xml" for member in names):
            limits.check_count(size, limits.DOCUMENT_BYTES, "bytes when unpacked", name)
            return File(name, path, "workbook")
        if any(member.endswith("data.pkl") for member in names):
            raise InputError(f"{name} is a PyTorch pickle, which is never loaded. {_ADVICE}")
        if len(members) > 1 or members[0].flag_bits & 1 or names[0].lower().endswith(".zip"):
            raise InputError(f"{name} is an archive. Unpack it and name the files in it.")
        return _identify(
            name, _copy(partial(archive.open, members[0]), size, name, session), session
        )


def _missing(name: str, path: Path) -> str:
    if re.match(r"\w+://", name):
        return f"{name} is an address, and nodewise reads local files only. Download it first."
    beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    near = difflib.get_close_matches(path.name, beside, 1)
    return f"{name} does not exist. " + (
        f"Did you mean {path.with_name(near[0])}?" if near else "Check the path."
    )
