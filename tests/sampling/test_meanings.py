"""Bounds, cuts, cycles, tricks and the deviance mean what they should, by quadrature."""

import math

import numpy as np
import pytest
from sampling.chains import SAMPLERS, assert_means, engine_for, sample
from scipy import integrate, stats
from scipy.stats import norm

TWO = ("auto", "gibbs")


def mean_of(density, low, high):
    masses = [integrate.quad(lambda x, k=k: x**k * density(x), low, high)[0] for k in (0, 1)]
    return masses[1] / masses[0]


def through_x(m):
    """The density of y = 1.5 where x ~ N(m, 1) is above 1 and y ~ N(x, 1), before normalising."""
    return norm.pdf(1.5, m, 2**0.5) * norm.sf(1, (m + 1.5) / 2, 0.5**0.5)


# The model, y, the density of m when censored, the bounds' probability, m's range, and both means.
BOUNDED = [
    (
        "m ~ dnorm(0, 1)  x ~ dnorm(m, 1)B(1, )",
        None,
        lambda m: norm.pdf(m) * norm.sf(1, m),
        lambda m: norm.sf(1, m),
        (-8, 8),
        (0.92, 0.0),
    ),
    (
        "m ~ dunif(-1, 2)  y ~ dnorm(m, 1)B(1, )",
        1.5,
        lambda m: norm.pdf(1.5, m),
        lambda m: norm.sf(1, m),
        (-1, 2),
        (1.01, 0.38),
    ),
    (
        "m ~ dunif(-1, 2)  x ~ dnorm(m, 1)B(1, )  y ~ dnorm(x, 1)",
        1.5,
        through_x,
        lambda m: norm.sf(1, m),
        (-1, 2),
        (1.07, 0.43),
    ),
    (
        "m ~ dunif(-2, 2)  x ~ dnorm(0, 1)B(m, )  y ~ dnorm(x, 1)",
        0.0,
        lambda m: norm.sf(m * 2**0.5),
        norm.sf,
        (-2, 2),
        (-0.87, -0.45),
    ),
]


@pytest.mark.parametrize("sampler", TWO)
@pytest.mark.parametrize("form", "ICT")
@pytest.mark.parametrize("case", BOUNDED, ids=lambda case: case[0])
def test_censoring_and_truncation_differ(case, form, sampler):
    body, y, density, mass, ends, rounded = case
    truth = mean_of((lambda m: density(m) / mass(m)) if form == "T" else density, *ends)
    assert truth == pytest.approx(rounded[form == "T"], abs=0.03)
    data = {} if y is None else {"y": y}
    engine = engine_for(body.replace("B(", f"{form}("), sampler, (), "winbugs", **data)
    assert_means(sample(engine, "m"), truth)


@pytest.mark.parametrize("form", "ICT")
def test_bounds_on_counts_are_inclusive(form):
    engine = engine_for(f"x ~ dpois(2){form}(1, 3)", dialect="winbugs")
    assert_means(sample(engine, "x"), 1.875)


@pytest.mark.parametrize("sampler", TWO)
@pytest.mark.parametrize("form", "IT")
def test_bounds_may_order_two_nodes(form, sampler):
    body = f"a ~ dnorm(0, 1){form}(, b)  b ~ dnorm(0, 1){form}(a, )"
    draws = sample(engine_for(body, sampler, (), "winbugs"), "ab")
    assert_means(draws, np.array([-1, 1]) / math.sqrt(math.pi))


def test_dinterval_censors_and_the_jags_i_truncates():
    engine = engine_for("m ~ dnorm(0, 1)  x ~ dnorm(m, 1)  k ~ dinterval(x, 1)", k=1)
    assert_means(sample(engine, "m"), mean_of(BOUNDED[0][2], -8, 8))
    engine = engine_for(BOUNDED[3][0].replace("B(", "I("), dialect="jags", y=0)
    assert_means(sample(engine, "m"), mean_of(lambda m: norm.sf(m * 2**0.5) / norm.sf(m), -2, 2))


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_nothing_flows_back_through_a_cut(sampler):
    body = """a ~ dnorm(0, 1)  y ~ dnorm(a, 1)  c <- cut(a)
              b ~ dnorm(0, 1)  y2 ~ dnorm(b + c, 1)"""
    draws = sample(engine_for(body, sampler, y=2, y2=9), "ab", 40_000)
    assert_means(np.column_stack([draws, draws[:, 0] ** 2]), [1, 4, 1.5])


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_on_a_cycle_each_distribution_is_its_nodes_conditional(sampler):
    body = "a ~ dnorm(0.5 * b, 1)  b ~ dnorm(0.5 * a, 1)  y ~ dnorm(a, 1)"
    covariance = np.linalg.inv([[2, -0.5], [-0.5, 1]])
    mean = covariance @ [3, 0]
    draws = sample(engine_for(body, sampler, (), "winbugs", y=3), "ab", 40_000)
    assert_means(np.hstack([draws, draws**2]), np.hstack([mean, np.diag(covariance) + mean**2]))


def test_uniforms_that_bound_each_other_are_order_statistics():
    body = "x[1] ~ dunif(0, x[2])  x[2] ~ dunif(x[1], x[3])  x[3] ~ dunif(x[2], 1)"
    assert_means(sample(engine_for(body, dialect="winbugs"), "x"), [0.25, 0.5, 0.75])


@pytest.mark.parametrize("sampler", TWO)
@pytest.mark.parametrize(
    "trick",
    ["zero ~ dpois(1000 - l)", "one ~ dbern(exp(l) / 1000)", "zero ~ dloglik(l)"],
)
def test_tricks_give_a_likelihood_of_ones_own(trick, sampler):
    body = f"r ~ dgamma(2, 1)  l <- 3 * log(r) - 4 * r  {trick}"
    draws = sample(engine_for(body, sampler, zero=0, one=1), "r")
    assert_means(np.hstack([draws, draws**2]), [1, 1.2])


@pytest.mark.parametrize("sampler", TWO)
def test_the_deviance_is_of_the_data_and_of_censoring_given_each_draw(sampler):
    body = """m ~ dnorm(0, 1)  z ~ dbern(0.5)  t ~ dnorm(m, 1)I(2, )  new ~ dnorm(m, 1)
              for (i in 1:2) { y[i] ~ dpois(exp(m) + z) }  w ~ dnorm(m, 4)T(0, )"""
    engine = engine_for(body, sampler, (), "winbugs", y=[2, 5], w=0.5)
    m, z, deviance = sample(engine, ["m", "z", "deviance"], 200).T
    counts = stats.poisson.logpmf([[2], [5]], np.exp(m) + z).sum(0)
    expected = counts + norm.logsf(2, m) + norm.logpdf(0.5, m, 0.5) - norm.logsf(0, m, 0.5)
    assert deviance == pytest.approx(-2 * expected)


@pytest.mark.parametrize("sampler", TWO)
def test_dinterval_limits_a_sum_of_indicators(sampler):
    body = """for (i in 1:6) { z[i] ~ dbern(0.3)  y[i] ~ dnorm(z[i], 1) }
              k ~ dinterval(sum(z[]), 2)"""
    y, states = np.linspace(-1, 2, 6), np.indices([2] * 6).reshape(6, -1).T
    weights = (stats.bernoulli.pmf(states, 0.3) * norm.pdf(y, states)).prod(1) * (states.sum(1) > 2)
    draws = sample(engine_for(body, sampler, y=y, k=1), "z")
    assert_means(draws, np.average(states, axis=0, weights=weights))
