"""The prior of a chosen family that has two stated quantiles."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from bugs_cli.errors import BugsError

Pair = tuple[float, float]
_LOG_SHAPES = (math.log(1e-8), math.log(1e13))
_CLOSE = 1e-4  # how far a probability may be off, as a share of its tail


def _root(function: Callable[[float], float], low: float, high: float) -> float:
    """A root between the ends, or else the better end. The caller checks the result."""
    at_low, at_high = function(low), function(high)
    if not at_low * at_high < 0:
        return low if abs(at_low) < abs(at_high) else high
    return optimize.brentq(function, low, high, xtol=1e-14, maxiter=500, disp=False)


def _normal(p: np.ndarray, x: np.ndarray) -> Pair:
    z = special.ndtri(p)
    sd = (x[1] - x[0]) / (z[1] - z[0])
    return (x[0] * z[1] - x[1] * z[0]) / (z[1] - z[0]), sd**-2


def _gamma(p: np.ndarray, x: np.ndarray) -> Pair:
    def rate(shape: float) -> float:
        return special.gammaincinv(shape, p[1]) / x[1]

    def excess(log_shape: float) -> float:
        shape = math.exp(log_shape)
        # A tiny shape puts the upper quantile at 0, and as good as all of its mass below the lower.
        return (special.gammainc(shape, rate(shape) * x[0]) if rate(shape) else p[1]) - p[0]

    shape = math.exp(_root(excess, *_LOG_SHAPES))
    return shape, rate(shape)


def _beta(p: np.ndarray, x: np.ndarray) -> Pair:
    def second(a: float) -> float:
        return math.exp(_root(lambda b: special.betainc(a, math.exp(b), x[1]) - p[1], -40, 60))

    def excess(log_a: float) -> float:
        a = math.exp(log_a)
        return special.betainc(a, second(a), x[0]) - p[0]

    a = math.exp(_root(excess, *_LOG_SHAPES))
    return a, second(a)


class Family(NamedTuple):
    fit: Callable[[np.ndarray, np.ndarray], Pair]
    cdf: Callable[[np.ndarray, float, float], np.ndarray]
    support: Pair


FAMILIES = {
    "dbeta": Family(_beta, lambda x, a, b: special.betainc(a, b, x), (0, 1)),
    "dgamma": Family(_gamma, lambda x, r, rate: special.gammainc(r, rate * x), (0, math.inf)),
    "dnorm": Family(
        _normal, lambda x, mu, tau: special.ndtr((x - mu) * np.sqrt(tau)), (-math.inf, math.inf)
    ),
    "dlnorm": Family(
        lambda p, x: _normal(p, np.log(x)),
        lambda x, mu, tau: special.ndtr((np.log(x) - mu) * np.sqrt(tau)),
        (0, math.inf),
    ),
}


def _written(value: float, digits: int) -> str:
    """The number as text. WinBUGS reads an exponent only after a point and a capital E."""
    number, _, exponent = f"{value + 0.0:.{digits}g}".partition("e")
    if exponent and 0 < int(exponent) < 7:
        return f"{float(number) * 10 ** int(exponent):.0f}"
    return f"{number}{'' if '.' in number else '.0'}E{int(exponent)}" if exponent else number


def elicit(name: str, first: Pair, second: Pair) -> str:
    """A distribution such as "dbeta(3.2627, 7.1879)", from two (probability, quantile) pairs."""
    family = FAMILIES[name]
    p, x = np.array(sorted([first, second])).T
    low, high = family.support
    if not (p[0] < p[1] and x[0] < x[1]):
        raise BugsError("the larger of two probabilities must go with the larger value")
    if not low < x[0] < x[1] < high:
        inside = "finite" if low else f"above 0{' and below 1' * (high == 1)}"
        raise BugsError(f"the quantiles of {name} are {inside}")
    allowed = _CLOSE * np.minimum(np.minimum(p, 1 - p), p[1] - p[0])
    with np.errstate(all="ignore"):
        fitted = family.fit(p, x)
        if name.endswith("norm") and abs(fitted[0]) * np.sqrt(fitted[1]) < 1e-12:
            fitted = 0.0, fitted[1]
        for digits in range(4, 18):
            texts = [_written(value, digits) for value in fitted]
            if (abs(family.cdf(x, *map(float, texts)) - p) <= allowed).all():
                return f"{name}({', '.join(texts)})"
    hint = "state quantiles that are less extreme, or rescale the variable"
    raise BugsError(
        f"no {name} within the range of computer numbers has these quantiles", hint=hint
    )
