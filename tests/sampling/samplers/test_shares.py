"""Conjugate beta and Dirichlet draws, with and without logarithms."""

import numpy as np
import pytest
from sampling.chains import assert_means, engine_for, sample
from scipy import stats

BETA = "p ~ dbeta(0.6, 2)  y ~ dbin(p, 5)"
DIRICHLET = "w[1:3] ~ ddirch(a[])  counts[1:3] ~ dmulti(w[], 5)  p <- w[1]"


@pytest.mark.parametrize("body", [BETA, DIRICHLET])
def test_shares_of_gamma_draws_have_the_conjugate_posterior(body):
    engine = engine_for(body, y=0, a=[0.6, 1, 1], counts=[0, 2, 3])
    levels = stats.beta.cdf(sample(engine, "p", 20_000), 0.6, 7)
    assert_means(1.0 * (levels < [0.01, 0.3, 0.7, 0.99]), [0.01, 0.3, 0.7, 0.99])


@pytest.mark.parametrize(
    "prior", ["p ~ dunif(0, 1)  q <- 1 - p", "w[1:2] ~ ddirch(a[])  p <- w[1]  q <- w[2]"]
)
def test_a_likelihood_that_makes_the_shapes_tiny_does_not_stop_the_draws(prior):
    body = f"{prior}  zero ~ dloglik(-0.999 * log(p) - 0.998 * log(q))"
    draws = sample(engine_for(body, zero=0, a=np.ones(2)), "p", 20_000)
    assert_means(1.0 * (draws > 0.5), 1 / 3)
