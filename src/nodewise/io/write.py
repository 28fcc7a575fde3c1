"""Tables of results, written whole or not at all, a batch at a time."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodewise.errors import InputError
from nodewise.files import atomic
from nodewise.files.atomic import PathLike
from nodewise.files.provenance import MARK, ids_beside
from nodewise.io.write_text import write_text
from nodewise.tables.cells import is_text, text_column

Batch = Mapping[str, Any]
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_BLOCK_CELLS = 1 << 21
_ANSWERS = re.compile(r"prediction|confidence|score|lower|upper|(p|dim)_.*", re.DOTALL)


def check_output(path: PathLike, inputs: Iterable[PathLike] = (), overwrite: bool = False) -> None:
    """Refuse, before any work is done, a table that :func:`write_table` would refuse after it."""
    path = Path(path)
    atomic.check_output(path, inputs := tuple(inputs), overwrite)
    if path.suffix.lower() not in (*_SEPARATORS, ".parquet", ".npy"):
        raise InputError(f"{path} must end in .csv, .tsv, .parquet or .npy. Change --out.")
    if path.suffix.lower() == ".npy":
        atomic.check_output(ids_beside(path), inputs, overwrite)


def write_table(
    path: PathLike,
    batches: Batch | Iterable[Batch],
    *,
    inputs: Iterable[PathLike] = (),
    overwrite: bool = False,
) -> list[str]:
    """Write equally long columns, or a stream of such batches, in the format of the suffix.

    None, NaN and masked cells are blank, but NaN or infinity in a column of answers is refused,
    except at an interval's end. An ``.npy`` file gets every column but ``id``, which goes to a CSV
    file beside it. Returns remarks for the user.
    """
    path, inputs = Path(path), tuple(inputs)
    check_output(path, inputs, overwrite)
    blocks = _blocks([batches] if isinstance(batches, Mapping) else batches)
    if path.suffix.lower() == ".npy":
        ids = ids_beside(path)
        with atomic.whole_folder(path.parent, inputs, overwrite, [ids.name, path.name]) as draft:
            guarded = write_text(draft / ids.name, _write_matrix(draft / path.name, blocks), ",")
        return [
            f"The ids of the rows of {path.name} are in {ids.name}.",
            *_guard_remark(ids, guarded),
        ]
    with atomic.whole_file(path, inputs, overwrite) as draft:
        if path.suffix.lower() == ".parquet":
            _write_parquet(draft, blocks)
            return []
        return _guard_remark(path, write_text(draft, blocks, _SEPARATORS[path.suffix.lower()]))


def _blocks(batches: Iterable[Batch]) -> Iterator[pa.RecordBatch]:
    """Batches cut to a bounded size. There is at least one, so a header is always written."""
    header = None
    for batch in batches:
        table = pa.record_batch({name: _column(name, values) for name, values in batch.items()})
        header = header or table.column_names
        if table.column_names != header:
            raise ValueError("every batch must have the same columns")
        step = max(1024, _BLOCK_CELLS // table.num_columns)
        for start in range(0, max(len(table), 1), step):
            yield table.slice(start, step)
    if header is None:
        raise ValueError("there is no batch to write")


def _column(name: str, values: Any) -> pa.Array:
    if not isinstance(values, np.ndarray):
        numeric = len(values) and all(isinstance(v, int | float | np.number) for v in values)
        values = np.array(values, None if numeric else object)
    if values.dtype.kind == "f" and _ANSWERS.fullmatch(name):
        wrong = np.isnan(values) if name in ("lower", "upper") else ~np.isfinite(values)
        if np.ma.filled(wrong, False).any():
            raise InputError(
                f"The column {name!r} came out as {values[np.ma.filled(wrong, False)][0]}, so "
                "nothing was written. Look for extreme values in the data; if there are none, the "
                "model or the store is damaged."
            )
    if values.dtype.kind in "biuf":
        blank = np.ma.getmaskarray(values) | np.ma.filled(values != values, True)
        return pa.array(np.ma.getdata(values), mask=blank if blank.any() else None)
    cells = values.tolist()
    if not set(map(type, cells)) <= {str, type(None)}:
        cells = [None if cell is None or cell != cell else str(cell) for cell in cells]
    texts = text_column(cells)
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _write_matrix(path: Path, blocks: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Writes the numbers as they pass, and yields the ids."""
    rows = width = 0
    with path.open("wb") as file:
        for block in blocks:
            ids, columns = block["id"], block.drop_columns("id").columns
            if any(map(is_text, columns)):
                raise InputError(f"{path.name} can hold only numbers. Write .csv or .parquet.")
            if not file.tell():
                width = len(columns)
                _matrix_header(file, 0, width)
            file.write(np.stack(list(map(np.asarray, columns)), axis=1, dtype="<f4").tobytes())
            yield pa.record_batch({"id": ids, "npy_row": np.arange(rows, rows + len(ids))})
            rows += len(ids)
        file.seek(0)
        _matrix_header(file, rows, width)  # NumPy pads the header so that its row count can grow


def _matrix_header(file: Any, rows: int, width: int) -> None:
    header = {"descr": "<f4", "fortran_order": False, "shape": (rows, width)}
    np.lib.format.write_array_header_1_0(file, header)


def _write_parquet(path: Path, blocks: Iterator[pa.RecordBatch]) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(blocks)
    texts = [name for name in first.column_names if is_text(first[name])]
    options = {"use_dictionary": texts, "store_schema": False}
    with path.open("wb") as file, ParquetWriter(file, first.schema, **options) as writer:
        writer.add_key_value_metadata({MARK: "1"})
        for block in chain([first], blocks):
            writer.write_batch(block)


def _guard_remark(path: Path, guarded: int) -> list[str]:
    remark = (
        f"{path.name}: {guarded:,} cells that a spreadsheet could run as formulas start with an "
        "added apostrophe. Parquet output is always exact."
    )
    return [remark] if guarded else []
