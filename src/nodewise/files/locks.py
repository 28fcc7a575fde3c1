"""Advisory locks, which end with their process. Windows and some network disks have none."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

_LONGEST_WAIT = 20  # seconds; some other program may hold a folder's lock for good


def try_lock(descriptor: int) -> bool:
    """False if another holds it. Raises OSError where there are no locks."""
    if sys.platform == "win32":
        raise OSError(errno.ENOLCK, "no locks")
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Waits until no other writer is moving files into ``folder``, or making it."""
    with ExitStack() as stack:
        with suppress(OSError):
            parent = os.open(folder.resolve().parent, os.O_RDONLY)
            stack.callback(os.close, parent)
            deadline = time.monotonic() + _LONGEST_WAIT
            while not try_lock(parent) and time.monotonic() < deadline:
                time.sleep(0.005)
        yield
