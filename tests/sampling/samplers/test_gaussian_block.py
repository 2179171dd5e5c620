"""The block draw of nodes that are jointly normal."""

import numpy as np
import pytest
from sampling.chains import assert_means, engine_for, sample, samplers_of
from sampling.efficiency import efficiency

RNG = np.random.default_rng(7)
X, Y = RNG.normal(size=(48, 34)), RNG.normal(size=48)


@pytest.mark.parametrize(
    ("sampler", "name"), [("auto", "normal block"), ("gibbs", "conjugate normal"), ("nuts", "NUTS")]
)
def test_a_long_regression_has_its_closed_form(sampler, name):
    body = """for (i in 1:48) { y[i] ~ dnorm(a + 2 * inprod(x[i, ], b[]), i / 100) }
              for (k in 1:34) { b[k] ~ dnorm(0.1, 4) }  a ~ dnorm(0.1, 4)"""
    engine = engine_for(body, sampler, x=X, y=Y)
    design, weights = np.column_stack([np.ones(48), 2 * X]), np.arange(1, 49) / 100
    covariance = np.linalg.inv(4 * np.eye(35) + design.T * weights @ design)
    mean = covariance @ (0.4 + design.T @ (weights * Y))
    draws = sample(engine, ["a", "b"], 10_000)
    assert samplers_of(engine, "b") == {name}
    assert_means(draws, mean)
    assert_means((draws - mean) * (draws - mean)[:, ::-1], np.diag(covariance[:, ::-1]))


def test_a_smooth_series_gets_an_independent_draw_in_each_sweep():
    body = """x[1] ~ dnorm(0, 0.01)  for (i in 2:48) { x[i] ~ dnorm(x[i - 1], 100) }
              for (i in 1:48) { y[i] ~ dnorm(x[i], 0.1) }"""
    assert efficiency(body, "x", y=Y).per_gradient > 0.6
