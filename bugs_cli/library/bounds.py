"""A scalar distribution between bounds: its mass there, and draws from there.

Both ends are inclusive. A bound may be None, or lie outside the support.
"""

from __future__ import annotations

import math

import numpy as np

from bugs_cli.jit import ops
from bugs_cli.jit.traced import Traced, Value, shape_of
from bugs_cli.library.logs import log_add, log_between
from bugs_cli.library.registry import Distribution
from bugs_cli.library.tails import is_all

Tails = tuple[Value, Value]  # log P(X <= x), log P(X > x)
_BELOW_ALL, _ABOVE_ALL = (-math.inf, 0.0), (0.0, -math.inf)


def _rows(*scalars: Value, params: tuple[Value, ...]) -> tuple[int, ...]:
    return np.broadcast_shapes(*map(shape_of, scalars), *(shape_of(p)[:1] for p in params))


def log_tails(dist: Distribution, x: Value, *params: Value) -> Tails:
    """Both tails at any point, inside the support or not."""
    low, high = dist.support(*params)
    x = ops.broadcast_to(ops.floor(x) if dist.discrete else x, _rows(x, params=params))
    below, above = x < low if dist.discrete else x <= low, x >= high
    if isinstance(x, Traced):
        below = False if is_all(low, -math.inf) else below
        above = False if is_all(high, math.inf) else above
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


def draw_between(
    dist: Distribution, rng: ops.Draws, lower: Value | None, upper: Value | None, *params: Value
) -> Value:
    with np.errstate(all="ignore"):
        start, end = _ends(dist, lower, upper, params)
        mass, u = _mass(start, end), rng.uniform(_rows(lower, upper, params=params))
        log_p, log_q = ops.log(u) + mass, ops.log1p(-u) + mass
        log_p = log_p if start is _BELOW_ALL else log_add(start[0], log_p)
        log_q = log_q if end is _ABOVE_ALL else log_add(end[1], log_q)
        # Only the smaller of the two has all its digits.
        left, rest = log_p < log_q, ops.log1p(-ops.exp(ops.minimum(log_p, log_q)))
        x = dist.quantile(ops.branch(left, log_p, rest), ops.branch(left, rest, log_q), *params)
    # Rounding can leave a draw just outside, and a tail beyond the range of floats, far outside.
    if lower is not None:
        lower = -ops.floor(-lower) if dist.discrete else lower
        x = ops.where(ops.equal(x, math.inf), lower, ops.maximum(x, lower))
    if upper is not None:
        x = ops.minimum(x, ops.floor(upper) if dist.discrete else upper)
    return x
