"""Quick estimates of what matters. They only choose what is then measured."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from nodewise.explain.changes import NodeLinks
from nodewise.graph.sampling import Sampler
from nodewise.graph.topology import Topology
from nodewise.members.network import NetworkMember
from nodewise.models.inputs import Context, Sparse, dense
from nodewise.models.parts import Weight
from nodewise.tasks import Task
from nodewise.training.inputs import Inputs


class Slopes(NamedTuple):
    """First-order effects on one output of one node."""

    links: np.ndarray  # of each of its links
    own: np.ndarray  # per unit of each of its own features
    columns: np.ndarray  # of each matrix column, over all nodes


def votes(topology: Topology, links: NodeLinks, support: np.ndarray) -> np.ndarray:
    """What each link adds if a node takes a degree-weighted vote of its neighbours' ``support``."""
    degrees = sum(degree[links.neighbor] for degree in topology.degrees)
    pull = links.weight / np.sqrt(degrees + topology.loop_weight)
    return _net(links.owner, pull * support, pull)


def _net(owner: np.ndarray, messages: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """Without a link, the others weigh more: by half its share, under the symmetric rule."""
    total = np.maximum(np.bincount(owner, pull), 1e-30)
    return messages - pull * (np.bincount(owner, messages) / total)[owner] / 2


def correlations(inputs: Inputs, outputs: np.ndarray, node: int, links: NodeLinks) -> Slopes:
    """For a model without gradients: how each feature goes with one output, across the graph."""
    matrix = inputs.features.matrix
    own = matrix.T @ (outputs - outputs.mean()).astype(np.float32)
    around = matrix[np.append(links.neighbor, node)]
    weights = np.append(np.ones(len(links.neighbor)), max(len(links.neighbor), 1))
    return Slopes(np.zeros(len(links.neighbor)), own, own * (around.T @ weights))


class Gradients:
    """Gradients through one network, which is copied so that the model's own stays untouched."""

    def __init__(self, member: NetworkMember, task: Task, inputs: Inputs) -> None:
        self.task, self.unit, self.sampler = task, member.unit, Sampler(inputs.topology)
        self.network = deepcopy(member.network).to(inputs.device).requires_grad_(False)
        self.states: list[Tensor] = []  # what each hop reads
        self.taps: list[tuple[Tensor, Tensor]] = []  # a weight, and a zero added to its product
        for hop in self.network.hops:
            hop.register_forward_pre_hook(self._note_state)
        for module in self.network.modules():
            if isinstance(module, Weight):
                module.register_forward_hook(self._tap)

    def _note_state(self, hop: nn.Module, args: Any) -> None:
        if isinstance(args[0], Tensor) and args[0].requires_grad:
            self.states.append(args[0])

    def _tap(self, weight: Any, args: Any, product: Tensor) -> Tensor:
        """Sparse features have no gradient, so it is taken just after their weight matrix."""
        if not isinstance(args[0], Sparse):
            return product
        self.taps.append((weight.matrix, torch.zeros_like(product, requires_grad=True)))
        return product + self.taps[-1][1]

    @torch.enable_grad()
    def __call__(
        self, inputs: Inputs, node: int, output: int, links: NodeLinks, features: bool
    ) -> Slopes:
        """Without ``features``, only the links' slopes are filled in."""
        network, self.states, self.taps = self.network, [], []
        around = self.sampler.neighborhood(np.array([node]), network.reach)
        x: Any = inputs.layer_input(around.nodes, self.unit)
        if not isinstance(x, Sparse):
            x = dense(x).requires_grad_()
        scores = network.run(x, around, Context(), inputs.label_input(network, around.nodes))[0]
        goal = scores[output]
        if self.task.exclusive:
            goal = goal - torch.cat([scores[:output], scores[output + 1 :]]).logsumexp(0)
        leaves = [tap for _, tap in self.taps] or [x]
        grads = torch.autograd.grad(goal, [*leaves, *self.states], materialize_grads=True)

        messages, pull = np.zeros((2, len(links.neighbor)))
        for state, grad in zip(self.states, grads[len(leaves) :], strict=True):
            rows = np.concatenate([side.indices for side in around.blocks[-1].sides])
            slope, value = (_array(tensor)[rows] for tensor in (grad, state))
            messages += (slope * value).sum(1)
            pull += np.linalg.norm(slope, axis=1)
        net = _net(np.zeros(len(pull), np.int64), messages, pull)
        if not features:
            return Slopes(net, np.zeros(0), np.zeros(0))
        return Slopes(net, *self._of_features(x, [_array(grad) for grad in grads[: len(leaves)]]))

    def _of_features(self, x: Any, grads: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        if not self.taps:
            return grads[0][0], (grads[0] * _array(x)).sum(0)
        matrix = x.matrix.to_scipy()
        own, columns = np.zeros((2, matrix.shape[1]))
        for (weight, _), grad in zip(self.taps, grads, strict=True):
            own += _array(weight) @ grad[0]
            columns += np.einsum("ij,ij->i", _array(weight), matrix[: len(grad)].T @ grad)
        return own, columns


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()
