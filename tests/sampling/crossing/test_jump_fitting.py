"""Which basins count as reached by the jumps that are already known."""

import numpy as np
import pytest
from sampling.chains import engine_for

from bugs_cli.sampling.chain import Chain
from bugs_cli.sampling.crossing.jump_fitting import JumpFitter
from bugs_cli.sampling.crossing.jumps import Jump
from bugs_cli.sampling.modes.search import find_best_basin


def is_reached(miss, seed):
    """By a shift between the modes at -3 and 3 that is too long by so many of their sds."""
    engine = engine_for("x ~ dunif(-9, 9)  y ~ dnorm(abs(x), 100)", y=3)
    chain, rng = Chain(engine, np.random.SeedSequence(seed), 0), np.random.default_rng(seed)
    engine.starter.start(chain.memory, {}, rng)
    best, rival = find_best_basin(chain, rng).scouts
    fitter = JumpFitter(best)
    centre, sd = abs(fitter.home.mean()), fitter.home.std()
    means = np.array([[-centre], [centre + miss * sd]])
    fitter.jumps.append(Jump(np.array([0]), 0.0, means, np.ones((2, 1, 1)), 0.0))
    return fitter.reach(rival.basin.states)


@pytest.mark.parametrize(("miss", "least", "most"), [(0.5, 20, 20), (4.4, 0, 10)])
def test_a_jump_that_lands_at_the_edge_of_a_basin_does_not_reach_it(miss, least, most):
    assert least <= sum(is_reached(miss, seed) for seed in range(20)) <= most
