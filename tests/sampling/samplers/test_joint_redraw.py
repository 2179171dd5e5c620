"""Counts that move together with the indicators that can fix them at 0."""

from sampling.efficiency import efficiency


def test_an_indicator_mixes_above_a_large_count():
    body = "z ~ dbern(0.5)  n ~ dpois(40 * z)  y ~ dbin(0.02, n)"
    assert efficiency(body, "z", y=0).per_sweep > 0.2
