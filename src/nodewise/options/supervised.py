"""Everything that ``fit``, ``NodeClassifier`` and ``NodeRegressor`` take."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nodewise.options.columns import FeatureOptions, TargetOptions
from nodewise.options.field import option
from nodewise.options.model import NAMED_MODELS, NetworkOptions, RecipeOptions
from nodewise.options.running import RunOptions

METRICS = (
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "micro_f1",
    "auc",
    "pr_auc",
    "r2",
    "rmse",
    "mae",
)


@dataclass(kw_only=True, eq=False, repr=False)
class ChoiceOptions:
    model: str = option(
        "auto",
        "auto blends several models; the others are one network each.",
        choices=("auto", *NAMED_MODELS),
    )
    effort: str = option(
        "normal", "How long auto searches.", choices=("fast", "normal", "thorough")
    )
    coverage: float | None = option(
        None, "Add prediction sets or intervals that hold the truth this often.", least=0.5, below=1
    )
    metric: str | None = option(None, "What to choose and judge the model by.", choices=METRICS)
    class_weight: str | Mapping[Any, float] | None = option(
        None, "How much each class's labels count.", metavar="balanced|CLASS=W,..."
    )
    label_weight: str | None = option(
        None, "A column that says how much each node's label counts.", metavar="COL"
    )
    hold_out_all: bool = option(False, "Put every known row in held_out.csv; trains 5 more times.")


@dataclass(kw_only=True, eq=False, repr=False)
class FitOptions(
    RunOptions, RecipeOptions, NetworkOptions, FeatureOptions, TargetOptions, ChoiceOptions
):
    directed: bool | None = option(None, "Links have a direction; keep the two ways apart.")
