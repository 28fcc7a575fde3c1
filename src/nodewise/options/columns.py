"""Options that say what the columns of the node table mean."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nodewise.options.field import option

TASKS = ("binary", "multiclass", "multilabel", "regression")
ROLES = ("number", "boolean", "category", "date", "text", "tags", "vector", "bag", "keep", "ignore")


@dataclass(kw_only=True, eq=False, repr=False)
class FeatureOptions:
    ignore: Sequence[str] = option((), "Leave this column out. May repeat.", metavar="COL")
    column: Sequence[str] = option(
        (), f"Set a column's role: {', '.join(ROLES)}. May repeat.", metavar="COL=ROLE"
    )
    text_model: str | None = option(
        None, "Embed text with this pretrained sentence model.", metavar="NAME"
    )


@dataclass(kw_only=True, eq=False, repr=False)
class TargetOptions:
    task: str | None = option(
        None, "What is predicted; inferred by default, except for links.", choices=(*TASKS, "links")
    )
    unlabeled: Sequence[str] = option((), "A target value that means no label.", metavar="WORD")
    keep_label: Sequence[str] = option(
        (), "A target value that is a real label, though it looks like none.", metavar="WORD"
    )
    positives_only: bool = option(
        False, "The labels mark one class, and every other row is unknown: rank those rows."
    )
    split: str | None = option(
        None, "A column of train, val and test, or none; found by default.", metavar="COL"
    )
    split_index: int = option(0, "Which of an .npz file's splits to use.", least=0)


@dataclass(kw_only=True, eq=False, repr=False)
class PredictOptions:
    allow_changed_input: bool = option(
        False, "Go on when a column or the labels are mostly unseen or blank, unlike at fit."
    )


def several(value: object) -> list[str]:
    """A repeatable option's values. From Python, one value need not be wrapped in a list."""
    if value is None:
        return []
    many = isinstance(value, Iterable) and not isinstance(value, str)
    return [str(item) for item in value] if many else [str(value)]  # type: ignore[attr-defined]
