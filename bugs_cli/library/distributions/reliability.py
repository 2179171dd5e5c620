"""The lifetime distributions of OpenBUGS's reliability module."""

from __future__ import annotations

import math
from typing import ClassVar

from bugs_cli.jit import ops
from bugs_cli.jit.ops import Draws, branch, exp, expm1, log, log1p, softplus, sqrt, xlogy
from bugs_cli.jit.traced import Value, elementwise
from bugs_cli.library import tails
from bugs_cli.library.distributions.base import distribution
from bugs_cli.library.distributions.families import ByCdf, ByQuantile, BySurvival, Positive
from bugs_cli.library.logs import (
    LOG_2,
    LOG_ROOT_2PI,
    log_add,
    log_complement,
    log_expm1,
    scaled_expm1,
    scaled_log1p,
)
from bugs_cli.library.parameters import POSITIVE, Param


class Lifetime(Positive):
    params: ClassVar[tuple[Param, ...]] = (Param("a", POSITIVE), Param("b", POSITIVE))
    examples: ClassVar[tuple[tuple[float, ...], ...]] = ((1.7, 0.6), (0.8, 2.5))


class ByHazard(Lifetime, BySurvival):
    """Given by `log_sf`, the log hazard, and the time at which the cumulative hazard is h."""

    def log_hazard(self, x: Value, *params: Value) -> Value:
        raise NotImplementedError

    def time(self, h: Value, *params: Value) -> Value:
        raise NotImplementedError

    def log_density(self, x: Value, *params: Value) -> Value:
        return self.log_hazard(x, *params) + self.log_sf(x, *params)

    def quantile(self, log_p: Value, log_q: Value, *params: Value) -> Value:
        return self.time(-log_q, *params)


class ByOdds(Lifetime, ByQuantile):
    """Given by the log odds of failure by x, the log of their derivative, and their inverse."""

    def log_odds(self, x: Value, a: Value, b: Value) -> Value:
        raise NotImplementedError

    def log_odds_derivative(self, x: Value, a: Value, b: Value) -> Value:
        raise NotImplementedError

    def time(self, log_odds: Value, a: Value, b: Value) -> Value:
        raise NotImplementedError

    def log_density(self, x: Value, a: Value, b: Value) -> Value:
        z = self.log_odds(x, a, b)
        return self.log_odds_derivative(x, a, b) + z - 2 * softplus(z)

    def log_cdf(self, x: Value, a: Value, b: Value) -> Value:
        return -softplus(-self.log_odds(x, a, b))

    def log_sf(self, x: Value, a: Value, b: Value) -> Value:
        return -softplus(self.log_odds(x, a, b))

    def quantile(self, log_p: Value, log_q: Value, a: Value, b: Value) -> Value:
        return self.time(log_p - log_q, a, b)


class Exponentiated(Lifetime, ByQuantile):
    """The cdf is (1 - exp(-(rate x)^shape))^power."""

    def form(self, a: Value, b: Value) -> tuple[Value, Value, Value]:
        """The power, the shape and the rate."""
        raise NotImplementedError

    def _cumulative_hazard(self, x: Value, a: Value, b: Value) -> Value:
        _, shape, rate = self.form(a, b)
        return exp(shape * (log(rate) + log(x)))

    def log_density(self, x: Value, a: Value, b: Value) -> Value:
        (power, shape, rate), h = self.form(a, b), self._cumulative_hazard(x, a, b)
        weibull = log(shape) + shape * log(rate) + xlogy(shape - 1, x) - h
        return log(power) + weibull + xlogy(power - 1, -expm1(-h))

    def log_cdf(self, x: Value, a: Value, b: Value) -> Value:
        return self.form(a, b)[0] * log_complement(-self._cumulative_hazard(x, a, b))

    def log_sf(self, x: Value, a: Value, b: Value) -> Value:
        h = self._cumulative_hazard(x, a, b)
        return branch(h > 100, log(self.form(a, b)[0]) - h, log_complement(self.log_cdf(x, a, b)))

    def quantile(self, log_p: Value, log_q: Value, a: Value, b: Value) -> Value:
        power, shape, rate = self.form(a, b)
        h = branch(log_q < -100, log(power) - log_q, -log_complement(log_p / power))
        return exp(log(h) / shape) / rate


@distribution("dburrX")
class BurrX(Exponentiated):
    """Burr X: F = (1 - exp(-(b x)^2))^a."""

    def form(self, a: Value, b: Value) -> tuple[Value, Value, Value]:
        return a, 2.0, b


@distribution("dexp.weib")
class ExponentiatedWeibull(Exponentiated):
    """Exponentiated Weibull: F = (1 - exp(-x^a))^b."""

    def form(self, a: Value, b: Value) -> tuple[Value, Value, Value]:
        return b, a, 1.0


@distribution("dgen.exp")
class GeneralisedExponential(Exponentiated):
    """Generalised exponential: F = (1 - exp(-b x))^a."""

    def form(self, a: Value, b: Value) -> tuple[Value, Value, Value]:
        return a, 1.0, b


@distribution("dburrXII")
class BurrXII(ByHazard):
    """Burr XII: S = (1 + x^b)^-a."""

    def log_sf(self, x: Value, a: Value, b: Value) -> Value:
        return -a * softplus(b * log(x))

    def log_hazard(self, x: Value, a: Value, b: Value) -> Value:
        return log(a) + log(b) + xlogy(b - 1, x) - softplus(b * log(x))

    def time(self, h: Value, a: Value, b: Value) -> Value:
        return exp(log_expm1(h / a) / b)


@distribution("dexp.power")
class ExponentialPower(ByHazard):
    """Exponential power: S = exp(1 - exp((b x)^a))."""

    def log_sf(self, x: Value, a: Value, b: Value) -> Value:
        return -expm1(exp(a * (log(b) + log(x))))

    def log_hazard(self, x: Value, a: Value, b: Value) -> Value:
        return log(a) + a * log(b) + xlogy(a - 1, x) + exp(a * (log(b) + log(x)))

    def time(self, h: Value, a: Value, b: Value) -> Value:
        return exp(log(log1p(h)) / a) / b


@distribution("dflex.weib")
class FlexibleWeibull(ByHazard):
    """Flexible Weibull: S = exp(-exp(a x - b / x))."""

    def log_sf(self, x: Value, a: Value, b: Value) -> Value:
        return -exp(a * x - b / x)

    def log_hazard(self, x: Value, a: Value, b: Value) -> Value:
        return log(a + b / (x * x)) + (a * x - b / x)

    def time(self, h: Value, a: Value, b: Value) -> Value:
        return sqrt(b / a) * exp(elementwise("asinh", log(h) / (2 * sqrt(a * b))))


@distribution("dgp.weib")
class GeneralisedPowerWeibull(ByHazard):
    """Generalised power Weibull: S = exp(1 - (1 + x^a)^b)."""

    def log_sf(self, x: Value, a: Value, b: Value) -> Value:
        return -expm1(b * softplus(a * log(x)))

    def log_hazard(self, x: Value, a: Value, b: Value) -> Value:
        return log(a) + log(b) + xlogy(a - 1, x) + (b - 1) * softplus(a * log(x))

    def time(self, h: Value, a: Value, b: Value) -> Value:
        return exp(log_expm1(log1p(h) / b) / a)


@distribution("dgpz")
class Gompertz(ByHazard):
    """Gompertz, with hazard b exp(a x). If a is negative, some lifetimes are infinite."""

    params = (Param("a"), Param("b", POSITIVE))

    def log_sf(self, x: Value, a: Value, b: Value) -> Value:
        return -b * scaled_expm1(a, x)

    def log_hazard(self, x: Value, a: Value, b: Value) -> Value:
        return log(b) + a * x

    def time(self, h: Value, a: Value, b: Value) -> Value:
        return branch(a * h <= -b, math.inf, scaled_log1p(a, h / b))

    def typical(self, a: Value, b: Value) -> tuple[Value, Value]:
        return super().typical(ops.absolute(a), b)


@distribution("dlin.fr")
class LinearFailureRate(ByHazard):
    """Linear failure rate, with hazard a + b x."""

    def log_sf(self, x: Value, a: Value, b: Value) -> Value:
        return -a * x - b * (0.5 * x * x)

    def log_hazard(self, x: Value, a: Value, b: Value) -> Value:
        return log(a + b * x)

    def time(self, h: Value, a: Value, b: Value) -> Value:
        return 2 * h / (a + sqrt(a * a + 2 * b * h))


@distribution("dlog.weib")
class LogWeibull(ByHazard):
    """Log-Weibull, on the whole line: S = exp(-exp((x - a) / b))."""

    params = (Param("a"), Param("b", POSITIVE))
    fixed_support = (-math.inf, math.inf)

    def log_sf(self, x: Value, a: Value, b: Value) -> Value:
        return -exp((x - a) / b)

    def log_hazard(self, x: Value, a: Value, b: Value) -> Value:
        return (x - a) / b - log(b)

    def time(self, h: Value, a: Value, b: Value) -> Value:
        return a + b * log(h)


@distribution("dweib.modified")
class ModifiedWeibull(ByHazard):
    """Modified Weibull: S = exp(-a x^b exp(c x))."""

    params = (*Lifetime.params, Param("c", POSITIVE))
    examples = ((0.5, 1.4, 0.3), (0.02, 0.6, 2.0))

    def log_sf(self, x: Value, a: Value, b: Value, c: Value) -> Value:
        return -a * exp(b * log(x) + c * x)

    def log_hazard(self, x: Value, a: Value, b: Value, c: Value) -> Value:
        return log(a) + log(b + c * x) + xlogy(b - 1, x) + c * x

    def time(self, h: Value, a: Value, b: Value, c: Value) -> Value:
        # y = log(c x / b) solves y + exp(y) = target. Newton's method converges from above.
        target = log(h / a) / b + log(c / b)
        y = branch(target < 1, target, log(target))
        for _ in range(6):
            y = y - (y + exp(y) - target) / (1 + exp(y))
        return exp(y) * b / c


@distribution("dweib3")
class ShiftedWeibull(ByHazard):
    """Weibull above c: S = exp(-b (x - c)^a)."""

    params = (*Lifetime.params, Param("c"))
    examples = ((1.8, 0.5, 2.0),)

    def support(self, a: Value, b: Value, c: Value) -> tuple[Value, Value]:
        return c, math.inf

    def log_sf(self, x: Value, a: Value, b: Value, c: Value) -> Value:
        return -b * exp(a * log(x - c))

    def log_hazard(self, x: Value, a: Value, b: Value, c: Value) -> Value:
        return log(a) + log(b) + xlogy(a - 1, x - c)

    def time(self, h: Value, a: Value, b: Value, c: Value) -> Value:
        return c + exp(log(h / b) / a)


@distribution("dext.exp")
class ExtendedExponential(ByOdds):
    """Extended exponential: S = a / (exp(b x) + a - 1)."""

    def log_odds(self, x: Value, a: Value, b: Value) -> Value:
        return log_expm1(b * x) - log(a)

    def log_density(self, x: Value, a: Value, b: Value) -> Value:
        return log(a) + log(b) - b * x - 2 * log(a * exp(-b * x) - expm1(-b * x))

    def time(self, log_odds: Value, a: Value, b: Value) -> Value:
        return softplus(log_odds + log(a)) / b


@distribution("dext.weib")
class ExtendedWeibull(ByOdds):
    """Extended Weibull: S = b / (exp(x^a) + b - 1)."""

    def log_odds(self, x: Value, a: Value, b: Value) -> Value:
        return log_expm1(exp(a * log(x))) - log(b)

    def log_odds_derivative(self, x: Value, a: Value, b: Value) -> Value:
        return log(a) + (a - 1) * log(x) - log(-expm1(-exp(a * log(x))))

    def time(self, log_odds: Value, a: Value, b: Value) -> Value:
        return exp(log(softplus(log_odds + log(b))) / a)


@distribution("dlogistic.exp")
class LogisticExponential(ByOdds):
    """Logistic exponential: S = 1 / (1 + (exp(b x) - 1)^a)."""

    def log_odds(self, x: Value, a: Value, b: Value) -> Value:
        return a * log_expm1(b * x)

    def log_odds_derivative(self, x: Value, a: Value, b: Value) -> Value:
        return log(a) + log(b) - log(-expm1(-b * x))

    def time(self, log_odds: Value, a: Value, b: Value) -> Value:
        return softplus(log_odds / a) / b


@distribution("dlog.logis")
class LogLogistic(ByOdds):
    """Log-logistic: S = 1 / (1 + (x / b)^a)."""

    def log_odds(self, x: Value, a: Value, b: Value) -> Value:
        return a * (log(x) - log(b))

    def log_odds_derivative(self, x: Value, a: Value, b: Value) -> Value:
        return log(a) - log(x)

    def time(self, log_odds: Value, a: Value, b: Value) -> Value:
        return b * exp(log_odds / a)


@distribution("dgumbel")
class Gumbel(ByCdf):
    """Gumbel, on the whole line: F = exp(-exp(-b (x - a))). b is a rate."""

    params = (Param("a"), Param("b", POSITIVE))
    examples = ((-1.0, 2.5),)

    def log_cdf(self, x: Value, a: Value, b: Value) -> Value:
        return -exp(b * (a - x))

    def log_density(self, x: Value, a: Value, b: Value) -> Value:
        return log(b) + b * (a - x) + self.log_cdf(x, a, b)

    def quantile(self, log_p: Value, log_q: Value, a: Value, b: Value) -> Value:
        return a - log(-log_p) / b


@distribution("dinv.weib")
class InverseWeibull(Lifetime, ByCdf):
    """Inverse Weibull: F = exp(-(b / x)^a)."""

    def log_cdf(self, x: Value, a: Value, b: Value) -> Value:
        return -exp(a * (log(b) - log(x)))

    def log_density(self, x: Value, a: Value, b: Value) -> Value:
        return log(a) + a * (log(b) - log(x)) - log(x) + self.log_cdf(x, a, b)

    def quantile(self, log_p: Value, log_q: Value, a: Value, b: Value) -> Value:
        return b * exp(-log(-log_p) / a)


@distribution("dbs")
class BirnbaumSaunders(Lifetime, ByQuantile):
    """Birnbaum-Saunders: F = phi((sqrt(x / b) - sqrt(b / x)) / a)."""

    def _score(self, x: Value, a: Value, b: Value) -> Value:
        return (x - b) / (a * sqrt(b * x))

    def log_density(self, x: Value, a: Value, b: Value) -> Value:
        z = self._score(x, a, b)
        constant = log(a) + 0.5 * log(b) + LOG_2 + LOG_ROOT_2PI
        return log(x + b) - 1.5 * log(x) - 0.5 * z * z - constant

    def log_cdf(self, x: Value, a: Value, b: Value) -> Value:
        return ops.log_phi(self._score(x, a, b))

    def log_sf(self, x: Value, a: Value, b: Value) -> Value:
        return ops.log_phi(-self._score(x, a, b))

    def quantile(self, log_p: Value, log_q: Value, a: Value, b: Value) -> Value:
        return b * exp(2 * elementwise("asinh", 0.5 * a * tails.normal_quantile(log_p, log_q)))


@distribution("dinv.gauss")
class InverseGaussian(Lifetime):
    """Inverse Gaussian with mean a and shape b."""

    def _parts(self, x: Value, a: Value, b: Value) -> tuple[Value, Value]:
        """The cdf is phi of the first plus exp of the second."""
        root = sqrt(b / x)
        return root * (x / a - 1), 2 * b / a + ops.log_phi(-root * (x / a + 1))

    def log_density(self, x: Value, a: Value, b: Value) -> Value:
        gap = x / a - 1
        return 0.5 * log(b) - 1.5 * log(x) - 0.5 * b * (gap * gap / x) - LOG_ROOT_2PI

    def typical(self, a: Value, b: Value) -> tuple[Value, Value]:
        centre = 1 / (1 / a + 0.5 / b)
        return centre, centre * sqrt(centre / b)

    def draw(self, rng: Draws, a: Value, b: Value) -> Value:
        # Michael, Schucany and Haas (1976): a normal draw gives two roots, and a uniform picks one.
        ratio = exp(2 * elementwise("asinh", 0.5 * sqrt(a / b) * rng.normal(a.shape)))
        return a * ops.where(rng.uniform(a.shape) * (1 + ratio) < 1, ratio, 1 / ratio)

    def log_cdf(self, x: Value, a: Value, b: Value) -> Value:
        z, extra = self._parts(x, a, b)
        return log_add(ops.log_phi(z), extra)

    def log_sf(self, x: Value, a: Value, b: Value) -> Value:
        z, extra = self._parts(x, a, b)
        return ops.log_phi(-z) + log_complement(extra - ops.log_phi(-z))

    def quantile(self, log_p: Value, log_q: Value, a: Value, b: Value) -> Value:
        def both(log_x: Value) -> tuple[Value, Value]:
            z, extra = self._parts(exp(log_x), a, b)
            return ops.phi(z) + exp(extra), ops.phi(-z) - exp(extra)

        reach = 2 * elementwise("asinh", 20 * sqrt(a / b))  # a normal score of 40
        return exp(tails.search_reals(log_p, log_q, both, log(a) - reach, log(a) + reach))
