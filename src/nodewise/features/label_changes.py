"""How the labels given to a fitted model differ from those that it was fitted on."""

from collections import Counter

import numpy as np

from nodewise.features.changes import COMMON, ENOUGH, RECURRING, Change, quartiles_of, shifted
from nodewise.features.target import Labels, Target
from nodewise.features.words import quote

_NORMAL = [-0.67, 0.0, 0.67]  # the quartiles of standard scores


def changed_labels(target: Target, labels: Labels) -> list[Change]:
    """Fewer labels than at fit, or none, are no change: that is what is being predicted."""
    name, given = ", ".join(target.columns), labels.known & ~labels.sealed
    values = labels.values[given]
    if target.task == "regression":
        if not target.scale or len(values) < ENOUGH:
            return []
        middle, spread = target.scale
        change = shifted(name, _NORMAL, quartiles_of((values - middle) / spread))
        return [change] if change else []
    if target.task == "multilabel":
        unseen = ~values.any(axis=1) & (labels.text[given] != "")
        absent = not values.any(axis=0).all()
    else:
        unseen, absent = values < 0, len(np.unique(values[values >= 0])) < len(target.classes)
    if not (count := int(unseen.sum())):
        return []
    examples = [text for text, _ in Counter(labels.text[given][unseen]).most_common(3)]
    what = (
        f"has labels that the model lacks ({count:,} of {len(values):,}), such as "
        f"{quote(examples)}, where its classes are {quote(target.classes)}"
    )
    renamed = absent and (target.task == "binary" or count >= COMMON * len(values))
    serious = count >= RECURRING and len(values) >= ENOUGH / 2 and (renamed or unseen.mean() >= 0.5)
    return [Change(name, what, serious)]
