"""A mass matrix from draws and their gradients: the one that makes both look most alike."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

_LARGEST = 1e50  # so that products of four stay finite
_FINEST = 1e-14
# Coordinates are collinear if their spread is this many times what it is given the others, and if
# together they lie on a ridge that is this many times longer than it is wide.
_INFLATED, _NARROW_RIDGE = 5.0, 100.0
_MOST_COLLINEAR, _WIDEST_RANGE = 32, 1e14


class Metric(NamedTuple):
    scales: np.ndarray
    directions: np.ndarray  # orthonormal rows
    variances: np.ndarray  # along them, after scaling


def _power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 1e-14 * values[-1]) ** exponent) @ vectors.T


def _low_rank(x: np.ndarray, g: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """The directions whose variances are clearly not 1, and those variances."""
    count, size = x.shape
    basis = np.linalg.qr(np.concatenate([x, g]).T)[0] if size > 2 * count else np.eye(size)
    x, g = x @ basis, g @ basis
    # What the draws say nothing about stays as the scales have it.
    prior = np.eye(basis.shape[1]) * (1e-4 if count > 2 * size else 0.3)
    spread, curvature = x.T @ x + prior, g.T @ g + prior
    root = _power(curvature, 0.5)
    inverse = np.linalg.inv(root)
    variances, vectors = np.linalg.eigh(inverse @ _power(root @ spread @ root, 0.5) @ inverse)
    variances = np.clip(variances, 1e-10, 1e10)
    chosen = _oddest(variances, rank, 0.3 + 0.7 * min(np.sqrt(size / count), 1.0))
    return (basis @ vectors[:, chosen]).T, variances[chosen]


def _oddest(variances: np.ndarray, rank: int, least: float) -> np.ndarray:
    oddness = np.abs(np.log(variances))
    chosen = np.argsort(-oddness, kind="stable")[:rank]
    return chosen[oddness[chosen] > least]


def _ridge(x: np.ndarray, g: np.ndarray, rank: int) -> tuple[np.ndarray, ...] | None:
    """Collinear coordinates, as of a polynomial in years, with their ridge's axes and sds.

    Being few, they need no prior, and no sums of squares are formed, which would halve the digits.
    """
    inflation = (x * x).mean(0)
    moves = int(np.diff(x, axis=0).any(1).sum())
    chosen = np.argsort(-inflation, kind="stable")[: min(rank, moves // 3, _MOST_COLLINEAR)]
    chosen = chosen[inflation[chosen] > _INFLATED]
    if len(chosen) < 2:
        return None
    spread, curvature = (np.linalg.qr(part[:, chosen]).R for part in (x, g))
    _, products, turn = np.linalg.svd(curvature @ spread.T)
    if not products[-1] > products[0] / _WIDEST_RANGE:
        return None
    axes, sds, _ = np.linalg.svd(spread.T @ turn.T / np.sqrt(products))
    return (chosen, axes, sds) if _NARROW_RIDGE < sds[0] / sds[-1] < _WIDEST_RANGE else None


def _low_rank_along(
    x: np.ndarray, g: np.ndarray, rank: int, chosen: np.ndarray, axes: np.ndarray, sds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`_low_rank` in coordinates that straighten the ridge, and then both maps as one."""
    x, g = x.copy(), g.copy()
    x[:, chosen], g[:, chosen] = x[:, chosen] @ axes / sds, g[:, chosen] @ axes * sds
    directions, variances = _low_rank(x, g, rank)
    own = np.zeros((x.shape[1], len(chosen)))
    own[chosen, np.arange(len(chosen))] = 1
    basis = np.linalg.qr(np.hstack([own, directions.T]))[0]
    root = basis + (directions.T * (np.sqrt(variances) - 1)) @ (directions @ basis)
    root[chosen] = (axes * sds) @ root[chosen]
    vectors, lengths, _ = np.linalg.svd(basis.T @ root)
    variances = np.clip(lengths**2, 1 / _WIDEST_RANGE, _WIDEST_RANGE)
    kept = _oddest(variances, rank, 0.1)
    return (basis @ vectors[:, kept]).T, variances[kept]


def estimate(draws: np.ndarray, gradients: np.ndarray, before: np.ndarray, rank: int) -> Metric:
    """For a normal target and enough draws, this is its covariance. `before` are earlier scales."""
    size = draws.shape[1]
    # Less one draw first, so that a coordinate that has not moved is exactly 0.
    x, g = draws - draws[-1], gradients - gradients[-1]
    x, g = x - x.mean(0), g - g.mean(0)
    with np.errstate(all="ignore"):
        scales = ((x * x).sum(0) / (g * g).sum(0)) ** 0.25
    scales = np.where((scales > 1 / _LARGEST) & (scales < _LARGEST), scales, before)
    # Steps below the spacing of doubles would move nothing, and so never show a better scale.
    finest = _FINEST * np.abs(draws[-1])
    scales = np.where((scales < finest) & (finest < _LARGEST), finest, scales)
    x, g = x / scales, g * scales
    if not rank or size == 1 or not all(np.abs(part).max() < _LARGEST for part in (x, g)):
        return Metric(scales, np.empty((0, size)), np.empty(0))
    if (ridge := _ridge(x, g, rank)) is None:
        return Metric(scales, *_low_rank(x, g, rank))
    return Metric(scales, *_low_rank_along(x, g, rank, *ridge))
