"""Distributions of vectors and matrices that only JAGS has."""

from __future__ import annotations

import math

import numpy as np

from bugs_cli.jit import ops
from bugs_cli.jit.ops import Draws, lgamma, log, sqrt, where, xlogy
from bugs_cli.jit.traced import Traced, Value
from bugs_cli.library.arrays import cumulative, diagonal, stored
from bugs_cli.library.distributions.base import Distribution, distribution, faulty
from bugs_cli.library.distributions.continuous import NORMAL
from bugs_cli.library.distributions.multivariate import (
    Fault,
    PositiveDefinite,
    bartlett_factor,
    log_wishart_constant,
)
from bugs_cli.library.functions.sorting import ranks
from bugs_cli.library.linalg.matrices import from_root, logdet
from bugs_cli.library.neighbours import MarkovField, Pairs
from bugs_cli.library.parameters import COUNT, POSITIVE, REAL, Param, Rule
from bugs_cli.library.series import draw_subset, log_subsets


def _most_chosen(p: Value, k: Value) -> int:
    n = p.shape[-1]
    return n if isinstance(k, Traced) else int(np.clip(np.nanmax(k, initial=0), 0, n))


@distribution("dsample")
class Subset(Distribution):
    """k ones among zeros, with probability in proportion to the product of their weights."""

    axes = "d"
    discrete = True
    constraint = "fixed total"
    params = (Param("p", POSITIVE, "d"), Param("k", COUNT))
    fixed_support = (0.0, 1.0)
    rules = (Rule("k cannot exceed the number of weights", lambda p, k: k <= p.shape[-1]),)
    examples = (([1.0, 3.0, 0.5, 2.0, 0.2], 2.0), ([1.0, 2.0, 3.0, 4.0], 3.0))

    def fault(self, x: Value, p: Value, k: Value) -> Fault:
        return faulty("have exactly k ones", ops.absolute(x.sum(-1) - k) > 0)

    def log_density(self, x: Value, p: Value, k: Value) -> list[Value]:
        return [xlogy(x, p), -log_subsets(log(p), k, _most_chosen(p, k))]

    def typical(self, p: Value, k: Value) -> tuple[Value, Value]:
        return where(ranks(-p) <= k[:, None], 1, 0), 0.5

    def draw(self, rng: Draws, p: Value, k: Value) -> Value:
        return draw_subset(rng, log(p), k, _most_chosen(p, k))


@distribution("dscaled.wishart")
class ScaledWishart(PositiveDefinite):
    """Huang and Wand's prior for a precision: standard deviation i is half-t with scale s[i]."""

    params = (Param("s", POSITIVE, "d"), Param("df", POSITIVE))
    examples = (([2.0, 0.5], 3.0), ([1.0, 3.0, 0.2], 2.0))

    def log_density(self, x: Value, s: Value, df: Value) -> list[Value]:
        d, each = x.shape[-1], df[:, None]
        k = each + d - 1
        scales = lgamma(0.5 * (k + 1)) + 0.5 * k * log(2 * each) - log(s) - 0.5 * math.log(math.pi)
        return [
            -0.5 * (k + 1) * log(each * diagonal(x) + 1 / (s * s)),
            0.5 * (df - 2) * logdet(x),
            scales + log_wishart_constant(k[:, 0], d),
        ]

    def typical(self, s: Value, df: Value) -> tuple[Value, Value]:
        scale = 1 / (s[:, :, None] * s[:, None, :])
        return np.eye(s.shape[-1]) * scale, scale

    def draw(self, rng: Draws, s: Value, df: Value) -> Value:
        d = s.shape[-1]
        scales = 1 / (s * sqrt(2 * df[:, None] * rng.gamma(np.full(s.shape, 0.5))))
        root = stored(scales[..., None] * bartlett_factor(rng, df + (d - 1), d), 2)
        return from_root(root)


@distribution("drw1")
class RandomWalk(Distribution):
    """A random walk at times t, with steps of precision tau."""

    axes = "n"
    constraint = "zero sum"
    params = (Param("tau", POSITIVE), Param("t", REAL, "n", fixed=True))
    rules = (Rule("the times must rise in steps of 1", lambda _, t: (np.diff(t) == 1).all(-1)),)
    examples = ((3.0, [1.0, 2.0, 3.0, 4.0, 5.0]),)

    def log_density(self, x: Value, tau: Value, t: Value) -> list[Value]:
        return [NORMAL.log_density(x[:, 1:], x[:, :-1], tau[:, None])]

    def markov_field(self, tau: Value, t: Value) -> MarkovField:
        steps = np.arange(t.shape[-1] - 1)[None]
        neighbours = Pairs(steps, steps + 1, np.ones(steps.shape))
        return MarkovField(neighbours, neighbours.totals(t.shape[-1]), tau)

    def typical(self, tau: Value, t: Value) -> tuple[Value, Value]:
        return np.zeros(t.shape), 1 / sqrt(tau[:, None])

    def draw(self, rng: Draws, tau: Value, t: Value) -> Value:
        walk = cumulative(rng.normal(t.shape))
        return (walk - ops.sum(walk)[:, None] / t.shape[-1]) / sqrt(tau[:, None])
