"""Encoding a graph's nodes a piece at a time: all of them to disk, or only some."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from nodewise.features.cells import Rows
from nodewise.features.dated.encoder import DatedEncoder
from nodewise.features.encoder import Encoder, Features
from nodewise.files import scratch
from nodewise.graph.graph import Graph
from nodewise.ops.csr import offsets


def encoded(encoder: Encoder, graph: Graph, piece: int, nodes: np.ndarray | None) -> Features:
    """A row for every node, blank outside ``nodes`` (ascending), if those are given."""
    count, width = graph.num_nodes, encoder.width
    wanted = count if nodes is None else len(nodes)
    if encoder.structure or (wanted == count and 4 * count * width <= piece):
        return encoder.transform(graph)
    transform: Callable[[Rows], Features] = partial(encoder.transform, graph)
    if isinstance(encoder, DatedEncoder) and wanted == count:
        transform = encoder.by_rows(encoder.sources(graph, np.arange(count)), piece)
    present, lengths = np.zeros(count, bool), np.zeros(count, np.int64)
    if encoder.sparse:
        values, columns = scratch.Spool(np.float32), scratch.Spool(np.int32)
    else:
        matrix = scratch.zeros((count, width), np.float32, piece)
    for span in scratch.slices(wanted, max(piece // (16 * min(width, 2048)), 1000)):
        rows = span if nodes is None else nodes[span]
        part = transform(rows)
        present[rows] = part.present
        if encoder.sparse:
            lengths[rows] = np.diff(part.matrix.indptr)
            values.add(part.matrix.data)
            columns.add(part.matrix.indices)
        else:
            matrix[rows] = part.matrix
    if encoder.sparse:
        matrix = csr_array((count, width), dtype=np.float32)
        # Set directly: the constructor would copy the indices to the type of the offsets.
        indptr = offsets(lengths).astype(np.int32 if values.size < 2**31 else np.int64)
        matrix.data, matrix.indices, matrix.indptr = values.array(), columns.array(), indptr
    return Features(matrix, present, encoder.groups)
