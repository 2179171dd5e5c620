"""A mass matrix from draws and their gradients: the one that makes both look most alike."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

_LARGEST = 1e50  # so that products of four stay finite


class Metric(NamedTuple):
    scales: np.ndarray
    directions: np.ndarray  # orthonormal rows
    variances: np.ndarray  # along them, after scaling


def _power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 1e-14 * values[-1]) ** exponent) @ vectors.T


def estimate(draws: np.ndarray, gradients: np.ndarray, before: np.ndarray, rank: int) -> Metric:
    """For a normal target and enough draws, this is its covariance. `before` are earlier scales."""
    count, size = draws.shape
    x, g = draws - draws.mean(0), gradients - gradients.mean(0)
    with np.errstate(all="ignore"):
        scales = ((x * x).sum(0) / (g * g).sum(0)) ** 0.25
    scales = np.where((scales > 1e-12) & (scales < 1e12), scales, before)
    x, g = x / scales, g * scales
    if not rank or size == 1 or not all(np.abs(part).max() < _LARGEST for part in (x, g)):
        return Metric(scales, np.empty((0, size)), np.empty(0))
    basis = np.linalg.qr(np.concatenate([x, g]).T)[0] if size > 2 * count else np.eye(size)
    x, g = x @ basis, g @ basis
    # What the draws say nothing about stays as the scales have it.
    prior = np.eye(basis.shape[1]) * (1e-4 if count > 2 * size else 0.3)
    spread, curvature = x.T @ x + prior, g.T @ g + prior
    root = _power(curvature, 0.5)
    inverse = np.linalg.inv(root)
    variances, vectors = np.linalg.eigh(inverse @ _power(root @ spread @ root, 0.5) @ inverse)
    variances = np.clip(variances, 1e-10, 1e10)
    oddness = np.abs(np.log(variances))
    chosen = np.argsort(-oddness, kind="stable")[:rank]
    chosen = chosen[oddness[chosen] > 0.3 + 0.7 * min(np.sqrt(size / count), 1.0)]
    return Metric(scales, (basis @ vectors[:, chosen]).T, variances[chosen])
