"""CSV and TSV that spreadsheets open safely, and that pandas and Polars read as they are."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from nodewise.tables.cells import TEXT, is_text, text_column

_FORMULA = r"(?s)^([\s\p{Z}]*(?:=|[-+@].*[(|!]))"
# A spreadsheet set to another separator must not find a formula inside a cell either.
_NEEDS_QUOTES = r'[",;\t\r\n]'


def write_text(path: Path, blocks: Iterable[pa.RecordBatch], separator: str) -> int:
    """Returns how many cells were guarded against a spreadsheet's running them."""
    guarded = 0
    with path.open("wb") as file:
        for number, block in enumerate(blocks):
            if number == 0:
                header = [text_column([name]) for name in block.column_names]
                guarded += _write_rows(file, header, separator)
            guarded += _write_rows(file, block.columns, separator)
    return guarded


def _write_rows(file: BinaryIO, columns: list[pa.Array], separator: str) -> int:
    guarded, quoted, cells = 0, False, []
    for column in columns:
        if is_text(column):
            quoted |= bool(pc.match_substring_regex(column, _NEEDS_QUOTES).true_count)
            if formulas := pc.match_substring_regex(column, _FORMULA).true_count:
                guarded += formulas
                column = pc.replace_substring_regex(column, _FORMULA, r"'\1")
        cells.append(_spelled(column))
    # Arrow quotes either every text or none.
    style = "needed" if quoted else "none"
    options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=style)
    csv.write_csv(pa.record_batch(cells, list(map(str, range(len(cells))))), file, options)
    return guarded


def _spelled(column: pa.Array) -> pa.Array:
    """Arrow writes 1.0 as 1, which would make a reader take the column for whole numbers."""
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if not pa.types.is_floating(column.type):
        return column
    whole = pc.equal(pc.floor(column), column).fill_null(False)
    if not whole.true_count:
        return column
    texts = column.cast(TEXT)
    pointed = pc.replace_substring_regex(texts.filter(whole), r"^(-?\d+)$", r"\1.0")
    return pc.replace_with_mask(texts, whole, pointed)
