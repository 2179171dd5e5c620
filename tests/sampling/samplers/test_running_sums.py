"""Single-site updates of the terms of a long sum."""

import numpy as np
from sampling.chains import (
    assert_means,
    engine_for,
    sample,
)
from sampling.efficiency import efficiency
from scipy import stats


def test_indicators_in_a_long_sum_have_their_closed_form():
    body = "for (k in 1:40) { z[k] ~ dbern(0.3) }  n <- sum(z[])  y ~ dnorm(n, 0.2)"
    counts = np.arange(41)
    weights = stats.binom.pmf(counts, 40, 0.3) * stats.norm.pdf(20, counts, 5**0.5)
    assert_means(sample(engine_for(body, y=20), ["n"]), weights @ counts / weights.sum())


def test_a_sweep_over_a_long_regression_takes_a_few_passes_over_the_data():
    rng = np.random.default_rng(1)
    body = """for (i in 1:200) { y[i] ~ dnorm(inprod(x[i, ], b[]), 1) }
              for (k in 1:40) { b[k] ~ dnorm(0, 1) }"""
    data = {"x": rng.normal(size=(200, 40)), "y": rng.normal(size=200)}
    assert efficiency(body, "b", "gibbs", 1000, 10, **data).per_density > 0.02
