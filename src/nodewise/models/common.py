"""The settings that do not depend on the kind of network."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Common:
    """Keyword arguments that every network takes.

    Attributes:
        input_dropout: dropout on the features; by default the network's ``dropout``.
        depth: layers applied within each hop.
        residual: add each hop's input to its output.
        norm: normalise each node's hidden state (LayerNorm) in each hop.
        standardize: batch-normalise each hop, by statistics that are frozen after training.
        directed: take in- and out-neighbours as separate inputs.
        evidence: the width of a second input that holds the known labels.
        seed: for the initial weights; by default they come from torch's generator.
    """

    input_dropout: float | None = None
    depth: int = 1
    residual: bool = False
    norm: bool = False
    standardize: bool = False
    directed: bool = False
    evidence: int = 0
    seed: int | None = None

    @property
    def sides(self) -> int:
        return 2 if self.directed else 1
