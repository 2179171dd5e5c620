"""The joint move of counts and their rates."""

from unittest import mock

import numpy as np
import pytest
from sampling.chains import assert_means, cells_named, engine_for, samplers_of, start
from sampling.efficiency import efficiency
from scipy import stats

from bugs_cli.jit.codegen.linker import link
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.rounded_nuts import review, sampler
from bugs_cli.sampling.strategies import STRATEGIES


@pytest.fixture(autouse=True)
def _counts_are_not_summed_out(monkeypatch):
    monkeypatch.setattr(tuning, "HIDDEN_MOST_NODES", 0)


@pytest.fixture(autouse=True)
def nothing_summed_out():
    with mock.patch.dict(STRATEGIES, auto=STRATEGIES["auto"]._replace(reductions=[])):
        yield


def burnt_in(body, sweeps, **data):
    """A chain, the move's state, and the cells that say which counts move."""
    with mock.patch.object(sampler, "review", wraps=review.review) as spy:
        chain = start(engine_for(body, **data))
        chain.advance(sweeps)
        chain.end_adaptation()
    _, tally, moves, _ = spy.call_args.args
    return chain, tally.state, moves


def draws_of_the_move_alone(body, names, held=(), **data):
    """No other update can hide an error, and counts are made to move however small they are."""
    chain, state, moves = burnt_in(body, 300, **data)
    memory, update = chain.memory, chain.engine.plan.updates[-1]
    moving = ~np.isin(update.cells[: len(moves)], cells_named(chain.engine.graph, held or names))
    memory[moves], memory[state[review.MOVING]] = moving if held else 1, 1
    (move, *_), cells = link(update.steps), cells_named(chain.engine.graph, names)
    draws = np.empty((30_000, len(cells)))
    for row in draws:
        move(memory)
        row[:] = memory[cells]
    return draws


def assert_moments(draws, weights, *values):
    values = [*values, *(value**2 for value in values)]
    expected = [(weights * value).sum() / weights.sum() for value in values]
    assert_means(np.hstack([draws, draws**2]), expected)


N, M, P = np.ogrid[:40, :40, 0.0025:1:0.005]


@pytest.mark.parametrize(("mean", "seen"), [(0.3, 0), (0.5, 2), (4, 2)])
def test_small_counts_against_their_bounds_have_their_exact_law(mean, seen):
    body = "p ~ dbeta(3, 2)  n ~ dpois(mean)  m ~ dbin(p, n)  y ~ dbin(0.7, m)"
    draws = draws_of_the_move_alone(body, "nmp", mean=mean, y=seen)
    weights = stats.beta.pdf(P, 3, 2) * stats.poisson.pmf(N, mean) * stats.binom.pmf(M, N, P)
    assert_moments(draws, weights * stats.binom.pmf(seen, M, 0.7), N, M, P)


def test_counts_keep_inside_fixed_limits():
    body = "p ~ dbeta(3, 2)  n ~ dpois(24) T(2, 25)  m ~ dnegbin(p, n / 10)  y ~ dnorm(m, 0.1)"
    draws = draws_of_the_move_alone(body, "nmp", y=3)
    weights = stats.beta.pdf(P, 3, 2) * stats.poisson.pmf(N, 24) * ((N >= 2) & (N <= 25))
    weights = (
        weights * stats.nbinom.pmf(M, np.maximum(N, 1) / 10, P) * stats.norm.pdf(3, M, 10**0.5)
    )
    assert_moments(draws, weights, N, M, P)


def test_the_others_follow_their_conditional_given_a_count_that_is_held():
    body = "p ~ dbeta(3, 2)  n ~ dpois(12)  m ~ dbin(p, n)  y ~ dnorm(m, 0.1)"
    draws = draws_of_the_move_alone(body, "npm", held="m", y=6)
    (held,) = set(draws[:, 2])
    weights = stats.beta.pdf(P, 3, 2) * stats.poisson.pmf(N, 12) * stats.binom.pmf(held, N, P)
    assert_moments(draws[:, :2], weights, N, P)


SURVEY = """for (i in 1:sites) { n[i] ~ dpois(m * area[i])  y[i] ~ dbin(p, n[i]) }
            m ~ dgamma(20, 0.1)  p ~ dbeta(20, 30)"""


def survey(area):
    seen = np.random.default_rng(1).poisson(80 * area)
    return {"sites": len(area), "area": area, "y": seen}


def test_the_rates_of_large_counts_mix_well():
    assert efficiency(SURVEY, "mp", count=1000, **survey(np.ones(20))).per_sweep > 0.15


def test_hundreds_of_moderate_counts_are_still_accepted():
    """With a uniform jitter the log of the ratio would have a variance of about 10."""
    chain, state, moves = burnt_in(SURVEY, 270, **survey(np.full(600, 0.08)))
    chain.advance(100)
    assert chain.memory[moves].all()
    assert chain.memory[state[review.ACCEPTED]] > 0.6 * chain.memory[state[review.TRIED]] > 0


def test_counts_that_are_mostly_0_are_held():
    chain, _, moves = burnt_in(SURVEY, 270, **survey(np.repeat([1, 1e-4], 10)))
    assert chain.memory[moves].tolist() == [1] * 10 + [0] * 10


def test_the_move_is_dropped_only_where_the_others_do_as_well():
    body = "m ~ dgamma(20, 0.1)  for (i in 1:20) { n[i] ~ dpois(m)  y[i] ~ dnorm(n[i], tau) }"
    for tau, is_dropped in ((0.1, True), (1e-5, False)):
        chain, state, _ = burnt_in(body, 400, tau=tau, y=np.arange(190, 210))
        assert (chain.memory[state[review.MOVING]] < 0) == is_dropped


def test_a_count_that_is_an_index_is_left_alone():
    body = """m ~ dgamma(9, 1)  n ~ dpois(m) T(1, 30)  k ~ dpois(n + m)
              y ~ dnorm(table[n] + k, 1)"""
    engine = engine_for(body, table=np.sqrt(np.arange(30)), y=12)
    assert "rounded NUTS" in samplers_of(engine, "k") - samplers_of(engine, "n")
