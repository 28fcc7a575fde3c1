"""The one exception that means the user's input is at fault, and messages safe to show."""

import errno
import re

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Torch and LightGBM have no exception of their own for it on the CPU.
_NO_MEMORY = re.compile(r"can't allocate memory|not enough memory|out of memory|bad.alloc", re.I)


class InputError(ValueError):
    """Bad input. One paragraph gives the place (file, row, column), the cause, the fix."""


def out_of_memory(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))


class ChangedInputWarning(UserWarning):
    """A fitted model is given columns or labels that differ from those at fit."""


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that a terminal only shows it."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
