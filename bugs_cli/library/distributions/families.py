"""Base classes that derive some of a distribution's methods from the others."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, ClassVar

from bugs_cli.jit import ops
from bugs_cli.jit.ops import Draws
from bugs_cli.jit.traced import Value
from bugs_cli.library.distributions.base import Distribution
from bugs_cli.library.logs import log_complement


class Positive(Distribution):
    fixed_support = (0.0, math.inf)


class ByQuantile(Distribution):
    """For a quantile function that is cheap enough to make the draws and the starts."""

    def draw(self, rng: Draws, *params: Value) -> Value:
        u = rng.uniform(params[0].shape[:1])
        return self.quantile(ops.log(u), ops.log1p(-u), *params)

    def typical(self, *params: Value) -> tuple[Value, Value]:
        low, median, high = (
            self.quantile(math.log(p), math.log1p(-p), *params) for p in (0.16, 0.5, 0.84)
        )
        return median, 0.5 * (high - low)


class BySurvival(ByQuantile):
    """For a survival function in closed form."""

    def log_cdf(self, x: Value, *params: Value) -> Value:
        return log_complement(self.log_sf(x, *params))


class ByCdf(ByQuantile):
    """For a distribution function in closed form."""

    def log_sf(self, x: Value, *params: Value) -> Value:
        return log_complement(self.log_cdf(x, *params))


class ByTails(Distribution):
    """For a discrete distribution whose two tails come from one computation."""

    discrete = True

    def log_tails(self, x: Value, *params: Value) -> tuple[Value, Value]:
        """log P(X <= x) and log P(X > x)."""
        raise NotImplementedError

    def log_cdf(self, x: Value, *params: Value) -> Value:
        return self.log_tails(x, *params)[0]

    def log_sf(self, x: Value, *params: Value) -> Value:
        return self.log_tails(x, *params)[1]


def _from_base(name: str, leading: int) -> Callable[..., Any]:
    """The base's method of that name, which takes `leading` arguments before the parameters."""

    def method(self: Reparametrised, *args: Any) -> Any:
        return getattr(self.base, name)(*args[:leading], *self.translate(*args[leading:]))

    return method


class Reparametrised(Distribution):
    """Another scalar distribution, under the parameters that `translate` gives it."""

    base: ClassVar[Distribution]

    def translate(self, *params: Value) -> tuple[Value, ...]:
        raise NotImplementedError

    support = _from_base("support", 0)
    typical = _from_base("typical", 0)
    end_shapes = _from_base("end_shapes", 0)
    log_density = _from_base("log_density", 1)
    log_cdf = _from_base("log_cdf", 1)
    log_sf = _from_base("log_sf", 1)
    quantile = _from_base("quantile", 2)
    draw = _from_base("draw", 1)
    draw_logs = _from_base("draw_logs", 1)
