"""Maps between a scalar's range and the real line: the identity, the log and the logit.

For a node that is stored as a code for its logarithm, the far tails of the line are stretched.
"""

from __future__ import annotations

import math

from bugs_cli.graph.plates import UNCODED, CodedEnds
from bugs_cli.jit import ops
from bugs_cli.jit.traced import Value, elementwise
from bugs_cli.posterior.transforms.far_bounds import FarBounds

_FARTHEST = 690.0  # exp of this, and of its negative, is still a float

_NEAREST_TO_1 = 36.0  # as a logit

# The log of a node of tiny shape has a tail of length 1 / shape on one side, and of length 1 on the
# other. No step suits both, so past the knee each `_E_FOLD` of the line multiplies the log by e.
_KNEE, _E_FOLD = 16.0, 8.0


def _within_knee(u: Value, coded: CodedEnds) -> Value:
    u = ops.maximum(u, -_KNEE) if coded.zero else u
    return ops.minimum(u, _KNEE) if coded.one else u


def stretched(u: Value, coded: CodedEnds) -> tuple[Value, Value]:
    """The log or logit that a point of the line stands for, and the log of the derivative."""
    if not any(coded):
        return u, 0.0
    inside = _within_knee(u, coded)
    depth = ops.absolute(u - inside) * (1 / _E_FOLD)
    return inside + ops.branch(u < 0, -_E_FOLD, _E_FOLD) * (ops.exp(depth) - 1), depth


def shrunk(log_odds: Value, coded: CodedEnds) -> tuple[Value, Value]:
    """The inverse of `stretched`, and the derivative of `stretched` there."""
    inside = _within_knee(log_odds, coded)
    derivative = 1 + ops.absolute(log_odds - inside) * (1 / _E_FOLD)
    return inside + ops.branch(log_odds < 0, -_E_FOLD, _E_FOLD) * ops.log(derivative), derivative


def from_line(
    u: Value, lower: Value | None, upper: Value | None, coded: CodedEnds = UNCODED
) -> tuple[Value, Value]:
    """The value between the limits, and the log Jacobian."""
    if not any(coded) and (far := FarBounds(lower, upper)).present:
        return far.from_line(u, _from_line)
    return _from_line(u, lower, upper, coded)


def _from_line(
    u: Value, lower: Value | None, upper: Value | None, coded: CodedEnds = UNCODED
) -> tuple[Value, Value]:
    if lower is None and upper is None:
        return u, 0.0
    if lower is None:
        return upper - ops.exp(u), u
    u, stretch = stretched(u, coded)
    if upper is None:
        return coded.encode(lower + ops.exp(u), u), u + stretch
    width = upper - lower
    above, below = ops.log(width) - ops.softplus(-u), ops.log(width) - ops.softplus(u)
    value = coded.encode(lower + width * ops.ilogit(u), above, below)
    return value, below - ops.softplus(-u) + stretch


def _finite(log_distance: Value) -> Value:
    return ops.branch(log_distance > -math.inf, log_distance, -_NEAREST_TO_1)


def to_line(
    x: Value, lower: Value | None, upper: Value | None, coded: CodedEnds = UNCODED
) -> Value:
    if not any(coded) and (far := FarBounds(lower, upper)).present:
        return far.to_line(x, _to_line)
    return _to_line(x, lower, upper, coded)


def _to_line(
    x: Value, lower: Value | None, upper: Value | None, coded: CodedEnds = UNCODED
) -> Value:
    if lower is None and upper is None:
        return x
    if any(coded):
        u = _finite(elementwise("log_near_0", x) if coded.zero else ops.log(x - lower))
        if upper is not None:
            u = u - _finite(elementwise("log_near_1", x) if coded.one else ops.log(upper - x))
        return shrunk(u, coded)[0]
    if lower is None or upper is None:
        return ops.maximum(ops.log(upper - x if lower is None else x - lower), -_FARTHEST)
    return ops.minimum(ops.maximum(ops.log((x - lower) / (upper - x)), -_FARTHEST), _NEAREST_TO_1)
