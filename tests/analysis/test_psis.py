"""Pareto smoothing, against tails of known shape."""

import numpy as np
import pytest
from scipy import stats

from bugs_cli.analysis.psis import smoothed_weights


@pytest.mark.parametrize("shape", [0.2, 0.9])
def test_the_shape_of_a_pareto_tail_is_recovered(shape):
    ratios = stats.genpareto.rvs(shape, size=100_000, random_state=2)
    assert smoothed_weights(np.log(ratios))[1] == pytest.approx(
        shape, abs=4 * (1 + shape) / np.sqrt(949)
    )


def test_ties_and_few_draws_give_no_false_comfort_or_alarm():
    assert np.isnan(smoothed_weights(np.zeros(100))[1])
    assert np.isnan(smoothed_weights(np.arange(1000) % 2.0)[1])
    assert smoothed_weights(np.arange(10.0))[1] == np.inf
