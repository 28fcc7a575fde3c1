"""A column of text as two arrays of a store."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from nodewise.io.store_file import Stream
from nodewise.io.texts import Texts
from nodewise.ops.csr import offsets


def text_arrays(key: str, texts: Texts) -> dict[str, Stream]:
    def bounds() -> Iterator[np.ndarray]:
        yield offsets(texts.lengths())  # when its turn comes, so one column's are held at a time

    return {
        f"{key}.offsets": Stream(np.dtype(np.int64), (len(texts) + 1,), bounds()),
        f"{key}.bytes": Stream(np.dtype(np.uint8), (int(texts.lengths().sum()),), texts.pieces()),
    }


def stored_texts(key: str, arrays: Mapping[str, Any], lists: bool) -> Texts:
    return Texts.between(arrays[f"{key}.bytes"], arrays[f"{key}.offsets"], lists)
