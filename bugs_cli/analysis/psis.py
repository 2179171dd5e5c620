"""Pareto-smoothed importance sampling, or PSIS (Vehtari, Simpson, Gelman, Yao and Gabry, 2024).

The largest importance ratios are replaced by quantiles of a generalised Pareto distribution that is
fitted to them, and its shape k tells how far the result can be trusted. Unlike the paper, ratios
that tie with the threshold are left out of the tail, and k is NaN if the largest are all equal.
"""

from __future__ import annotations

import math

import numpy as np
from scipy.special import exprel, softmax

from bugs_cli.analysis import diagnostics

_SHORTEST_TAIL = 5


def pareto_limit(draws: int) -> float:
    """The largest k at which this many draws still give a reliable estimate."""
    return min(1 - 1 / math.log10(max(draws, 2)), 0.7)


def relative_efficiency(block: np.ndarray) -> np.ndarray:
    """Each likelihood's effective sample size per draw, from its logs as (cases, chains, draws)."""
    if block.shape[2] < diagnostics.LEAST_DRAWS:
        return np.ones(len(block))
    halves = diagnostics.split(np.exp(block - block.max(axis=(1, 2), keepdims=True)))
    return np.nan_to_num(diagnostics.effective_size(halves) / halves[0].size, nan=1.0)


def smoothed_weights(log_ratios: np.ndarray, efficiency: float = 1.0) -> tuple[np.ndarray, float]:
    """The smoothed and normalised log weights, and the shape k of their tail."""
    count = len(log_ratios)
    length = math.ceil(min(count / 5, 3 * math.sqrt(count / efficiency)))
    weights, k = log_ratios - log_ratios.max(), math.inf
    if not weights.any():
        k = math.nan
    elif length >= _SHORTEST_TAIL:
        order = np.argsort(weights)
        tail, floor = order[-length:], math.exp(weights[order[-length - 1]])
        excess = np.exp(weights[tail]) - floor
        if excess[-1] == 0:
            k = math.nan  # the largest weights are all alike, so there is no tail to fear
        elif (fitted := _fit_pareto(excess[excess > 0])) is not None:
            # Draws that tie with the threshold, as under discrete parents, are not in the tail.
            (k, scale), tail = fitted, tail[excess > 0]
            depth = -np.log1p(-(np.arange(len(tail)) + 0.5) / len(tail))
            weights[tail] = np.minimum(np.log(floor + scale * depth * exprel(k * depth)), 0)
    return weights - math.log(np.exp(weights).sum()), k


def _fit_pareto(excess: np.ndarray) -> tuple[float, float] | None:
    """The shape and scale by Zhang and Stephens (2009), with the shape shrunk towards 1/2."""
    length = len(excess)
    if length < _SHORTEST_TAIL:
        return None
    points = 30 + math.isqrt(length)
    quartile = excess[int(length / 4 + 0.5) - 1]
    with np.errstate(all="ignore"):
        grid = 1 / excess[-1] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
        shapes = np.log1p(-grid[:, None] * excess).mean(axis=1)
        profile = length * (np.log(-grid / shapes) - shapes - 1)
        rate = grid @ softmax(np.nan_to_num(profile, nan=-math.inf))
        k = np.log1p(-rate * excess).mean()
        scale = -k / rate
    return (float((length * k + 5) / (length + 10)), float(scale)) if scale > 0 else None
