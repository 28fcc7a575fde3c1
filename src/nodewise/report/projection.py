"""Vectors to a flat map that keeps near neighbours near, after the manner of UMAP."""

import numpy as np

_NEIGHBORS, _STRANGERS, _STEPS = 8, 6, 120


def project(vectors: np.ndarray) -> np.ndarray:
    """Points × 2, within the unit square. Quadratic in the points, so give it a few thousand."""
    count = len(vectors)
    vectors = (vectors - vectors.mean(0)).astype(np.float32)
    vectors /= np.abs(vectors).max() or 1
    rng = np.random.default_rng(0)
    # Points are complex numbers, which halves the passes over memory.
    points = _principal(vectors) * 4 + 0.01 * (rng.normal(size=count) + 1j * rng.normal(size=count))
    points = points.astype(np.complex64)
    if count > 2 * _NEIGHBORS:
        near = _nearest(vectors + 1e-3 * rng.standard_normal(vectors.shape, np.float32))
        for rate in np.linspace(1, 0.02, _STEPS, dtype=np.float32):
            points += rate * _forces(points, near, rng.integers(count, size=(_STRANGERS, count)))
    flat = np.column_stack([points.real, points.imag]).astype(np.float64)
    return (flat - flat.min(0)) / np.maximum(np.ptp(flat, axis=0), 1e-9)


def _principal(vectors: np.ndarray) -> np.ndarray:
    axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))[1][:, ::-1][:, :2]
    flat = vectors @ (axes * np.sign(axes[np.abs(axes).argmax(0), np.arange(axes.shape[1])]))
    return flat @ np.array([1, 1j])[: flat.shape[1]] / (flat[:, 0].std() or 1)


def _nearest(vectors: np.ndarray) -> np.ndarray:
    """Neighbours × points."""
    distances = vectors @ (-2 * vectors.T)
    distances += (vectors**2).sum(1)
    rows, found = np.arange(len(vectors)), []
    distances[rows, rows] = np.inf
    for _ in range(_NEIGHBORS):
        found.append(distances.argmin(1))
        distances[rows, found[-1]] = np.inf
    return np.array(found)


def _forces(points: np.ndarray, near: np.ndarray, strangers: np.ndarray) -> np.ndarray:
    toward, away = points.take(near) - points, points - points.take(strangers)
    pull = toward * (0.25 / (1 + np.abs(toward)))
    square = away.real**2 + away.imag**2
    push = away * (1.0 / ((0.1 + square) * (1 + square)))
    ends = near.ravel()
    back = [np.bincount(ends, part.ravel(), len(points)) for part in (pull.real, pull.imag)]
    return (pull.sum(0) + push.sum(0) - back[0] - 1j * back[1]).astype(np.complex64)
