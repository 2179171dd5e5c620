"""GeoBUGS's Gaussian fields, and prediction from them at new sites.

A model writes `spatial.pred(mu, x, y, S[])`. The graph appends the parameters of S, and asks for
"spatial.pred/" followed by the name of the distribution of S.
"""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from bugs_cli.jit import ops
from bugs_cli.jit.ops import Draws, branch, exp, log, sqrt, where
from bugs_cli.jit.traced import Traced, Value, elementwise
from bugs_cli.library.arrays import diagonal, distinct, stored
from bugs_cli.library.distributions.base import Distribution, distribution
from bugs_cli.library.distributions.continuous import NORMAL
from bugs_cli.library.distributions.families import Reparametrised
from bugs_cli.library.distributions.multivariate import covariance_form
from bugs_cli.library.linalg.matrices import cholesky, inverse, logdet, matvec, whiten
from bugs_cli.library.logs import LOG_2, LOG_ROOT_2PI
from bugs_cli.library.parameters import POSITIVE, REAL, Domain, Param, Rule

# Added to the correlation of a new site with itself, since it may be on top of an old one.
NUGGET = 1e-9


def _sites(axes: str, suffix: str = "") -> tuple[Param, ...]:
    places = (Param(name + suffix, REAL, axes, fixed=True) for name in "xy")
    return Param("mu" + suffix, REAL, axes), *places


def _all_apart(mu: Value, x: np.ndarray, y: np.ndarray, *_: Value) -> np.ndarray:
    return (np.diff(np.sort(x + 1j * y)) != 0).all(-1)


EXAMPLE_SITES = (
    [0.5, 0.0, 1.0, -1.0, 2.0],
    [0.0, 1.0, 0.3, 2.0, 1.4],
    [0.0, 0.2, 1.1, 0.7, 1.9],
)


class Field(Distribution):
    """Normal with covariance `correlation(distance) / tau`."""

    axes = "n"
    rules = (Rule("no two sites may be in the same place", _all_apart),)

    def correlation(self, distance: np.ndarray, *shape: Value) -> Value:
        """At distances above 0."""
        raise NotImplementedError

    def between(
        self, first: tuple[Value, Value], second: tuple[Value, Value], *shape: Value
    ) -> Value:
        """The correlations between two lists of (x, y) sites."""
        pairs = zip(first, second, strict=True)
        distance = np.hypot(
            *(distinct(a, 1)[:, :, None] - distinct(b, 1)[:, None] for a, b in pairs)
        )
        shape = tuple(distinct(value, 0)[:, None, None] for value in shape)
        return where(distance > 0, self.correlation(np.where(distance > 0, distance, 1), *shape), 1)

    def among(self, x: Value, y: Value, *shape: Value) -> Value:
        return self.between((x, y), (x, y), *shape)

    def log_density(
        self, s: Value, mu: Value, x: Value, y: Value, tau: Value, *shape: Value
    ) -> Value:
        matrix, n = self.among(x, y, *shape), s.shape[-1]
        form = covariance_form(matrix, s - mu)
        return [
            -0.5 * tau[(..., *[None] * (form.ndim - 1))] * form,
            0.5 * n * log(tau) - 0.5 * logdet(matrix) - n * LOG_ROOT_2PI,
        ]

    def mean_and_covariance(
        self, mu: Value, x: Value, y: Value, tau: Value, *shape: Value
    ) -> tuple[Value, Value]:
        return mu, self.among(x, y, *shape) / distinct(tau, 0)[:, None, None]

    def typical(self, mu: Value, x: Value, y: Value, tau: Value, *_: Value) -> tuple[Value, Value]:
        return mu, 1 / sqrt(tau[:, None])

    def draw(self, rng: Draws, mu: Value, x: Value, y: Value, tau: Value, *shape: Value) -> Value:
        low = cholesky(self.among(x, y, *shape))
        return mu + matvec(low, rng.normal(mu.shape)) / sqrt(tau[:, None])


FIELD = (*_sites("n"), Param("tau", POSITIVE))


@distribution("spatial.exp")
class PoweredExponential(Field):
    """Normal with covariance exp(-(phi d)^kappa) / tau at distance d."""

    params = (
        *FIELD,
        Param("phi", POSITIVE),
        Param("kappa", Domain("above 0 and at most 2", 0, 2, open_below=True)),
    )
    examples = ((*EXAMPLE_SITES, 2.0, 0.8, 1.3),)

    def correlation(self, distance: np.ndarray, phi: Value, kappa: Value) -> Value:
        if isinstance(kappa, Traced):
            return exp(-exp(kappa * (log(phi) + np.log(distance))))
        return exp(-ops.power(phi, kappa) * distance**kappa)  # one exponential for each pair


@distribution("spatial.disc")
class Disc(Field):
    """Normal whose correlation is the overlap of discs of diameter alpha, with variance 1 / tau."""

    params = (*FIELD, Param("alpha", POSITIVE))
    examples = ((*EXAMPLE_SITES, 2.0, 1.8),)

    def correlation(self, distance: np.ndarray, alpha: Value) -> Value:
        u = distance / alpha
        return branch(u < 1, 2 / math.pi * (elementwise("acos", u) - u * sqrt(1 - u * u)), 0)


@distribution("spatial.matern")
class Matern(Field):
    """Normal with Matern correlation of rate phi and order floor(n), and variance 1 / tau."""

    params = (*FIELD, Param("phi", POSITIVE), Param("n", Domain("1 or more", 1)))
    examples = ((*EXAMPLE_SITES, 2.0, 1.5, 2.4),)

    def correlation(self, distance: np.ndarray, phi: Value, n: Value) -> Value:
        z, n = phi * distance, ops.floor(n)
        return exp(LOG_2 + n * log(0.5 * z) - ops.lgamma(n) - z) * elementwise("kve", n, z)


class JointPrediction(Distribution):
    """The field S at new sites, jointly, given its values and its parameters."""

    field: ClassVar[Field]
    axes = "m"

    def _joint(self, x_new: Value, y_new: Value, x: Value, y: Value, *shape: Value) -> Value:
        """The correlations of the old sites followed by the new."""
        xs, ys = ops.concatenate([x, x_new]), ops.concatenate([y, y_new])
        nugget = np.diag(np.repeat([0, NUGGET], [x.shape[-1], x_new.shape[-1]]))
        return self.field.among(xs, ys, *shape) + nugget

    def _conditional(self, *params: Value) -> tuple[Value, Value]:
        """The mean, and the Cholesky factor of the covariance."""
        mu_new, x_new, y_new, s, mu, x, y, tau, *shape = params
        n, joint = s.shape[-1], self._joint(x_new, y_new, x, y, *shape)
        low, z = cholesky(joint), whiten(joint[:, :n, :n], s - mu)
        return mu_new + matvec(low[:, n:, :n], z), low[:, n:, n:] / sqrt(tau[:, None, None])

    def log_density(self, value: Value, *params: Value) -> Value:
        mu_new, x_new, y_new, s, mu, x, y, tau, *shape = params
        n, joint = s.shape[-1], self._joint(x_new, y_new, x, y, *shape)
        z = whiten(joint, ops.concatenate([s - mu, value - mu_new]))[:, n:]
        scales = 0.5 * log(tau[:, None]) - log(diagonal(cholesky(joint))[:, n:])
        return [-0.5 * tau[:, None] * (z * z), scales - LOG_ROOT_2PI]

    def typical(self, *params: Value) -> tuple[Value, Value]:
        mean, low = self._conditional(*params)
        return mean, diagonal(low)

    def draw(self, rng: Draws, *params: Value) -> Value:
        mean, low = self._conditional(*params)
        return mean + matvec(low, rng.normal(mean.shape))


class SinglePrediction(Reparametrised):
    """The field S at one new site, given its values and its parameters."""

    field: ClassVar[Field]
    base = NORMAL

    def support(self, *params: Value) -> tuple[Value, Value]:
        return -math.inf, math.inf

    def translate(self, *params: Value) -> tuple[Value, ...]:
        mu_new, x_new, y_new, s, mu, x, y, tau, *shape = params
        precision = inverse(self.field.among(x, y, *shape))
        links = stored(
            self.field.between((x_new[:, None], y_new[:, None]), (x, y), *shape)[:, 0], 1
        )
        weights = matvec(precision, links)
        left = ops.maximum(1 - ops.sum(weights * links), 0) + NUGGET
        return mu_new + ops.sum(weights * (s - mu)), tau / left


def _prediction(name: str, kind: type[Distribution], field: Field, new: Any) -> Distribution:
    members = {
        "__doc__": kind.__doc__,
        "names": (name,) * isinstance(field, PoweredExponential) + (f"{name}/{field.names[0]}",),
        "field": field,
        "params": (*_sites(kind.axes, ".new"), Param("S", REAL, "n"), *field.params),
        "examples": tuple((*new, [1.0, 0.4, 0.2, -0.3, 2.5], *given) for given in field.examples),
    }
    return type(kind.__name__, (kind,), members)()


FIELDS = (PoweredExponential(), Disc(), Matern())
_NEW_SITES = ([0, 1], [0.6, 1.1], [0.5, 0.9])
GENERATED = [
    *(_prediction("spatial.pred", JointPrediction, field, _NEW_SITES) for field in FIELDS),
    *(_prediction("spatial.unipred", SinglePrediction, field, (0.3, 0.6, 0.5)) for field in FIELDS),
]
