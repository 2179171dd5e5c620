"""Several sweeps to an iteration, where they are cheap and the chain is slow."""

from sampling.chains import engine_for, sample
from sampling.efficiency import effective_draws


def test_an_iteration_of_a_small_slow_model_goes_far():
    body = "r ~ dgamma(2, 0.02)  n ~ dpois(r)  y ~ dbin(0.002, n)"
    (draws,) = sample(engine_for(body, y=0), "r", 4000).T
    assert effective_draws(draws) / len(draws) > 0.05
