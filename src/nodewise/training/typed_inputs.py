"""A graph's tables as a typed network reads them: which are nodes, which edges, and their links."""

from collections.abc import Mapping
from functools import cached_property
from typing import Self

import numpy as np

from nodewise.features.encoder import Features
from nodewise.features.paths.related import Related
from nodewise.graph.database import Relation
from nodewise.graph.paths import Path
from nodewise.graph.topology import Topology
from nodewise.graph.typed import Links, Schema, TypedBlock, TypedSampler, receiver, sender
from nodewise.models.inputs import LayerInput
from nodewise.models.typed_links import Incoming
from nodewise.ops.adjacency import Adjacency
from nodewise.training.inputs import Inputs


def schema_of(related: Related | None) -> Schema | None:
    """None where a network of one type sees all there is. Examples with a time have no
    ``related`` tables, and must not: a typed network would read rows that are dated after them."""
    if related is None:
        return None
    root, relations = related.node_table, related.relations()
    links: list[Path] = []
    for table in sorted({relation.table for relation in relations}):
        up = [relation for relation in relations if relation.table == table and not relation.down]
        keys = [column for relation in up for column in relation.columns]
        referred_to = any(relation.parent == table for relation in relations)
        if table != root and len(keys) == 2 and not referred_to:
            links += _crossing(up)
            continue
        links += [(way,) for relation in up for way in (relation, relation.reverse)]
        ends = related.database.tables[table].ends or ()
        links += _crossing([r for r in up if table == root and r.columns[0] in ends])
    widths = {table: encoder.width for table, encoder in related.encoders.items()}
    for table in {receiver(link) for link in links} - {root}:
        widths[table] = widths[table] or sum(receiver(link) == table for link in links)
    schema = Schema(root, tuple(links), widths)
    one_kind = schema.within(1) == [root] and len({_key(link) for link in links}) < 2
    return None if one_kind and not any(map(schema.edge_width, links)) else schema


def _crossing(up: list[Relation]) -> list[Path]:
    """From each end of a table of edges to the other. Undirected, one relation has both ends."""
    return [(start.reverse, end) for start, end in zip(up, reversed(up), strict=True)]


def _key(link: Path) -> tuple[str, ...]:
    """What a link shares with its reverse."""
    return link[0].table, *sorted({column for step in link for column in step.columns})


class TypedInputs:
    def __init__(self, inputs: Inputs, schema: Schema) -> None:
        assert inputs.related is not None
        self.inputs, self.related, self.schema = inputs, inputs.related, schema
        self.links = {link: self._links(link) for link in schema.links}
        self.root = _without_patterns(inputs)
        self._tables = {schema.root: self.root}

    @classmethod
    def of(cls, inputs: Inputs, schema: Schema) -> Self:
        key = "typed", schema.links, inputs.related, inputs.sampled
        return inputs.once(key, lambda: cls(inputs, schema))

    @cached_property
    def sampler(self) -> TypedSampler:
        return TypedSampler(self.links)

    def table(self, name: str) -> Inputs:
        """Inputs whose features are that table's."""
        if name not in self._tables:
            features = self.inputs.table_features.get(name) or self._features(name)
            self._tables[name] = self.inputs.with_graph(self.inputs.topology, features)
        return self._tables[name]

    def layer_input(self, table: str, rows: np.ndarray, unit: bool) -> LayerInput:
        return self.table(table).layer_input(rows, unit)

    def incoming(self, block: TypedBlock, unit: bool) -> Mapping[Path, Incoming]:
        found = {}
        for link, topology in block.links.items():
            features = None
            if self.schema.edge_width(link):
                features = self.layer_input(link[0].table, block.crossed[link], unit)
            found[link] = Incoming(topology, features)
        return found

    def _features(self, table: str) -> Features:
        """Rows without columns are described by how many links of each kind they have."""
        if self.related.encoders[table].width:
            return self.related.features(table)
        counts = [self.links[link].adjacency.counts for link in self.schema.into(table)]
        matrix = (np.log1p(np.column_stack(counts)) / 4).astype(np.float32)
        groups = (("links", "structure", slice(0, len(counts))),)
        return Features(matrix, np.zeros(len(matrix), bool), groups)

    def _links(self, link: Path) -> Links:
        related, topology, silent = self.related, self.inputs.topology, self.inputs.silent
        links = related.database.derived((related, link), lambda: Links(_adjacency(related, link)))
        adj = links.adjacency
        if receiver(link) == sender(link) == self.schema.root:
            ends = related.database.tables[link[0].table].ends
            backward = not link[0].down or (len(link) == 2 and link[0].columns == (ends or ())[:1])
            adj = _as_in(topology, int(backward and topology.directed), adj)
        if sender(link) in silent:
            adj = adj.keep(~np.isin(adj.indices, silent[sender(link)]))
        if adj.order is not None and link[0].table in silent:
            adj = adj.keep(~np.isin(adj.order, silent[link[0].table]))
        return links if adj is links.adjacency else Links(adj)


def _without_patterns(inputs: Inputs) -> Inputs:
    """Given the counts of patterns in whole graphs, a network learns them by heart, and never
    learns to pass messages."""
    features = inputs.features
    kept = [group for group in features.groups if group[1] != "patterns"]
    if not 0 < len(kept) < len(features.groups):
        return inputs
    groups, columns = [], list[int]()
    for name, role, place in kept:
        groups.append((name, role, slice(len(columns), len(columns) + place.stop - place.start)))
        columns += range(place.start, place.stop)
    matrix = features.matrix[:, columns].sorted_indices()
    return inputs.with_graph(inputs.topology, Features(matrix, features.present, tuple(groups)))


def _adjacency(related: Related, link: Path) -> Adjacency:
    first = related.adjacency(link[0])
    if len(link) == 1:
        return Adjacency(first.indptr, first.indices, first.shape, trusted=True)
    rows, senders = first.indices, related.adjacency(link[1].reverse).shape[0]
    ends = [parents[rows] for parents in related.database.parents(link[1])]
    far = ends[0] if len(ends) == 1 else np.where(ends[0] == first.targets(), ends[1], ends[0])
    shape = first.shape[0], senders
    crossing = Adjacency(first.indptr, far, shape, order=rows, trusted=True)
    return crossing.keep(far >= 0) if (far < 0).any() else crossing


def _as_in(topology: Topology, side: int, adj: Adjacency) -> Adjacency:
    """Links between two nodes count as they do in the graph, where an explanation may have cut
    some. Repeats share their pair's weight."""
    if not adj.num_edges:
        return adj
    pairs, listed = (adj.targets(), adj.indices), topology.rule("sum", "given")[side].to_scipy()
    listed.sum_duplicates()
    weights = listed[pairs]
    if topology.weighted:
        repeats = adj.to_scipy()
        repeats.sum_duplicates()
        adj = adj.with_weights(weights / repeats[pairs])
    return adj if weights.all() else adj.keep(weights > 0)
