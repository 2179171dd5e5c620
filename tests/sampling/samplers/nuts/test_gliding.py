"""Trajectories of set length: exact on any target, and taken only where they pay."""

import numpy as np
import pytest
from sampling.chains import assert_means, cells_named, engine_for, record, start
from sampling.efficiency import efficiency
from scipy import special, stats

from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.nuts import sampler
from bugs_cli.sampling.samplers.nuts.gliding import DURATION, TREES
from bugs_cli.sampling.samplers.nuts.step_size import STEP


@pytest.fixture
def made(monkeypatch):
    """The gliding of every sampler that is built."""
    made, build = [], sampler.new_gliding
    monkeypatch.setattr(sampler, "new_gliding", lambda arena: made.append(build(arena)) or made[-1])
    return made


@pytest.fixture
def tuned(made):
    """Gives a chain after its burn-in, and the cells of its gliding."""

    def chain_of(body, seed=1, **data):
        chain = start(engine_for(body, "nuts", **data), seed)
        chain.advance(1000)
        chain.end_adaptation()
        return chain, made[-1].state

    return chain_of


@pytest.fixture(params=[0, np.inf], ids=["isokinetic", "rotation"])
def _each_kind(request, monkeypatch):
    monkeypatch.setattr(tuning, "ROTATION_MISFIT", request.param)


def glided(chain, state, names, count=200_000):
    draws = record(chain, cells_named(chain.engine.graph, names), count)
    assert chain.memory[state[TREES]] < 0.5 * count
    return draws


@pytest.mark.usefixtures("_each_kind")
@pytest.mark.parametrize("size", [2, 3, 11])
def test_skewed_and_correlated_nodes_keep_their_moments_and_tails(tuned, size, monkeypatch):
    """Each x is the last one plus the log of a gamma variable."""
    monkeypatch.setattr(tuning, "SKEW_FROM", np.inf)
    body = """for (k in 1:K) { x[k] ~ dflat() }  step[1] <- x[1]
              for (k in 2:K) { step[k] <- x[k] - x[k - 1] }
              for (k in 1:K) { zero[k] ~ dloglik(3 * step[k] - exp(step[k])) }"""
    x = glided(*tuned(body, K=size, zero=np.zeros(size)), ["x"])
    steps = np.diff(x, prepend=0)
    assert_means(steps, special.digamma(3))
    assert_means((steps - special.digamma(3)) ** 2, special.polygamma(1, 3))
    assert_means(1.0 * (np.exp(steps) < stats.gamma.ppf(0.02, 3)), 0.02)


@pytest.mark.usefixtures("_each_kind")
def test_a_gradient_that_fails_leaves_the_posterior_as_it_is(tuned):
    """Below 0 the root has no derivative, and no effect."""
    body = """a ~ dflat()  b ~ dflat()
              zero ~ dloglik(-0.5 * (a * a + b * b) - pow(sqrt(max(a, 0)), 4))"""
    a, b = glided(*tuned(body, zero=0), ["a", "b"]).T
    assert_means(np.column_stack([a < 0, b * b]), [1 / (1 + 3**-0.5), 1])


def test_a_target_with_long_tails_is_often_left_to_nuts(tuned):
    body = """a ~ dflat()  b ~ dflat()  zero ~ dloglik(-log(1 + a * a) - log(1 + b * b))"""
    chains = [tuned(body, seed, zero=0) for seed in range(12)]
    assert sum(not chain.memory[state[DURATION]] for chain, state in chains) >= 4


@pytest.mark.usefixtures("_each_kind")
def test_after_a_cliff_nuts_has_every_iteration(tuned):
    """The cliff is too far out for the burn-in to meet it."""
    body = """a ~ dflat()  b ~ dflat()
              zero ~ dloglik(-0.5 * (a * a + b * b) - 1.0E12 * pow(max(a - 4, 0), 2))"""
    chain, state = tuned(body, zero=0)
    assert chain.memory[state[DURATION]]
    for _ in range(3000):
        if chain.memory[state[DURATION]]:
            chain.advance(100)
    # A glide met it first, as 13 in 14 would.
    assert not chain.memory[state[DURATION]] and not chain.divergences
    chain.advance(200_000)
    assert chain.divergences > 1


def test_a_nearly_normal_target_takes_fewer_gradients(monkeypatch):
    body = "for (j in 1:12) { b[j] ~ dnorm(0, 0.1)  y[j] ~ dbin(ilogit(b[j] + b[1]), 80) }"
    data = {"y": np.arange(20, 56, 3), "count": 10_000}
    monkeypatch.setattr(tuning, "ROTATION_MISFIT", 0)
    mixed = efficiency(body, ["b"], **data).per_gradient
    monkeypatch.setattr(tuning, "GLIDE_FROM", np.inf)
    assert mixed > 1.2 * efficiency(body, ["b"], **data).per_gradient


def test_a_close_normal_fit_takes_fewer_gradients_still(monkeypatch):
    """Squares show no gain from draws that merely alternate in sign."""
    body = """for (j in 1:40) { b[j] ~ dnorm(0, 0.1)  y[j] ~ dbin(ilogit(b[j] + b[1]), 800)
                                square[j] <- b[j] * b[j] }"""
    data = {"y": np.full(40, 400), "count": 10_000, "burnin": 1000}
    rotating = efficiency(body, ["square"], **data).per_gradient
    monkeypatch.setattr(tuning, "ROTATION_MISFIT", 0)
    assert rotating > 1.5 * efficiency(body, ["square"], **data).per_gradient


def test_a_target_far_from_normal_takes_shorter_steps(tuned, made, monkeypatch):
    """The two nodes lie along a parabola, whose arms are narrow."""
    body = """a ~ dflat()  b ~ dflat()  zero ~ dloglik(-0.5 * (a * a + pow(b - a * a, 2)))"""

    def step(seed):
        chain, _ = tuned(body, seed, zero=0)
        return chain.memory[made[-1].step_size[STEP]]

    careful = sum(map(step, range(10)))
    monkeypatch.setattr(tuning, "GLIDE_FAR_MISFIT", np.inf)
    assert careful < 0.9 * sum(map(step, range(10)))
