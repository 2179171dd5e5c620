"""The joint flip of an indicator and its coefficient."""

import itertools

import numpy as np
import pytest
from sampling.chains import (
    assert_means,
    engine_for,
    sample,
)
from sampling.efficiency import efficiency
from scipy import special, stats

RNG = np.random.default_rng(7)
X, Y = RNG.normal(size=(48, 34)), RNG.normal(size=48)


@pytest.mark.parametrize("fixed", [0, 28], ids=["a short sum", "a long sum"])
def test_inclusion_under_a_very_vague_slab_has_its_closed_form(fixed):
    body = f"""for (k in 1:6) {{ z[k] ~ dbern(0.5)  s[k] ~ dnorm(0, 1e-6)  b[k] <- z[k] * s[k] }}
               for (k in 7:{6 + fixed}) {{ b[k] ~ dnorm(0, 100) }}
               for (i in 1:48) {{ y[i] ~ dnorm(inprod(x[i, ], b[]), 1) }}"""
    x, y = X[:, : 6 + fixed], Y + X[:, :6] @ np.full(6, 0.75)
    states = np.array(list(itertools.product((0, 1), repeat=6)))
    variances = np.column_stack([1e6 * states, np.full((64, fixed), 0.01)])
    logs = [stats.multivariate_normal.logpdf(y, cov=np.eye(48) + x * v @ x.T) for v in variances]
    expected = special.softmax(logs) @ states
    undecided = (expected > 0.02) & (expected < 0.98)
    assert undecided.sum() >= 2
    assert_means(sample(engine_for(body, x=x, y=y), ["z"])[:, undecided], expected[undecided])


def test_an_indicator_mixes_under_a_very_vague_slab():
    body = """z ~ dbern(0.5)  b ~ dnorm(0, 1.0E-6)
              for (i in 1:48) { y[i] ~ dnorm(z * b, 1) }"""
    assert efficiency(body, "z", y=Y - Y.mean() + 0.6).per_sweep > 0.3
