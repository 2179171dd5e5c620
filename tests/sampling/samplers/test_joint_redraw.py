"""Nodes that must move together to move at all, and nodes with a gap."""

import numpy as np
import pytest
from library.truths import first_passage
from sampling.chains import SAMPLERS, assert_means, engine_for, sample, samplers_of
from sampling.efficiency import efficiency
from scipy.special import expit
from scipy.stats import betabinom, binom


def test_an_indicator_mixes_above_a_large_count():
    body = "z ~ dbern(0.5)  n ~ dpois(40 * z)  y ~ dbin(0.02, n)"
    assert efficiency(body, "z", y=0).per_sweep > 0.2


@pytest.mark.parametrize("sampler", SAMPLERS[:2])
def test_a_response_time_changes_its_boundary(sampler):
    body = "v ~ dnorm(0.5, 1)  x ~ dwiener(1.5, 2, 0.5, v)  y ~ dnorm(x, 0.2)"
    x, v = np.arange(-12, 12, 0.02) + 0.01, np.arange(-5, 6, 0.25)[:, None]
    logs = np.array([first_passage(1.5, 2, 0.5, drift).log_density(x) for drift in v[:, 0]])
    weights = np.exp(logs - 0.1 * (x + 1) ** 2 - 0.5 * (v - 0.5) ** 2)
    expected = [(weights * node).sum() / weights.sum() for node in (v, x)]
    assert_means(sample(engine_for(body, sampler, y=-1), ["v", "x"]), expected, slack=0.002)


def test_a_class_above_a_response_time_has_a_value_to_propose_from():
    """Beside v, which needs NUTS, the class would otherwise be summed out."""
    body = """c ~ dbern(0.5)  v ~ dnorm(0, 1)  x ~ dwiener(1.5, 2, 0.5, 4 * c - 2)
              y ~ dnorm(x, 0.2)  for (i in 1:20) { k[i] ~ dbern(ilogit(v * i / 20 + c)) }"""
    k, doses = np.arange(20) % 3 > 0, np.arange(1, 21) / 20
    x, v = np.arange(-12, 12, 0.02) + 0.01, np.arange(-6, 6, 0.1)[:, None]
    weights = sum(
        np.exp(first_passage(1.5, 2, 0.5, 4 * c - 2).log_density(x) - 0.1 * x**2 - v**2 / 2)
        * binom.pmf(k, 1, expit(v * doses + c)).prod(1, keepdims=True)
        for c in (0, 1)
    )
    expected = [(weights * node).sum() / weights.sum() for node in (v, x)]
    engine = engine_for(body, y=0, k=k)
    assert samplers_of(engine, "v") == {"NUTS"}
    assert_means(sample(engine, ["v", "x"]), expected, slack=0.002)


@pytest.mark.parametrize(
    "further",
    ["m <- 1", "m ~ dnorm(1, 1.0E8)", "s ~ dt(0, 1.0E8, 50)  t ~ dt(s, 1.0E8, 50)  m <- exp(t)"],
    ids=["alone", "beside a normal block", "beside NUTS"],
)
def test_a_chance_with_tiny_shapes_passes_between_its_ends(further):
    body = """p ~ dbeta(0.001, 0.001)  on <- sum(z[])
              for (i in 1:60) { z[i] ~ dbern(p)  y[i] ~ dnorm(m * z[i], 1) }"""
    on = np.arange(61)
    weights = betabinom.pmf(on, 60, 0.001, 0.001) * np.exp(-0.02 * on)
    draws = sample(engine_for(f"{body}  {further}", y=np.full(60, 0.48)), ["on"], 4000)
    assert_means(draws, weights @ on / weights.sum())
