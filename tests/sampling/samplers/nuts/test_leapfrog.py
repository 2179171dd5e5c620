"""Leapfrog steps that are split where the density is stiff."""

import numpy as np
from sampling.chains import (
    assert_means,
    engine_for,
    sample,
)
from sampling.efficiency import efficiency
from scipy import stats


def test_split_steps_reach_the_neck_of_a_funnel():
    # Writing the density out hides the scale from the planner, so no rescaling helps.
    body = """v ~ dnorm(0, 0.25)  x ~ dflat()
              zero ~ dloglik(-0.5 * v - 0.5 * x * x * exp(-v))"""
    draws = sample(engine_for(body, "nuts", zero=0), ["v"], 100_000)
    assert_means(np.column_stack([draws, draws < -4]), [0, stats.norm.cdf(-2)])


def test_the_scale_of_a_funnel_mixes():
    body = """v ~ dnorm(0, 0.1)  x ~ dflat()
              zero ~ dloglik(-0.5 * v - 0.5 * x * x * exp(-v))"""
    assert efficiency(body, "v", "nuts", 10_000, zero=0).per_gradient > 0.002
