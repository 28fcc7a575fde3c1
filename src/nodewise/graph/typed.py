"""Rows of several tables, the links along which they send messages, and blocks of those links."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from nodewise.graph.draws import draw
from nodewise.graph.paths import Path, restored_path
from nodewise.graph.sampling import Numbering
from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import Adjacency, check_range
from nodewise.ops.csr import frozen
from nodewise.ops.noise import derive


@dataclass(frozen=True)
class Schema:
    """What a typed network is built for.

    Attributes:
        root: the table whose rows get answers.
        links: each leads from the rows that receive to those that send. It is one relation, or
            two that cross a table of edges.
        widths: the number of features of each table, tables of edges too.
    """

    root: str
    links: tuple[Path, ...]
    widths: Mapping[str, int]

    def into(self, table: str) -> list[Path]:
        return [link for link in self.links if receiver(link) == table]

    def within(self, hops: int) -> list[str]:
        """The tables whose rows can reach the root's in that many hops. The root is the first."""
        tables = {self.root}
        for _ in range(hops):
            tables |= {sender(link) for link in self.links if receiver(link) in tables}
        return [self.root, *sorted(tables - {self.root})]

    def edge_width(self, link: Path) -> int:
        """The root's features reach other rows as its states, not as the features of edges."""
        crossed = link[0].table
        return self.widths[crossed] if len(link) == 2 and crossed != self.root else 0

    def state(self) -> dict[str, Any]:
        return {"root": self.root, "links": self.links, "widths": sorted(self.widths.items())}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        links = tuple(restored_path(link) for link in state["links"])
        return cls(state["root"], links, dict(state["widths"]))


def receiver(link: Path) -> str:
    return link[0].start


def sender(link: Path) -> str:
    return link[-1].end


def reverse(link: Path) -> Path:
    return tuple(step.reverse for step in reversed(link))


@dataclass(frozen=True, eq=False)
class Links:
    """All the links of one kind. If they cross a table, ``adjacency.order`` is their rows in it."""

    adjacency: Adjacency

    @cached_property
    def entries(self) -> Adjacency:
        """The same rows, listing each entry's own place, so that a draw tells which it took."""
        adj, count = self.adjacency, self.adjacency.num_edges
        places = np.arange(count, dtype=np.int32)
        return Adjacency(adj.indptr, places, (adj.shape[0], count), adj.weights, trusted=True)

    @cached_property
    def sending(self) -> np.ndarray:
        """The senders' weighted degrees."""
        adj = self.adjacency
        return np.bincount(adj.indices, adj.weights, adj.shape[1]).astype(np.float64)


class TypedBlock(NamedTuple):
    """One hop.

    Attributes:
        rows: each table's rows that it reads. Those that it computes come first.
        links: a block of each kind of link. Its degrees are the receivers', then the senders'.
        crossed: for links that cross a table, each entry's row in it.
    """

    rows: dict[str, np.ndarray]
    links: dict[Path, Topology]
    crossed: dict[Path, np.ndarray]


class TypedSampler:
    """Cuts blocks out of one typed graph. It keeps scratch space, so use one per thread."""

    def __init__(self, links: Mapping[Path, Links]) -> None:
        self.links = links
        self.lengths = {receiver(link): kind.adjacency.shape[0] for link, kind in links.items()}
        self._numberings = {table: Numbering(count) for table, count in self.lengths.items()}

    def sample(
        self, table: str, rows: np.ndarray, fanouts: Sequence[int | None], seed: int = 0
    ) -> list[TypedBlock]:
        """A block per hop around a table's distinct ``rows``, in the order in which they are used.

        A fan-out holds for each kind of link.
        """
        check_range(rows, self.lengths[table], "rows")
        blocks, reached = [], {table: frozen(rows, np.int32)}
        for hop, fanout in enumerate(fanouts):
            blocks.append(self._block(reached, fanout, derive(seed, hop)))
            reached = blocks[-1].rows
        return blocks[::-1]

    def _block(self, targets: dict[str, np.ndarray], fanout: int | None, seed: int) -> TypedBlock:
        lists = {table: [rows.copy()] for table, rows in targets.items()}
        drawn, crossed = {}, {}
        for number, (link, kind) in enumerate(self.links.items()):
            if receiver(link) in targets:
                rows = targets[receiver(link)]
                indptr, places, weights = draw(kind.entries, rows, fanout, derive(seed, number))
                sources = kind.adjacency.indices.take(places)
                drawn[link] = indptr, sources, weights
                lists.setdefault(sender(link), []).append(sources)
                if kind.adjacency.order is not None:
                    crossed[link] = kind.adjacency.order.take(places)
        reached = {table: self._numberings[table](*found) for table, found in lists.items()}
        blocks = {}
        for link, (indptr, sources, weights) in drawn.items():
            kind, rows, columns = self.links[link], targets[receiver(link)], reached[sender(link)]
            shape = len(rows), len(columns)
            side = Adjacency(
                indptr, sources, shape, weights, row_ids=rows, col_ids=columns, trusted=True
            )
            degrees = kind.adjacency.row_sums.take(rows), kind.sending.take(columns)
            blocks[link] = Topology((side,), whole_degrees=degrees)
        return TypedBlock(reached, blocks, crossed)
