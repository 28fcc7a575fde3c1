"""Ids, which are opaque text, and their numbers. A whole number stands for its digits."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodewise.errors import InputError
from nodewise.files.scratch import slices
from nodewise.tables.cells import TEXT, Column, chunks, is_flat, single_chunk, text, text_column
from nodewise.tables.index import HashTable
from nodewise.tables.spill import IN_MEMORY, Spill

_BATCH = 1 << 16
_PIECE = 1 << 21


def as_text(column: Column) -> Column:
    """Any flat column, as a text file would hold it."""
    if column.type in (TEXT, pa.int64(), pa.bool_()):
        return column.cast(TEXT)
    return text_column([text(value) for value in column.to_pylist()])


def check_ids(column: Column, where: str) -> None:
    if not is_flat(column):
        raise InputError(f"{where} holds lists, so it cannot hold ids. Name another column.")
    if pa.types.is_floating(column.type):
        largest = pc.max(pc.abs(column)).as_py() or 0
        if largest >= (2**24 if column.type == pa.float32() else 2**53):
            raise InputError(
                f"{where} holds ids as floating-point numbers too large to be exact, so different "
                "ids may have become one. Load or export that column as text or as integers."
            )


class IdIndex:
    """Gives each distinct id a number, in order of first appearance. No id may be blank."""

    def __init__(self) -> None:
        self._table, self._count = HashTable(_BATCH), 0
        self._texts: list[pa.Array] = []
        self._whole = True  # whether every id first came as a whole number
        self._by_value = np.empty(0, np.int32)  # the numbers of small whole numbers seen, or -1

    def __len__(self) -> int:
        return self._count

    def __contains__(self, cell: object) -> bool:
        return bool(self.find(text_column([str(cell)]))[0] >= 0)

    @property
    def ids(self) -> pa.Array:
        """In the order of their numbers: int64 if they all came as whole numbers, else text."""
        texts = single_chunk(pa.chunked_array(self._texts, TEXT))
        return texts.cast(pa.int64()) if self._whole and self._count else texts

    def add(self, column: Column, spill: Spill = IN_MEMORY) -> np.ndarray:
        """Each id's number."""
        return spill.array(map(self._add, _batches(column)), np.int32)

    def find(self, column: Column) -> np.ndarray:
        """Each id's number, or -1 if it was never added or is blank."""
        codes = (self._table.look_up(as_text(batch), False)[0] for batch in _batches(column))
        return IN_MEMORY.array(codes, np.int32)

    def _add(self, batch: pa.Array) -> np.ndarray:
        if batch.type != pa.int64():
            return self._add_as_text(batch)
        values, size = batch.to_numpy(), len(self._by_value)
        if values.min() < 0 or values.max() >= max(size, 8 * (self._count + len(values))):
            return self._add_as_text(batch)
        if values.max() >= size:
            self._by_value = np.append(self._by_value, np.full(values.max() + 1, -1, np.int32))
        codes = self._by_value.take(values)
        if len(new := np.flatnonzero(codes < 0)):
            codes[new] = self._by_value[values[new]] = self._add_as_text(batch.take(new))
        return codes

    def _add_as_text(self, batch: pa.Array) -> np.ndarray:
        if self._count + len(batch) > self._table.capacity:
            self._table = HashTable(2 * (self._count + len(batch)))
            for texts in self._texts:
                self._table.look_up(texts, True)
        texts = as_text(batch)
        codes, firsts = self._table.look_up(texts, True)
        if len(firsts):
            self._texts.append(texts.take(firsts))
            self._count += len(firsts)
            self._whole &= batch.type == pa.int64()
        return codes


def number_ids(
    columns: Sequence[Column], index: IdIndex, spill: Spill = IN_MEMORY
) -> tuple[list[np.ndarray], pa.Array]:
    """Each column as int32 numbers, and the ids that they number. This uses up the ``index``.

    The ids of ``index`` come first. Any others follow sorted, so the order of rows never matters.
    """
    known = len(index)
    codes = [index.add(column, spill) for column in columns]
    ids = index.ids
    if len(ids) == known:
        return codes, ids
    new = as_text(ids[known:])
    digits = pc.all(pc.utf8_is_digit(new)).as_py()
    by = pa.table({"length": pc.utf8_length(new), "text": new} if digits else {"text": new})
    order = pc.sort_indices(by, [(name, "ascending") for name in by.column_names]).to_numpy()
    order = np.append(np.arange(known), known + order.astype(np.int64))
    final = np.empty(len(ids), np.int32)
    final[order] = np.arange(len(ids))
    for numbers in codes:
        for span in slices(len(numbers), _PIECE):
            numbers[span] = final.take(numbers[span])
    return codes, ids.take(order)


def _batches(column: Column) -> Iterator[pa.Array]:
    for chunk in chunks(column):
        for start in range(0, len(chunk), _BATCH):
            batch = chunk.slice(start, _BATCH)
            floats = pa.types.is_floating(batch.type)
            if floats and pc.all(pc.equal(pc.floor(batch), batch)).as_py():
                batch = batch.cast(pa.int64(), safe=False)
            yield batch
