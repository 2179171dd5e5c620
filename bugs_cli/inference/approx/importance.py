"""Checking an approximation by importance sampling (Yao, Vehtari, Simpson and Gelman, 2018).

The paper judges by the Pareto k alone. Here the effective number of draws decides, and a large k
only raises the number that is needed.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bugs_cli.analysis.psis import pareto_limit, smoothed_weights
from bugs_cli.inference.joint import Joint
from bugs_cli.inference.normals import Normal

DRAWS = 4000
_LEAST_EFFECTIVE = 0.1  # as a share of the draws
_MOST_EFFECTIVE = 0.8  # weights as even as this make the shape of their tail unimportant
_ALIKE = 1e-3  # log weights that differ by less have no tail to fit


class Check(NamedTuple):
    """The fields are the keys of the JSON output."""

    draws: int
    effective_draws: float
    pareto_k: float
    log_evidence: float
    se: float
    good: bool


def log_ratios(joint: Joint, normal: Normal, rng: np.random.Generator) -> np.ndarray:
    points = normal.at(rng.standard_normal((DRAWS, joint.size)))
    return joint.log_density(points) - normal.log_density(points)


def check(ratios: np.ndarray) -> Check:
    count = len(ratios)
    if not np.isfinite(ratios).any():
        return Check(count, 0.0, math.inf, math.nan, math.nan, False)
    log_mean = float(np.logaddexp.reduce(ratios)) - math.log(count)
    weights = np.exp(ratios - log_mean)
    effective = float(count / np.square(weights).mean())
    k = math.nan if np.ptp(ratios) < _ALIKE else smoothed_weights(ratios)[1]
    least = _MOST_EFFECTIVE if k > pareto_limit(count) else _LEAST_EFFECTIVE
    good = effective >= least * count
    return Check(count, effective, k, log_mean, float(weights.std() / math.sqrt(count)), good)
