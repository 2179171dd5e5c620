"""Coefficients that conflict with their priors make a mode at each of several levels of noise."""

import numpy as np
import pytest
from sampling.chains import cells_named, engine_for, record

from bugs_cli.sampling.crossing.jump_fitting import JumpFitter
from bugs_cli.sampling.crossing.moves import shortage
from bugs_cli.sampling.starting import start_chains

LOG_PRECISIONS = np.linspace(-25, 25, 5001)
BODY = """for (i in 1:40) { y[i] ~ dnorm(inprod(X[i, ], b[]), tau) }
          for (j in 1:3) { b[j] ~ dnorm(0, pow(sds[j], -2)) }  tau ~ dgamma(0.001, 0.001)"""


def regression(seed):
    """The engine, and the exact posterior of the log precision on its grid."""
    rng, sds = np.random.default_rng(seed), np.array([1, 30, 1000.0])
    design, slopes = rng.normal(size=(40, 3)), sds * rng.uniform(8, 20, 3)
    y = design @ slopes + rng.normal(size=40) * 10 ** rng.uniform(-2, -0.3)
    axes, lengths, _ = np.linalg.svd(design * sds)
    variances = np.r_[lengths**2, np.zeros(37)] + np.exp(-LOG_PRECISIONS)[:, None]
    density = -0.5 * (np.log(variances) + (axes.T @ y) ** 2 / variances).sum(1)
    density += 0.001 * (LOG_PRECISIONS - np.exp(LOG_PRECISIONS))
    weights = np.exp(density - density.max())
    return engine_for(BODY, X=design, y=y, sds=sds), weights / weights.sum()


def log_precisions(engine, seed):
    (chain,) = start_chains(engine, [{}], [np.random.SeedSequence(seed)])
    chain.advance(600)
    chain.end_adaptation()
    return chain, np.log(record(chain, cells_named(engine.graph, ["tau"]), 1000))


@pytest.mark.parametrize("data", [56, 276, 290], ids=["a wide light mode", "one between", "two"])
def test_the_draws_follow_the_exact_posterior_of_the_precision(data):
    engine, weights = regression(data)
    for seed in range(3):
        below = (log_precisions(engine, seed)[1] <= LOG_PRECISIONS).mean(0)
        # Kolmogorov's limit at a level of 1 in 10,000, for 400 effective draws.
        assert np.abs(below - weights.cumsum()).max() < 2.23 / 400**0.5


def test_draws_that_stray_into_a_light_mode_with_no_way_back_get_a_warning(monkeypatch):
    def only_to_rivals(fitter, scout, join=JumpFitter.join):
        return scout.log_mass > fitter.best.log_mass - 9 and join(fitter, scout)

    monkeypatch.setattr(JumpFitter, "join", only_to_rivals)
    engine, shares = regression(56)[0], []
    for seed in range(12):
        chain, draws = log_precisions(engine, seed)
        notices = shortage(engine.graph, [chain.crossing], chain.crossing.ladder.round_trips)
        shares.append(share := (draws < -16).mean())
        if not 0.01 < share < 0.1:
            assert ["almost no mass" in notice.message for notice in notices] == [True] * int(
                share > 0.05
            )
    assert max(shares) > 0.1
