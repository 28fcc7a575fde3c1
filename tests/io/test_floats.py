import numpy as np

from nodewise.io.floats import float_rows


def test_every_kind_of_float_is_written_as_python_writes_it():
    rng = np.random.default_rng(0)
    patterns = rng.integers(2**32, size=60_000, dtype=np.uint32).view(np.float32)
    tens = (10.0 ** np.arange(-45, 39)).astype(np.float32)
    special = [0, -0.0, np.inf, -np.inf, np.nan, 0.5, 100, 2**-14, -1.23456789e-4]
    parts = patterns, rng.random(60_000), tens, np.nextafter(tens, np.float32(0)), special
    matrix = np.concatenate(parts, dtype=np.float32).reshape(-1, 3)
    expected = ["\t".join(f"{x:.9g}" if x == x else "" for x in row) for row in matrix.tolist()]
    assert float_rows(matrix, "\t") == expected
    assert float_rows(matrix[:0], ",") == []
