"""Plummer's penalties pD (2002) and popt (2008), as JAGS's dic module reports them.

Both come from the Kullback-Leibler divergence between a node's distributions under two chains. Each
divergence is estimated from one replicate under each chain, and never from a formula.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bugs_cli.graph.terms import terms_of
from bugs_cli.inference.observed_cases import Cases
from bugs_cli.inference.states import States
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.programs import accumulate
from bugs_cli.jit.routines import SIDE_STREAM
from bugs_cli.posterior.evaluate import Probe
from bugs_cli.posterior.forward import forward_draws
from bugs_cli.posterior.logic import Logic


class Penalties(NamedTuple):
    pd: np.ndarray  # (draws, cases)
    popt: np.ndarray  # for each case


def penalties(cases: Cases, states: States, log_likelihood: np.ndarray, seed: int) -> Penalties:
    """The penalties of each case. A censored case has none."""
    draw, weigh = _replicating(cases, states.cells)
    chains, replicates = [States(states.cells, own[None]) for own in states.values], []
    for chain in chains:
        # The chains share their random numbers, so that most of the replicates' noise cancels.
        draw.draw_from(np.random.Generator(np.random.SFC64(seed)))
        replicates.append(draw(chain.columns(draw.given)))

    def log_density(chain: int, replicate: int) -> np.ndarray:
        values = np.concatenate([chains[chain].values, replicates[replicate]], axis=2)
        return weigh(States(join([states.cells, draw.wanted]), values).columns(weigh.given))[0]

    own = [log_density(n, n) for n in range(len(chains))]
    pairs = list(combinations(range(len(chains)), 2))
    least = log_likelihood.min(axis=(0, 1))
    total = np.zeros(own[0].shape)
    weighted, weights = np.zeros((2, len(cases.heads)))
    for i, j in pairs:
        both_ways = own[i] - log_density(j, i) + own[j] - log_density(i, j)
        weight = np.exp(2 * least - log_likelihood[i] - log_likelihood[j])
        total += both_ways
        weighted += (weight * both_ways).sum(axis=0)
        weights += weight.sum(axis=0)
    return Penalties(total / (2 * len(pairs)), weighted / weights)


def _replicating(cases: Cases, parents: np.ndarray) -> tuple[Probe, Probe]:
    """Code to draw a replicate of each observed node, and code for its log density."""
    graph = cases.graph
    arena, logic, position = graph.arena, Logic(graph), cases.positions
    totals = arena.allocate(len(cases.heads))
    observed = [plate for plate in cases.plates if plate.observed]
    copies = [
        replace(p, cells=arena.allocate(*p.cells.shape), unknown=np.ones_like(p.unknown))
        for p in observed
    ]
    sums = []
    with arena.aside() as helpers:
        for plate, copy in zip(observed, copies, strict=True):
            for term in terms_of(arena, copy):
                for piece in logic.inliner.expand(term.kernel):
                    rows = (piece.writes()[0] - copy.heads[0]) // copy.unknown.size
                    target = cell(totals[position[plate.heads[rows]]])
                    sums.append(accumulate(piece.rows, target, piece.value))
    drawn = join(copy.cells for copy in copies)
    draw = Probe.of_definitions(logic, forward_draws(logic, copies, SIDE_STREAM), parents, drawn)
    added = [*logic.expand(helpers), *sums]
    return draw, Probe.of_definitions(logic, added, join([parents, drawn]), totals)
