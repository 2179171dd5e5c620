"""Neither the origin nor the unit of the data changes the posterior."""

from fractions import Fraction

import numpy as np
import pytest
from sampling.chains import assert_alike, assert_means, engine_for, sample, samplers_of, start
from scipy import special, stats

from bugs_cli.posterior.evaluate import LogDensity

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


@pytest.mark.parametrize(("degree", "lost"), [(3, False), (7, True)])
def test_a_design_beyond_the_digits_of_a_double_is_named(degree, lost):
    body = f"""for (i in 1:24) {{ y[i] ~ dnorm(inprod(b, x[i,]), 1) }}
        for (k in 1:{degree + 1}) {{ b[k] ~ dflat() }}"""
    chain = start(engine_for(body, x=YEARS[:, None] ** np.arange(degree + 1), y=NOISE))
    chain.end_adaptation()
    chain.advance(300)
    assert ["tell b[" in notice.message for notice in chain.notices] == [True] * lost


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


@pytest.mark.parametrize("sampler", ["auto", "gibbs"])
@pytest.mark.parametrize(("origin", "unit"), [(1e11, 1), (0, 1e-15), (0, 1e15), (1e18, 1e9)])
def test_a_shift_and_scale_of_the_data_changes_nothing(origin, unit, sampler):
    body = """for (i in 1:24) { y[i] ~ dt(a[g[i]], 1 / (sigma * sigma), 4) }
        for (k in 1:4) { a[k] ~ dnorm(m, 1 / (spread * spread)) }
        m ~ dnorm(origin, 0.1 / (unit * unit))
        sigma ~ dunif(0, 5 * unit)  spread ~ dunif(0.3 * unit, 2 * unit)"""

    def standardised(origin, unit, seed):
        data = {"y": origin + unit * NOISE, "g": np.arange(24) % 4 + 1}
        engine = engine_for(body, sampler, origin=origin, unit=unit, **data)
        draws = sample(engine, ["m", "sigma", "spread"], 3000, seed, burnin=1000)
        return (draws - [origin, 0, 0]) / unit

    assert_alike(standardised(origin, unit, 1), standardised(0, 1, 2))


@pytest.mark.parametrize("effects", [0, 60])
def test_nuts_follows_the_ridge_of_a_quartic_in_years(effects):
    body = """for (i in 1:120) { y[i] ~ dpois(exp(inprod(b, x[i,]) + e[i])) }
        for (k in 1:5) { b[k] ~ dflat() }
        for (k in 1:60) { u[k] ~ dnorm(0, 25) }
        for (i in 1:120) { e[i] <- %s }"""
    body %= "u[g[i]]" if effects else "0"
    rng = np.random.default_rng(1)
    data = {"y": rng.poisson(9, 120), "g": rng.permutation(120) % 60 + 1}

    def leading(years):
        engine = engine_for(body, x=np.tile(years, 5)[:, None] ** np.arange(5), **data)
        return sample(engine, ["b"], 2000, burnin=1000)[:, 4:] * 1e5

    assert_alike(leading(YEARS), leading(YEARS - 2000))


def test_random_intercepts_beside_a_slope_on_julian_dates():
    body = """for (i in 1:120) { y[i] ~ dpois(exp(a[g[i]] + b * date[i])) }
        for (k in 1:12) { a[k] ~ dnorm(m, tau) }
        m ~ dflat()  b ~ dflat()  tau ~ dgamma(2, 1)"""
    rng = np.random.default_rng(2)
    data = {"y": rng.poisson(4, 120), "g": rng.permutation(120) % 12 + 1}

    def draws(first):
        engine = engine_for(body, date=first + np.arange(120) % 30, **data)
        return sample(engine, ["b", "tau"], 2000, burnin=1000)

    assert_alike(draws(2_460_000), draws(-15))


@pytest.mark.parametrize("sampler", ["nuts", "gibbs"])
def test_bounds_that_stand_for_infinity(sampler):
    body = """for (k in 1:6) { m[k] ~ dflat() T(low[k], high[k])  y[k] ~ dlogis(m[k], 1) }"""
    low = np.array([-1e30, -1e20, -1e20, -np.inf, -1e300, 0])
    high = np.array([np.inf, 1e30, 0, 1e15, -1, 1e20])
    engine = engine_for(body, sampler, low=low, high=high, y=np.zeros(6))
    share = special.expit(sample(engine, ["m"], 4000))
    assert_means(share, (special.expit(low) + special.expit(high)) / 2)


@pytest.mark.parametrize("sampler", ["nuts", "metropolis"])
def test_far_bounds_still_hold_where_they_are_reached(sampler):
    body = """m[1] ~ dunif(-1.0E9, 3.0E9)  m[2] ~ dnorm(0, 1.0E-18) T(-1.0E9,)
        m[3] ~ dunif(-2.0E9, 1)  y ~ dnorm(sum(m), 1.0E-40)"""
    draws = sample(engine_for(body, sampler, y=0), ["m"], 10_000, burnin=1000) / 1e9
    assert_means(draws, [1, stats.truncnorm.mean(-1, np.inf), -1])


@pytest.mark.parametrize("chance", ["r / (r + mu)", "1 / (1 + mu / r)", "1 - mu / (mu + r)"])
def test_a_negative_binomial_of_huge_size_is_a_poisson(chance):
    body = f"""for (i in 1:4) {{ y[i] ~ dnegbin({chance}, r) }}
        mu ~ dgamma(2, 1)  r <- exp(size)  size ~ dunif(25, 60)"""
    assert_means(sample(engine_for(body, y=[3, 0, 5, 2]), ["mu", "size"], 4000), [12 / 5, 42.5])


def test_a_truncated_density_that_has_lost_its_digits_is_no_mode():
    body = "m ~ dflat(); t ~ dflat(); y ~ dnorm(m, t) T(0, )"
    engine = engine_for(body, y=1.5)
    cells = np.concatenate([engine.graph.variables[name].cells.ravel() for name in "mt"])
    far = np.column_stack([-np.logspace(8, 40, 200), np.logspace(0, 200, 200)])
    found = LogDensity(engine.factors, cells)(np.vstack([[-3, 1], far]))
    assert found[0] == pytest.approx(stats.truncnorm.logpdf(1.5, 3, np.inf, -3))
    assert (found[1:] < -1e6).all()
