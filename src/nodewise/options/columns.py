"""Options that say what the columns of the node table mean."""

from collections.abc import Sequence
from dataclasses import dataclass

from nodewise.options.field import option

TASKS = ("binary", "multiclass", "multilabel", "regression")


@dataclass(kw_only=True, eq=False, repr=False)
class FeatureOptions:
    ignore: Sequence[str] = option((), "Leave this column out. May repeat.", metavar="COL")
    column: Sequence[str] = option((), "Set a column's role. May repeat.", metavar="COL=ROLE")
    text_model: str | None = option(
        None, "Embed text with this pretrained sentence model.", metavar="NAME"
    )


@dataclass(kw_only=True, eq=False, repr=False)
class TargetOptions:
    task: str | None = option(None, "What is predicted; inferred by default.", choices=TASKS)
    unlabeled: Sequence[str] = option((), "A target value that means no label.", metavar="WORD")
    split: str | None = option(None, "A column of train, val and test.", metavar="COL")
    split_index: int = option(0, "Which of an .npz file's splits to use.", least=0)
