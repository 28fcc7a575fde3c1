"""Predicting from LightGBM's text, without LightGBM.

Its own predictor walks each row down each tree, and mispredicts a branch at every step. Here a row
starts with a bit for each of a tree's leaves, and every split clears those on the side that the row
does not take. One is left. There are no branches, so a block of rows goes through in vectors.
"""

import re
from typing import Any

import numpy as np

from nodewise.ops import threads
from nodewise.ops.adjacency import check_range
from nodewise.ops.csr import offsets
from nodewise.ops.jit import kernel

MOST_LEAVES = 63
_BLOCK = 256  # rows
_SLOTS = 67  # the powers of two below 2⁶⁶ all leave different remainders


class Forest:
    """One booster. ``rounds`` times it added a tree to each of its ``width`` outputs."""

    def __init__(self, text: str) -> None:
        def numbers(key: str, kind: type = np.int64) -> np.ndarray:
            return np.fromstring(" ".join(re.findall(f"\n{key}=(.*)", text)).strip(), kind, sep=" ")

        self.text, (self.width,) = text, numbers("num_tree_per_iteration").tolist()
        leaves, values = numbers("num_leaves"), numbers("leaf_value", np.float64)
        check_range(leaves - 1, MOST_LEAVES, "a tree's splits")
        self.rounds, starts = len(leaves) // self.width, offsets(leaves - 1)
        self._columns, cuts = numbers("split_feature"), numbers("threshold", np.float64)
        # A blank goes to the split's default side if there were blanks in training; else it is 0.
        rule = numbers("decision_type")
        blank_left = np.where(rule >> 2 == 2, rule & 2 > 0, cuts >= 0)
        children = np.stack([numbers("left_child"), numbers("right_child")], axis=1)
        tree = np.repeat(np.arange(len(leaves)), leaves - 1)
        if not len(self._columns) == len(cuts) == len(children) == len(tree):
            raise ValueError("its trees are incomplete")

        # The leaves under each side of each split. A negative child is the leaf ~child.
        inner, below = children >= 0, np.where(children < 0, 1 << ~children, 0)
        places = (children + starts[tree, None])[inner]
        while not np.array_equal(below[inner], more := (below[:, 0] | below[:, 1])[places]):
            below[inner] = more
        table = np.zeros((len(leaves), _SLOTS))
        tree = np.repeat(np.arange(len(leaves)), leaves)
        table[tree, (1 << np.arange(len(tree)) - offsets(leaves)[tree]) % _SLOTS] = values
        self._arrays = starts, self._columns, cuts, blank_left, below, table

    def __call__(self, table: np.ndarray) -> np.ndarray:
        """The raw scores of a float32 table: rows × ``width``."""
        check_range(self._columns, table.shape[1], "the trees' columns")
        bounds = threads.even_split(len(table), len(self._columns))
        blocks = np.empty((len(bounds) - 1, table.shape[1], _BLOCK), np.float64)
        alive, out = np.empty((len(blocks), _BLOCK), np.int64), np.zeros((self.width, len(table)))
        threads.run(_add, bounds, np.ascontiguousarray(table), *self._arrays, blocks, alive, out)
        return out.T


@kernel
def _add(
    part: int,
    start: int,
    stop: int,
    table: Any,
    starts: Any,
    columns: Any,
    cuts: Any,
    blank_left: Any,
    below: Any,
    values: Any,
    blocks: Any,
    leaves: Any,
    out: Any,
) -> None:
    block, alive = blocks[part], leaves[part]
    for first in range(start, stop, _BLOCK):
        count = min(_BLOCK, stop - first)
        for row in range(count):
            for column in range(table.shape[1]):
                block[column, row] = table[first + row, column]
        for tree in range(len(values)):
            root = starts[tree]
            alive[:count] = below[root, 0] | below[root, 1] if root < starts[tree + 1] else 1
            for split in range(root, starts[tree + 1]):
                cells, cut, blank = block[columns[split]], cuts[split], blank_left[split]
                if_left, if_right = ~below[split, 1], ~below[split, 0]
                for row in range(count):
                    left = (cells[row] <= cut) | (blank & (cells[row] != cells[row]))
                    alive[row] &= if_left if left else if_right
            sums = out[tree % len(out), first:]
            for row in range(count):
                sums[row] += values[tree, np.uint64(alive[row]) % np.uint64(_SLOTS)]
