"""Adam, through torch's fused function."""

import torch
from torch import nn
from torch.optim.adam import adam  # the Adam class would import the compiler: over a second

from nodewise.models.network import Network
from nodewise.models.recipe import Recipe


class Adam:
    def __init__(self, parameters: list[nn.Parameter], lr: float, weight_decay: float) -> None:
        self.parameters, self.lr, self.weight_decay = parameters, lr, weight_decay
        self.means = [torch.zeros_like(p) for p in parameters]
        self.squares = [torch.zeros_like(p) for p in parameters]
        self.steps = [torch.zeros((), device=p.device) for p in parameters]

    def step(self) -> None:
        grads = [torch.zeros_like(p) if p.grad is None else p.grad for p in self.parameters]
        adam(
            list(self.parameters),
            grads,
            self.means,
            self.squares,
            [],
            self.steps,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.lr,
            weight_decay=self.weight_decay,
            eps=1e-8,
            maximize=False,
        )
        for parameter in self.parameters:
            parameter.grad = None


def optimizers(network: Network, recipe: Recipe) -> list[Adam]:
    """One for each rate and decay that the recipe gives to some of the network's parameters."""
    inner = set(network.inner_parameters())
    decayed = set(_first_matrices(network) if recipe.decay_first_only else network.parameters())
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for parameter in network.parameters():
        if parameter.requires_grad:
            lr = recipe.lr * recipe.inner_pace if parameter in inner else recipe.lr
            decay = recipe.weight_decay if parameter in decayed else 0.0
            groups.setdefault((lr, decay), []).append(parameter)
    return [Adam(parameters, lr, decay) for (lr, decay), parameters in groups.items()]


def _first_matrices(network: Network) -> list[nn.Parameter]:
    """Directed, or with a self weight, the first layer has several."""
    first = network.stem or network.get_submodule("hops.0.conv")
    return [parameter for parameter in first.parameters() if parameter.dim() == 2]
