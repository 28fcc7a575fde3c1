"""The one exception that means the user's input is at fault, and messages safe to show."""

import re

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class InputError(ValueError):
    """Bad input. One paragraph gives the place (file, row, column), the cause, the fix."""


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that a terminal only shows it."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
