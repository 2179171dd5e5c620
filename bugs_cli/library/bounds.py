"""A truncated scalar distribution: its mass between the bounds, and draws from there.

Draws are by inversion of the distribution function, on the logarithm of whichever tail is smaller.
Both ends are inclusive. A bound may be None, or lie outside the support.
"""

from __future__ import annotations

import math

import numpy as np

from bugs_cli.jit import ops
from bugs_cli.jit.traced import Value, shape_of
from bugs_cli.library.distributions.base import Distribution
from bugs_cli.library.logs import log_add, log_between
from bugs_cli.library.tails import is_all

Tails = tuple[Value, Value]  # log P(X <= x), log P(X > x)
_BELOW_ALL, _ABOVE_ALL = (-math.inf, 0.0), (0.0, -math.inf)
_LOG_SMALLEST = -650.0  # with room for a small uniform draw above where floats underflow


def _rows(*scalars: Value, params: tuple[Value, ...]) -> tuple[int, ...]:
    return np.broadcast_shapes(*map(shape_of, scalars), *(shape_of(p)[:1] for p in params))


def log_tails(dist: Distribution, x: Value, *params: Value) -> Tails:
    """Both tails at any point, inside the support or not."""
    low, high = dist.support(*params)
    x = ops.broadcast_to(ops.floor(x) if dist.discrete else x, _rows(x, params=params))
    below, above = x < low if dist.discrete else x <= low, x >= high
    if is_all(below, True) or is_all(above, True):
        return _BELOW_ALL if is_all(below, True) else _ABOVE_ALL
    cdf, sf = dist.log_cdf(x, *params), dist.log_sf(x, *params)
    for outside, (edge_cdf, edge_sf) in ((below, _BELOW_ALL), (above, _ABOVE_ALL)):
        cdf, sf = ops.branch(outside, edge_cdf, cdf), ops.branch(outside, edge_sf, sf)
    return cdf, sf


def _ends(
    dist: Distribution, lower: Value | None, upper: Value | None, params: tuple[Value, ...]
) -> tuple[Tails, Tails]:
    if lower is not None and dist.discrete:
        lower = -ops.floor(-lower) - 1
    return (
        _BELOW_ALL if lower is None else log_tails(dist, lower, *params),
        _ABOVE_ALL if upper is None else log_tails(dist, upper, *params),
    )


def _mass(start: Tails, end: Tails) -> Value:
    if start is _BELOW_ALL or end is _ABOVE_ALL:
        return end[0] if start is _BELOW_ALL else start[1]
    return log_between(start, end)


def log_mass(dist: Distribution, lower: Value | None, upper: Value | None, *params: Value) -> Value:
    """log P(lower <= X <= upper); 0 for an improper distribution, which has no such factor."""
    with np.errstate(all="ignore"):
        mass = _mass(*_ends(dist, lower, upper, params)) if dist.proper else 0.0
    return ops.broadcast_to(mass, _rows(lower, upper, params=params))


def _overshoot(
    dist: Distribution, edge: Value, tail: Value, wanted: Value, *params: Value
) -> Value:
    """How far past the edge the log tail falls to `wanted`, if the hazard stays as it is there.

    Where the tail underflows, the hazard changes by about one part in 700 over such a step.
    """
    hazard = ops.exp(dist.log_density(ops.broadcast_to(edge, shape_of(wanted)), *params) - tail)
    if dist.discrete:
        return ops.floor((wanted - tail) / ops.log1p(-ops.minimum(hazard, 1)))
    return (tail - wanted) / hazard


def draw_between(
    dist: Distribution, rng: ops.Draws, lower: Value | None, upper: Value | None, *params: Value
) -> Value:
    if dist.discrete:
        lower = None if lower is None else -ops.floor(-lower)
        upper = None if upper is None else ops.floor(upper)
    with np.errstate(all="ignore"):
        start, end = _ends(dist, lower, upper, params)
        mass, u = _mass(start, end), rng.uniform(_rows(lower, upper, params=params))
        log_p, log_q = ops.log(u) + mass, ops.log1p(-u) + mass
        log_p = log_p if start is _BELOW_ALL else log_add(start[0], log_p)
        log_q = log_q if end is _ABOVE_ALL else log_add(end[1], log_q)
        # Only the smaller tail has full precision, so the other is computed from it.
        left, rest = log_p < log_q, ops.log1p(-ops.exp(ops.minimum(log_p, log_q)))
        x = dist.quantile(ops.branch(left, log_p, rest), ops.branch(left, rest, log_q), *params)
        if dist.quantile_underflows and start is not _BELOW_ALL:
            far = lower + _overshoot(dist, lower, start[1], log_q, *params)
            x = ops.where(start[1] < _LOG_SMALLEST, far, x)
        if dist.quantile_underflows and end is not _ABOVE_ALL:
            far = upper - _overshoot(dist, upper, end[0], log_p, *params)
            x = ops.where(end[0] < _LOG_SMALLEST, far, x)
    # Rounding can leave a draw just outside, and a tail beyond the range of floats, far outside.
    if lower is not None:
        x = ops.where(ops.equal(x, math.inf), lower, ops.maximum(x, lower))
    if upper is not None:
        x = ops.minimum(x, upper)
    return x
