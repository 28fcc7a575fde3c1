"""The ways in which a layer's call can be served."""

from typing import Literal, NamedTuple

Path = Literal["fused", "aggregation", "PyG", "not called"]


class Route(NamedTuple):
    """How a layer's latest call was served, and why.

    Attributes:
        path: ``fused`` if the whole layer ran as nodewise's equation; ``aggregation`` if its own
            ``forward`` ran, with nodewise summing the neighbours; ``PyG`` if nothing changed.
    """

    path: Path
    reason: str


class Declined(Exception):
    """This call must take a more general path. The message says why."""


# What the kernels' checks raise on bad input. PyG then gets the call, and raises its own error.
REFUSALS = (Declined, IndexError, NotImplementedError, TypeError, ValueError)
