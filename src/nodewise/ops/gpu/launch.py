"""The host's side of a kernel: tile sizes, buffers and arguments."""

from typing import Any

import torch
from torch import Tensor

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.backend import on_device
from nodewise.ops.gpu.plan import Level
from nodewise.ops.noise import Noise


def block(size: int, most: int) -> int:
    """The power of two that covers ``size``, up to ``most``."""
    return min(1 << max(size - 1, 0).bit_length(), most)


def tile_rows(per_row: int, values: int = 1024) -> int:
    """Rows for a tile of so many values.

    There are always fewer than a program's 128 threads. Triton then lets each thread fetch the
    indices that it needs, where it would pass them through shared memory at every step.
    """
    return min(max(values // per_row, 1), 64)


def launch(kernel: Any, grid: tuple[int, int], device: torch.device, **arguments: Any) -> None:
    """Kernels address every tensor as contiguous, and outputs are made so."""
    if not all(grid):
        return
    tile = arguments["ROWS"] * arguments.get("GROUP", 1) * arguments["BLOCK"]
    warps = min(max(tile // 256, 4), 16)  # eight values a thread, where the tile is wide
    arguments = {k: v.contiguous() if isinstance(v, Tensor) else v for k, v in arguments.items()}
    # Triton launches on the current device, whichever one holds the tensors.
    with torch.cuda.device(device.index if device.type == "cuda" else -1):
        kernel[grid](**arguments, num_warps=warps, enable_fp_fusion=True)


def sweep(kernel: Any, level: Level, across: int, **arguments: Any) -> None:
    """Launch a program for each tile of segments, and each of ``across`` stretches of channels."""
    table, count = level.table, len(level.table)
    grid = -(-count // arguments["ROWS"]), across
    launch(kernel, grid, table.device, table=table, count=count, **arguments)


def floats(like: Tensor, *shape: int) -> Tensor:
    return like.new_empty(shape, dtype=torch.float32)


def entries(adj: Adjacency, device: torch.device, draw: Noise) -> dict[str, Any]:
    """The arguments that describe a matrix's entries, and the dropout on them."""
    names = ["indices", "weights", *(["row_ids", "col_ids"] if draw.threshold else [])]
    return {name: on_device(adj, name, device) for name in names} | dropout(draw)


def dropout(draw: Noise) -> dict[str, Any]:
    """Triton types an integer by its value, so unsigned words travel as int32 bit patterns."""
    if not draw.threshold:
        return {}
    seed, threshold = ((word ^ 2**31) - 2**31 for word in draw[:2])
    return {"seed": seed, "threshold": threshold, "gain": float(draw.gain)}
