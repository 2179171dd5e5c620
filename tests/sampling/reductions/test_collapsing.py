"""Conjugate effects are integrated out of the posterior of their shape."""

import numpy as np
from sampling.efficiency import efficiency


def test_a_tiny_shape_mixes_well():
    body = "a ~ dexp(1)  for (i in 1:200) { r[i] ~ dgamma(a, 0.1)  y[i] ~ dpois(r[i]) }"
    assert efficiency(body, "a", y=5 * (np.arange(200) < 4)).per_gradient > 0.03
