"""The mass matrix that NUTS learns from draws and their gradients."""

import numpy as np
from sampling.efficiency import efficiency

from bugs_cli.sampling.samplers.nuts.mass_adaptation import estimate


def test_the_metric_of_a_normal_target_is_its_covariance():
    rng = np.random.default_rng(1)
    root = np.array([[1, 0, 0], [30, 2, 0], [-0.5, 0.01, 0.002]])
    covariance, draws = root @ root.T, rng.normal(size=(40, 3)) @ root.T
    found = estimate(draws, -np.linalg.solve(covariance, draws.T).T, np.ones(3), 3)
    inner = np.eye(3) + found.directions.T * (found.variances - 1) @ found.directions
    whitened = np.linalg.solve(root, inner * np.outer(found.scales, found.scales))
    np.testing.assert_allclose(np.linalg.solve(root, whitened.T), np.eye(3), atol=0.01)


def test_draws_that_have_run_off_leave_the_metric_as_it_was():
    draws, gradients = np.random.default_rng(7).normal(size=(2, 48, 3))
    found = estimate(1e200 * draws, gradients, np.full(3, 2.0), 3)
    assert (found.scales == 2).all()
    assert not len(found.variances)


def test_nodes_of_very_different_scales_take_few_gradients():
    body = (
        "for (k in 1:5) { m[k] ~ dlogis(0, pow(10, k - 3))  y[k] ~ dlogis(m[k], pow(10, k - 3)) }"
    )
    assert efficiency(body, "m", y=np.zeros(5)).per_gradient > 0.06


def test_correlated_coefficients_take_few_gradients():
    body = """a ~ dnorm(0, 0.01)  b ~ dnorm(0, 0.01)
              for (i in 1:20) { y[i] ~ dpois(exp(a + b * (10 + i / 20))) }"""
    assert efficiency(body, "ab", y=20 + np.arange(20) % 5).per_gradient > 0.1
