"""The graphs that benchmarks run on: ``load("cora")``, ``load("large", scale=0.1)``.

A name is a file of ``../shared/data`` or one of :data:`GENERATED`. Without that folder, Cora,
CiteSeer and PubMed come through PyG's loader, and the other public graphs are unavailable.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from benchmarks.harness import Unavailable

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
_PLANETOID = {"cora": "Cora", "citeseer": "CiteSeer", "pubmed": "PubMed"}
_PARTS = ("train", "val", "test")


@dataclass
class Dataset:
    """``edge_index`` is 2 × E int64, sorted by target, with an undirected edge listed both ways."""

    num_nodes: int
    edge_index: np.ndarray
    x: Any = None  # float32: an array, a SciPy csr_array, or None
    y: np.ndarray | None = None
    masks: dict[str, np.ndarray] = field(default_factory=dict)  # train, val, test
    directed: bool = False

    @property
    def dense_x(self) -> np.ndarray:
        return self.x.toarray() if issparse(self.x) else self.x

    def to_pyg(self) -> Any:
        """A PyG ``Data`` with dense features, which ``nodewise.read_graph`` also takes."""
        import torch
        from torch_geometric.data import Data

        arrays = {"edge_index": self.edge_index, "x": self.dense_x, "y": self.y}
        arrays |= {f"{part}_mask": mask.T for part, mask in self.masks.items()}
        tensors = {key: torch.from_numpy(a) for key, a in arrays.items() if a is not None}
        return Data(num_nodes=self.num_nodes, **tensors)

    def save(self, path: Path) -> Path:
        """Write an .npz that ``nodewise.read_graph`` and the command read."""
        source, target = self.edge_index
        edges = self.edge_index if self.directed else self.edge_index[:, source <= target]
        arrays = {"edge_index": edges, "num_nodes": self.num_nodes, "directed": self.directed}
        arrays |= {"y": self.y} | {f"{part}_mask": mask for part, mask in self.masks.items()}
        if issparse(self.x):
            arrays |= {f"x_{k}": getattr(self.x, k) for k in ("data", "indices", "indptr", "shape")}
        else:
            arrays["x"] = self.x
        np.savez(path, **{key: value for key, value in arrays.items() if value is not None})
        return path


def load(name: str, scale: float = 1.0) -> Dataset:
    """``scale`` multiplies the size of a generated graph; public graphs ignore it."""
    if name in GENERATED:
        return GENERATED[name](scale)
    if (SHARED / f"{name}.npz").exists():
        return _stored(SHARED / f"{name}.npz")
    if name in _PLANETOID:
        return _planetoid(_PLANETOID[name])
    raise Unavailable(f"{name}.npz is not in {SHARED}")


def source(name: str) -> Any:
    """What to give ``nodewise.read_graph``."""
    return path if (path := SHARED / f"{name}.npz").exists() else load(name).to_pyg()


def _stored(path: Path) -> Dataset:
    with np.load(path) as file:
        arrays = dict(file)
    x, count, directed = arrays.get("x"), int(arrays["num_nodes"]), bool(arrays["directed"])
    if "x_data" in arrays:
        parts = arrays["x_data"], arrays["x_indices"], arrays["x_indptr"]
        x = csr_array(parts, shape=tuple(arrays["x_shape"]))
    masks = {part: arrays[f"{part}_mask"] for part in _PARTS if f"{part}_mask" in arrays}
    edges = _edge_index(*arrays["edge_index"], count, directed)
    x, y = None if x is None else x.astype(np.float32), arrays.get("y")
    return Dataset(count, edges, x, None if y is None else y.astype(np.int64), masks, directed)


def _planetoid(name: str) -> Dataset:
    from torch_geometric.datasets import Planetoid

    data = Planetoid(str(Path.home() / ".cache" / "nodewise" / "planetoid"), name)[0]
    edges = _edge_index(*data.edge_index.numpy(), data.num_nodes)
    masks = {part: data[f"{part}_mask"].numpy() for part in _PARTS}
    return Dataset(data.num_nodes, edges, csr_array(data.x.numpy()), data.y.numpy(), masks)


def both_ways(edge_index: np.ndarray, count: int) -> np.ndarray:
    return _edge_index(*edge_index, count)


def _edge_index(source: Any, target: Any, count: int, directed: bool = False) -> np.ndarray:
    """Without repeats or self-loops, which the libraries would not all treat alike."""
    source, target = (end[source != target].astype(np.int64) for end in (source, target))
    keys = target * count + source
    keys = np.sort(keys if directed else np.concatenate([keys, source * count + target]))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return np.stack([keys % count, keys // count])


def large(scale: float = 1.0, features: int = 128, classes: int = 40) -> Dataset:
    """ogbn-arxiv's size: 169,343 nodes, 2.5 M directed edges, power-law degrees, shuffled ids.

    Two links in three join nodes of one class and the features are noisy class means, so the
    labels can be learned, and better with the graph than without.
    """
    rng = np.random.default_rng(0)
    count, links = round(169_343 * scale), round(1_260_000 * scale)
    y = rng.integers(classes, size=count)
    by_class = np.argsort(y, kind="stable")
    ends = np.concatenate([[0], np.cumsum((1 + rng.permutation(count)) ** -0.6)])
    starts = ends[np.searchsorted(y[by_class], np.arange(classes + 1))]

    def draw(low: Any, high: Any) -> np.ndarray:
        return by_class[np.searchsorted(ends, rng.uniform(low, high, links), "right") - 1]

    source, alike = draw(0, ends[-1]), rng.random(links) < 2 / 3
    target = draw(starts[y[source]] * alike, np.where(alike, starts[y[source] + 1], ends[-1]))
    means = 0.15 * rng.standard_normal((classes, features), np.float32)
    x = means[y] + rng.standard_normal((count, features), np.float32)
    part = rng.choice(3, size=count, p=[0.54, 0.18, 0.28])
    masks = {name: part == number for number, name in enumerate(_PARTS)}
    return Dataset(count, _edge_index(source, target, count), x, y, masks)


def star(scale: float = 1.0) -> Dataset:
    """One hub that every other node links to."""
    leaves = np.arange(1, round(50_000 * scale))
    return _bare(leaves, np.zeros_like(leaves), len(leaves) + 1)


def grid(scale: float = 1.0) -> Dataset:
    side = round(224 * scale**0.5)
    nodes = np.arange(side * side).reshape(side, side)
    source = np.concatenate([nodes[1:], nodes[:, 1:]], axis=None)
    return _bare(source, np.concatenate([nodes[:-1], nodes[:, :-1]], axis=None), nodes.size)


def dense(scale: float = 1.0) -> Dataset:
    """Half of all pairs are linked."""
    count = round(700 * scale**0.5)
    return _bare(*np.triu(np.random.default_rng(0).random((count, count)) < 0.5).nonzero(), count)


def tiny_graphs(scale: float = 1.0, size: int = 10) -> Dataset:
    """Thousands of separate graphs, as a batch of molecules has."""
    source = np.arange(round(5_000 * scale) * size).repeat(2)
    target = source - source % size + np.random.default_rng(0).integers(size, size=len(source))
    return _bare(source, target, len(source) // 2)


def _bare(source: np.ndarray, target: np.ndarray, count: int) -> Dataset:
    return Dataset(count, _edge_index(source, target, count))


GENERATED = {make.__name__: make for make in (large, star, grid, dense, tiny_graphs)}
