"""The move along the ridge of a product of unknowns."""

import numpy as np
import pytest
from sampling.chains import assert_means, engine_for, sample, samplers_of
from sampling.efficiency import efficiency
from scipy import stats


def test_both_branches_of_a_long_ridge_get_their_share():
    body = "a ~ dnorm(0, 0.001)  b ~ dnorm(0, 0.001)  w ~ dnorm(a, 1)  y ~ dnorm(a * b, 1)"
    a = np.linspace(-6, 10, 160_001)
    variance = 1 + 1000 * a * a  # of y, with b integrated out
    weights = stats.norm.pdf(a, 0, 1000**0.5) * stats.norm.pdf(2.5, a)
    weights *= stats.norm.pdf(3, 0, variance**0.5)
    b = 3000 * a / variance
    expected = np.array([a, b, a < 0, b * b + 1000 / variance]) @ weights / weights.sum()
    first, second = sample(engine_for(body, w=2.5, y=3), ["a", "b"]).T
    assert_means(np.column_stack([first, second, first < 0, second * second]), expected)


@pytest.mark.parametrize("mean", ["a * (b - j)", "a * (a + b)", "a * exp(b)", "a * c", "a * d"])
def test_a_product_without_a_finite_ridge_gets_no_move_along_it(mean):
    body = f"""a ~ dnorm(0, 1)  b ~ dnorm(0, 1)  c ~ dexp(1)  d ~ dflat()
               for (j in 1:2) {{ y[j] ~ dpois(exp({mean})) }}"""
    assert samplers_of(engine_for(body, y=[1, 2]), "a") == {"NUTS"}


def test_a_chain_travels_quickly_between_the_branches_of_a_ridge():
    body = "a ~ dnorm(0, 0.01)  b ~ dnorm(0, 0.01)  y ~ dnorm(a * b, 4)"
    assert efficiency(body, "ab", y=3).per_sweep > 0.2
