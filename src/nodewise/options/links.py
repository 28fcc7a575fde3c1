"""Everything that ``fit --task links`` and ``LinkPredictor`` take."""

from dataclasses import dataclass

from nodewise.options.columns import FeatureOptions
from nodewise.options.field import like
from nodewise.options.model import NetworkOptions, RecipeOptions
from nodewise.options.reading import ReadOptions
from nodewise.options.supervised import FitOptions
from nodewise.options.time import TimeOptions


@dataclass(kw_only=True, eq=False, repr=False)
class LinkOptions(RecipeOptions, NetworkOptions, FeatureOptions, TimeOptions):
    model: str = like(FitOptions, "model")
    effort: str = like(FitOptions, "effort")
    seed: int = like(FitOptions, "seed")
    device: str = like(FitOptions, "device")
    verbose: bool = like(FitOptions, "verbose")
    directed: bool | None = like(ReadOptions, "directed")
    bipartite: bool | None = like(ReadOptions, "bipartite")
