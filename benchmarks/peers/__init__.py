"""The other libraries, each set up in its fastest form to compute what we compute."""

from benchmarks.harness import Unavailable

_MOST_FLOATS = 4e8  # in one per-edge tensor, of which a backward pass holds several


def check_messages_fit(edge_index, x):
    if edge_index.shape[1] * x.shape[1] > _MOST_FLOATS:
        raise Unavailable("its per-edge tensors would not fit in memory")
