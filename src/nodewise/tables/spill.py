"""Where long columns are kept while they are read: in memory, or in mapped temporary files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from nodewise.files.scratch import MemorySpool, Spool


@dataclass(frozen=True)
class Spill:
    """Without a ``folder``, everything stays in memory."""

    folder: Path | None = None

    def array(self, pieces: Iterable[np.ndarray], dtype: Any) -> np.ndarray:
        """The pieces end to end, flat."""
        spool = MemorySpool(dtype) if self.folder is None else Spool(dtype, self.folder)
        for piece in pieces:
            spool.add(piece)
        return spool.array()

    def table(self, batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> pa.Table:
        if self.folder is None:
            return pa.Table.from_batches(batches, schema)
        spool = Spool(np.uint8, self.folder)
        with pa.ipc.new_stream(pa.PythonFile(spool, "w"), schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
        return pa.ipc.open_stream(pa.py_buffer(spool.array())).read_all()


IN_MEMORY = Spill()
