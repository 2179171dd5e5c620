"""The conditionals of many nodes are evaluated together, and from sufficient statistics."""

import numpy as np
from sampling.efficiency import efficiency


def test_independent_effects_share_their_passes_over_the_data():
    body = """for (i in 1:200) {
                u[i] ~ dt(0, 1, 4)  for (j in 1:3) { y[i, j] ~ dt(u[i] + j, 1, 4) }
              }"""
    y = np.random.default_rng(1).normal(size=(200, 3))
    assert efficiency(body, "u", "gibbs", 1000, 100, y=y).per_density > 0.02


def test_a_slice_on_sufficient_statistics_reads_the_data_only_once():
    body = """s ~ dunif(0, 10)  m ~ dnorm(0, 1)
              for (i in 1:2000) { y[i] ~ dnorm(m * x[i], pow(s, -2)) }"""
    x, y = np.random.default_rng(1).normal(size=(2, 2000))
    assert efficiency(body, "s", "gibbs", x=x, y=y).per_density > 0.2
