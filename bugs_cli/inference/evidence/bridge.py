"""Bridge sampling, with the optimal bridge function of Meng and Wong (1996).

Their fixed point is found by Brent's method and not by iteration, and the posterior's draws count
by their effective number. The error is the approximation of Frühwirth-Schnatter (2004).
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bugs_cli.analysis.diagnostics import effective_size, split


class Bridge(NamedTuple):
    log_integral: float
    se: float
    overlap: float  # how many draws carry the estimate, on the side that has fewer


def independent_draws(series: np.ndarray) -> float:
    """The effective size of (chains, draws)."""
    (size,) = effective_size(split(series[None]))
    return float(size) if size > 0 else series.size


def bridge(posterior: np.ndarray, weights: np.ndarray, proposed: np.ndarray) -> Bridge:
    """Estimate the log integral of a target from log(target / proposal) at draws of each.

    `posterior` holds the ratios at (chains, draws) of the target, whose `weights` have mean 1.
    `proposed` holds them at draws of the proposal, which is normalised.
    """
    from scipy.optimize import brentq

    if not np.isfinite(proposed).any() or not np.isfinite(posterior).any():
        return Bridge(math.nan, math.inf, 0.0)
    every = np.concatenate([posterior.ravel(), proposed])
    low, high = every[np.isfinite(every)].min() - 50, every[np.isfinite(every)].max() + 50
    odds = math.log(independent_draws(posterior.clip(low, high)) / len(proposed))
    log_weights = np.log(np.maximum(weights, 1e-300))

    def sides(log_integral: float) -> tuple[np.ndarray, np.ndarray]:
        """The logs of two sets of terms whose means agree at the true integral."""
        return (
            log_weights - np.logaddexp(odds + posterior - log_integral, 0),
            -np.logaddexp(odds, log_integral - proposed),
        )

    def gap(log_integral: float) -> float:
        first, second = (
            np.logaddexp.reduce(s.ravel()) - math.log(s.size) for s in sides(log_integral)
        )
        return float(first - second)

    if not gap(low) < 0 < gap(high):
        return Bridge(math.nan, math.inf, 0.0)
    found = brentq(gap, low, high, xtol=1e-9, maxiter=2000)
    first, second = (np.exp(s - np.logaddexp.reduce(s.ravel())) * s.size for s in sides(found))
    errors = first - weights
    variance = errors.var() / independent_draws(errors) + second.var() / second.size
    overlap = min(side.size / np.square(side).mean() for side in (first, second))
    return Bridge(found, math.sqrt(math.log1p(variance)), float(overlap))
