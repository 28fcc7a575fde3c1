"""A Parquet table whose columns are read to disk, a piece at a time, to the usual values."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from nodewise.errors import InputError
from nodewise.files.scratch import slices
from nodewise.graph.graph import Column
from nodewise.io.columns import set_aside, text_columns
from nodewise.io.sql import NUMBER, SqlTable
from nodewise.io.texts import Texts
from nodewise.ops.csr import offsets

_CELLS, _TEXT_CELLS = 1 << 24, 1 << 17  # in memory at a time


class SpooledTable(SqlTable):
    def read(self, positions: Sequence[int]) -> list[Column]:
        words = [p for p in positions if self.is_text(p)]
        found = dict(
            zip(words, text_columns(self._cells(words), len(words), self.session), strict=True)
        )
        lists = (p for p in positions if re.fullmatch(rf"({NUMBER}|BOOLEAN)\[\d*\]", self.types[p]))
        found |= {p: vectors for p in lists if (vectors := self._vectors(p)) is not None}
        rest = [p for p in positions if p not in found]
        rows = int(self.fetch(f"SELECT count(*) FROM {self.scan}")[0][0])
        groups = (rest[span] for span in slices(len(rest), _CELLS // max(rows, 1)) if rest)
        columns = (column for group in groups for column in SqlTable.read(self, group))
        found |= zip(rest, set_aside(columns, self.session), strict=True)
        return [found[p] for p in positions]

    def _cells(self, positions: Sequence[int]) -> Iterator[Texts]:
        for batch in self.batches(positions) if positions else ():
            for span in slices(len(batch[0]), _TEXT_CELLS // len(batch)):
                parts = [column.take(span).packed() for column in batch]
                bounds = offsets(np.concatenate([np.diff(bounds) for _, bounds in parts]))
                yield Texts.between(np.concatenate([data for data, _ in parts]), bounds)

    def _vectors(self, position: int) -> np.ndarray | None:
        """None unless the lists are all equally long, or empty."""
        cell, spool = f"#{position + 1}", self.session.spool(np.float32)
        first = self.fetch(f"SELECT len({cell}) FROM {self.scan} WHERE len({cell}) > 0 LIMIT 1")[0]
        if not len(first):
            return None
        blank = f"list_resize([]::FLOAT[], {(width := int(first[0]))})"
        other = f"if(len({cell}) > 0, error('ragged'), {blank})"
        row = f"if(len({cell}) = {width}, {cell}::FLOAT[], {other})"
        with suppress(InputError):
            for (values,) in self.stream([(f"unnest({row})", np.float32)]):
                spool.add(np.ma.filled(values, np.nan))
            return spool.array().reshape(-1, width)
        return None
