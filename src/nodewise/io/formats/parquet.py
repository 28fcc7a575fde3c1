"""Parquet files, and folders whose files are the parts of one table."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from nodewise.errors import InputError
from nodewise.io import limits
from nodewise.io.files import File, open_file, reading
from nodewise.tables.cells import TEXT
from nodewise.tables.convert import as_columns
from nodewise.tables.names import listing
from nodewise.tables.spill import Spill
from nodewise.tables.table import Table

_BATCH_VALUES = 1 << 22


def parquet_table(file: File, role: str, spill: Spill) -> Table:
    with reading(file.name, "Parquet"):
        reader = pq.ParquetFile(file.open())
        if role != "edges":
            limits.check_count(reader.metadata.num_rows, limits.NODES, "rows", file.name)
        schema = reader.schema_arrow
        rows = spill.table(_batches(file), schema)
        names, columns, index = rows.column_names, rows.columns, None
        # pandas saves its index as a column, or if that is a range, as a note.
        for level in (schema.pandas_metadata or {}).get("index_columns", []):
            if isinstance(level, str):
                index = names.index(level) if level in names else None
                continue
            labels = range(level["start"], level["stop"], level["step"])
            if role != "edges" and len(labels) == len(rows) and level["name"] not in names:
                index, names = len(names), [*names, str(level["name"] or "")]
                columns.append(pa.array(np.arange(labels.start, labels.stop, labels.step)))
        names = [name.strip() for name in names]
        return Table(file.name, names, as_columns(columns, spill), index=index)


def parts_table(folder: File, read_text: Callable[[File], Table], spill: Spill) -> Table:
    """Columns are matched by name. A subfolder named ``day=2`` gives its rows that column."""
    paths = list(map(Path, folder.paths[1:]))
    partitions = [_partition(path.relative_to(folder.paths[0])) for path in paths]
    first = open_file(paths[0], spill.folder)
    if first.format not in ("parquet", "text"):
        raise InputError(f"{folder.name} is a folder. Name the file in it that holds the data.")
    with reading(folder.name, "Parquet" if first.format == "parquet" else "text"):
        if first.format == "parquet":
            model, schema = Table(folder.name, [], []), _common_schema(paths)
        else:
            model = read_text(first)
            schema = pa.schema([(title, TEXT) for title in model.titles])
        own = schema.names
        for key in dict.fromkeys(key for keys in partitions for key in keys if key not in own):
            schema = schema.append(pa.field(key, TEXT))

        def batches() -> Iterator[pa.RecordBatch]:
            for path, partition in zip(paths, partitions, strict=True):
                part = open_file(path, spill.folder)
                for batch in _batches(part) if part.format == "parquet" else _text(read_text(part)):
                    if sorted(batch.column_names) != sorted(own):
                        raise InputError(
                            f"{path} has the columns {listing(batch.column_names)}, but {paths[0]} "
                            f"has {listing(own)}. Name one file, or keep one table to a folder."
                        )
                    added = schema.names[len(own) :]
                    cells = [
                        pa.repeat(pa.scalar(partition.get(k), TEXT), len(batch)) for k in added
                    ]
                    columns = [*(batch[name] for name in own), *cells]
                    yield pa.record_batch(columns, schema.names).cast(schema)

        columns = as_columns(spill.table(batches(), schema).columns, spill)
    names = (model.names or [name.strip() for name in own]) + schema.names[len(own) :]
    return replace(model, name=folder.name, names=names, columns=columns, lines=None)


def _batches(file: File) -> Iterator[pa.RecordBatch]:
    reader = pq.ParquetFile(file.open(), page_checksum_verification=True)
    if not reader.metadata.num_rows:
        return
    group = reader.metadata.row_group(0)
    values = sum(group.column(k).num_values for k in range(group.num_columns))
    size = min(max(_BATCH_VALUES * group.num_rows // max(values, 1), 1 << 10), _BATCH_VALUES)
    for batch in reader.iter_batches(size):
        batch.validate(full=True)
        yield batch


def _text(table: Table) -> list[pa.RecordBatch]:
    return pa.table(table.columns, table.titles).to_batches()


def _common_schema(paths: list[Path]) -> pa.Schema:
    """Each column in a type that holds it in every part; text, if no other does."""
    schemas = [pq.ParquetFile(open_file(path).open()).schema_arrow for path in paths]
    fields = []
    for name in schemas[0].names:
        kinds = {schema.field(name).type for schema in schemas if name in schema.names}
        try:
            alone = [pa.schema([(name, kind)]) for kind in kinds]
            fields.append(pa.unify_schemas(alone, promote_options="permissive").field(0))
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            fields.append(pa.field(name, TEXT))
    return pa.schema(fields)


def _partition(path: Path) -> dict[str, str | None]:
    pairs = (unquote(step).split("=", 1) for step in path.parts[:-1] if "=" in step)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}
