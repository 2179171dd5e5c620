"""GeoBUGS's conditional autoregressions over neighbouring areas."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from bugs_cli.jit import ops
from bugs_cli.jit.ops import Draws, log, sqrt
from bugs_cli.jit.traced import Value
from bugs_cli.library.arrays import diagonal, distinct
from bugs_cli.library.distributions.base import Distribution, distribution
from bugs_cli.library.distributions.multivariate import definite
from bugs_cli.library.linalg.matrices import logdet, matvec
from bugs_cli.library.logs import LOG_ROOT_2PI
from bugs_cli.library.neighbours import (
    MarkovField,
    Pairs,
    dependence,
    pairs,
    ranks,
    spectrum_of,
    symmetrised,
)
from bugs_cli.library.parameters import COUNT, POSITIVE, REAL, Param, Rule

ADJ, NUM = Param("adj", COUNT, "e", fixed=True), Param("num", COUNT, "n", fixed=True)
MAP = (ADJ, Param("weights", REAL, "e", fixed=True), NUM)
# A chain of three areas, a pair, and an island.
EXAMPLE_MAP = ([2, 1, 3, 2, 5, 4], [1.0, 1.0, 0.5, 0.5, 2.0, 2.0], [1, 2, 1, 1, 1, 0])


def _ends(x: Value, neighbours: Pairs) -> tuple[Value, Value]:
    """The values, along the last axis, at the two ends of each pair."""

    def at(areas: np.ndarray) -> Value:
        places = areas.reshape(len(areas), *[1] * (x.ndim - 2), areas.shape[-1])
        return ops.rearrange(x, lambda array: np.take_along_axis(array, places, -1))

    return at(neighbours.first), at(neighbours.second)


class Intrinsic(Distribution):
    """An improper prior on the differences between neighbours (Besag, York and Mollie 1991)."""

    axes = "n"
    proper = False
    constraint = "zero sum"
    params = (*MAP, Param("tau", POSITIVE))
    examples: ClassVar[tuple[tuple[Any, ...], ...]] = ((*EXAMPLE_MAP, 2.5),)

    def terms(self, gaps: Value, weights: np.ndarray, rank: np.ndarray, tau: Value) -> list[Value]:
        """The log density, given the difference and the weight of each pair of neighbours."""
        raise NotImplementedError

    def log_density(self, x: Value, adj: Value, weights: Value, num: Value, tau: Value) -> Value:
        neighbours = pairs(adj, weights, num)
        a, b = _ends(x, neighbours)
        return self.terms(a - b, neighbours.weights, ranks(neighbours), tau)

    def free(self, adj: Value, weights: Value, num: Value, tau: Value) -> Any:
        return num > 0


class IntrinsicGaussian(Intrinsic):
    """One whose differences are normal, so that its effects can be whitened."""

    def markov_field(self, adj: Value, weights: Value, num: Value, tau: Value) -> MarkovField:
        neighbours = pairs(adj, weights, num)
        return MarkovField(neighbours, neighbours.totals(num.shape[-1]), tau)


@distribution("car.normal")
class IntrinsicNormal(IntrinsicGaussian):
    """Neighbours differ with precision tau times their weight. An area with none is fixed at 0."""

    def terms(self, gaps: Value, weights: np.ndarray, rank: np.ndarray, tau: Value) -> list[Value]:
        return [-0.5 * tau[:, None] * (weights * (gaps * gaps)), 0.5 * rank * log(tau)]

    def typical(self, adj: Value, weights: Value, num: Value, tau: Value) -> tuple[Value, Value]:
        return np.zeros(num.shape), 1 / sqrt(tau[:, None] * np.maximum(num, 1))


@distribution("car.l1")
class IntrinsicLaplace(Intrinsic):
    """`car.normal` with absolute differences in place of half their squares."""

    def terms(self, gaps: Value, weights: np.ndarray, rank: np.ndarray, tau: Value) -> list[Value]:
        return [-tau[:, None] * (weights * ops.absolute(gaps)), rank * log(tau)]

    def typical(self, adj: Value, weights: Value, num: Value, tau: Value) -> tuple[Value, Value]:
        return np.zeros(num.shape), 1 / (tau[:, None] * np.maximum(num, 1))


@distribution("mv.car")
class MultivariateIntrinsic(IntrinsicGaussian):
    """`car.normal` for a column of values an area, with precision matrix Omega."""

    axes = "pn"
    params = (*MAP, Param("Omega", REAL, "pp"))
    rules = definite("the precision matrix", 3)
    examples = ((*EXAMPLE_MAP, [[2.0, -0.5], [-0.5, 1.0]]),)

    def free(self, adj: Value, weights: Value, num: Value, omega: Value) -> Any:
        return np.broadcast_to(num[:, None, :] > 0, (*omega.shape[:2], num.shape[-1]))

    def terms(self, gaps: Value, weights: np.ndarray, rank: np.ndarray, omega: Value) -> Value:
        products = weights[:, None, None] * (gaps[:, :, None] * gaps[:, None, :])
        return [-0.5 * omega[..., None] * products, 0.5 * rank * logdet(omega)]

    def typical(self, adj: Value, weights: Value, num: Value, omega: Value) -> tuple[Value, Value]:
        sd = 1 / sqrt(diagonal(omega)[..., None] * np.maximum(num, 1)[:, None, :])
        return np.zeros(sd.shape), sd


@distribution("mv.car.uncon")
class MultivariateIntrinsicUnconstrained(MultivariateIntrinsic):
    """`mv.car` without the constraint that each row sums to 0."""

    constraint = ""


def _within_bounds(
    mu: Value, c: Value, adj: Value, num: Value, m: Value, tau: Value, gamma: Value
) -> Value:
    spectrum = spectrum_of(c, adj, num, m)
    return ops.maximum(gamma * spectrum[:, 0], gamma * spectrum[:, -1]) < 1


@distribution("car.proper")
class Proper(Distribution):
    """Normal with mean mu and precision tau M^-1 (I - gamma C), for diagonal M."""

    axes = "n"
    params = (
        *(Param("mu", REAL, "n"), Param("C", REAL, "e", fixed=True), ADJ, NUM),
        *(Param("M", POSITIVE, "n", fixed=True), Param("tau", POSITIVE), Param("gamma")),
    )
    rules = (Rule("gamma must be between min.bound and max.bound", _within_bounds),)
    examples = (
        ([1.0, 0.0, -1.0], [1.0, 0.5, 0.5, 1.0], [2, 1, 3, 2], [1, 2, 1], [1, 0.5, 1], 2.0, 0.7),
    )

    def log_density(
        self, x: Value, mu: Value, c: Value, adj: Value, num: Value, m: Value, *rest: Value
    ) -> Value:
        tau, gamma = (value[:, None] for value in rest)
        neighbours, spectrum = dependence(c, adj, num, m), spectrum_of(c, adj, num, m)
        d, m = x - mu, distinct(m, 1)
        a, b = _ends(d, neighbours)
        constant = -0.5 * np.log(m).sum(-1) - x.shape[-1] * LOG_ROOT_2PI
        return [
            -0.5 * tau * ((d * d) / m),
            tau * gamma * (neighbours.weights * (a * b)),
            0.5 * log(1 - gamma * spectrum),
            0.5 * x.shape[-1] * log(tau[:, 0]) + constant,
        ]

    def markov_field(
        self, mu: Value, c: Value, adj: Value, num: Value, m: Value, tau: Value, gamma: Value
    ) -> MarkovField:
        return MarkovField(dependence(c, adj, num, m), 1 / m, tau, gamma[:, None], mu)

    def typical(
        self, mu: Value, c: Value, adj: Value, num: Value, m: Value, tau: Value, gamma: Value
    ) -> tuple[Value, Value]:
        return mu, sqrt(m / tau[:, None])

    def draw(
        self, rng: Draws, mu: Value, c: Value, adj: Value, num: Value, m: Value, *rest: Value
    ) -> Value:
        tau, gamma = (value[:, None] for value in rest)
        spectrum, vectors = np.linalg.eigh(symmetrised(c, adj, num, m))
        return mu + sqrt(m / tau) * matvec(
            vectors, rng.normal(mu.shape) / sqrt(1 - gamma * spectrum)
        )
