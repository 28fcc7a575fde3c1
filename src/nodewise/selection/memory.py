"""The most memory that ``auto``'s candidates take, told before any of them is chosen."""

import numpy as np

from nodewise.features.encoder import Encoder
from nodewise.features.target import Labels
from nodewise.members.hop_table import SHARED_AGGREGATES
from nodewise.pipeline.needs import OtherMembers
from nodewise.selection.holdout import FOLDS
from nodewise.selection.portfolio import FOR_NETWORKS, FOR_TREES
from nodewise.selection.race import ENOUGH
from nodewise.training.footprint import Settings

LARGEST_NETWORK: Settings = {"hidden": 64, "layers": 4, "standardize": True}
_DIRECTIONS, _TREE_COLUMNS = 256, 100  # the most that linear members and trees read


def candidate_needs(encoder: Encoder, labels: Labels, outputs: int, sides: int) -> OtherMembers:
    """Each factor counts copies of a float32 matrix, as ``benchmarks/memory.py`` bears out."""
    train = np.count_nonzero(labels.train)
    directions, classes = 4 * min(encoder.width, _DIRECTIONS), 4 * outputs
    kept = 7 * directions + 6 * classes  # for every fold: projections, and spread labels
    passing = 5 * directions + 8 * classes
    if train >= FOR_TREES:  # each column has four summaries a side, made in float64
        aggregates = sum(
            at.stop - at.start for _, role, at in encoder.groups if role == "aggregate"
        )
        shared = min(encoder.width, _TREE_COLUMNS + min(aggregates, SHARED_AGGREGATES))
        summaries = 4 * sides * (4 * shared + 8)
        kept += 2 * summaries + 3 * 4 * aggregates
        passing = max(passing, 6 * summaries + 12 * sides * classes)
    held = np.count_nonzero(labels.val) or min(train, ENOUGH + train // FOLDS)
    return OtherMembers(
        kept=kept,
        passing=passing,
        blending=50 * int(held) * classes,  # several finalists' scores, in float64
        networks=bool(np.count_nonzero(labels.train | labels.val) >= FOR_NETWORKS),
    )
