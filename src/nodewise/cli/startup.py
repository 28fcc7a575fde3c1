"""Cheaper imports, by a change to the whole process. So the command makes it, not the library."""

import atexit
import gc


def start_quickly() -> None:
    """Imports make half a million objects that stay. Searching them for garbage takes 0.3 s."""
    gc.set_threshold(1_000_000, 20, 100)
    atexit.register(gc.freeze)
