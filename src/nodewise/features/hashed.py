"""A random vector that depends on nothing but a node's id and the seed."""

from collections.abc import Iterable
from hashlib import shake_128

import numpy as np


def hashed_vectors(ids: Iterable[str], seed: int, width: int) -> np.ndarray:
    """Float32 rows, uniform with mean 0 and variance 1, the same on every machine."""
    keys = (f"{seed}:{node}".encode(errors="surrogatepass") for node in ids)
    stream = b"".join(shake_128(key).digest(2 * width) for key in keys)
    draws = np.frombuffer(stream, "<i2").reshape(-1, width).astype(np.float32)
    return (draws + np.float32(0.5)) * np.float32(3**0.5 / 2**15)
