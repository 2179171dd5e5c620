"""The non-centred update of the scale of normal effects."""

import numpy as np
from sampling.efficiency import efficiency


def test_the_scale_of_effects_with_little_data_mixes_well():
    body = """s ~ dunif(0, 3)
              for (j in 1:100) { u[j] ~ dnorm(0, pow(s, -2))  y[j] ~ dnorm(u[j], 1) }"""
    assert efficiency(body, "s", y=np.random.default_rng(1).normal(size=100)).per_sweep > 0.08
