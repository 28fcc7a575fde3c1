"""How a network is trained, and how that follows the size of the problem."""

import math
from dataclasses import dataclass, replace

_STEPS_PER_EPOCH, _FEWEST_EPOCHS = 5, 10
_MANY_LABELS = 3000


@dataclass(frozen=True)
class Recipe:
    """Adam, keeping the epoch with the lowest validation loss. The defaults are GCN's paper's."""

    lr: float = 0.01
    epochs: int = 200
    weight_decay: float = 5e-4
    decay_first_only: bool = False
    patience: int | None = None  # stop after this many epochs without improvement
    validate_every: int = 1
    criterion: str = "loss"  # or "brier", which forgives the overconfidence that calibration cures
    consistency: float = 0.0  # the weight of pulling noisy passes on all nodes to a sharp consensus
    passes: int = 1
    temperature: float = 0.5
    reveal: float = 0.5  # the share of training labels shown as evidence in a step
    inner_pace: float = 1.0  # the share of ``lr`` at which the inner layers learn
    least_pace: float = 0.0  # the share of that which is left, however few the labels


def for_labels(recipe: Recipe, labels: int) -> Recipe:
    """A few labels can only overfit the inner layers, which then do best close to the identity."""
    share = min(1.0, max((labels / _MANY_LABELS) ** 2, recipe.least_pace))
    return replace(recipe, inner_pace=recipe.inner_pace * share)


def in_steps(recipe: Recipe, steps: int) -> Recipe:
    """A recipe counts whole-graph epochs, of one step each. Sampled epochs have many noisier
    steps, so fewer of them are needed."""
    if steps <= _STEPS_PER_EPOCH or recipe.epochs <= _FEWEST_EPOCHS:
        return recipe
    epochs = max(math.ceil(recipe.epochs * _STEPS_PER_EPOCH / steps), _FEWEST_EPOCHS)
    share = epochs / recipe.epochs
    patience = None if recipe.patience is None else max(math.ceil(recipe.patience * share), 3)
    every = math.ceil(recipe.validate_every * share)
    return replace(recipe, epochs=epochs, patience=patience, validate_every=every)
