"""Leapfrog steps that are split where the density is stiff."""

import numpy as np
from sampling.chains import assert_means, engine_for, sample
from scipy import stats


def test_split_steps_reach_the_neck_of_a_funnel():
    # Writing the density out hides the scale from the planner, so no rescaling helps.
    body = """v ~ dnorm(0, 0.25)  x ~ dflat()
              zero ~ dloglik(-0.5 * v - 0.5 * x * x * exp(-v))"""
    draws = sample(engine_for(body, "nuts", zero=0), ["v"], 100_000)
    assert_means(np.column_stack([draws, draws < -4]), [0, stats.norm.cdf(-2)])


def test_the_neck_of_a_funnel_is_visited_often():
    body = """v ~ dnorm(0, 0.1)  x ~ dflat()
              zero ~ dloglik(-0.5 * v - 0.5 * x * x * exp(-v))"""
    in_neck = sample(engine_for(body, "nuts", zero=0), ["v"], 50_000)[:, 0] < -6
    assert (in_neck[1:] & ~in_neck[:-1]).mean() > 0.003  # visits a sweep
