"""Slice sampling and Metropolis learn the scale of each node during the burn-in."""

import pytest
from sampling.efficiency import efficiency


@pytest.mark.parametrize(("sampler", "least"), [("gibbs", 0.4), ("metropolis", 0.08)])
def test_a_wide_node_mixes_as_one_of_unit_scale_does(sampler, least):
    body = "m ~ dt(0, 1.0E-8, 9)  y ~ dt(m, 1.0E-8, 9)"
    assert efficiency(body, "m", sampler, y=0).per_sweep > least
