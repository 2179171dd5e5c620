"""WAIC (Watanabe, 2010) and PSIS-LOO, as Vehtari, Gelman and Gabry (2017) define them.

Both start from the log likelihood of each case, as an array of (chains, draws, cases). Results have
one figure for each case.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from bugs_cli.analysis.psis import (
    relative_efficiency,
    smoothed_weights,
)

WAIC_LIMIT = 0.4  # of a case's penalty
_VALUES_AT_ONCE = 1 << 20


class Criterion(NamedTuple):
    elpd: np.ndarray  # the expected log density of a new case like this one
    penalty: np.ndarray  # its share of the effective number of parameters


def deviance_scale(elpd: np.ndarray) -> tuple[float, float]:
    """The total on the scale of the deviance, and its standard error over the cases."""
    spread = elpd.var(ddof=1) if len(elpd) > 1 else math.nan
    return -2 * float(elpd.sum()), 2 * math.sqrt(len(elpd) * spread)


def waic(log_likelihood: np.ndarray) -> Criterion:
    parts = [
        (_log_mean(block), block.var(axis=(1, 2), ddof=1)) for block in _blocks(log_likelihood)
    ]
    fit, penalty = map(np.concatenate, zip(*parts, strict=True))
    return Criterion(fit - penalty, penalty)


def loo(log_likelihood: np.ndarray) -> tuple[Criterion, np.ndarray]:
    """PSIS-LOO, and each case's Pareto k, which is NaN if its likelihood never varies."""
    elpd, fit, shapes = [], [], []
    for block in _blocks(log_likelihood):
        fit.append(_log_mean(block))
        for case, efficiency in zip(
            block.reshape(len(block), -1), relative_efficiency(block), strict=True
        ):
            weights, k = smoothed_weights(-case, efficiency)
            elpd.append(np.logaddexp.reduce(weights + case))
            shapes.append(k)
    return Criterion(np.array(elpd), np.concatenate(fit) - elpd), np.array(shapes)


def _log_mean(block: np.ndarray) -> np.ndarray:
    return logsumexp(block, axis=(1, 2)) - math.log(block[0].size)


def _blocks(log_likelihood: np.ndarray) -> Iterator[np.ndarray]:
    """The log likelihoods of a few cases at a time, as (cases, chains, draws)."""
    chains, draws, cases = log_likelihood.shape
    step = max(1, _VALUES_AT_ONCE // (chains * draws))
    for start in range(0, cases, step):
        yield np.ascontiguousarray(log_likelihood[:, :, start : start + step].transpose(2, 0, 1))
