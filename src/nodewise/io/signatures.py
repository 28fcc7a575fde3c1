"""A file's format, by its first bytes or else by its suffix. What is neither is delimited text."""

import re
from pathlib import Path

from nodewise.errors import InputError

ADVICE = "Save the data as CSV or Parquet, or load it in Python and pass it to read_graph."
_GRAPH_ADVICE = "Export it as GraphML, GEXF or GML, or as a table of nodes and a table of edges."
_START = rb"(?:\xef\xbb\xbf)?\s*"
_SIGNATURES = {
    "parquet": rb"PAR1[\x00-\x1f]",
    "archive": rb"PK\x03\x04|(?s:.{257})ustar[\0 ][\0 0]|7z\xbc\xaf|Rar!\x1a",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "mtx": rb"(?i)%%?MatrixMarket",
    "graphml": _START + rb"(?s:<.*)?<graphml",
    "gexf": _START + rb"(?s:<.*)?<gexf",
    "gml": _START + rb"((Creator|Version) .*\n)*graph\s*\[\s",
    "json": _START + rb'(\[\s*)?\{\s*"',
}
_SUFFIXES = {".jsonl": "json", ".ndjson": "json"} | {
    f".{name}": name for name in ("json", "parquet", "npz", "mtx", "graphml", "gexf", "gml", "sif")
}
_FOREIGN = {
    rb"\x80[\x02-\x05]": "a pickle, which could run code and is never loaded",
    rb"ARROW1": "an Arrow file",
    rb"\x93NUMPY": "a bare NumPy array",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd",
    rb"(?i)\s*<(!doctype html|html)": "a web page, as a failed download leaves",
    rb"version https://git-lfs": "a Git LFS pointer, not the data",
    rb"%PDF-|\x89PNG|\x89HDF|SQLite format|MATLAB \d|RD[ABX]\d\n": "not a table or a graph",
}
# Text that would pass for an edge list: each format's suffixes, and how it starts.
_OTHER_GRAPHS = {
    "GDF": (".gdf", rb"nodedef>"),
    "Pajek": (".paj", rb"(%.*\n)*\*(vertices|network)\b"),
    "TGF": (".tgf", rb"\d+ [^\d\s].*\n([^#\n].*\n)*#\r?\n\d"),
    "Graphviz DOT": (".dot .gv", rb'(strict\s+)?(di)?graph\s*(\w+|".*")?\s*\{'),
    "UCINET DL": (".dl", rb"dl[\s,]+n\w?\s*="),
    "DIMACS": (".dimacs", rb"(c\b.*\n)*p (edge|col|sp|max|min) \d"),
    "LEDA": (".gw", rb"(#.*\n)*LEDA\.GRAPH"),
    "LGL": (".lgl", None),
    "adjacency list": (".adjlist", None),
    "VNA": (".vna", rb"\*(node|tie) data"),
    "RDF": (".ttl .nt .rdf .owl", rb"@prefix "),
    "XML": (".xgmml", rb"<\?xml"),
}


def format_of(name: str, data: memoryview, member: str = "") -> str:
    """``member`` is the name of the one file in an archive."""
    head = bytes(data[: 1 << 14])
    if not head:
        raise InputError(f"{name} is empty. Export it again, with at least its header.")
    for signature, what in _FOREIGN.items():
        if re.match(signature, head):
            raise InputError(f"{name} is {what}. {ADVICE}")
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, head):
            return kind
    suffix = Path(re.sub(r"\.(gz|gzip|bz2|xz)$", "", (member or name).lower())).suffix
    if suffix in _SUFFIXES:
        return _SUFFIXES[suffix]
    for kind, (suffixes, start) in _OTHER_GRAPHS.items():
        if suffix in suffixes.split() or (start and re.match(_START + start, head, re.IGNORECASE)):
            raise InputError(f"{name} is in the {kind} format, which is not read. {_GRAPH_ADVICE}")
    return "text"
