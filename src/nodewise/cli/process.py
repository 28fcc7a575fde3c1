"""What a command does about its process: signals, and output that nobody can take."""

import io
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Output(io.FileIO):
    """A standard stream whose failure does not stop the work. It keeps the error instead."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        if not self.error:
            try:
                return super().write(data)
            except OSError as error:
                self.error = error
        return len(data)


def run_as_process(command: Callable[[], None]) -> None:
    stdout = _replace_stream("stdout", 1)
    _replace_stream("stderr", 2)
    received = _unwind_on_signals()
    try:
        command()
    finally:
        sys.stdout.flush()
        if received:  # the parent should see which signal it was
            signal.raise_signal(received[0])
        # A reader that has had enough, such as head, is no failure.
        if stdout and stdout.error and not isinstance(stdout.error, BrokenPipeError):
            print(
                f"nodewise: Standard output could not be written: {stdout.error.strerror}. "
                "Make room, or send it elsewhere.",
                file=sys.stderr,
            )
            sys.exit(2)


def _replace_stream(name: str, descriptor: int) -> _Output | None:
    stream = getattr(sys, name)
    if stream is None:  # closed; the next file to be opened must not get its descriptor
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    elif stream.isatty():
        return None
    output = _Output(descriptor, "w", closefd=False)
    encoding = stream.encoding if stream else "utf-8"
    text = io.TextIOWrapper(
        io.BufferedWriter(output), encoding, "backslashreplace", line_buffering=True
    )
    setattr(sys, name, text)
    return output


def _unwind_on_signals() -> list[int]:
    """A request to stop ends each block as Ctrl-C does. A second one ends the process at once."""
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        signal.signal(number, signal.SIG_DFL)
        sys.exit(128 + number)

    for number in _STOP_SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup has set SIGHUP aside
            signal.signal(number, stop)
    return received
