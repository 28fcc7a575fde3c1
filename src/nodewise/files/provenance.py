"""Telling the files that nodewise wrote from everybody else's, by their content."""

import json
import re
from pathlib import Path

MARK = "nodewise"
_HEAD = 1 << 16
_LARGEST_JSON = 1 << 28
# Predictions end with the columns known_label and status; embeddings are id, dim_0, dim_1...
_HEADER = re.compile(
    rb"(\xef\xbb\xbf)?id(?P<sep>[,\t])"
    rb"(prediction(?P=sep).*known_(label|value)(?P=sep)status((?P=sep).*)?|dim_0((?P=sep)dim_\d+)*)\r?\n"
)
_ATTENTION = re.compile(
    rb"source[,\t]target[,\t]layer[,\t]head[,\t]weight[,\t]relevance[,\t]self_loop"
)


def ids_beside(matrix: Path) -> Path:
    """Where the ids of an ``.npy`` matrix's rows are kept."""
    return matrix.with_suffix(".ids.csv")


def written_by_nodewise(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD)
            if head[8:9] == b"{" and (size := int.from_bytes(head[:8], "little")) < _LARGEST_JSON:
                file.seek(8)
                return MARK in json.loads(file.read(size)).get("__metadata__", {})
            if head.startswith(b"{") and path.stat().st_size < _LARGEST_JSON:
                return MARK in json.loads(head + file.read())
            head += file.readline(1 << 24)
        if head.startswith(b"PAR1"):
            return _marked_parquet(path)
        if head.startswith(b"\x93NUMPY"):
            return written_by_nodewise(ids_beside(path))
    except (OSError, ValueError):
        return False
    if path.name.endswith(".ids.csv"):
        return head.startswith(b"id,npy_row\n")
    page = f'<meta name="generator" content="{MARK}"'.encode() in head
    return page or bool(_HEADER.match(head) or _ATTENTION.match(head))


def _marked_parquet(path: Path) -> bool:
    import pyarrow.parquet

    try:
        return MARK.encode() in (pyarrow.parquet.read_metadata(path).metadata or {})
    except pyarrow.ArrowException:
        return False
