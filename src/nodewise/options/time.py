"""The option that says when things happened."""

from dataclasses import dataclass

from nodewise.options.field import option


@dataclass(kw_only=True, eq=False, repr=False)
class TimeOptions:
    time: str | None = option(
        None,
        "A column of dates or numbers: learn from the past, test on the latest.",
        metavar="COL",
    )
