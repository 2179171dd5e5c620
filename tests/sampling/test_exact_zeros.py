"""Rates, probabilities and doses of exactly 0 or 1, against enumeration and quadrature."""

import itertools

import numpy as np
import pytest
from sampling.chains import assert_means, engine_for, sample
from scipy.stats import bernoulli, binom, hypergeom, nbinom, norm, poisson

from bugs_cli.jit.ir.expressions import select
from bugs_cli.jit.ir.primitives import PRIMITIVES

GRID = (np.arange(400) + 0.5) / 400


def exact_means(density, *ranges):
    points = np.meshgrid(*ranges, indexing="ij")
    weights = np.nan_to_num(density(*points))
    return [(weights * values).sum() / weights.sum() for values in points]


# The model, its data, the nodes, their ranges and their joint density.
COUNTS = {
    "a rate that is switched off": (
        "z ~ dbern(0.4)  n ~ dpois(3 * z)  y ~ dbin(0.3, n)",
        {"y": 0},
        "zn",
        (range(2), range(40)),
        lambda z, n: bernoulli.pmf(z, 0.4) * poisson.pmf(n, 3 * z) * binom.pmf(0, n, 0.3),
    ),
    "probabilities of 0 and 1 in the data": (
        "for (i in 1:4) { k[i] ~ dbin(q[i], m[i])  y[i] ~ dnorm(k[i], 0.5) }",
        {"q": [0, 1, 0.3, 0.5], "m": [2, 30, 3, 0], "y": [1, 27, 2, 1]},
        "k",
        ([0], [30], range(4), [0]),
        lambda a, b, c, d: binom.pmf(c, 3, 0.3) * norm.pdf(2, c, 2**0.5),
    ),
    "a probability that is switched to 1": (
        "z ~ dbern(0.5)  n ~ dpois(3)  y ~ dbin(1 - 0.5 * z, n)",
        {"y": 2},
        "zn",
        (range(2), range(40)),
        lambda z, n: poisson.pmf(n, 3) * binom.pmf(2, n, 1 - 0.5 * z),
    ),
    "a large rate that is switched off": (
        "z ~ dbern(0.5)  n ~ dpois(40 * z)  y ~ dbin(0.02, n)",
        {"y": 0},
        "zn",
        (range(2), range(120)),
        lambda z, n: poisson.pmf(n, 40 * z) * binom.pmf(0, n, 0.02),
    ),
    "a count that must equal its latent total": (
        "n ~ dpois(5)  k ~ dbin(1, n)  y ~ dbin(0.5, k)",
        {"y": 2},
        "n",
        (range(50),),
        lambda n: poisson.pmf(n, 5) * binom.pmf(2, n, 0.5),
    ),
    "an indicator as a probability": (
        "z ~ dbern(0.5)  k ~ dbern(z)  y ~ dpois(2 * k + 1)",
        {"y": 3},
        "z",
        (range(2),),
        lambda z: poisson.pmf(3, 2 * z + 1),
    ),
    "a chain-binomial epidemic": (
        """a ~ dbin(0.3, 4)  b ~ dbin(1 - pow(1 - p, a), 4 - a)  p ~ dunif(0, 1)
        y ~ dbin(0.4, a + b)""",
        {"y": 0},
        "abp",
        (range(5), range(5), GRID),
        lambda a, b, p: (
            binom.pmf(a, 4, 0.3) * binom.pmf(b, 4 - a, 1 - (1 - p) ** a) * binom.pmf(0, a + b, 0.4)
        ),
    ),
    "a negative binomial with no parents": (
        "a ~ dpois(1)  b ~ dnegbin(0.6, a)  y ~ dpois(b + 0.5)",
        {"y": 1},
        "ab",
        (range(20), range(40)),
        lambda a, b: (
            poisson.pmf(a, 1)
            * np.where(a == 0, b == 0, nbinom.pmf(b, a, 0.6))
            * poisson.pmf(1, b + 0.5)
        ),
    ),
    "a negative binomial with mean 0": (
        "z ~ dbern(0.5)  b ~ dnegbin(2 / (2 + 3 * z), 2)  y ~ dpois(b + 0.5)",
        {"y": 1},
        "zb",
        (range(2), range(60)),
        lambda z, b: nbinom.pmf(b, 2, 2 / (2 + 3 * z)) * poisson.pmf(1, b + 0.5),
    ),
    "categories that cannot follow each other": (
        "a ~ dcat(w[1, ])  b ~ dcat(w[a, ])  y ~ dnorm(b, 1)",
        {"w": [[1, 1, 0], [0, 1, 3], [0, 0, 1]], "y": 2.5},
        "ab",
        (range(1, 4), range(1, 4)),
        lambda a, b: (
            (a < 3) * np.array([[2, 2, 0], [0, 1, 3], [0, 0, 4]])[a - 1, b - 1] * norm.pdf(2.5, b)
        ),
    ),
    "an urn that may be empty": (
        "a ~ dbin(0.3, 3)  b ~ dhyper(a, 4, 2, 1)  y ~ dpois(b + 0.5)",
        {"y": 1},
        "ab",
        (range(4), range(3)),
        lambda a, b: binom.pmf(a, 3, 0.3) * hypergeom.pmf(b, a + 4, a, 2) * poisson.pmf(1, b + 0.5),
    ),
    "a sample of none from a population that may be gone": (
        """for (k in 1:2) { a[k] ~ dpois(1) }
        for (i in 1:2) { w[i, 1] <- a[1] + i - 1  w[i, 2] <- a[2]
                         y[i, 1:2] ~ dmulti(w[i, ], i - 1) }""",
        {"y": [[0, 0], [1, 0]]},
        "a",
        (range(20), range(20)),
        lambda a, b: poisson.pmf(a, 1) * poisson.pmf(b, 1) * (a + 1) / (a + 1 + b),
    ),
    "a share of nothing, which is undefined": (
        "a ~ dbin(0.3, 2)  b ~ dbin(0.3, 2)  y ~ dnorm(a / (a + b), 1)",
        {"y": 0},
        "ab",
        (range(3), range(3)),
        lambda a, b: (
            (a + b > 0) * binom.pmf([a, b], 2, 0.3).prod(0) * norm.pdf(a / np.maximum(a + b, 1))
        ),
    ),
    "a count times its logarithm": (
        "n ~ dpois(1)  y ~ dnorm(n * log(n), 1)",
        {"y": 1},
        "n",
        (range(30),),
        lambda n: poisson.pmf(n, 1) * norm.pdf(1, n * np.log(np.maximum(n, 1))),
    ),
    "a class that cannot give the count": (
        """p ~ dunif(0, 1)
        for (i in 1:2) { z[i] ~ dbern(0.6)  y[i] ~ dpois(z[i] * pow(z[i] * (p + 1), p)) }""",
        {"y": [0, 3]},
        "pz",
        (GRID, range(2), range(2)),
        lambda p, a, b: (
            bernoulli.pmf(a, 0.6)
            * poisson.pmf(0, a * (p + 1) ** p)
            * poisson.pmf(3, b * (p + 1) ** p)
        ),
    ),
}


def _cases():
    for name, (body, *_) in COUNTS.items():
        has_continuous = "dunif" in body
        samplers = ("auto", "gibbs", "metropolis", "nuts") if has_continuous else ("auto",)
        yield from itertools.product([name], samplers)


@pytest.mark.parametrize(("name", "sampler"), list(_cases()))
def test_latent_counts_may_be_certain(name, sampler):
    body, data, names, ranges, density = COUNTS[name]
    engine = engine_for(body, sampler, (), "jags", **data)
    assert_means(sample(engine, names), exact_means(density, *ranges))


def test_a_placebo_arm_leaves_shallow_curves_open():
    dose, y = np.array([0, 0.5, 2]), np.array([0.1, 0.9, 1.2])
    body = """h ~ dunif(0, 2)  e ~ dunif(0.5, 1.5)
    for (i in 1:3) { y[i] ~ dnorm(pow(dose[i] / e, h), 4) }"""

    def density(h, e):
        return norm.pdf(y, (dose / e[..., None]) ** h[..., None], 0.5).prod(-1)

    draws = sample(engine_for(body, "nuts", dose=dose, y=y), "he", 5000)
    assert_means(draws, exact_means(density, 2 * GRID, 0.5 + GRID))


def test_a_gradient_that_fails_does_not_change_the_posterior(monkeypatch):
    broken = PRIMITIVES["tanh"]._replace(partials=lambda r, x: [select(x < 0, np.nan, 1 - r * r)])
    monkeypatch.setitem(PRIMITIVES, "tanh", broken)
    engine = engine_for("m ~ dnorm(0, 1)  y ~ dnorm(tanh(m), 1)", "nuts", y=0.3)
    truth = exact_means(lambda m: norm.pdf(m) * norm.pdf(0.3, np.tanh(m)), 16 * GRID - 8)
    assert_means(sample(engine, "m"), truth)
