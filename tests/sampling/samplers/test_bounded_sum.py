"""Discrete nodes whose sum is known to lie in an interval."""

import itertools

import numpy as np
from sampling.chains import (
    assert_means,
    engine_for,
    sample,
)
from sampling.efficiency import efficiency
from scipy import stats


def test_indicators_with_a_limit_on_their_sum_have_their_closed_form():
    body = "for (k in 1:6) { z[k] ~ dbern(k / 10) }  y ~ dinterval(sum(z[]), 2.5)"
    states = np.array([z for z in itertools.product((0, 1), repeat=6) if sum(z) > 2])
    weights = stats.bernoulli.pmf(states, np.arange(1, 7) / 10).prod(1)
    assert_means(sample(engine_for(body, y=1), ["z"]), weights @ states / weights.sum())


def test_indicators_under_a_loose_limit_are_drawn_in_a_few_passes():
    body = "for (k in 1:40) { z[k] ~ dbern(0.5) }  y ~ dinterval(sum(z[]), 8.5)"
    assert efficiency(body, "z", y=1).per_density > 0.065
