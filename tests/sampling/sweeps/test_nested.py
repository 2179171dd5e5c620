"""Nodes below a cut follow their conditional, however far the nodes above it have just moved."""

import numpy as np
import pytest
from sampling.chains import SAMPLERS, assert_alike, assert_means, engine_for, sample, start
from sampling.efficiency import efficiency
from scipy.special import digamma, polygamma

from bugs_cli.jit.codegen.linker import link, new_memory
from bugs_cli.jit.ir.expressions import ONE, cell
from bugs_cli.jit.ir.programs import accumulate
from bugs_cli.posterior.transforms.noncentre import NonCentring
from bugs_cli.sampling.sweeps.nested import nested
from bugs_cli.sampling.updates import Update

ABOVE = "a ~ dnorm(0, 1)  y ~ dnorm(a, 1)  held <- cut(a)\n"  # with y = 2, a is N(1, 1 / 2)


def moments(draws):
    return np.column_stack([draws, draws**2])


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_narrow_conditional_is_reached_after_each_jump(sampler):
    body = ABOVE + "b ~ dflat()  for (i in 1:2) { z[i] ~ dbin(ilogit(held + b), 4000) }"
    a, b = sample(engine_for(body, sampler, y=2, z=[2000, 2000]), "ab", 4000).T
    # The sum is the logit of a dbeta(4000, 4000) value, whose variance is 2 trigamma(4000).
    assert_means(np.column_stack([moments(a + b), moments(b)]), [0, 5.0006e-4, -1, 1.5005])


@pytest.mark.parametrize("sampler", ["auto", "gibbs", "nuts"])
def test_correlated_nodes_follow_the_cut_distribution(sampler):
    body = ABOVE + "u ~ dflat()  v ~ dflat()  w ~ dnorm(u + v, 16)  z ~ dnorm(u - 5 * held, 1)"
    a, u, v = sample(engine_for(body, sampler, y=2, w=0, z=0), "auv", 4000).T
    assert_means(np.column_stack([moments(u - 5 * a), (u + v) ** 2, v]), [0, 1, 1 / 16, -5])


def test_cuts_in_series_are_settled_in_turn():
    body = """b ~ dflat()  w ~ dlogis(b - held, 20)  again <- cut(b)
              for (k in 1:2) { c[k] ~ dflat()  z[k] ~ dlogis(c[k] - k * again, 20) }"""
    engine = engine_for(ABOVE + body, y=2, w=0, z=[0, 0])
    a, b, first, second = sample(engine, "abc", 4000).T
    gaps = np.column_stack([b - a, first - b, second - 2 * b])
    assert_means(moments(gaps), np.repeat([0, np.pi**2 / 1200], 3))
    assert not engine.notices


@pytest.mark.parametrize(
    "above",
    [
        "m ~ dt(0, 1, 3)  for (i in 1:6) { a[i] ~ dbern(0.4)  y[i] ~ dt(m + 2 * a[i], 1, 4) }",
        "m ~ dgamma(0.5, 0.5)  for (i in 1:6) { a[i] ~ dgamma(m, 1)  y[i] ~ dpois(a[i]) }",
    ],
    ids=["classes", "conjugate effects"],
)
def test_nodes_that_a_cut_reads_are_not_summed_out(above):
    y = [1, 2, 0, 1, 3, 1]
    alone = sample(engine_for(above, y=y), "a")[:, :1]
    body = above + "b ~ dflat()  z ~ dnorm(b - cut(a[1]), 1.0E8)"
    assert_alike(sample(engine_for(body, y=y, z=0), "b", 4000).round(2), alone.round(2))


def test_the_draws_below_a_cut_do_not_depend_on_the_batches():
    engine = engine_for(ABOVE + "b ~ dflat()  z ~ dlogis(b - held, 20)", y=2, z=0)
    whole, parts = start(engine), start(engine)
    whole.advance(60)
    for _ in range(20):
        parts.advance(3)
    assert whole.values()["b"] == parts.values()["b"]


def test_a_cut_that_is_bypassed_is_reported():
    body = """a ~ dnorm(0, 1)  t ~ dexp(1)  y ~ dnorm(a, t)
              b ~ dnorm(0, 1)  z ~ dnorm(cut(a) + b, t)"""
    (notice,) = engine_for(body, y=1, z=1).notices
    assert notice.message.startswith("a is cut")


def test_nodes_that_cannot_keep_up_are_reported():
    body = ABOVE + "u ~ dflat()  v ~ dflat()  w ~ dnorm(u + v, 1.0E6)  z ~ dnorm(u - held, 1)"
    chain = start(engine_for(body, "gibbs", y=2, w=0, z=0))
    chain.end_adaptation()
    assert "is below a cut and moves too slowly" in chain.notices[0].message


@pytest.mark.parametrize("sampler", ["auto", "gibbs"])
@pytest.mark.parametrize(
    ("error", "variance"), [("dt(b - 100 * held, 1, 9)", 9 / 7), ("ddexp(b - 100 * held, 1)", 2)]
)
def test_a_conditional_is_reached_from_far_out_in_a_heavy_tail(sampler, error, variance):
    body = ABOVE + f"b ~ dflat()  z ~ {error}"
    a, b = sample(engine_for(body, sampler, y=2, z=0), "ab", 4000).T
    assert_means(moments(b - 100 * a), [0, variance])


@pytest.mark.parametrize("jump", [4, 30])
def test_nuts_comes_down_a_steep_wall_after_each_jump(jump):
    body = ABOVE + f"b ~ dflat()  z ~ dpois(exp(b - {jump} * held))"
    a, b = sample(engine_for(body, "nuts", y=2, z=20), "ab", 4000).T
    # The difference is the log of a dgamma(20, 1) value.
    assert_means(moments(b - jump * a - digamma(20)), [0, polygamma(1, 20)])


def test_catching_up_does_not_shorten_the_steps_of_nuts():
    body = ABOVE + "b ~ dflat()  for (i in 1:3) { z[i] ~ dpois(exp(b - 4 * held)) }"
    found = efficiency(body, "b", "nuts", count=1000, y=2, z=[20, 6, 80])
    assert found.per_gradient > 1 / 2000


def test_a_conditional_is_reached_along_a_straight_tail():
    body = ABOVE + "b ~ dflat()  z ~ dlogis(b - 1000 * held, 1)"
    a, b = sample(engine_for(body, y=2, z=0), "ab", 4000).T
    assert_means(moments(b - 1000 * a), [0, np.pi**2 / 3])


@pytest.mark.parametrize(("sampler", "jump"), [("auto", 100), ("gibbs", 1e5)])
def test_a_heavy_tail_is_left_when_the_cut_also_sets_the_level_of_the_density(sampler, jump):
    body = f"""c ~ dnorm(0, 1)  w ~ dnorm(c - 10 * held, 1)
              b ~ dflat()  z ~ dt(b - {jump} * held - c, 1, 9)"""
    a, b, c = sample(engine_for(ABOVE + body, sampler, y=2, z=0, w=0), "abc", 4000).T
    assert_means(moments(b - jump * a - c), [0, 9 / 7])


def test_nodes_that_are_still_climbing_when_the_sweeps_run_out_are_reported():
    engine = engine_for("b ~ dflat()  z ~ dnorm(b, 1)", z=1e6)
    cells = engine.graph.variables["b"].cells.ravel()
    creeping = nested(engine.factors, [Update("creep", cells, [accumulate(1, cell(cells), ONE)])])
    memory = new_memory(engine.arena.values)
    memory[cells] = 0
    assert not creeping.notices(memory)
    link(creeping.steps)[0](memory)
    assert "b is below a cut and moves too slowly" in creeping.notices(memory)[0].message


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_conditional_is_followed_when_the_cut_sets_its_scale(sampler):
    body = ABOVE + "b ~ dflat()  z ~ dlogis(b, exp(2 * held))"
    a, b = sample(engine_for(body, sampler, y=2, z=0), "ab", 2000, burnin=200).T
    assert_means(moments(b * np.exp(2 * a)), [0, np.pi**2 / 3])


def test_effects_below_a_cut_keep_the_coordinates_that_their_mass_matrix_is_learnt_in(monkeypatch):
    changes, tune = [], NonCentring.tune
    monkeypatch.setattr(NonCentring, "tune", lambda *args: changes.append(tune(*args)))
    body = """b ~ dnorm(-4 * held, 1)  s ~ dunif(0, 2)
              for (i in 1:4) { e[i] ~ dnorm(0, pow(s, -2))  z[i] ~ dpois(exp(b + e[i])) }"""
    start(engine_for(ABOVE + body, y=2, z=[1, 0, 3, 2])).advance(800)
    assert len(changes) <= 1
