"""Options that say how files become a graph."""

from dataclasses import dataclass

from nodewise.options.field import option


@dataclass(kw_only=True)
class ReadOptions:
    """Saved with a model, so that ``predict`` reads new files as ``fit`` read the first."""

    id: str | None = option(None, "The node table's id column.", metavar="COL")
    src: str | None = option(None, "The edge table's source column.", metavar="COL")
    dst: str | None = option(None, "The edge table's target column.", metavar="COL")
    weight: str | None = option(None, "The edge table's weight column.", metavar="COL")
    directed: bool | None = option(None, "Keep in- and out-neighbours apart.")
