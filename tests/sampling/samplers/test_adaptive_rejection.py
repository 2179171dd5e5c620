"""Adaptive rejection: which conditionals get it, and that its draws are exact and independent."""

import numpy as np
import pytest
from sampling.chains import LIMIT, assert_means, engine_for, sample, samplers_of, start
from scipy import stats

from bugs_cli.errors import BugsError
from bugs_cli.sampling.samplers import single_site

ARS = {"adaptive rejection"}
SOFT = "x ~ dnorm(0, 1)  "


@pytest.mark.parametrize(
    ("body", "concave"),
    [
        (SOFT + "y ~ dbern(ilogit(1 - 2 * x))", True),
        (SOFT + "cloglog(p) <- x  y ~ dbin(p, 3)", True),
        (SOFT + "y ~ dweib(2, exp(x))", True),
        (SOFT + "y ~ dlogis(x, 2)", True),
        (SOFT + "for (i in 1:50) { v[i] <- x / i }  y ~ dpois(exp(sum(v[])))", True),
        (SOFT + "v[1] <- x  for (i in 2:20) { v[i] <- v[i - 1] + x }  y ~ dlogis(v[20], 1)", True),
        ("x ~ dexp(1)  y ~ dgamma(x, 2)", True),
        ("x ~ dexp(1)  y ~ dweib(x, 2)", True),
        ("x ~ dexp(1)  y ~ dpois(x + 1)", True),
        (SOFT + "y ~ dt(x, 1, 3)", False),
        (SOFT + "y ~ dnorm(x * x, 1)", False),
        (SOFT + "y ~ dnorm(abs(x), 1)", False),
        (SOFT + "y ~ dnorm(exp(x), 1)", False),
        (SOFT + "y ~ dpois(1 + exp(x))", False),
        (SOFT + "y ~ dbern(0.2 + 0.7 * ilogit(x))", False),
        (SOFT + "y ~ dnorm(step(x), 1)", False),
        (SOFT + "c ~ dnorm(0, 1)  y ~ dloglik(c * abs(x))", False),
        (
            SOFT + "v[1] <- x  for (i in 2:20) { v[i] <- -abs(v[i - 1]) }  y ~ dlogis(v[20], 1)",
            False,
        ),
        ("x ~ dgamma(0.5, 1)  y ~ dnorm(x, 1)", False),
        ("x ~ dunif(0, 9)  y ~ dnorm(0, pow(x, -2))", False),
        ("x ~ dunif(0, 9)  y ~ dunif(0, x)", False),
    ],
)
def test_only_what_is_proved_log_concave_is_rejection_sampled(body, concave):
    assert (
        samplers_of(engine_for(body, "gibbs", y=2 if "weib" in body else 1), "x") == ARS
    ) == concave


def log_gamma(shape, scale=1.0, shift=0.0):
    """x is the log of a gamma variable, scaled and shifted."""
    z = f"(x - {shift}) / {scale}"
    return f"x ~ dflat()  y ~ dloglik({shape} * {z} - exp({z}))", stats.loggamma(
        shape, shift, scale
    )


EXACT = [
    log_gamma(3),
    log_gamma(0.02),
    log_gamma(1e6),
    log_gamma(2, 1e-7),
    log_gamma(2, 1e7),
    log_gamma(2, 0.01, 5),
    log_gamma(2, 300, 1e5),
    ("x ~ ddexp(0, 1)  y ~ dloglik(1e-12 * x)", stats.laplace()),
    ("x ~ dunif(2, 900)  y ~ dloglik(1e-12 * x)", stats.uniform(2, 898)),
    ("x ~ dunif(0, 5)  y ~ dloglik(-1000 * x)", stats.truncexpon(5000, scale=0.001)),
    ("x ~ dnorm(0, 1)T(6, )  y ~ dloglik(1e-12 * x)", stats.truncnorm(6, np.inf)),
    ("x ~ dnorm(0, 1)  y ~ dloglik(log(x))", stats.rayleigh()),
]


@pytest.mark.parametrize(("body", "truth"), EXACT)
def test_draws_are_exact_and_independent(body, truth):
    engine = engine_for(body, "gibbs", y=1)
    assert samplers_of(engine, "x") == ARS
    draws = sample(engine, ["x"], 40_000, burnin=0)[:, 0]
    assert stats.kstest(draws, truth.cdf).pvalue > 1e-6
    levels = truth.cdf(draws)
    for series in (levels, abs(levels - 0.5)):
        assert abs(np.corrcoef(series[1:], series[:-1])[0, 1]) < LIMIT / np.sqrt(len(draws))


def test_a_count_of_zero_still_bounds_a_vague_node_that_is_far_below():
    engine = engine_for("x ~ dnorm(0, 1.0E-6)  y ~ dpois(exp(x))", "gibbs", y=0)
    draws = sample(engine, ["x"])
    assert draws.max() < 4
    assert_means(draws, -stats.halfnorm.mean(scale=1000), slack=1)


def test_a_density_that_belies_its_proof_is_still_sampled(monkeypatch):
    monkeypatch.setattr(single_site, "is_log_concave", lambda conditional: True)
    engine = engine_for(
        "x ~ dnorm(0, 1)  y ~ dloglik(sin(40 * x) - log(step(2 - x)))", "gibbs", y=1
    )
    assert samplers_of(engine, "x") == ARS
    assert len(np.unique(sample(engine, ["x"], 2000))) == 2000


def test_an_improper_conditional_is_reported():
    chain = start(engine_for("x ~ dflat()\n y ~ dbern(ilogit(x))", "gibbs", y=1))
    with pytest.raises(BugsError, match=r"x cannot be sampled at iteration 1 .* improper"):
        chain.advance(5)
