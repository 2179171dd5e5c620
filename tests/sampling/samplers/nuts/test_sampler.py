"""NUTS on random effects, which it non-centres, whitens, and moves with their precision."""

import numpy as np
import pytest
from sampling.chains import assert_alike, engine_for, joint_samples, sample
from sampling.efficiency import efficiency
from scipy import special


def test_a_grid_of_effects_is_the_same_line_by_line():
    body = """for (i in 1:24) {
                u[i] ~ dnorm(0, 4)
                for (j in 1:2) { y[i, j] ~ dbern(ilogit(u[i] + v[j])) }
              }
              for (j in 1:2) { v[j] ~ dnorm(0, 1) }"""
    y = (np.random.default_rng(3).random((24, 2)) < [0.3, 0.8]).astype(float)
    by_lines = sample(engine_for(body, "nuts", y=y), ["v"])
    assert_alike(
        by_lines,
        sample(
            engine_for(body.replace("u[i] + v[j]", "u[25 - i] + v[j]"), "gibbs", y=y), ["v"], seed=2
        ),
    )


@pytest.mark.parametrize(
    "body",
    [
        """T[1:2, 1:2] ~ dwish(R[, ], 5)  m[1:2] ~ dmnorm(zero[], R[, ])
           for (i in 1:2) {
             u[i, 1:2] ~ dmnorm(m[], T[, ])  y[i] ~ dbin(ilogit(u[i, 1] - i * u[i, 2]), 2)
           }""",
        """a ~ dgamma(4, 2)  b ~ dgamma(4, 2)
           for (i in 1:2) {
             p[i] ~ dbeta(a, b)  y[i] ~ dbin(p[i], 3)  r[i] ~ dgamma(a, b)  y2[i] ~ dpois(r[i])
           }""",
        """a ~ dgamma(4, 2)  b ~ dgamma(4, 2)
           for (i in 1:2) {
             p[i] ~ dbeta(a, b)  r[i] ~ dgamma(a, b)  y[i] ~ dnorm(p[i] + r[i], 1)
           }""",
        """s ~ dunif(0.3, 2)
           for (i in 1:2) {
             u[i] ~ dt(0, s, 5)  v[i] ~ ddexp(u[i], s)  w[i] ~ dlnorm(0, 3 * s)
             y[i] ~ dbern(ilogit(v[i] - w[i]))
           }""",
    ],
    ids=["vectors", "conjugate beta and gamma", "beta and gamma", "other families"],
)
def test_rescaled_effects_keep_the_joint_distribution(body):
    data = {"R": [[1.0, 0.3], [0.3, 2.0]], "zero": [0, 0]} if "R[" in body else {}
    engine, chain, forward = joint_samples(body, "auto", **data)
    assert any(update.method == "NUTS" for update in engine.plan.updates)
    assert_alike(chain, forward)


def test_spatial_effects_agree_with_single_site_updates():
    body = """u[1:5] ~ car.normal(adj[], w[], num[], t)  t ~ dgamma(3, 2)  a ~ dnorm(0, 1)
              for (i in 1:5) { y[i] ~ dpois(exp(a + u[i])) }"""
    data = {
        "adj": [2, 1, 3, 2, 4, 3],
        "w": np.ones(6),
        "num": [1, 2, 2, 1, 0],
        "y": [1, 4, 2, 7, 3],
    }
    auto, gibbs = (engine_for(body, sampler, **data) for sampler in ("auto", "gibbs"))
    assert_alike(sample(auto, ["u", "t", "a"]), sample(gibbs, ["u", "t", "a"], 40_000))


EFFECTS = """s ~ dunif(0, 3)
             for (j in 1:60) { u[j] ~ dnorm(0, pow(s, -2))  y[j] ~ dbin(ilogit(u[j]), n) }"""


def test_the_scale_of_effects_with_little_data_mixes_well():
    assert efficiency(EFFECTS, "s", n=2, y=np.arange(60) % 3).per_gradient > 0.03


def test_non_centring_adapts_to_effects_with_very_little_data():
    body = EFFECTS.replace("ilogit(u[j])", "ilogit(u[j] / 1000)").replace("0, 3", "0, 3000")
    assert efficiency(body, "s", n=2, y=np.arange(60) % 3).per_gradient > 0.03


def test_non_centring_adapts_to_effects_with_much_data():
    y = np.rint(1e5 * special.expit(np.random.default_rng(1).normal(size=60) / 20))
    assert efficiency(EFFECTS, "s", n=1e5, y=y).per_gradient > 0.11


def test_the_precision_of_spatial_effects_mixes_well():
    body = """u[1:40] ~ car.normal(adj[], w[], num[], t)  t ~ dgamma(1, 0.01)
              for (i in 1:40) { y[i] ~ dpois(exp(u[i])) }"""
    ring = np.column_stack([np.roll(np.arange(1, 41), step) for step in (1, -1)]).ravel()
    data = {"adj": ring, "w": np.ones(80), "num": np.full(40, 2), "y": np.arange(40) % 3}
    assert efficiency(body, "t", **data).per_gradient > 0.04


def test_the_precision_matrix_of_effects_with_little_data_mixes_well():
    body = """T[1:2, 1:2] ~ dwish(R[, ], 3)
              for (i in 1:60) {
                u[i, 1:2] ~ dmnorm(zero[], T[, ])
                for (k in 1:2) { y[i, k] ~ dbern(ilogit(u[i, k])) }
              }"""
    y = np.random.default_rng(1).integers(2, size=(60, 2))
    assert efficiency(body, "T", R=np.eye(2) / 10, zero=[0, 0], y=y).per_gradient > 0.01


def test_the_precision_matrix_of_longer_vectors_mixes_well():
    body = """T[1:5, 1:5] ~ dwish(R[, ], 8)
              for (i in 1:60) {
                u[i, 1:5] ~ dmnorm(zero[], T[, ])
                for (k in 1:5) { y[i, k] ~ dbern(ilogit(u[i, k])) }
              }"""
    y = np.random.default_rng(1).integers(2, size=(60, 5))
    data = {"R": np.eye(5) / 10, "zero": np.zeros(5), "y": y}
    assert efficiency(body, "T", count=600, **data).per_gradient > 0.005
