"""Telling the files that nodewise wrote, and that nobody has changed since, from all others.

A checksum decides where one was kept: in an attribute of the file, or in its run's
``metrics.json``. Otherwise the content does, which shows an added column but not an edited cell.
"""

import csv
import json
import os
import re
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

MARK = "nodewise"
_ATTRIBUTE = "user.nodewise.crc32"
_EDITABLE = (".csv", ".tsv", ".parquet", ".npy", ".json", ".html")
_PIECE = 1 << 20
_LARGEST_JSON = 1 << 28
# Each table's whole header, with tabs between the names.
_ANSWER = r"prediction\tconfidence(\tlower\tupper|(\tp_[^\t]*)*)"
_HEADERS = (
    rf"id\t{_ANSWER}\tknown_label\tstatus(\tprediction_set)?",
    rf"id\tknown_label\t{_ANSWER}\tdisputed",
    r"id(\tdim_\d+)+",
    r"id\tnpy_row",
    r"rank\tid\tname\tprediction\t(p_[^\t]*\tlog_odds|lower\tupper)(\treason_\d)+",
    r"source\ttarget\t(score\trank(\treasons)?|rank\tcandidates)",
    r"source\ttarget\tlayer\thead\tweight\trelevance\tself_loop(\tdirection)?",
)


def ids_beside(matrix: Path) -> Path:
    """Where the ids of an ``.npy`` matrix's rows are kept."""
    return matrix.with_suffix(".ids.csv")


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return _checksum(file)


def attach_checksum(path: Path) -> None:
    """To a file of a kind that people edit, if its file system has extended attributes."""
    if sys.platform == "linux" and path.suffix.lower() in _EDITABLE:
        with suppress(OSError):
            os.setxattr(path, _ATTRIBUTE, checksum_of(path).encode())


def written_by_nodewise(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            if kept := _attached_checksum(file) or _run_checksum(path):
                return kept == _checksum(file)
            return _has_known_content(path, file)
    except (OSError, ValueError, RecursionError, csv.Error):
        return False


def holds_results(path: Path) -> bool:
    """By its content, such as predictions or metrics, whoever wrote it."""
    try:
        with path.open("rb") as file:
            return _has_known_content(path, file)
    except (OSError, ValueError, RecursionError, csv.Error):
        return False


def _checksum(file: BinaryIO) -> str:
    total = 0
    while piece := file.read(_PIECE):
        total = zlib.crc32(piece, total)
    return f"{total:08x}"


def _attached_checksum(file: BinaryIO) -> str | None:
    if sys.platform == "linux":
        with suppress(OSError):
            return os.getxattr(file.fileno(), _ATTRIBUTE).decode()
    return None


def _run_checksum(path: Path) -> str | None:
    metrics = path.with_name("metrics.json")
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        if metrics.is_file() and metrics.stat().st_size < _LARGEST_JSON:
            return json.loads(metrics.read_bytes())["crc32"][path.name]
    return None


def _has_known_content(path: Path, file: BinaryIO) -> bool:
    head = file.read(_PIECE)
    if head[8:9] == b"{" and (size := int.from_bytes(head[:8], "little")) < _LARGEST_JSON:
        file.seek(8)
        return MARK in (json.loads(file.read(size)).get("__metadata__") or {})
    if head.startswith(b"{") and path.stat().st_size < _LARGEST_JSON:
        return MARK in json.loads(head + file.read())
    if head.startswith(b"PAR1"):
        return _is_marked_parquet(path)
    if head.startswith(b"\x93NUMPY"):
        return written_by_nodewise(ids_beside(path))
    if f'<meta name="generator" content="{MARK}"'.encode() in head:
        return True
    text = (head + file.readline(1 << 24)).decode(errors="replace")
    if text.partition("\n")[0].endswith("\r"):  # saved again by a spreadsheet
        return False
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    return _is_known_header(next(csv.reader(text.split("\n"), delimiter=separator)))


def _is_known_header(names: list[str]) -> bool:
    header = "\t".join(name.replace("\t", " ") for name in names)
    return any(re.fullmatch(pattern, header) for pattern in _HEADERS)


def _is_marked_parquet(path: Path) -> bool:
    import pyarrow.parquet

    try:
        metadata = pyarrow.parquet.read_metadata(path)
    except pyarrow.ArrowException:
        return False
    return MARK.encode() in (metadata.metadata or {}) and _is_known_header(metadata.schema.names)
