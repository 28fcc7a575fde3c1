"""Dropout as a hash of where it falls, so that every back end, batch and transpose agrees.

With 32-bit wrapping arithmetic, a value is kept when

    mix(mix(seed + row * ROW) + column * COLUMN + head * HEAD) >= rate * 2**32

where ``row`` is a whole-graph node number, and ``column`` a channel or a source node.
"""

from typing import Any, NamedTuple

import torch

ROW, COLUMN, HEAD = 0x9E3779B1, 0x632BE5AB, 0x27D4EB2F
MULTIPLIERS = (0x21F0AAAD, 0x735A2D97)
SHIFTS = (16, 15, 15)
MASK = 0xFFFFFFFF


class Noise(NamedTuple):
    seed: int
    threshold: int  # 0 turns dropout off
    gain: float  # what the kept values are multiplied by


QUIET = Noise(0, 0, 1.0)


def mix(value: Any) -> Any:
    """Scramble the low 32 bits of an int, or of an int64 array or tensor."""
    value = value & MASK
    value = ((value ^ (value >> SHIFTS[0])) * MULTIPLIERS[0]) & MASK
    value = ((value ^ (value >> SHIFTS[1])) * MULTIPLIERS[1]) & MASK
    return value ^ (value >> SHIFTS[2])


def derive(seed: int, *parts: int) -> int:
    """An unrelated seed for each step, layer or pass."""
    for part in parts:
        seed = mix(mix(seed) + (part + 1) * ROW)
    return seed


def noise(rate: float, seed: int | None) -> Noise:
    """Without a seed, one is drawn from torch's generator, as torch's own dropout does."""
    if not 0 <= rate <= 1:
        raise ValueError(f"a dropout rate lies between 0 and 1, not {rate}")
    if rate == 0:
        return QUIET
    if seed is None:
        seed = int(torch.randint(MASK, ()))
    return Noise(seed & MASK, min(int(rate * 2**32), MASK), 1 / (1 - rate) if rate < 1 else 0.0)
