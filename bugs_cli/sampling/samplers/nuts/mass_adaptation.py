"""Estimating the mass matrix from draws and their gradients.

The estimate is the linear change of variables that brings the draws nearest to a standard normal in
Fisher divergence (Seyboldt, Carlson and Carpenter 2026). It makes the covariance of the draws equal
to that of the gradients. Unlike that paper's, it first straightens any very narrow ridge.

Below, `x` and `g` are centred and scaled draws and gradients, with a row for each draw.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_cli.jit.ir.arena import Arena
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.nuts.density import Density
from bugs_cli.sampling.samplers.nuts.mass_matrix import MassMatrix

_LARGEST = 1e50  # so that products of four stay finite
_WIDEST_RANGE = 1e14  # doubles keep two digits of a number that is this much smaller than another
_FINEST = 1e-14
_CALLS = 2e6  # the operations that the calls of numpy in one estimate are worth


class Estimate(NamedTuple):
    scales: np.ndarray
    directions: np.ndarray  # orthonormal rows
    variances: np.ndarray  # along them, after scaling
    # If there were draws enough for all directions: their variances, and themselves as columns.
    spectrum: tuple[np.ndarray, np.ndarray] | None = None


def new_mass_matrix(arena: Arena, density: Density, cost: int, draws: int) -> MassMatrix:
    """An identity matrix, with room for the directions that a gradient's `cost` justifies."""
    size, n = density.size, density.n
    least_rank = tuning.MASS_LEAST_RANKS[size > tuning.MASS_SIZE]
    # A direction costs about 4 operations a coordinate, in every step.
    affordable = min(max(cost // (4 * size), least_rank), size, tuning.MASS_MOST_RANK)
    rank = affordable if draws >= tuning.MASS_MOST_RANK else 0
    scales, rows = arena.allocate_aligned(n), arena.allocate_aligned(2, rank, n)
    factors = arena.allocate(3, rank)
    arena.values[scales] = 1.0
    return MassMatrix(
        scales, rows[0], rows[1], factors[0], factors[1], factors[2], arena.allocate(1), rank
    )


def set_mass_matrix(memory: np.ndarray, mass: MassMatrix, found: Estimate) -> None:
    scales, directions, variances, _ = found
    rank, size = directions.shape
    memory[mass.rank.item()], memory[mass.scales[:size]] = rank, scales
    if rank:
        memory[mass.directions[:rank, :size]] = directions
        memory[mass.scaled_directions[:rank, :size]] = directions * scales
        memory[mass.velocity_factors[:rank]] = variances - 1
        memory[mass.momentum_factors[:rank]] = variances**-0.5 - 1
        memory[mass.direction_factors[:rank]] = variances**0.5 - 1


def directions_cost(count: int, size: int) -> float:
    """The operations in an estimate of the directions, which go on its eigenproblems."""
    side = min(size, 2 * count)
    return _CALLS + side**2 * (6000 + 20 * side)


def widest_spread(draws: np.ndarray, found: Estimate) -> float:
    """The largest sd of a coordinate, as a multiple of what the estimate takes it to be."""
    expected = found.scales**2 * (1 + (found.variances - 1) @ found.directions**2)
    x = draws - draws.sum(0) / len(draws)
    return float(np.sqrt(((x * x).sum(0) / expected).max() / len(draws)))


def _geometric_mean(spread: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """Of the spread and the inverse of the curvature."""
    # So much more on the diagonal outweighs the rounding errors, and the factor then exists.
    curvature.flat[:: len(curvature) + 1] *= 1 + len(curvature) * _FINEST
    factor = np.linalg.cholesky(curvature)
    values, vectors = np.linalg.eigh(factor.T @ spread @ factor)
    half = np.linalg.solve(factor.T, vectors * np.maximum(values, _FINEST * values[-1]) ** 0.25)
    return half @ half.T


def _low_rank(x: np.ndarray, g: np.ndarray, rank: int, scales: np.ndarray) -> Estimate:
    """With the directions whose variances are clearly not 1."""
    (count, size), basis = x.shape, None
    if size > 2 * count:
        basis = np.linalg.qr(np.concatenate([x, g]).T)[0]
        x, g = x @ basis, g @ basis
    spread, curvature, has_enough = x.T @ x, g.T @ g, count > 2 * size
    # The prior leaves a variance of 1 in any direction that the draws say nothing about.
    for matrix in (spread, curvature):
        matrix.flat[:: len(matrix) + 1] += 1e-4 if has_enough else 0.3
    variances, vectors = np.linalg.eigh(_geometric_mean(spread, curvature))
    variances = np.minimum(np.maximum(variances, 1e-10), 1e10)
    # With few draws for the size, noise alone takes the variances further from 1.
    chosen = _furthest_from_1(variances, rank, 0.3 + 0.7 * min((size / count) ** 0.5, 1.0))
    directions = vectors[:, chosen] if basis is None else basis @ vectors[:, chosen]
    spectrum = (variances, vectors) if has_enough else None
    return Estimate(scales, directions.T, variances[chosen], spectrum)


def _furthest_from_1(variances: np.ndarray, rank: int, least: float) -> np.ndarray:
    distance = np.abs(np.log(variances))
    chosen = np.argsort(-distance, kind="stable")[:rank]
    return chosen[distance[chosen] > least]


def _ridge(x: np.ndarray, g: np.ndarray, rank: int) -> tuple[np.ndarray, ...] | None:
    """Collinear coordinates, as of a polynomial in years, with their ridge's axes and sds.

    They are few, so they need no prior. Sums of squares would lose half the digits, so QR is used.
    """
    inflation = (x * x).sum(0) / len(x)
    if np.count_nonzero(inflation > tuning.RIDGE_INFLATION) < 2:
        return None
    moves = int(np.diff(x, axis=0).any(1).sum())
    chosen = np.argsort(-inflation, kind="stable")[
        : min(rank, moves // 3, tuning.RIDGE_MOST_COORDINATES)
    ]
    chosen = chosen[inflation[chosen] > tuning.RIDGE_INFLATION]
    if len(chosen) < 2:
        return None
    spread, curvature = (np.linalg.qr(part[:, chosen]).R for part in (x, g))
    _, products, turn = np.linalg.svd(curvature @ spread.T)
    if not products[-1] > products[0] / _WIDEST_RANGE:
        return None
    axes, sds, _ = np.linalg.svd(spread.T @ turn.T / np.sqrt(products))
    is_narrow = tuning.RIDGE_LEAST_RATIO < sds[0] / sds[-1] < _WIDEST_RANGE
    return (chosen, axes, sds) if is_narrow else None


def _low_rank_along(
    x: np.ndarray, g: np.ndarray, rank: int, chosen: np.ndarray, axes: np.ndarray, sds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate in coordinates that straighten the ridge, and combine the two linear maps."""
    x, g = x.copy(), g.copy()
    x[:, chosen], g[:, chosen] = x[:, chosen] @ axes / sds, g[:, chosen] @ axes * sds
    _, directions, variances, _ = _low_rank(x, g, rank, np.ones(x.shape[1]))
    own = np.zeros((x.shape[1], len(chosen)))
    own[chosen, np.arange(len(chosen))] = 1
    basis = np.linalg.qr(np.hstack([own, directions.T]))[0]
    root = basis + (directions.T * (np.sqrt(variances) - 1)) @ (directions @ basis)
    root[chosen] = (axes * sds) @ root[chosen]
    vectors, lengths, _ = np.linalg.svd(basis.T @ root)
    variances = np.clip(lengths**2, 1 / _WIDEST_RANGE, _WIDEST_RANGE)
    kept = _furthest_from_1(variances, rank, 0.1)
    return (basis @ vectors[:, kept]).T, variances[kept]


def estimate(draws: np.ndarray, gradients: np.ndarray, before: np.ndarray, rank: int) -> Estimate:
    """The inverse mass matrix, which for a normal target and enough draws is its covariance.

    A coordinate that has not moved keeps its scale from `before`.
    """
    count, size = draws.shape
    # One draw is subtracted first, so that a coordinate that has not moved is exactly 0.
    x, g = draws - draws[-1], gradients - gradients[-1]
    x -= x.sum(0) / count
    g -= g.sum(0) / count
    with np.errstate(all="ignore"):
        scales = ((x * x).sum(0) / (g * g).sum(0)) ** 0.25
    scales = np.where((scales > 1 / _LARGEST) & (scales < _LARGEST), scales, before)
    # Steps below the spacing of doubles would move nothing, and so never show a better scale.
    finest = _FINEST * np.abs(draws[-1])
    scales = np.where((scales < finest) & (finest < _LARGEST), finest, scales)
    diagonal = Estimate(scales, np.empty((0, size)), np.empty(0))
    if not rank or size == 1:
        return diagonal
    x, g = x / scales, g * scales
    if not all(np.abs(part).max() < _LARGEST for part in (x, g)):
        return diagonal
    if (ridge := _ridge(x, g, rank)) is None:
        return _low_rank(x, g, rank, scales)
    return Estimate(scales, *_low_rank_along(x, g, rank, *ridge))
