"""Base classes that derive some of a distribution's methods from the others."""

from __future__ import annotations

import math
from typing import ClassVar

from bugs_cli.jit import ops
from bugs_cli.jit.ops import Draws
from bugs_cli.jit.traced import Value
from bugs_cli.library.logs import log_complement
from bugs_cli.library.registry import Distribution


class Positive(Distribution):
    def support(self, *params: Value) -> tuple[Value, Value]:
        return 0.0, math.inf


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
    def log_cdf(self, x: Value, *params: Value) -> Value:
        return log_complement(self.log_sf(x, *params))


class ByCdf(ByQuantile):
    def log_sf(self, x: Value, *params: Value) -> Value:
        return log_complement(self.log_cdf(x, *params))


class Reparametrised(Distribution):
    """Another scalar distribution, under the parameters that `translate` gives it."""

    base: ClassVar[Distribution]

    def translate(self, *params: Value) -> tuple[Value, ...]:
        raise NotImplementedError

    def support(self, *params: Value) -> tuple[Value, Value]:
        return self.base.support(*self.translate(*params))

    def log_density(self, x: Value, *params: Value) -> Value:
        return self.base.log_density(x, *self.translate(*params))

    def typical(self, *params: Value) -> tuple[Value, Value]:
        return self.base.typical(*self.translate(*params))

    def draw(self, rng: Draws, *params: Value) -> Value:
        return self.base.draw(rng, *self.translate(*params))

    def end_shapes(self, *params: Value) -> tuple[Value, ...]:
        return self.base.end_shapes(*self.translate(*params))

    def draw_logs(self, rng: Draws, *params: Value) -> tuple[Value, ...]:
        return self.base.draw_logs(rng, *self.translate(*params))

    def log_cdf(self, x: Value, *params: Value) -> Value:
        return self.base.log_cdf(x, *self.translate(*params))

    def log_sf(self, x: Value, *params: Value) -> Value:
        return self.base.log_sf(x, *self.translate(*params))

    def quantile(self, log_p: Value, log_q: Value, *params: Value) -> Value:
        return self.base.quantile(log_p, log_q, *self.translate(*params))
