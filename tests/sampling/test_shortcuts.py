"""The shortcuts for long sums, grids, limits, funnels and bad starts leave posteriors exact."""

import itertools

import numpy as np
import pytest
from sampling.chains import (
    assert_alike,
    assert_means,
    engine_for,
    joint_samples,
    sample,
    samplers_of,
    start,
)
from scipy import special, stats

from bugs_cli.sampling.samplers.nuts.mass_adaptation import estimate

RNG = np.random.default_rng(7)
X, Y = RNG.normal(size=(48, 34)), RNG.normal(size=48)


@pytest.mark.parametrize(
    ("sampler", "name"), [("auto", "normal block"), ("gibbs", "conjugate normal"), ("nuts", "NUTS")]
)
def test_a_long_regression_has_its_closed_form(sampler, name):
    body = """for (i in 1:48) { y[i] ~ dnorm(a + 2 * inprod(x[i, ], b[]), i / 100) }
              for (k in 1:34) { b[k] ~ dnorm(0.1, 4) }  a ~ dnorm(0.1, 4)"""
    engine = engine_for(body, sampler, x=X, y=Y)
    design, weights = np.column_stack([np.ones(48), 2 * X]), np.arange(1, 49) / 100
    covariance = np.linalg.inv(4 * np.eye(35) + design.T * weights @ design)
    mean = covariance @ (0.4 + design.T @ (weights * Y))
    draws = sample(engine, ["a", "b"], 10_000)
    assert samplers_of(engine, "b") == {name}
    assert_means(draws, mean)
    assert_means((draws - mean) * (draws - mean)[:, ::-1], np.diag(covariance[:, ::-1]))


def test_indicators_in_a_long_sum_have_their_closed_form():
    body = "for (k in 1:40) { z[k] ~ dbern(0.3) }  n <- sum(z[])  y ~ dnorm(n, 0.2)"
    counts = np.arange(41)
    weights = stats.binom.pmf(counts, 40, 0.3) * stats.norm.pdf(20, counts, 5**0.5)
    assert_means(sample(engine_for(body, y=20), ["n"]), weights @ counts / weights.sum())


def test_indicators_with_a_limit_on_their_sum_have_their_closed_form():
    body = "for (k in 1:6) { z[k] ~ dbern(k / 10) }  y ~ dinterval(sum(z[]), 2.5)"
    states = np.array([z for z in itertools.product((0, 1), repeat=6) if sum(z) > 2])
    weights = stats.bernoulli.pmf(states, np.arange(1, 7) / 10).prod(1)
    assert_means(sample(engine_for(body, y=1), ["z"]), weights @ states / weights.sum())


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


def test_split_steps_reach_the_neck_of_a_funnel():
    # Writing the density out hides the scale from the planner, so no rescaling helps.
    body = """v ~ dnorm(0, 0.25)  x ~ dflat()
              zero ~ dloglik(-0.5 * v - 0.5 * x * x * exp(-v))"""
    draws = sample(engine_for(body, "nuts", zero=0), ["v"], 100_000)
    assert_means(np.column_stack([draws, draws < -4]), [0, stats.norm.cdf(-2)])


def test_nuts_leaves_an_absurd_start():
    engine = engine_for("a ~ dnorm(0, 1.0E-6)  y ~ dpois(exp(a))", "nuts", y=50)
    assert_means(sample(engine, ["a"], a=200), special.digamma(50), 1e-4)


def test_the_metric_of_a_normal_target_is_its_covariance():
    rng = np.random.default_rng(1)
    root = np.array([[1, 0, 0], [30, 2, 0], [-0.5, 0.01, 0.002]])
    covariance, draws = root @ root.T, rng.normal(size=(40, 3)) @ root.T
    found = estimate(draws, -np.linalg.solve(covariance, draws.T).T, np.ones(3), 3)
    inner = np.eye(3) + found.directions.T * (found.variances - 1) @ found.directions
    whitened = np.linalg.solve(root, inner * np.outer(found.scales, found.scales))
    np.testing.assert_allclose(np.linalg.solve(root, whitened.T), np.eye(3), atol=0.01)


def test_values_include_fresh_draws_of_unsampled_nodes_and_leave_the_chain_alone():
    engine = engine_for("m ~ dnorm(0, 1)  y ~ dnorm(m, 1)  new ~ dnorm(m, 1.0E8)", y=1)
    asked, other = start(engine), start(engine)
    for _ in range(3):
        asked.advance(5)
        values = asked.values()
        assert values["new"] == pytest.approx(values["m"], abs=1e-3)
    other.advance(15)
    assert other.values()["m"] == values["m"]


def test_both_branches_of_a_long_ridge_get_their_share():
    body = "a ~ dnorm(0, 0.001)  b ~ dnorm(0, 0.001)  w ~ dnorm(a, 1)  y ~ dnorm(a * b, 1)"
    a = np.linspace(-6, 10, 160_001)
    variance = 1 + 1000 * a * a  # of y, with b integrated out
    weights = stats.norm.pdf(a, 0, 1000**0.5) * stats.norm.pdf(2.5, a)
    weights *= stats.norm.pdf(3, 0, variance**0.5)
    b = 3000 * a / variance
    expected = np.array([a, b, a < 0, b * b + 1000 / variance]) @ weights / weights.sum()
    first, second = sample(engine_for(body, w=2.5, y=3), ["a", "b"]).T
    assert_means(np.column_stack([first, second, first < 0, second * second]), expected)


@pytest.mark.parametrize("mean", ["a * (b - j)", "a * (a + b)", "a * exp(b)", "a * c", "a * d"])
def test_a_product_without_a_finite_ridge_gets_no_move_along_it(mean):
    body = f"""a ~ dnorm(0, 1)  b ~ dnorm(0, 1)  c ~ dexp(1)  d ~ dflat()
               for (j in 1:2) {{ y[j] ~ dpois(exp({mean})) }}"""
    assert samplers_of(engine_for(body, y=[1, 2]), "a") == {"NUTS"}


@pytest.mark.parametrize("fixed", [0, 28], ids=["a short sum", "a long sum"])
def test_inclusion_under_a_very_vague_slab_has_its_closed_form(fixed):
    body = f"""for (k in 1:6) {{ z[k] ~ dbern(0.5)  s[k] ~ dnorm(0, 1e-6)  b[k] <- z[k] * s[k] }}
               for (k in 7:{6 + fixed}) {{ b[k] ~ dnorm(0, 100) }}
               for (i in 1:48) {{ y[i] ~ dnorm(inprod(x[i, ], b[]), 1) }}"""
    x, y = X[:, : 6 + fixed], Y + X[:, :6] @ np.full(6, 0.75)
    states = np.array(list(itertools.product((0, 1), repeat=6)))
    variances = np.column_stack([1e6 * states, np.full((64, fixed), 0.01)])
    logs = [stats.multivariate_normal.logpdf(y, cov=np.eye(48) + x * v @ x.T) for v in variances]
    expected = special.softmax(logs) @ states
    undecided = (expected > 0.02) & (expected < 0.98)
    assert undecided.sum() >= 2
    assert_means(sample(engine_for(body, x=x, y=y), ["z"])[:, undecided], expected[undecided])


def test_draws_that_have_run_off_leave_the_metric_as_it_was():
    found = estimate(1e200 * X[:, :3], X[:, 3:6], np.full(3, 2.0), 3)
    assert (found.scales == 2).all()
    assert not len(found.variances)
