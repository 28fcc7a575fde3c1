"""Torch as it is in a new process, whatever modes the program around nodewise has set."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from nodewise.ops import threads


class _Float32:
    """The default dtype is one for all threads, so the last call to leave puts it back."""

    def __init__(self) -> None:
        self.lock, self.calls, self.previous = threading.Lock(), 0, torch.float32

    def __enter__(self) -> None:
        with self.lock:
            if not self.calls:
                self.previous = torch.get_default_dtype()
                torch.set_default_dtype(torch.float32)
            self.calls += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.calls -= 1
            if not self.calls:
                torch.set_default_dtype(self.previous)

    def renew_lock(self) -> None:
        """In a forked child, the thread that held it may be gone."""
        self.lock = threading.Lock()


_float32 = _Float32()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_float32.renew_lock)


@contextmanager
def default_modes() -> Iterator[None]:
    """Float32 on the CPU, with gradients and without autocast. It also serves as a decorator."""
    threads.leave_parents_threads()
    with ExitStack() as stack:
        stack.enter_context(_float32)
        if torch.is_inference_mode_enabled():
            stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        for device in ("cpu", "cuda"):
            if torch.is_autocast_enabled(device):
                stack.enter_context(torch.autocast(device, enabled=False))
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        yield
