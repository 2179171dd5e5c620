"""Continuous scalar distributions that only one dialect has."""

from __future__ import annotations

import math

import numpy as np

from bugs_cli.jit import ops
from bugs_cli.jit.ops import Draws, branch, exp, lgamma, log, log1p, sqrt, xlogy
from bugs_cli.jit.traced import Value, elementwise
from bugs_cli.library import tails
from bugs_cli.library.arrays import stored
from bugs_cli.library.distributions.base import Distribution, distribution
from bugs_cli.library.distributions.continuous import LOCATION, NORMAL, Gamma
from bugs_cli.library.distributions.discrete import SOME_WEIGHT, Categorical
from bugs_cli.library.distributions.families import (
    ByCdf,
    ByQuantile,
    BySurvival,
    Positive,
    Reparametrised,
)
from bugs_cli.library.logs import (
    LOG_2,
    log_beta,
    log_gamma_draw,
    log_sum,
    scaled_expm1,
    scaled_log1p,
)
from bugs_cli.library.parameters import NON_NEGATIVE, POSITIVE, REAL, Param, Rule

EXTREME_VALUE = (Param("mu"), Param("sigma", POSITIVE), Param("eta"))


@distribution("dggamma", "dgen.gamma", "gen.gamma")
class GeneralisedGamma(Positive):
    """Generalised gamma: (mu x)^b is `dgamma(r, 1)`."""

    params = (Param("r", POSITIVE), Param("mu", POSITIVE), Param("b", POSITIVE))
    quantile_underflows = True
    examples = ((2.0, 0.5, 1.5), (0.7, 3.0, 0.8))

    def log_density(self, x: Value, r: Value, mu: Value, b: Value) -> Value:
        constant = log(b) + b * r * log(mu) - lgamma(r)
        return constant + xlogy(b * r - 1, x) - exp(b * (log(mu) + log(x)))

    def typical(self, r: Value, mu: Value, b: Value) -> tuple[Value, Value]:
        centre = exp(ops.minimum(ops.maximum(log(r) / b, -200), 200)) / mu
        return centre, centre / (b * sqrt(r))

    def draw(self, rng: Draws, r: Value, mu: Value, b: Value) -> Value:
        return exp(*self.draw_logs(rng, r, mu, b))

    def end_shapes(self, r: Value, mu: Value, b: Value) -> tuple[Value, ...]:
        return (b * r,)

    def draw_logs(self, rng: Draws, r: Value, mu: Value, b: Value) -> tuple[Value, ...]:
        return (log_gamma_draw(rng, r) / b - log(mu),)

    def log_cdf(self, x: Value, r: Value, mu: Value, b: Value) -> Value:
        return tails.log_gamma_below(r, exp(b * log(mu * x)))

    def log_sf(self, x: Value, r: Value, mu: Value, b: Value) -> Value:
        return tails.log_gamma_above(r, exp(b * log(mu * x)))

    def quantile(self, log_p: Value, log_q: Value, r: Value, mu: Value, b: Value) -> Value:
        return exp(log(tails.gamma_quantile(log_p, log_q, r)) / b) / mu


@distribution("df")
class ShiftedF(Distribution):
    """sqrt(tau) (x - mu) is `df(n, m)`."""

    params = (Param("n", POSITIVE), Param("m", POSITIVE), *LOCATION)
    examples = ((5.0, 8.0, -2.0, 4.0),)

    def _odds(self, x: Value, n: Value, m: Value, mu: Value, tau: Value) -> Value:
        return n / m * sqrt(tau) * (x - mu)

    def support(self, n: Value, m: Value, mu: Value, tau: Value) -> tuple[Value, Value]:
        return mu, math.inf

    def log_density(self, x: Value, n: Value, m: Value, mu: Value, tau: Value) -> Value:
        odds = self._odds(x, n, m, mu, tau)
        constant = log(n / m) + 0.5 * log(tau) - log_beta(0.5 * n, 0.5 * m)
        return constant + xlogy(0.5 * n - 1, odds) - 0.5 * (n + m) * log1p(odds)

    def typical(self, n: Value, m: Value, mu: Value, tau: Value) -> tuple[Value, Value]:
        return mu + 1 / sqrt(tau), sqrt((2 / n + 2 / m) / tau)

    def draw(self, rng: Draws, n: Value, m: Value, mu: Value, tau: Value) -> Value:
        odds = exp(log_gamma_draw(rng, 0.5 * n) - log_gamma_draw(rng, 0.5 * m))
        return mu + odds * m / (n * sqrt(tau))

    def log_cdf(self, x: Value, n: Value, m: Value, *shift: Value) -> Value:
        odds = self._odds(x, n, m, *shift)
        return tails.log_beta_below(0.5 * n, 0.5 * m, odds / (1 + odds))

    def log_sf(self, x: Value, n: Value, m: Value, *shift: Value) -> Value:
        return tails.log_beta_below(0.5 * m, 0.5 * n, 1 / (1 + self._odds(x, n, m, *shift)))

    def quantile(
        self, log_p: Value, log_q: Value, n: Value, m: Value, mu: Value, tau: Value
    ) -> Value:
        below = elementwise("betaincinv", 0.5 * n, 0.5 * m, exp(log_p))
        above = elementwise("betaincinv", 0.5 * m, 0.5 * n, exp(log_q))
        odds = branch(log_p < log_q, below / (1 - below), (1 - above) / above)
        return mu + odds * m / (n * sqrt(tau))


@distribution("df")
class F(Reparametrised):
    """Fisher's F with n and m degrees of freedom."""

    base = ShiftedF()
    params = (Param("n", POSITIVE), Param("m", POSITIVE))
    examples = ((4.0, 10.0), (1.0, 2.5))

    def translate(self, n: Value, m: Value) -> tuple[Value, ...]:
        return n, m, 0.0, 1.0


@distribution("dscaled.gamma")
class ScaledGamma(Reparametrised):
    """A precision whose standard deviation is half-t, with scale s and df degrees of freedom."""

    base = ShiftedF()
    params = (Param("s", POSITIVE), Param("df", POSITIVE))
    examples = ((2.0, 1.0), (0.3, 5.0))

    def translate(self, s: Value, df: Value) -> tuple[Value, ...]:
        return df, np.ones(df.shape), 0.0, (s * s) * (s * s)


@distribution("dgev")
class GeneralisedExtremeValue(ByCdf):
    """Generalised extreme value: the cdf is exp(-(1 + eta (x - mu) / sigma)^(-1 / eta))."""

    params = EXTREME_VALUE
    examples = ((1.0, 2.0, 0.3), (0.0, 0.5, -0.4), (-1.0, 1.0, 0.0))

    def support(self, mu: Value, sigma: Value, eta: Value) -> tuple[Value, Value]:
        end = mu - sigma / ops.where(ops.equal(eta, 0), 1, eta)
        return branch(eta > 0, end, -math.inf), branch(eta < 0, end, math.inf)

    def log_density(self, x: Value, mu: Value, sigma: Value, eta: Value) -> Value:
        y = scaled_log1p(eta, (x - mu) / sigma)
        return -log(sigma) - (1 + eta) * y - exp(-y)

    def log_cdf(self, x: Value, mu: Value, sigma: Value, eta: Value) -> Value:
        return -exp(-scaled_log1p(eta, (x - mu) / sigma))

    def quantile(self, log_p: Value, log_q: Value, mu: Value, sigma: Value, eta: Value) -> Value:
        return mu + sigma * scaled_expm1(eta, -log(-log_p))


@distribution("dgpar")
class GeneralisedPareto(BySurvival):
    """Generalised Pareto above mu, with survival (1 + eta (x - mu) / sigma)^(-1 / eta)."""

    params = EXTREME_VALUE
    examples = GeneralisedExtremeValue.examples

    def support(self, mu: Value, sigma: Value, eta: Value) -> tuple[Value, Value]:
        return mu, GeneralisedExtremeValue().support(mu, sigma, eta)[1]

    def log_density(self, x: Value, mu: Value, sigma: Value, eta: Value) -> Value:
        return (1 + eta) * self.log_sf(x, mu, sigma, eta) - log(sigma)

    def log_sf(self, x: Value, mu: Value, sigma: Value, eta: Value) -> Value:
        return -scaled_log1p(eta, (x - mu) / sigma)

    def quantile(self, log_p: Value, log_q: Value, mu: Value, sigma: Value, eta: Value) -> Value:
        return mu + sigma * scaled_expm1(eta, -log_q)


@distribution("dtrap")
class Trapezium(ByQuantile):
    """A density that rises from a to b, is level up to c, and falls to 0 at d."""

    params = (Param("a"), Param("b"), Param("c"), Param("d"))
    rules = (
        Rule(
            "the corners must be in ascending order, with the first below the last",
            lambda a, b, c, d: (a <= b) * (b <= c) * (c <= d) * (a < d),
        ),
    )
    examples = ((0.0, 1.0, 3.0, 7.0), (-1.0, 0.5, 0.5, 2.0), (0.0, 0.0, 1.0, 2.0))

    def support(self, a: Value, b: Value, c: Value, d: Value) -> tuple[Value, Value]:
        return a, d

    def log_density(self, x: Value, a: Value, b: Value, c: Value, d: Value) -> Value:
        share_of_peak = branch(x < b, (x - a) / (b - a), branch(x > c, (d - x) / (d - c), 1))
        return log(share_of_peak) + LOG_2 - log(c + d - a - b)

    def log_cdf(self, x: Value, a: Value, b: Value, c: Value, d: Value) -> Value:
        whole = c + d - a - b
        later = branch(x > c, whole - (d - x) * (d - x) / (d - c), 2 * x - a - b)
        return log(branch(x < b, (x - a) * (x - a) / (b - a), later) / whole)

    def log_sf(self, x: Value, a: Value, b: Value, c: Value, d: Value) -> Value:
        return self.log_cdf(-x, -d, -c, -b, -a)

    def quantile(self, log_p: Value, log_q: Value, a: Value, b: Value, c: Value, d: Value) -> Value:
        before, after = (exp(tail) * (c + d - a - b) for tail in (log_p, log_q))
        later = branch(after < d - c, d - sqrt(after * (d - c)), 0.5 * (before + a + b))
        return branch(before < b - a, a + sqrt(before * (b - a)), later)


@distribution("dnchisqr", "dnchisq")
class NoncentralChiSquared(Positive):
    """Non-central chi-squared with k degrees of freedom and mean k + delta."""

    params = (Param("k", POSITIVE), Param("delta", NON_NEGATIVE))
    examples = ((3.0, 2.0), (0.8, 0.5), (6.0, 900.0))

    def log_density(self, x: Value, k: Value, delta: Value) -> Value:
        z, order = sqrt(delta * x), 0.5 * k - 1
        near = log(elementwise("hyp0f1", 0.5 * k, 0.25 * delta * x))  # overflows as z grows
        far = lgamma(0.5 * k) - order * log(0.5 * z) + z + log(elementwise("ive", order, z))
        return Gamma().log_density(x, 0.5 * k, 0.5) - 0.5 * delta + branch(z < 500, near, far)

    def typical(self, k: Value, delta: Value) -> tuple[Value, Value]:
        return k + delta, sqrt(2 * k + 4 * delta)

    def draw(self, rng: Draws, k: Value, delta: Value) -> Value:
        return 2 * rng.gamma(0.5 * k + rng.poisson(0.5 * delta))

    def log_cdf(self, x: Value, k: Value, delta: Value) -> Value:
        return log(elementwise("chndtr", x, k, delta))

    def _log_far_tail(self, x: Value, k: Value, delta: Value) -> Value:
        """The density falls almost exponentially there, which suits Gauss-Laguerre quadrature."""
        decay = 0.5 - (0.25 * k - 1 + sqrt(k * k / 16 + 0.25 * delta * x)) / x
        steps, weights = np.polynomial.laguerre.laggauss(16)
        points = x[..., None] + steps / decay[..., None]
        logs = self.log_density(points, k[..., None], delta[..., None]) + (steps + np.log(weights))
        return log_sum(stored(logs, 1)) - log(decay)

    def log_sf(self, x: Value, k: Value, delta: Value) -> Value:
        # scipy.special has no upper tail, and 1 - cdf loses its precision far out.
        above = 1 - elementwise("chndtr", x, k, delta)
        return branch(above < 1e-6, self._log_far_tail(x, k, delta), log(above))

    def quantile(self, log_p: Value, log_q: Value, k: Value, delta: Value) -> Value:
        x = near = stored(elementwise("chndtrix", ops.minimum(exp(log_p), 1 - 1e-6), k, delta), 0)
        for _ in range(5):  # Newton's method, for the tail beyond
            tail = stored(self._log_far_tail(x, k, delta), 0)
            x = stored(x + (tail - log_q) * exp(tail - self.log_density(x, k, delta)), 0)
        return branch(log_q < math.log(1e-6), x, near)


@distribution("dnt")
class NoncentralStudent(Distribution):
    """Non-central t: `dnorm(mu, tau)` over the root of an independent `dgamma(k / 2, k / 2)`."""

    params = (*LOCATION, Param("k", POSITIVE))
    examples = ((1.0, 1.0, 5.0), (-2.0, 4.0, 1.5), (0.3, 0.2, 80.0))

    def log_density(self, x: Value, mu: Value, tau: Value, k: Value) -> Value:
        # The closed forms cancel when x and mu differ in sign. The integral of
        # y^k exp(-(y - m)^2 / 2) does not: it is taken in log y, on a grid about its mode.
        spread = tau * x * x + k
        m = stored((mu * tau * x / sqrt(spread))[..., None], 1)
        power = k[..., None] + 1
        mode = 0.5 * (m + sqrt(m * m + 4 * power))
        width, steps = 2 / sqrt(mode * mode + power), np.arange(-64, 37) / 16
        u = log(mode) + width * np.sinh(steps)
        gap = exp(u) - m
        integral = log_sum(
            stored(power * u - 0.5 * gap * gap + log(width * np.cosh(steps) / 16), 1)
        )
        constant = 0.5 * (k * log(k) + log(tau / math.pi) - (k - 1) * LOG_2) - lgamma(0.5 * k)
        return constant + integral - 0.5 * (k * tau * mu * mu / spread + (k + 1) * log(spread))

    def typical(self, mu: Value, tau: Value, k: Value) -> tuple[Value, Value]:
        return mu, sqrt(1 / tau + 0.5 * mu * mu / k)

    def draw(self, rng: Draws, mu: Value, tau: Value, k: Value) -> Value:
        return NORMAL.draw(rng, mu, tau) * sqrt(0.5 * k / rng.gamma(0.5 * k))

    def log_cdf(self, x: Value, mu: Value, tau: Value, k: Value) -> Value:
        return log(elementwise("nctdtr", k, mu * sqrt(tau), x * sqrt(tau)))

    def log_sf(self, x: Value, mu: Value, tau: Value, k: Value) -> Value:
        return self.log_cdf(-x, -mu, tau, k)

    def quantile(self, log_p: Value, log_q: Value, mu: Value, tau: Value, k: Value) -> Value:
        side, p = branch(log_p < log_q, 1, -1), exp(ops.minimum(log_p, log_q))
        return side * elementwise("nctdtrit", k, side * mu * sqrt(tau), p) / sqrt(tau)


@distribution("dnormmix")
class NormalMixture(Distribution):
    """A mixture of `dnorm(mu[i], tau[i])` with weights p[i] / sum(p)."""

    params = (Param("mu", REAL, "k"), Param("tau", POSITIVE, "k"), Param("p", NON_NEGATIVE, "k"))
    rules = (SOME_WEIGHT._replace(holds=lambda mu, tau, p: SOME_WEIGHT.holds(p)),)
    examples = (([-2.0, 0.5, 4.0], [1.0, 9.0, 0.3], [1.0, 2.0, 0.5]),)

    def _mixed(self, logs: Value, p: Value) -> Value:
        return log_sum(logs + log(p)) - log(ops.sum(p))

    def log_density(self, x: Value, mu: Value, tau: Value, p: Value) -> Value:
        return self._mixed(NORMAL.log_density(x[..., None], mu, tau), p)

    def typical(self, mu: Value, tau: Value, p: Value) -> tuple[Value, Value]:
        mean = ops.sum(p * mu) / ops.sum(p)
        gap = mu - mean[..., None]
        return mean, sqrt(ops.sum(p * (gap * gap + 1 / tau)) / ops.sum(p))

    def draw(self, rng: Draws, mu: Value, tau: Value, p: Value) -> Value:
        chosen = Categorical().draw(rng, p)
        return NORMAL.draw(rng, ops.take(mu, chosen), ops.take(tau, chosen))

    def log_cdf(self, x: Value, mu: Value, tau: Value, p: Value) -> Value:
        return self._mixed(NORMAL.log_cdf(x[..., None], mu, tau), p)

    def log_sf(self, x: Value, mu: Value, tau: Value, p: Value) -> Value:
        return self.log_cdf(-x, -mu, tau, p)

    def quantile(self, log_p: Value, log_q: Value, mu: Value, tau: Value, p: Value) -> Value:
        def both(x: Value) -> tuple[Value, Value]:
            z = (x[..., None] - mu) * sqrt(tau)
            return ops.sum(p * ops.phi(z)) / ops.sum(p), ops.sum(p * ops.phi(-z)) / ops.sum(p)

        # The quantile lies between the least and the greatest of those of the components.
        each = mu + stored(tails.normal_quantile(log_p, log_q), 0)[..., None] / sqrt(tau)
        ends = ops.fold(ops.minimum, each), ops.fold(ops.maximum, each)
        return tails.search_reals(log_p, log_q, both, *ends)
