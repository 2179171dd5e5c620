"""Neither the origin nor the unit of the data changes the posterior."""

from fractions import Fraction

import numpy as np
import pytest
from sampling.chains import assert_means, engine_for, sample, samplers_of

NOISE = np.random.default_rng(3).normal(size=24).round(2)
YEARS = np.arange(1991.0, 2015)


def assert_normal(draws, mean, sd):
    z = (draws - mean) / sd
    assert_means(np.column_stack([z, z * z]), np.repeat([0, 1], z.shape[1]))


@pytest.mark.parametrize("sampler", ["auto", "gibbs", "metropolis"])
@pytest.mark.parametrize(
    ("prior", "mean"),
    [
        ("dunif(0, 1.0E11)", "m"),
        ("dgamma(1, 1.0E-10)", "m"),
        ("dunif(0, 1.0E6)", "m * m"),
        ("dnorm(23, 1)", "exp(m)"),
    ],
)
def test_a_location_far_from_zero(prior, mean, sampler):
    body = f"for (i in 1:24) {{ y[i] ~ dnorm(mu, 1) }}\n m ~ {prior}\n mu <- {mean}"
    draws = sample(engine_for(body, sampler, y=1e10 + NOISE), ["mu"], 5000, burnin=1000)
    assert_normal(draws - 1e10, NOISE.mean(), 24**-0.5)


def exact_regression(design, y, prior):
    """The posterior's mean and sd for a unit precision, by elimination in exact fractions."""
    x = np.vectorize(Fraction)(design)
    eye = np.eye(x.shape[1], dtype=int).astype(object)
    table = np.column_stack([x.T @ x + eye * np.vectorize(Fraction)(prior), eye])
    for k in range(len(table)):
        row = table[k] / table[k, k]
        table = table - np.outer(table[:, k], row)
        table[k] = row
    covariance = table[:, len(table) :]
    mean = covariance @ x.T @ np.vectorize(Fraction)(y)
    return mean.astype(float), np.sqrt(np.diag(covariance).astype(float))


@pytest.mark.parametrize(("degree", "prior"), [(2, 0), (3, 0), (4, 0), (3, 1e-12)])
def test_a_polynomial_in_calendar_years(degree, prior):
    design = YEARS[:, None] ** np.arange(degree + 1)
    body = f"""for (i in 1:24) {{ y[i] ~ dnorm(inprod(b, x[i,]), 1) }}
        for (k in 1:{degree + 1}) {{ b[k] ~ {f"dnorm(0, {prior:.1E})" if prior else "dflat()"} }}"""
    engine = engine_for(body, x=design, y=NOISE)
    assert samplers_of(engine, "b") == {"normal block"}
    assert_normal(sample(engine, ["b"], 4000), *exact_regression(design, NOISE, prior))


def test_slopes_on_julian_dates_for_each_group_beside_random_effects():
    night, star, date = np.arange(24) // 6, np.arange(24) % 3, 2460000 + np.arange(24) / 100
    body = """for (i in 1:24) {
            y[i] ~ dnorm(a[star[i]] + b[star[i]] * date[i] + u[night[i]], 1) }
        for (k in 1:3) { a[k] ~ dflat()  b[k] ~ dflat() }
        for (k in 1:4) { u[k] ~ dnorm(0, 4) }"""
    engine = engine_for(body, y=NOISE, date=date, star=star + 1, night=night + 1)
    design = np.hstack([np.eye(3)[star], np.eye(3)[star] * date[:, None], np.eye(4)[night]])
    truth = exact_regression(design, NOISE, np.repeat([0.0, 4.0], [6, 4]))
    assert_normal(sample(engine, ["a", "b", "u"], 4000), *truth)


def test_a_random_walk_whose_steps_are_tiny_still_finds_its_level():
    body = """x[1] ~ dflat()
        for (i in 2:24) { x[i] ~ dnorm(x[i - 1], 1.0E18) }
        for (i in 1:24) { y[i] ~ dnorm(x[i], 1) }"""
    assert_normal(sample(engine_for(body, y=NOISE), ["x"], 4000), NOISE.mean(), 24**-0.5)


def test_coefficients_that_only_a_vague_prior_tells_apart():
    body = """for (i in 1:24) { y[i] ~ dnorm(a + b, 1.0E6) }
        a ~ dnorm(0, 1.0E-10)  b ~ dnorm(0, 1.0E-10)  s <- a + b"""
    draws = sample(engine_for(body, y=NOISE), ["a", "s"], 4000)
    assert_normal(draws, NOISE.mean() * np.array([0.5, 1]), np.sqrt([0.5e10, 1e-6 / 24]))
