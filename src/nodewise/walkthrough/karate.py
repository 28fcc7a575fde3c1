"""Zachary's karate club beside what an untrained GCN makes of it."""

from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np
import torch
from matplotlib.figure import Figure

from nodewise.features.hashed import hashed_vectors
from nodewise.files.atomic import whole_file
from nodewise.files.provenance import MARK
from nodewise.graph.build import build_graph
from nodewise.models.gcn import GCN

LAYERS, _WIDTH = 5, 34
_SIDES = (
    ("Followed the instructor", "#0072b2", "white", "o"),
    ("Followed the officer", "#e69f00", "black", "s"),
)


class Club(NamedTuple):
    edges: np.ndarray  # friendships × 2
    side: np.ndarray  # 0 or 1: whom each member followed when the club split
    layout: np.ndarray
    embedding: np.ndarray

    @property
    def separated(self) -> int:
        """How many members the best straight line through the embedding puts on their own side."""
        angles = np.linspace(0, 2 * np.pi, 720, endpoint=False)
        along = np.column_stack([np.cos(angles), np.sin(angles)]) @ self.embedding.T
        beyond = along[:, None, :] > along[:, :, None]  # direction × cut × member
        return int((beyond == self.side).sum(2).max())


def karate_club(seed: int) -> Club:
    club = nx.karate_club_graph()
    edges, ids = np.array(club.edges), [str(member) for member in club]
    graph = build_graph(ids, {}, edges[:, 0], edges[:, 1])
    with torch.no_grad():
        # Under the symmetric rule, one of the two outputs would mostly show the degree.
        network = GCN(_WIDTH, 2, _WIDTH, LAYERS, propagation="mean-loops", seed=seed)
        x = torch.tensor(hashed_vectors(ids, seed, _WIDTH)).double()
        embedding = network.double().eval()(x, graph)
    side = np.array([name != "Mr. Hi" for _, name in club.nodes("club")], int)
    layout = np.array(list(nx.spring_layout(club, seed=1, weight=None).values()))
    return Club(edges, side, layout, embedding.numpy())


def save_picture(club: Club, path: Path, inputs: tuple[str, ...]) -> None:
    """Replaces an earlier picture of ours, and no other file."""
    figure = Figure((11, 5), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.plot(*club.layout[club.edges].T, color="0.8", linewidth=0.8, zorder=1)
    left.set_title("The karate club: who is friends with whom")
    left.axis("off")
    right.set(title="Its embedding by an untrained GCN", xlabel="output 1", ylabel="output 2")
    for axes, points in ((left, club.layout), (right, club.embedding)):
        for member, (point, side) in enumerate(zip(points, club.side, strict=True)):
            label, color, ink, marker = _SIDES[side]
            style = {"c": color, "marker": marker, "edgecolors": "white", "label": label}
            layer = {"zorder": 2 + member}  # a marker hides the numbers of those beneath it
            axes.scatter(*point, s=170, **style, **layer)
            axes.text(*point, member, c=ink, size=7, ha="center", va="center_baseline", **layer)
    keys = {str(mark.get_label()): mark for mark in right.collections}
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=2, frameon=False)
    with whole_file(path, inputs, overwrite=True) as draft:
        # The mark by which reports are known as ours, and so may be replaced.
        mark = {"Comment": f'<meta name="generator" content="{MARK}">'}
        figure.savefig(draft, format="png", dpi=130, metadata=mark)
