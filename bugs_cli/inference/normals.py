"""Multivariate normal distributions and mixtures of them, fitted to draws.

A mixture is fitted by the EM algorithm (Dempster, Laird and Rubin, 1977), and its number of
components is chosen by the density of draws that were held out.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

_MOST_COMPONENTS = 8
_DRAWS_PER_COMPONENT = 20  # for each dimension
_MOST_FITTED = 8000
_ROUNDS = 25


class Normal:
    """The distribution of `mean + root @ e`, for independent standard normal `e`.

    `log_normaliser` is the log of the density's constant factor, which is its value at the mean.
    """

    def __init__(self, mean: np.ndarray, root: np.ndarray) -> None:
        self.mean, self.root = mean, root
        self.log_normaliser = -np.linalg.slogdet(root)[1] - 0.5 * len(mean) * math.log(2 * math.pi)

    @cached_property
    def _whitening(self) -> np.ndarray:
        return np.linalg.inv(self.root).T

    @property
    def conditional_sds(self) -> np.ndarray:
        """The standard deviation of each coordinate, given the others."""
        return 1 / np.linalg.norm(self._whitening, axis=1)

    @property
    def resolution(self) -> float:
        """The spacing of floating-point numbers near the mean, in conditional sds."""
        sizes = np.abs(self.mean) + np.linalg.norm(self.root, axis=1)
        return float((np.spacing(sizes) / self.conditional_sds).max())

    @property
    def difference_step(self) -> float:
        """A step, in sds, for central differences that rounding does not spoil."""
        return min(max(self.resolution ** (1 / 3), 1e-3), 0.5)

    def standardised(self, points: np.ndarray) -> np.ndarray:
        return (points - self.mean) @ self._whitening

    def at(self, noise: np.ndarray) -> np.ndarray:
        return self.mean + noise @ self.root.T

    def log_density(self, points: np.ndarray) -> np.ndarray:
        noise = self.standardised(points)
        return self.log_normaliser - 0.5 * np.vecdot(noise, noise)


class Mixture(NamedTuple):
    weights: np.ndarray
    components: list[Normal]

    def by_component(self, points: np.ndarray) -> np.ndarray:
        return np.log(self.weights)[:, None] + [
            component.log_density(points) for component in self.components
        ]

    def log_density(self, points: np.ndarray) -> np.ndarray:
        return np.logaddexp.reduce(self.by_component(points))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        pairs = zip(self.components, rng.multinomial(count, self.weights), strict=True)
        return np.vstack(
            [component.at(rng.standard_normal((n, len(component.mean)))) for component, n in pairs]
        )


def fit_normal(fitted: np.ndarray, held: np.ndarray) -> Normal:
    """A normal fit with principal axes from the `fitted` draws, and scales from the `held` ones.

    Scales from the same draws as the axes would be overfitted.
    """
    both = np.vstack([fitted, held])
    mean = both.mean(0)
    scales = np.maximum(both.std(0), 1e-15 * np.abs(mean) + 1e-150)
    fitted, held = (fitted - mean) / scales, (held - mean) / scales
    squares, axes = np.linalg.eigh(fitted.T @ fitted)
    # Sums of squares have too few digits to tell the narrowest axes apart, so those go again.
    narrow = axes[:, squares < 1e-10 * squares[-1]]
    across = fitted @ narrow
    axes[:, : narrow.shape[1]] = narrow @ np.linalg.eigh(across.T @ across)[1]
    lengths = np.sqrt(np.square(held @ axes).mean(0) + 1e-26)
    return Normal(mean, scales[:, None] * axes * lengths)


def fit_mixture(draws: np.ndarray, rng: np.random.Generator) -> Mixture:
    """Fit (chains, draws, coordinates), with as many components as best predict the later draws."""
    size = draws.shape[2]
    fitted, held = (
        part.reshape(-1, size) for part in np.split(draws, [draws.shape[1] * 3 // 4], 1)
    )
    whole = fit_normal(fitted, held)
    fitted, held = (
        whole.standardised(part[:: -(-len(part) // _MOST_FITTED)]) for part in (fitted, held)
    )
    best, count = Mixture(np.ones(1), [Normal(np.zeros(size), np.eye(size))]), 2
    score = best.log_density(held).mean()
    while count <= min(_MOST_COMPONENTS, len(fitted) / (_DRAWS_PER_COMPONENT * size)):
        mixture = _expectation_maximisation(fitted, count, rng)
        if (better := mixture.log_density(held).mean()) > score + 0.01:
            best, score = mixture, better
        elif count > 2:
            break
        count *= 2
    return best._replace(
        components=[Normal(whole.at(p.mean), whole.root @ p.root) for p in best.components]
    )


def _expectation_maximisation(points: np.ndarray, count: int, rng: np.random.Generator) -> Mixture:
    """EM for standardised points. A weak prior keeps each component from collapsing."""
    size = points.shape[1]
    components = [
        Normal(centre, np.eye(size)) for centre in rng.choice(points, count, replace=False)
    ]
    mixture = Mixture(np.full(count, 1 / count), components)
    for _ in range(_ROUNDS):
        log_densities = mixture.by_component(points)
        shares = np.exp(log_densities - np.logaddexp.reduce(log_densities))
        totals, components = shares.sum(1) + 1, []
        for share, total in zip(shares, totals, strict=True):
            mean = share @ points / total
            scatter = ((points - mean).T * share) @ (points - mean) + 2 * np.eye(size)
            components.append(Normal(mean, np.linalg.cholesky(scatter / total)))
        mixture = Mixture(totals / totals.sum(), components)
    return mixture


def balanced_noise(count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """At least `count` antithetic standard normal draws, whose first three moments are exact."""
    half = rng.standard_normal((max(count // 2, 2 * size), size))
    half = np.linalg.solve(np.linalg.cholesky(half.T @ half / len(half)), half.T).T
    return np.vstack([half, -half])
