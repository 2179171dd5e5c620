"""A lone discrete node whose change an intercept absorbs has a mode for each of its values."""

import numpy as np
import pytest
from sampling.chains import engine_for, start

NOISE, X = np.random.default_rng(4).normal(size=(2, 40))
BODY = """k ~ dcat(p[])  a ~ dnorm(0, 0.001)  b ~ dnorm(0, 0.001)  tau ~ dgamma(0.01, 0.01)
    for (i in 1:40) { y[i] ~ dnorm(a + shift[k] + b * x[i], tau) }"""


def misses(shift, seeds):
    """The searches that have not told of separate modes."""
    y = 1 + X + NOISE / 2
    engine = engine_for(BODY, p=np.ones(len(shift)), shift=shift, x=X, y=y)
    return [seed for seed in range(seeds) if not start(engine, seed).notices]


@pytest.mark.parametrize("shift", [[0, 5], [0, 30]])
def test_a_value_that_random_starts_seldom_keep_is_found(shift):
    assert not misses(shift, 50)


def test_a_scout_that_passes_between_modes_does_not_hide_them():
    assert not misses(0.7 * np.arange(5), 40)
