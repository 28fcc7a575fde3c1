"""From a path to bytes that can be read: found, unpacked, mapped, and known by format.

Unpacked copies are nameless files, so nothing of them outlives the process.
"""

import bz2
import difflib
import gzip
import lzma
import mmap
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from nodewise.errors import InputError
from nodewise.files.scratch import Spool
from nodewise.io import limits
from nodewise.io.signatures import ADVICE, format_of

GRAPH_FORMATS = ("npz", "mtx", "graphml", "gexf", "gml", "sif")
_DOCUMENTS = ("json", "graphml", "gexf", "gml", "sif", "workbook")
_CHUNK = 1 << 22
_PACKED: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


@dataclass(frozen=True)
class File:
    name: str  # as the user gave it
    data: memoryview  # its unpacked bytes
    format: str
    paths: tuple[str, ...]  # its own; for a folder, then those of its parts
    parsed: dict[str, Any] = field(default_factory=dict)  # one file may serve several tables

    def open(self) -> pa.BufferReader:
        return pa.BufferReader(self.data)


def open_file(given: str | os.PathLike[str], scratch: Path | None = None) -> File:
    name, path = os.fspath(given), Path(given).expanduser()
    with reading(name, "compressed"):
        if not path.exists():
            raise InputError(_missing(name, path))
        if path.is_dir():
            paths = tuple(str(each.absolute()) for each in (path, *_parts(name, path)))
            return File(name, memoryview(b""), "folder", paths)
        with path.open("rb") as file:
            if path.is_file() and path.stat().st_size:
                data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            else:  # a pipe can be read only once
                data = copied(file, limits.UNPACKED_BYTES, name, scratch)
        for signature, opener in _PACKED.items():
            if re.match(signature, data):
                data = copied(opener(pa.BufferReader(data)), len(data), name, scratch)
        kind = format_of(name, data)
        if kind == "archive" and data[:4] == b"PK\x03\x04":
            data, kind = _zipped(name, data, scratch)
    if kind == "archive":
        raise InputError(f"{name} is an archive. Unpack it and name the files in it.")
    if kind in _DOCUMENTS:
        limits.check_count(len(data), limits.DOCUMENT_BYTES, "bytes", name)
    return File(name, data, kind, (str(path.absolute()),))


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Around a library's parser: whatever it raises on bad bytes becomes an InputError."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if cause := getattr(error, "strerror", None):
            raise InputError(f"{name} cannot be read: {cause}.") from error
        cause = str(error).strip().split("\n")[0][:300].rstrip(".") or type(error).__name__
        raise InputError(
            f"{name} cannot be read as a {kind} file ({cause}). It may be cut short or damaged: "
            "save or download it again."
        ) from error


def chunks(data: memoryview) -> Iterator[bytes]:
    """The bytes in pieces that end where a line does."""
    start, line_end = 0, re.compile(b"\n")
    while start < len(data):
        found = line_end.search(data, start + _CHUNK)
        end = found.end() if found else len(data)
        yield bytes(data[start:end])
        start = end


def copied(stream: Any, packed: int, name: str, scratch: Path | None) -> memoryview:
    spool = Spool(np.uint8, scratch)
    while chunk := stream.read(_CHUNK):
        spool.write(chunk)
        limits.check_unpacked(spool.size, packed, name)
    return spool.array().data


def _zipped(name: str, data: memoryview, scratch: Path | None) -> tuple[memoryview, str]:
    """Workbooks and .npz files are zip archives too."""
    with zipfile.ZipFile(pa.BufferReader(data)) as archive:
        members = [m for m in archive.infolist() if not re.search("^__MACOSX/|/$", m.filename)]
        names, size = [m.filename for m in members], sum(m.file_size for m in members)
        limits.check_unpacked(size, len(data), name)
        if all(member.endswith(".npy") for member in names):
            return data, "npz"
        if any(member.startswith("xl/") or member == "content.xml" for member in names):
            limits.check_count(size, limits.DOCUMENT_BYTES, "bytes when unpacked", name)
            return data, "workbook"
        if any(member.endswith("data.pkl") for member in names):
            raise InputError(f"{name} is a PyTorch pickle, which is never loaded. {ADVICE}")
        if len(members) == 1 and not members[0].flag_bits & 1:
            data = copied(archive.open(members[0]), size, name, scratch)
            return data, format_of(name, data, names[0])
    return data, "archive"


def _parts(name: str, folder: Path) -> list[Path]:
    """As Spark and Hive have it, a name that starts with ``_`` or ``.`` is not data."""
    logs = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}
    for log, kind in logs.items():
        if any(folder.glob(log)):
            raise InputError(
                f"{name} is a {kind} table, whose files also hold deleted rows. Export it as "
                "Parquet, or load it in Python and pass it to read_graph."
            )
    files = sorted(
        path
        for path in folder.rglob("*")
        if not any(step.startswith(("_", ".")) for step in path.relative_to(folder).parts)
        if path.is_file() and path.stat().st_size
    )
    parts = [path for path in files if ".parquet" in path.suffixes] or files
    # The names of parts differ only in their numbers, unlike nodes.csv and edges.csv.
    stems = {re.split(r"\d", path.name)[0] for path in parts}
    if not parts or (len(stems) > 1 and ".parquet" not in parts[0].suffixes):
        raise InputError(f"{name} is a folder. Name the file in it that holds the data.")
    return parts


def _missing(name: str, path: Path) -> str:
    if re.match(r"\w+://", name):
        return f"{name} is an address, and nodewise reads local files only. Download it first."
    beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    near = difflib.get_close_matches(path.name, beside, 1)
    return f"{name} does not exist. " + (
        f"Did you mean {path.with_name(near[0])}?" if near else "Check the path."
    )
