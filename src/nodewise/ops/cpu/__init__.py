"""The primitives as Numba kernels."""
