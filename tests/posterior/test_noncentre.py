"""Non-centring: what distributions state about themselves for it, and what the warm-up learns."""

import numpy as np
import pytest
from sampling.chains import engine_for, start
from scipy import special, stats

from bugs_cli.library.distributions import continuous
from bugs_cli.posterior.transforms.noncentre import NonCentring


@pytest.mark.parametrize(
    ("family", "rest"),
    [
        (continuous.Normal, ()),
        (continuous.Student, (4.0,)),
        (continuous.Laplace, ()),
        (continuous.Logistic, ()),
    ],
)
def test_a_location_scale_family_is_standardised_exactly(family, rest):
    distribution, z = family(), np.linspace(-3, 3, 7)

    def density_of_z(mu, tau):
        params = [np.full(7, value) for value in (mu, tau, *rest)]
        location, precision = distribution.location_and_precision(*params)
        sd = precision**-0.5
        return distribution.log_density(location + sd * z, *params) + np.log(sd)

    assert distribution.location_scale
    assert density_of_z(-2.0, 9.0) == pytest.approx(density_of_z(0.0, 1.0))


@pytest.mark.parametrize(
    ("family", "truth", "to_line"),
    [
        (continuous.Gamma, stats.gamma(40, scale=1 / 90), np.log),
        (continuous.Beta, stats.beta(40, 90), special.logit),
    ],
)
def test_large_shapes_give_nearly_the_moments_on_the_line(family, truth, to_line):
    mean = truth.expect(to_line)
    variance = truth.expect(lambda x: (to_line(x) - mean) ** 2)
    location, precision = family().location_and_precision(np.array(40.0), np.array(90.0))
    assert (location, 1 / precision) == pytest.approx((mean, variance), rel=0.02)


@pytest.mark.parametrize("a", [1e-4, 0.1, 1.0, 30.0])
def test_log_moments_hold_for_tiny_shapes_too(a):
    params = np.array(a), np.array(5.0)
    of_gamma = special.digamma(a) - np.log(5), special.polygamma(1, a)
    of_beta = special.digamma(a) - special.digamma(5), special.polygamma(1, [a, 5]).sum()
    np.testing.assert_allclose(continuous.Gamma().log_moments(*params), of_gamma, rtol=0.02)
    np.testing.assert_allclose(continuous.Beta().log_moments(*params), of_beta, rtol=0.02)


def test_the_information_of_the_data_is_learnt_even_under_a_tight_prior(monkeypatch):
    made, tune = set(), NonCentring.tune
    monkeypatch.setattr(NonCentring, "tune", lambda *args: (made.add(args[0]), tune(*args)))
    body = """m ~ dnorm(0, 1)  tau ~ dgamma(20, 0.05)
              for (i in 1:16) { u[i] ~ dnorm(m, tau)  y[i] ~ dnorm(u[i], 1) }"""
    chain = start(engine_for(body, "nuts", y=np.linspace(-1, 1, 16)))
    chain.advance(400)
    (noncentring,) = made
    assert np.median(abs(chain.memory[noncentring.information] - 1)) < 0.05
