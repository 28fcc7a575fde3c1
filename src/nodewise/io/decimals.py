"""The decimal mark of a whole table, from those of its cells that can be read only one way."""

from collections.abc import Mapping

from nodewise.graph.graph import Column
from nodewise.io.numbers import ambiguous, decimal_mark, is_number, two_readings
from nodewise.io.table import Table

_SAMPLE = 200


def column_mark(table: Table, columns: Mapping[int, Column]) -> str | None:
    """The mark for cells such as ``1,234`` and ``1.234``, in ``columns`` given by position.

    A file whose separator is a comma writes a decimal point unless it shows otherwise. One with
    semicolons may write either, so there an open case is refused.
    """
    samples, marks = {}, set()
    for position, column in columns.items():
        if column.dtype.kind == "O":
            spread = dict.fromkeys(column[:: 1 + len(column) // _SAMPLE].tolist())
            marked = [c for c in spread if isinstance(c, str) and ("," in c or "." in c)]
            if marked and 2 * sum(map(is_number, marked[:20])) > len(marked[:20]):
                samples[position] = marked
                marks |= {decimal_mark(marked)} - {None}
        if table.decimal in marks:
            return table.decimal
    if len(marks) == 1:
        return marks.pop()
    for position, cells in samples.items() if table.commas_likely else ():
        whole = (cell for cell in columns[position] if isinstance(cell, str))
        if (cell := two_readings(cells)) and decimal_mark(whole) is None:
            raise ambiguous(cell, table.place(columns[position].tolist().index(cell), position))
    return table.decimal
