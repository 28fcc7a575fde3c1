"""How a text file separates and quotes its cells."""

import re
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from nodewise.errors import InputError
from nodewise.io.files import chunks

_ATTRIBUTES = re.compile(rb" \{(.*)\} *$", re.MULTILINE)  # NetworkX writes 1 2 {'weight': 3}
NETWORKX_WEIGHT = re.compile(rb"'weight': (?:np\.\w+\()?([^,)}]+)")
_DOUBLED, _ESCAPED = r'"(?:[^"]|"")*"', r'"(?:[^"\\]|\\[\s\S]|"")*"'


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | bool = '"'
    escape: str | bool = False


def single_spaced(text: bytes) -> bytes:
    """Whole lines of a whitespace list, with one space between cells and no notes after them."""
    text = text.replace(b"\t", b" ").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"{" in text:
        text = _ATTRIBUTES.sub(_weight_cell, text)
    if b"  " in text:
        text = re.sub(rb'("[^"\n]*")| +(?= )', rb"\1", text)
    if b" # " in text:
        text = re.sub(rb'(?m)^( ?[^#%\n ](?:[^"\n]|"[^"\n]*")*?) # .*', rb"\1", text)
    return text.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ")


def _weight_cell(attributes: re.Match[bytes]) -> bytes:
    weight = NETWORKX_WEIGHT.search(attributes[1])
    return b" " + (weight[1] if weight else b"1")


def unpadded(text: bytes, separator: str) -> bytes:
    """Without the spaces that people type around quoted cells: ``"a", "b"``."""
    edge = rf"[^\x{ord(separator):02x}\r\n]"
    pattern = rf'(?<!{edge}) *+("(?:[^"]++|"")*+") *(?!{edge})'
    return re.sub(pattern.encode(), rb"\1", text) if separator != " " else text


def settle_quotes(
    text: memoryview, dialect: Dialect, name: str, first_line: int
) -> tuple[memoryview, Dialect]:
    r"""Arrow passes over a misplaced quote, and may take the rest of a file for one cell. So find
    the convention that all the quotes follow. Spark writes ``"a \"b\""``, and many programs never
    quote between tabs."""
    separator = dialect.separator
    if not any(b'"' in chunk for chunk in chunks(text)):
        return text, replace(dialect, quote=False)
    if _follows(text, _rows(separator, _DOUBLED)):
        return text, dialect
    if _follows(text, _rows(separator, _ESCAPED)):
        return text, replace(dialect, escape="\\")
    padded = _rows(separator, f" *{_DOUBLED} *")
    if separator != " " and _follows(text, padded):
        return memoryview(unpadded(bytes(text), separator)), dialect
    if separator in " \t":
        return text, replace(dialect, quote=False)
    good = re.match(padded.replace(")*", ")*+").encode(), text)
    line = first_line + len((bytes(text[: good.end() if good else 0]) + b".").splitlines()) - 1
    raise InputError(
        f"{name}, row {line} has a quote that is not closed where its cell ends. Put the whole "
        'cell in quotes and double the quotes inside it: "5"" disk".'
    )


def _rows(separator: str, quoted: str) -> str:
    """The pattern of any number of cells. A quote counts only at the start of one."""
    ends = rf"\x{ord(separator):02x}\r\n"
    return rf'(?:(?:{quoted}| *(?:[^ "{ends}][^{ends}]*)?)(?:[{ends}]|$))*'


def _follows(text: memoryview, pattern: str) -> bool:
    buffers = [None, pa.array([0, len(text)]).buffers()[1], pa.py_buffer(text)]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, buffers)
    return pc.match_substring_regex(whole, f"^{pattern}$")[0].as_py()
