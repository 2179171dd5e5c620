"""Several sweeps to an iteration, where they are cheap and the chain is slow."""

import numpy as np
import pytest
from sampling.chains import engine_for, sample
from sampling.efficiency import effective_draws

from bugs_cli.jit.codegen.linker import link, new_memory
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import ONE, cell
from bugs_cli.jit.ir.programs import accumulate
from bugs_cli.sampling import tuning
from bugs_cli.sampling.sweeps.repeated import repeated
from bugs_cli.sampling.updates import ADAPTING, SWEEPS, Update


def test_an_iteration_of_a_small_slow_model_goes_far():
    body = "r ~ dgamma(2, 0.02)  n ~ dpois(r)  y ~ dbin(0.002, n)"
    (draws,) = sample(engine_for(body, y=0), "r", 4000).T
    assert effective_draws(draws) / len(draws) > 0.05


def test_a_tiny_model_that_mixes_fairly_well_gets_a_second_sweep():
    """With one sweep to an iteration, a quarter of its draws are effective."""
    body = """a ~ dnorm(0, 1.0E-4)  b ~ dnorm(0, 1.0E-4)  t ~ dgamma(0.01, 0.01)
              for (i in 1:4) { y[i] ~ dnorm(a + b * i, t) }"""
    (draws,) = sample(engine_for(body, y=[1.0, 2.0, 4.0, 3.0]), "t", 20_000).T
    assert effective_draws(draws) / len(draws) > 0.38


def test_a_cheap_sweep_is_repeated_for_a_precision_whose_long_tail_hides_its_slowness():
    body = """m ~ dnorm(0, 1.0E-6)  t ~ dgamma(0.001, 0.001)  within ~ dgamma(0.001, 0.001)
        for (g in 1:6) { u[g] ~ dnorm(m, t)  for (i in 1:5) { y[g, i] ~ dnorm(u[g], within) } }"""
    y = 50 * np.random.default_rng(2).normal(size=(6, 5)) + np.linspace(-60, 60, 6)[:, None]
    (draws,) = sample(engine_for(body, y=y), "t", 20_000, burnin=1000).T
    assert effective_draws(np.log(draws)) / len(draws) > 0.17


@pytest.mark.parametrize(("share", "repeats"), [(0.01, tuning.REPEATS_MOST), (0.3, 3), (2, 1)])
def test_the_work_that_a_chain_counts_limits_the_repeats(share, repeats):
    arena = Arena()
    drifting = arena.allocate(1)
    steps = [accumulate(1, cell(drifting), ONE)]
    update = Update("drift", drifting, steps, work=lambda memory: share * tuning.REPEATS_BUDGET)
    sweep = repeated(arena, [update])
    (iterate,), memory = link(sweep.steps), new_memory(arena.values)
    memory[ADAPTING], memory[SWEEPS] = 1, 500
    for _ in range(500):
        iterate(memory)
    sweep.tune(memory)
    iterate(memory)
    assert memory[drifting] == 500 + repeats
