"""The quick test that spares a sweep of two exact draws its search, unless it has several modes."""

import warnings

import numpy as np
import pytest
from sampling.chains import assert_means, engine_for, start
from scipy.stats import multivariate_normal

from bugs_cli import compile_model

NOISE, X = np.random.default_rng(11).normal(size=(2, 40))
REGRESSION = """a ~ dnorm(0, 1)  b ~ dnorm(0, 1)  tau ~ dgamma(0.001, 0.001)
    for (i in 1:40) { y[i] ~ dnorm(a + b * x[i], tau) }"""
SHIFTED = """k ~ dcat(p[])  a ~ dnorm(0, 0.1)  for (i in 1:40) { y[i] ~ dnorm(a + shift[k], 4) }"""
THIRDS = np.ones(3) / 3
ONE_MODE = {
    "a precision": (REGRESSION, {"x": X, "y": X + NOISE}),
    "a chance": (
        "p ~ dbeta(1, 1)  for (i in 1:40) { z[i] ~ dbern(p)  y[i] ~ dnorm(z[i], 4) }",
        {"y": 1.0 * (X > 0) + NOISE / 2},
    ),
    "a few classes": (SHIFTED, {"p": THIRDS, "shift": [0, 0.03, 0.06], "y": NOISE / 2}),
}
SEVERAL_MODES = {
    "a precision": (REGRESSION, {"x": X, "y": 15 * X + NOISE / 10}),
    "a chance": (
        """p ~ dbeta(1, 1)  for (i in 1:40) { z[i] ~ dbern(p) }
           y ~ dnorm(abs(sum(z[]) - 20), 4)""",
        {"y": 15},
    ),
    "a few classes": (SHIFTED, {"p": THIRDS, "shift": [0, 2, 4], "y": NOISE / 2}),
}


def searched(body, data, seed):
    engine = engine_for(body, **data)
    start(engine, seed)
    return "terrain" in vars(engine)


@pytest.mark.parametrize("name", ONE_MODE)
def test_one_mode_needs_no_search(name):
    assert sum(searched(*ONE_MODE[name], seed) for seed in range(6)) <= 1


@pytest.mark.parametrize("name", SEVERAL_MODES)
def test_several_modes_get_the_whole_search(name):
    assert all(searched(*SEVERAL_MODES[name], seed) for seed in range(6))


def test_a_precision_that_is_not_drawn_exactly_gets_the_whole_search():
    body = REGRESSION.replace("x[i], tau)", "x[i], pow(tau - 3, -2))")
    assert searched(body, {"x": X, "y": X + NOISE}, 1)


@pytest.mark.parametrize("seed", range(3))
def test_classes_whose_shift_an_intercept_absorbs_get_their_shares(seed):
    body, data = SEVERAL_MODES["a few classes"]
    covariance = 10 + np.eye(40) / 4
    weights = [multivariate_normal.pdf(data["y"] - s, cov=covariance) for s in data["shift"]]
    with warnings.catch_warnings(action="error"):
        model = compile_model(text=f"model {{ {body} }}", data=data)
        (k,) = model.sample("k", burnin=600, iterations=4000, seed=seed).draws("k")
    assert_means(1.0 * (k[:, None] == [1, 2, 3]), np.divide(weights, sum(weights)))


@pytest.mark.parametrize(
    ("precision", "level", "fits"), [(1e-10, 2.2e6, False), (1e-12, 5e6, True)]
)
def test_a_mode_dozens_of_powers_of_e_away_is_found(precision, level, fits):
    """By quadrature, the other mode has under a thousandth of the mass in each."""
    body = "a ~ dnorm(0, P)  t ~ dgamma(0.001, 0.001)  for (i in 1:10) { y[i] ~ dnorm(a, t) }"
    engine = engine_for(body, P=precision, y=level + NOISE[:10] / 10)
    for seed in range(4):
        chain = start(engine, seed)
        chain.advance(50)
        assert (chain.values()["t"] > 1e-4) == fits
