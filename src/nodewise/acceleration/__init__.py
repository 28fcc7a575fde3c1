"""Run a PyTorch Geometric model on nodewise's kernels, keeping its modules as they are."""

from nodewise.acceleration.api import accelerate, restore, routes
from nodewise.acceleration.route import Route

__all__ = ["Route", "accelerate", "restore", "routes"]
