"""Options that choose a network and say how it is trained."""

import math
from dataclasses import dataclass

from nodewise.errors import InputError
from nodewise.options.field import option

NAMED_MODELS = ("gcn", "gln", "agnn", "gat", "sage")
AGGREGATORS = ("mean", "max-pool", "mean-pool", "gcn", "lstm")
PROPAGATIONS = ("symmetric", "mean", "mean-loops", "sum", "sum-loops")


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkOptions:
    """Arguments of the networks' constructors. None leaves each network its own default."""

    layers: int | None = option(None, "Hops: how many links away a node looks.", least=1, below=257)
    hidden: int | None = option(None, "Hidden width (for gat, of each head).", least=1, below=16385)
    dropout: float | None = option(None, "Dropout on hidden states.", least=0.0, below=1)
    input_dropout: float | None = option(
        None, "Dropout on features; by default --dropout for words, else 0.", least=0.0, below=1
    )
    depth: int | None = option(None, "Layers applied within each hop.", least=1, below=65)
    residual: bool | None = option(None, "Add each hop's input to its output.")
    norm: bool | None = option(None, "Normalise each node's hidden state.")
    propagation: str | None = option(None, "gcn, gln: how to gather.", choices=PROPAGATIONS)
    self_weight: bool | None = option(None, "gcn, gln, gat: a matrix for the node itself.")
    first_beta: float | str | None = option(
        None, "agnn: the first hop's β.", metavar="NUMBER|learned"
    )
    heads: int | None = option(None, "gat: heads, concatenated.", least=1, below=257)
    output_heads: int | None = option(None, "gat: output heads, averaged.", least=1, below=257)
    attention_score: str | None = option(
        None, "gat: the score.", choices=("additive", "gatv2", "dot")
    )
    attention_dropout: float | None = option(None, "gat: dropout on links.", least=0.0, below=1)
    aggregator: str | None = option(None, "sage: how to gather.", choices=AGGREGATORS)
    combine: str | None = option(None, "sage: node and neighbours.", choices=("concat", "add"))
    unit_length: bool | None = option(None, "sage: scale hidden layers to length 1.")

    def check(self) -> None:
        try:
            usable = self.first_beta in (None, "learned") or math.isfinite(float(self.first_beta))
        except (TypeError, ValueError):
            usable = False
        if not usable:
            raise InputError(f"--first-beta is {self.first_beta!r}; use a number, or learned.")


@dataclass(kw_only=True, eq=False, repr=False)
class RecipeOptions:
    """None leaves each network its own recipe."""

    lr: float | None = option(None, "Adam's learning rate.", least=0.0)
    epochs: int | None = option(None, "Train exactly this many epochs.", least=0)
    weight_decay: float | None = option(None, "L2 penalty.", least=0.0)
