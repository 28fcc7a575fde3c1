"""A network trained without labels: everything between a graph and its embeddings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nodewise.errors import InputError
from nodewise.features.hashed import hashed_vectors
from nodewise.features.unlabelled import unlabelled_encoder
from nodewise.graph.graph import Graph
from nodewise.models.network import Recipe
from nodewise.options.columns import FeatureOptions, several
from nodewise.options.embedding import WIDTH, EmbedOptions
from nodewise.options.field import pick
from nodewise.pipeline.members.network import NetworkMember, settings_of
from nodewise.pipeline.reader import Reader
from nodewise.training.inputs import Evidence, Inputs
from nodewise.training.loop import Trainer
from nodewise.training.progress import Progress
from nodewise.training.unsupervised import RandomWalks

RECIPE = Recipe(lr=0.001, epochs=50, weight_decay=0.0)
_BRIEF_RECIPE, _NODES_PER_WORD = replace(RECIPE, epochs=30), 10
HASHED = (
    "The graph has no features, so each node starts from a random vector hashed from its id and "
    "the seed. Renaming a node changes its embedding."
)
_NO_LABELS = Evidence(np.zeros(0, np.int64), np.zeros((0, 0), np.float32))
_ROWS = 65_536


class EncoderMember(NetworkMember):
    def vectors(self, inputs: Inputs) -> np.ndarray:
        """The outputs at length 1, which is how the objective compares them."""
        outputs = self._infer(inputs, None, hidden=False)
        lengths = np.sqrt(np.einsum("ij,ij->i", outputs, outputs))[:, None]
        return np.divide(outputs, lengths, out=outputs, where=lengths > 0)


@dataclass(frozen=True, eq=False)
class Embedding:
    """``hashed`` is the width of the vectors that stand in for features; 0 if there are some."""

    reader: Reader
    member: EncoderMember
    hashed: int
    seed: int

    @classmethod
    def fit(
        cls,
        graph: Graph,
        labels: Sequence[str],
        options: EmbedOptions,
        remark: Callable[[str], None],
        progress: Progress,
    ) -> tuple[Self, Inputs]:
        """``labels`` names columns to leave out. Also returns the encoded graph."""
        unwanted = [*labels, *several(options.split)]
        encoder = unlabelled_encoder(graph, pick(FeatureOptions, options), unwanted)
        reader, hashed = Reader.of(graph, encoder), WIDTH if encoder.structure else 0
        for line in (*graph.source.remarks, *encoder.remarks, *[HASHED] * bool(hashed)):
            remark(line)
        seed = int(options.seed)
        inputs = _inputs(reader, graph, hashed, seed, options.device)
        member = _built(options, inputs)
        if epochs := member.recipe.epochs:
            if not inputs.topology.sides[0].num_edges:
                raise InputError(
                    "The graph has no edges between different nodes, so there is nothing to walk "
                    "on. Give --edges, or --epochs 0 for an untrained network."
                )
            objective = RandomWalks(member.network, inputs, options.walk_length, options.negatives)
            trainer = Trainer(member.network, objective, member.recipe, seed)
            trainer.run(tick=lambda epoch: progress(member.name, epoch, epochs))
            member.history = trainer.history
        return cls(reader, member, hashed, seed), inputs

    def inputs(self, graph: Graph, device: str) -> Inputs:
        return _inputs(self.reader, graph, self.hashed, self.seed, device)

    def state(self) -> dict[str, Any]:
        return vars(self) | {"reader": self.reader.state(), "member": self.member.state()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        parts = Reader.from_state(state["reader"]), EncoderMember.from_state(state["member"])
        return cls(*parts, state["hashed"], state["seed"])


def _inputs(reader: Reader, graph: Graph, hashed: int, seed: int, device: str) -> Inputs:
    inputs = reader.inputs(graph, _NO_LABELS, device)
    if not hashed:
        return inputs
    # Hashed vectors tell nodes apart, and the structural features say what kind of node each is.
    structure = inputs.features.matrix
    width = structure.shape[1]
    matrix = np.empty((inputs.count, width + hashed), np.float32)
    matrix[:, :width] = structure
    for rows in _pieces(inputs.count):
        matrix[rows, width:] = hashed_vectors(graph.ids[rows], seed, hashed)
    groups = (*inputs.features.groups, ("id", "hashed", slice(width, width + hashed)))
    return inputs.with_graph(
        inputs.topology, replace(inputs.features, matrix=matrix, groups=groups)
    )


def _built(options: EmbedOptions, inputs: Inputs) -> EncoderMember:
    model = options.model
    heads = (options.heads or settings_of(model)["heads"]) if model == "gat" else 1
    dim = int(options.dim or (options.hidden * heads if options.hidden else WIDTH))
    settings = {"hidden": max(1, dim // int(heads)), "dropout": 0.5}
    # With few nodes for each word, a network soon learns the links by heart.
    scarce = inputs.wordy and inputs.count < _NODES_PER_WORD * inputs.features.matrix.shape[1]
    if scarce and model == "gcn" and not (options.dim and options.hidden):
        settings["layers"] = 1
    recipe = _BRIEF_RECIPE if scarce else RECIPE
    member = EncoderMember(model, model, settings, recipe, unit=True).with_options(options)
    member.build(inputs, dim, int(options.seed))
    return member


def embedding_table(ids: np.ndarray, vectors: np.ndarray) -> Iterator[dict[str, np.ndarray]]:
    """The columns ``id``, ``dim_0``, ``dim_1``... in pieces of bounded size."""
    for rows in _pieces(len(ids)):
        yield {"id": ids[rows]} | {f"dim_{k}": column for k, column in enumerate(vectors[rows].T)}


def _pieces(count: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS) for start in range(0, count, _ROWS))
