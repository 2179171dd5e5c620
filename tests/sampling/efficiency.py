"""How well a chain mixes for the work that it does, counted in gradients, sweeps or operations.

A test of efficiency sets its limit well below what its feature gives, and well above what the
same model gets without that feature.
"""

from typing import NamedTuple
from unittest import mock

import numpy as np
from sampling.chains import cells_named, engine_for, record, start
from scipy.stats import rankdata

from bugs_cli.jit.ir.expressions import ONE, cell
from bugs_cli.jit.ir.programs import accumulate
from bugs_cli.sampling import tuning
from bugs_cli.sampling.cost import operations
from bugs_cli.sampling.samplers.nuts import sampler as nuts


class Efficiency(NamedTuple):
    """Effective draws of the slowest node for each unit of work."""

    per_sweep: float
    per_gradient: float  # a sweep that needs no gradient counts as one
    per_density: float  # for the operations in one evaluation of the joint density


def effective_draws(column):
    """Of the ranks, by Geyer's initial positive sequence. A node that never moves has none."""
    count, ranks = len(column), rankdata(column) - (len(column) + 1) / 2
    if not ranks.any():
        return 0.0
    sums = np.fft.irfft(np.abs(np.fft.rfft(ranks, 2 * count)) ** 2)[:count]
    pairs = sums.reshape(-1, 2).sum(1) / sums[0]
    return count / max(2 * pairs[np.cumprod(pairs > 0) > 0].sum() - 1, 0.5)


def lone_chain(body, sampler="auto", inits=(), seed=1, **data):
    """A chain with no help from repeated sweeps or the search for modes, and a gradient count."""
    counters = []

    class Counted(nuts.DensityGradient):
        def __init__(self, factors, *rest):
            super().__init__(factors, *rest)
            counters.append(factors.arena.allocate(1))
            for steps in (self.evaluate, self.differentiate):
                steps.append(accumulate(1, cell(counters[-1]), ONE))

    with (
        mock.patch.object(nuts, "DensityGradient", Counted),
        mock.patch.multiple(tuning, REPEATS_BUDGET=0, SEARCH_COSTLIEST_SWEEP=0),
    ):
        chain = start(engine_for(body, sampler, **data), seed, **dict(inits))
    return chain, lambda: sum(chain.memory[counter].item() for counter in counters)


def efficiency(body, names, sampler="auto", count=2000, burnin=500, inits=(), **data):
    chain, gradients = lone_chain(body, sampler, inits, **data)
    chain.advance(burnin)
    chain.end_adaptation()
    before, factors = gradients(), chain.engine.factors
    draws = record(chain, cells_named(chain.engine.graph, names), count)
    effective = min(map(effective_draws, draws.T))
    densities = chain.iteration_operations() / operations([*factors.definitions, *factors.kernels])
    return Efficiency(
        effective / count,
        effective / max(gradients() - before, count),
        effective / (count * densities),
    )
