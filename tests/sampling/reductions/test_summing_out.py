"""Classes above latent effects, where summing out meets the maps that NUTS samples through."""

import numpy as np
import pytest
from sampling.chains import assert_means, engine_for, sample, samplers_of
from sampling.efficiency import efficiency
from scipy import special, stats

from bugs_cli.posterior.evaluate import Probe

COUNTS = np.array([0, 2, 7, 11, 1])
SCALES = np.linspace(0.005, 1.995, 200)
SCORES = stats.norm.ppf(np.linspace(0.0005, 0.9995, 1000))
# Each gives u[i], and its quantiles in class z at the scale s.
EFFECTS = {
    "mean": ("u[i] ~ dnorm(2 * z[i], pow(s, -2))", lambda z, s: 2 * z + s * SCORES),
    "precision": ("u[i] ~ dnorm(1, pow(s + s * z[i], -2))", lambda z, s: 1 + s * (1 + z) * SCORES),
    "bound": ("u[i] ~ dunif(0, s + 2 * z[i])", lambda z, s: (s + 2 * z) * special.ndtr(SCORES)),
    "vector": (
        "v[i, 1:2] ~ dmnorm(m[z[i] + 1, ], R[, ] / (s * s))  u[i] <- v[i, 2]",
        lambda z, s: 2 * z + s * SCORES,
    ),
}


@pytest.mark.parametrize("name", EFFECTS)
def test_a_class_above_effects_has_its_posterior_when_it_is_monitored(name):
    statement, quantiles = EFFECTS[name]
    body = f"""for (i in 1:5) {{ z[i] ~ dbern(0.5)  {statement}  y[i] ~ dpois(exp(u[i])) }}
               s ~ dunif(0, 2)"""
    rates = np.exp([quantiles(z, SCALES[:, None]) for z in (0, 1)])
    likelihoods = stats.poisson.pmf(COUNTS, rates[..., None]).mean(2)
    weights = likelihoods.sum(0).prod(1)
    means = np.column_stack([SCALES, likelihoods[1, :, 1] / likelihoods[..., 1].sum(0)])
    engine = engine_for(body, y=COUNTS, m=[[0, 0], [1, 2]], R=np.eye(2))
    assert_means(sample(engine, "sz")[:, [0, 2]], weights @ means / weights.sum(), 2e-3)


def test_monitors_change_neither_the_chain_nor_the_classes_that_are_drawn_back():
    body = """for (i in 1:5) { z[i] ~ dbern(0.5)  u[i] ~ dnorm(2 * z[i], 1)
                               y[i] ~ dpois(exp(u[i] + a)) }
              a ~ dnorm(0, 1)  new ~ dnorm(a, 1)"""
    engine = engine_for(body, y=COUNTS)
    assert samplers_of(engine, "z") == {"summed out"}
    few, more, every = (sample(engine, ["a", "z", "new"][:k], 200) for k in (1, 2, 3))
    assert (few == every[:, :1]).all()
    assert (more == every[:, :6]).all()


def test_classes_can_be_drawn_back_away_from_a_chain():
    body = """a ~ dnorm(0, 1)
              for (i in 1:5) { z[i] ~ dbern(0.5)  y[i] ~ dbin(z[i] * ilogit(i * a), 2) }"""
    engine = engine_for(body, y=np.zeros(5))
    assert samplers_of(engine, "z") == {"summed out"}
    given, wanted = (engine.graph.variables[name].cells.ravel() for name in "az")
    steps, rng = engine.recorder(wanted).steps, np.random.default_rng(1)
    assert_means(Probe(engine.arena, steps, given, wanted, rng)(np.zeros((10_000, 1))), 0.2)


def test_occupancy_mixes_well_where_detection_is_poor():
    body = """a ~ dnorm(0, 1)  b ~ dnorm(-2, 1)
              for (i in 1:300) {
                z[i] ~ dbern(ilogit(a + i / 300))  y[i] ~ dbin(z[i] * ilogit(b - i / 300), 2)
              }"""
    assert efficiency(body, "ab", y=1.0 * (np.arange(300) % 20 == 0)).per_gradient > 0.02
