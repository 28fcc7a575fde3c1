"""The decimal mark of a whole table, from those of its cells that can be read only one way."""

from collections.abc import Iterable
from itertools import chain

import pyarrow.compute as pc

from nodewise.tables.cells import chunks, is_text
from nodewise.tables.numbers import ambiguous, decimal_mark, is_number, two_readings
from nodewise.tables.table import Table

_SAMPLE = 200


def column_mark(table: Table, positions: Iterable[int]) -> str | None:
    """The mark for cells such as ``1,234`` and ``1.234``, in the columns at these positions.

    A file whose separator is a comma writes a decimal point unless it shows otherwise. One with
    semicolons may write either, so there an open case is refused.
    """
    samples, marks = {}, set()
    for position in positions:
        column = table.columns[position]
        if is_text(column):
            step = 1 + len(column) // _SAMPLE
            spread = (chunk[::step].drop_null().to_pylist() for chunk in chunks(column))
            marked = [cell for cell in dict.fromkeys(chain(*spread)) if "," in cell or "." in cell]
            if marked and 2 * sum(map(is_number, marked[:20])) > len(marked[:20]):
                samples[position] = marked
                marks |= {decimal_mark(marked)} - {None}
        if table.decimal in marks:
            return table.decimal
    if len(marks) == 1:
        return marks.pop()
    if not table.commas_likely:
        return table.decimal
    for position, cells in samples.items():
        column, cell = table.columns[position], two_readings(cells)
        if cell and decimal_mark(column.unique().drop_null().to_pylist()) is None:
            raise ambiguous(cell, table.place(pc.index(column, cell).as_py(), position))
    return table.decimal
