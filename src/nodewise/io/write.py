"""Tables of results, written whole or not at all, a batch at a time."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.files import atomic
from nodewise.files.atomic import PathLike
from nodewise.files.provenance import MARK, ids_beside
from nodewise.io.floats import float_rows
from nodewise.io.session import Session, identifier, literal

Batch = Mapping[str, Any]
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_BLOCK_CELLS = 1 << 18
_FORMULA = re.compile(r"\s*(=|[-+@].*[(|!])", re.DOTALL)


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

    None and NaN are blank. An ``.npy`` file gets every column but ``id``, which goes to a CSV
    file beside it. Returns remarks for the user.
    """
    path, inputs = Path(path), tuple(inputs)
    check_output(path, inputs, overwrite)
    blocks = _blocks([batches] if isinstance(batches, Mapping) else batches)
    if path.suffix.lower() == ".npy":
        ids = ids_beside(path)
        with atomic.whole_folder(path.parent, inputs, overwrite, [ids.name, path.name]) as draft:
            guarded = _write_text(draft / ids.name, _write_matrix(draft / path.name, blocks), ",")
        return [
            f"The ids of the rows of {path.name} are in {ids.name}.",
            *_guard_remark(ids, guarded),
        ]
    with atomic.whole_file(path, inputs, overwrite) as draft:
        if path.suffix.lower() == ".parquet":
            _write_parquet(draft, blocks)
            return []
        return _guard_remark(path, _write_text(draft, blocks, _SEPARATORS[path.suffix.lower()]))


def _blocks(batches: Iterable[Batch]) -> Iterator[dict[str, np.ndarray]]:
    """Batches cut to a bounded size. There is at least one, so a header is always written."""
    header = None
    for batch in batches:
        columns = {name: _array(values) for name, values in batch.items()}
        header = header or list(columns)
        lengths = {len(column) for column in columns.values()}
        if list(columns) != header or len(lengths) != 1:
            raise ValueError("every batch must have the same columns, all equally long")
        step = max(1024, _BLOCK_CELLS // len(columns))
        for start in range(0, max(lengths.pop(), 1), step):
            yield {name: column[start : start + step] for name, column in columns.items()}
    if header is None:
        raise ValueError("there is no batch to write")


def _array(values: Any) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return values if values.dtype.kind in "biufO" else values.astype(object)
    numeric = len(values) and all(isinstance(value, int | float | np.number) for value in values)
    return np.array(values, None if numeric else object)


def _texts(column: np.ndarray) -> list[str]:
    cells = column.tolist()
    if set(map(type, cells)) <= {str}:
        return cells
    return ["" if cell is None or cell != cell else str(cell) for cell in cells]


def _write_text(path: Path, blocks: Iterable[dict[str, np.ndarray]], separator: str) -> int:
    """Returns how many cells were guarded against a spreadsheet's running them."""
    guarded = 0
    special = re.compile(f'["{separator}\r\n]')

    def safe(cells: list[str]) -> list[str]:
        nonlocal guarded
        joined = "".join(cells)
        if any(mark in joined for mark in "=(|!"):
            guarded += sum(risky := [bool(_FORMULA.match(cell)) for cell in cells])
            cells = ["'" * risk + cell for risk, cell in zip(risky, cells, strict=True)]
        # A spreadsheet set to another separator must not find a formula inside a cell either.
        if any(mark in joined for mark in '",;\t\r\n'):
            cells = [_quoted(c) if special.search(c) or ";" in c or "\t" in c else c for c in cells]
        return cells

    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        for number, block in enumerate(blocks):
            if number == 0:
                file.write(separator.join(safe(list(block))) + "\n")
            columns: list[list[str]] = []
            for kind, alike in groupby(block.values(), lambda column: column.dtype):
                if kind == np.float32:
                    columns.append(float_rows(np.stack(list(alike), axis=1), separator))
                else:
                    columns += [safe(_texts(c)) if kind.hasobject else _texts(c) for c in alike]
            if columns[0]:
                file.write("\n".join(map(separator.join, zip(*columns, strict=True))) + "\n")
    return guarded


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _write_matrix(
    path: Path, blocks: Iterable[dict[str, np.ndarray]]
) -> Iterator[dict[str, np.ndarray]]:
    """Writes the numbers as they pass, and yields the ids."""
    rows = width = 0
    with path.open("wb") as file:
        for block in blocks:
            ids, columns = block["id"], [column for name, column in block.items() if name != "id"]
            if any(column.dtype.kind == "O" for column in columns):
                raise InputError(f"{path.name} can hold only numbers. Write .csv or .parquet.")
            if not file.tell():
                width = len(columns)
                _matrix_header(file, 0, width)
            file.write(np.stack(columns, axis=1).astype("<f4", copy=False).tobytes())
            yield {"id": ids, "npy_row": np.arange(rows, rows + len(ids))}
            rows += len(ids)
        file.seek(0)
        _matrix_header(file, rows, width)  # NumPy pads the header so that its row count can grow


def _matrix_header(file: Any, rows: int, width: int) -> None:
    header = {"descr": "<f4", "fortran_order": False, "shape": (rows, width)}
    np.lib.format.write_array_header_1_0(file, header)


def _write_parquet(path: Path, blocks: Iterator[dict[str, np.ndarray]]) -> None:
    """Batches go to files of their own, which DuckDB then streams into one."""
    import duckdb

    first = next(blocks)
    names: Sequence[str] = list(first)
    if len({name.lower() for name in names}) < len(names):
        raise InputError(f"{path.name} would have columns that differ only in case. Write .csv.")
    with Session(path.parent) as session:
        try:
            parts = [_part(block, session) for block in chain([first], blocks)]
            columns = ", ".join(f"c{k} AS {identifier(name)}" for k, name in enumerate(names))
            session.db.execute(
                f"COPY (SELECT {columns} FROM read_parquet([{', '.join(parts)}], "
                f"hive_partitioning=false)) TO {literal(str(path))} "
                f"(FORMAT parquet, KV_METADATA {{{MARK}: '1'}})"
            )
        except duckdb.IOException as error:
            raise OSError(str(error)) from error


def _part(block: dict[str, np.ndarray], session: Session) -> str:
    arrays, columns, part = {}, [], session.new_file()
    for k, column in enumerate(block.values()):
        is_text = column.dtype.kind == "O"
        arrays[f"c{k}"] = (
            np.array(_texts(column), object) if is_text else np.ascontiguousarray(column)
        )
        columns.append(f"nullif(c{k}::VARCHAR, '') AS c{k}" if is_text else f"c{k}")
    frame = session.register(arrays)
    session.db.execute(
        f"COPY (SELECT {', '.join(columns)} FROM {frame}) TO {literal(str(part))} "
        "(FORMAT parquet, COMPRESSION uncompressed)"
    )
    session.db.unregister(frame)
    return session.path(part)


def _guard_remark(path: Path, guarded: int) -> list[str]:
    remark = (
        f"{path.name}: {guarded:,} cells that a spreadsheet could run as formulas start with an "
        "added apostrophe. Parquet output is always exact."
    )
    return [remark] if guarded else []
