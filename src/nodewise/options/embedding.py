"""Everything that ``embed`` and ``NodeEmbedder`` take."""

from dataclasses import dataclass

from nodewise.options.columns import FeatureOptions
from nodewise.options.field import option
from nodewise.options.model import NAMED_MODELS, NetworkOptions, RecipeOptions
from nodewise.options.running import RunOptions

WIDTH = 256


@dataclass(kw_only=True, eq=False, repr=False)
class WalkOptions:
    model: str = option("gcn", "The network that computes the embeddings.", choices=NAMED_MODELS)
    dim: int | None = option(
        None, f"Width of the embeddings; by default --hidden, or {WIDTH}.", least=2, below=16385
    )
    walk_length: int = option(5, "Steps of each random walk.", least=1, below=101)
    negatives: int = option(20, "Random nodes that each walk is told from.", least=1, below=201)
    split: str | None = option(None, "A split column, to leave out.", metavar="COL")


@dataclass(kw_only=True, eq=False, repr=False)
class EmbedOptions(RunOptions, RecipeOptions, NetworkOptions, FeatureOptions, WalkOptions):
    directed: bool | None = option(None, "Links have a direction; keep the two ways apart.")
