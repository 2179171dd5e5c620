"""Bent coordinates: they leave the posterior as it is, and are used only where they help."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sampling.chains import assert_means, cells_named, engine_for, record, start
from sampling.efficiency import efficiency
from scipy import special, stats

from bugs_cli.jit.codegen.linker import link, new_memory
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import ZERO, apply, cell
from bugs_cli.jit.ir.programs import accumulate, assign
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.nuts import sampler
from bugs_cli.sampling.samplers.nuts.density import Density
from bugs_cli.sampling.samplers.nuts.skew import PLACE, bending_of, fit_bends


def bent_log_gammas(draws, gradients):
    """Three logs of exponential variables, with bends fitted to a history that is returned too."""
    arena = Arena()
    (position, gradient), value = arena.allocate_aligned(2, 8), arena.allocate(1)
    x = cell(position[:3])
    steps = [assign(1, cell(value), ZERO), accumulate(3, cell(value), x - apply("exp", x))]
    steps.append(assign(3, cell(gradient[:3]), 1 - apply("exp", x)))
    bending = bending_of(arena, Density(steps, steps, position, gradient, value, 3, 8))
    memory, ring = new_memory(arena.values), np.stack([draws, gradients], 1)
    fit_bends(memory, bending.bends, ring, np.arange(len(ring)))
    return bending, memory, ring


@pytest.fixture
def draws():
    return np.log(np.random.default_rng(1).exponential(size=(400, 3)))


def test_the_bent_density_has_its_jacobian_and_agrees_with_the_converted_history(draws):
    (bends, density, bend, unbend), memory, ring = bent_log_gammas(draws, 1 - np.exp(draws))
    bend, unbend, evaluate = link(bend, unbend, density.evaluate)
    assert memory[bends.count] == 3
    assert (np.abs(stats.skew(ring[:, 0])) < 0.4).all()

    def at(point):
        memory[density.position[:3]] = point
        evaluate(memory)
        return np.r_[memory[density.value], memory[bends.plain[:3]]]

    def slopes(point):
        return np.array([at(point + h) - at(point - h) for h in 1e-6 * np.eye(3)]) / 2e-6

    offsets = []
    for plain, (point, gradient) in zip(draws[:20], ring, strict=False):
        memory[bends.plain[:3]] = plain
        bend(memory)
        assert_allclose(memory[density.position[:3]], point)
        numeric, (value, *back) = slopes(point), at(point)
        assert_allclose(back, plain)
        assert_allclose([memory[density.gradient[:3]], gradient], [numeric[:, 0]] * 2, atol=1e-6)
        offsets.append(
            value - (plain - np.exp(plain)).sum() - np.log(np.linalg.det(numeric[:, 1:]))
        )
    assert np.ptp(offsets) < 1e-6


def test_a_second_fit_starts_from_the_plain_coordinates(draws):
    bending, memory, ring = bent_log_gammas(draws, 1 - np.exp(draws))
    table, converted = memory[bending.bends.table], ring.copy()
    fit_bends(memory, bending.bends, ring, np.arange(len(ring)))
    assert_allclose(memory[bending.bends.table], table)
    assert_allclose(ring, converted, atol=1e-10)


def test_coordinates_on_a_ridge_and_symmetric_ones_stay_straight(draws):
    """The second follows the first closely, and the third is normal."""
    noise = np.random.default_rng(2).normal(size=(2, 400))
    points = np.column_stack([draws[:, 0], draws[:, 0] + 0.01 * noise[0], noise[1]])
    pull = 100 * noise[0]
    gradients = np.column_stack([1 - np.exp(points[:, 0]) + pull, -pull, -noise[1]])
    bending, memory, _ = bent_log_gammas(points, gradients)
    assert memory[bending.bends.count] == 0


def test_a_damaged_table_stays_inside_the_vectors(draws):
    (bends, density, *_), memory, _ = bent_log_gammas(draws, 1 - np.exp(draws))
    memory[bends.table[:, PLACE]], memory[bends.count] = [-1e9, 1e9, np.nan], 1e9
    link(density.evaluate)[0](memory)
    assert np.isfinite(memory[density.gradient]).all()


@pytest.mark.parametrize("shapes", ["2, 0.5", "1 + k, 0.5"], ids=["alone", "beside a switch"])
def test_skewed_nodes_keep_their_moments_and_tails(shapes, monkeypatch):
    made, build = [], sampler.bending_of
    monkeypatch.setattr(sampler, "bending_of", lambda *args: made.append(build(*args)) or made[-1])
    first, second = shapes.split(", ")
    body = f"""k ~ dbern(0.5)  a ~ dflat()  b ~ dflat()
               zero ~ dloglik(({first}) * a - exp(a) - {second} * b - exp(-b))"""
    chain = start(engine_for(body, "nuts", zero=0))
    chain.advance(1000)
    chain.end_adaptation()
    assert chain.memory[made[-1].bends.count] == 2
    a, b = record(chain, cells_named(chain.engine.graph, "ab"), 200_000).T
    mean = special.digamma([2] if first == "2" else [1, 2]).mean()
    far = np.exp(-b) < stats.gamma.ppf(0.005, 0.5)
    assert_means(np.column_stack([a, -b, far]), [mean, special.digamma(0.5), 0.005])


def test_the_scale_of_a_few_effects_takes_fewer_gradients(monkeypatch):
    body = """for (j in 1:8) { u[j] ~ dnorm(0, pow(s, -2))  y[j] ~ dpois(exp(2 + u[j])) }
              s ~ dunif(0, 10)"""
    data = {"y": np.array([5, 9, 7, 11, 6, 8, 4, 10]), "count": 20_000, "burnin": 1000}
    bent = efficiency(body, "s", **data).per_gradient
    monkeypatch.setattr(tuning, "SKEW_FROM", np.inf)
    assert bent > 1.4 * efficiency(body, "s", **data).per_gradient
