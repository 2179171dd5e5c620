"""Maps from the real line onto ranges whose bounds, such as -1.0E30, only stand for infinity.

The usual maps measure a node from its lower bound, and so would round its value away.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from bugs_cli.jit import ops
from bugs_cli.jit.traced import Traced, Value

_FAR = 1e7
Bound = Value | None


class FarBounds:
    """`mirrored` nodes are measured from a near upper bound, and `central` ones from 0."""

    def __init__(self, lower: Bound, upper: Bound) -> None:
        below, above = _is_far(lower, -1), _is_far(upper, 1)
        self.central = below & above & (lower is not None or upper is not None)
        self.mirrored = below & ~above & (lower is not None)
        self.present = bool(self.central.any() or self.mirrored.any())
        self.lower, self.upper = lower, upper

    def _usual_bounds(self) -> tuple[Value, Bound, Bound]:
        """A sign, and bounds for the nodes times that sign."""
        lower, upper, flip = self.lower, self.upper, self.mirrored
        if not flip.any():
            return 1.0, lower, upper
        assert lower is not None and upper is not None
        sign = np.where(flip, -1.0, 1.0)
        return sign, ops.where(flip, -upper, lower), ops.where(flip, -lower, upper)

    def _inverse_distances(self) -> tuple[Value, Value]:
        """1 over the distance from 0 to each bound, for the central nodes."""
        below, above = (
            0.0 if bound is None else 1 / np.abs(np.where(self.central, bound, 1.0))
            for bound in (self.lower, self.upper)
        )
        return below, above

    def from_line(self, u: Value, usual: Callable[..., tuple[Value, Value]]) -> tuple[Value, Value]:
        """The central map is the usual one, shifted and scaled to be the identity near 0."""
        sign, lower, upper = self._usual_bounds()
        value, log_jacobian = usual(ops.where(self.central, 0.0, u), lower, upper)
        if not self.central.any():
            return sign * value, log_jacobian
        below, above = self._inverse_distances()
        v = ops.where(self.central, u, 0.0) * (below + above)
        divisor = below + above * ops.exp(v)
        own = ops.expm1(v) / divisor
        own = own if self.lower is None else ops.maximum(own, self.lower)
        own = own if self.upper is None else ops.minimum(own, self.upper)
        own_log_jacobian = v - 2 * ops.log(divisor / (below + above))
        value = ops.where(self.central, own, sign * value)
        return value, ops.where(self.central, own_log_jacobian, log_jacobian)

    def to_line(self, x: Value, usual: Callable[..., Value]) -> Value:
        sign, lower, upper = self._usual_bounds()
        u = usual(sign * x, lower, upper)
        if not self.central.any():
            return u
        below, above = self._inverse_distances()
        inside = math.nextafter(-1, 0)
        v = ops.log1p(ops.maximum(x * below, inside)) - ops.log1p(ops.maximum(-x * above, inside))
        return ops.where(self.central, v / (below + above), u)


def _is_far(bound: Bound, side: int) -> np.ndarray:
    if bound is None or isinstance(bound, Traced):
        return np.array(bound is None)
    return np.asarray(side * bound > _FAR)
