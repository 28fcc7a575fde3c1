"""A fitted link model. It holds no ids and nothing per node, so it serves any graph."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import torch

from nodewise.files.scratch import slices
from nodewise.graph.graph import Graph
from nodewise.links.columns import ColumnSpace, NodeColumns
from nodewise.links.features import BLOCK, PairFeatures
from nodewise.links.graph import LinkGraph, Pairs
from nodewise.links.network import PairNetwork
from nodewise.links.perceptron import Perceptron
from nodewise.links.relation import LinkTable
from nodewise.links.scorer import Scorer
from nodewise.links.shortlist import WIDEST
from nodewise.links.trees import PairTrees
from nodewise.links.walks import Walk
from nodewise.members.blend import Blend
from nodewise.pipeline.damage import finite
from nodewise.pipeline.preprocessor import NO_LABELS, Preprocessor
from nodewise.training.inputs import Inputs

_KINDS: dict[str, type[Scorer]] = {k.kind: k for k in (PairNetwork, PairTrees, Perceptron)}


def node_inputs(preprocessor: Preprocessor, graph: Graph) -> Inputs:
    features = preprocessor.encoder.transform(graph)
    return Inputs(graph.topology, features, NO_LABELS, torch.device("cpu"))


@dataclass(frozen=True, eq=False)
class LinkModel:
    """
    Attributes:
        time: the edges' column of times.
        table: which table held the links, if there were several.
        space: how node columns are compared, if there are any.
        walk, search: the walks that describe a node, and that find a source's candidates.
        degree_free: see :class:`PairFeatures`.
    """

    preprocessor: Preprocessor
    bipartite: bool
    time: str | None
    table: LinkTable | None
    space: ColumnSpace | None
    walk: Walk
    search: Walk
    degree_free: bool
    members: list[Scorer]
    blend: Blend

    def node_columns(self, graph: Graph) -> NodeColumns | None:
        if self.space is None:
            return None
        return NodeColumns(self.space, node_inputs(self.preprocessor, graph))

    def features(self, links: LinkGraph, columns: NodeColumns | None) -> PairFeatures:
        if not self.preprocessor.weighted or links.dated:
            links = replace(links, weights=None)
        elif links.weights is None:  # they are all 1
            links = replace(links, weights=np.ones(links.links.size, np.float32))
        return PairFeatures(links, self.walk, columns, self.degree_free)

    def odds(self, features: PairFeatures, pairs: Pairs) -> np.ndarray:
        """Log-odds that each pair is a link."""
        out = np.empty(pairs.size, np.float32)
        for span in slices(pairs.size, BLOCK) if pairs.size else ():
            part = pairs.take(span)
            table = features(part)
            out[span] = self.blend([member(features, part, table) for member in self.members])
        return finite(out)

    def state(self) -> dict[str, Any]:
        return vars(self) | {
            "preprocessor": self.preprocessor.state(),
            "space": self.space.state() if self.space else None,
            "walk": asdict(self.walk),
            "search": asdict(self.search),
            "members": [{"kind": member.kind, **member.state()} for member in self.members],
            "blend": self.blend.state(),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        walk, search = Walk(**state["walk"]), Walk(**state["search"])
        if not 0 < min(walk.width, search.width) <= max(walk.width, search.width) <= WIDEST:
            raise ValueError("its walks have an impossible width")
        return cls(
            Preprocessor.from_state(state["preprocessor"]),
            state["bipartite"],
            state["time"],
            LinkTable(*state["table"]) if state["table"] else None,
            ColumnSpace.from_state(state["space"]) if state["space"] else None,
            walk,
            search,
            state["degree_free"],
            [_KINDS[member["kind"]].from_state(member) for member in state["members"]],
            Blend.from_state(state["blend"]),
        )
