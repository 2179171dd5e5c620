"""Markov fields in NUTS: their change of variables, their posteriors, and how well they mix."""

import numpy as np
import pytest
from posterior.coordinates import assert_density_in_coordinates
from posterior.maps import archipelago, intrinsic_draw, lists, planar, structure
from sampling.chains import assert_alike, assert_means, engine_for, joint_samples, sample
from sampling.efficiency import efficiency
from scipy import linalg, stats

from bugs_cli.posterior.transforms import fields, whiten

N = 9
COUNTS = "for (k in 1:2) { for (i in 1:9) { y[k, i] ~ dpois(exp(u[k, i])) } }"
PRIORS = "t ~ dlnorm(0, 1)  b ~ dnorm(0, 1)"


def _intrinsic(weights, u, t):
    return sum(
        np.linalg.matrix_rank(structure(w)) / 2 * np.log(t) - t / 2 * x @ structure(w) @ x
        for w, x in zip(weights, u, strict=True)
    )


def _two_fields(kind, rng):
    """The prior of u[1:2, 1:9] given t and b: its text, its data and its log density."""
    weights = archipelago(rng, [6, 3] if kind == "proper" else [5, 3, 1])
    data = lists(weights)
    if kind == "two maps":
        order = np.arange(N)
        order[data["num"] > 0] = rng.permutation(order[data["num"] > 0])
        other = weights[np.ix_(order, order)]
        data = {name: np.stack([value, lists(other)[name]]) for name, value in data.items()}
        text = "for (k in 1:2) { u[k, 1:9] ~ car.normal(adj[k, ], w[k, ], num[k, ], t) }"
        return text, data, lambda u, t, b: _intrinsic([weights, other], u, t)
    if kind == "walks":
        walk = np.eye(N, k=1) + np.eye(N, k=-1)
        text = "for (k in 1:2) { u[k, 1:9] ~ drw1(t, times[]) }"
        return text, {"times": np.arange(N)}, lambda u, t, b: _intrinsic([walk, walk], u, t)
    if kind == "proper":
        text = """for (i in 1:9) { m[1, i] <- b * i / 9  m[2, i] <- u[1, i] / 2 }
                  for (k in 1:2) {
                    u[k, 1:9] ~ car.proper(m[k, ], C[], adj[], num[], M[], t, 0.9 * tanh(b))
                  }"""
        totals = weights.sum(1)
        data |= {"C": data.pop("w") / totals.repeat(data["num"]), "M": 1 / totals}

        def density(u, t, b):
            covariance = np.linalg.inv(t * (np.diag(totals) - 0.9 * np.tanh(b) * weights))
            gaps = u - [b * np.arange(1, 10) / 9, u[0] / 2]
            return stats.multivariate_normal(cov=covariance).logpdf(gaps).sum()

        return text, data, density
    text = f"""u[1:2, 1:9] ~ {kind}(adj[], w[], num[], O[, ])
               O[1, 1] <- t + b * b  O[1, 2] <- b  O[2, 1] <- b  O[2, 2] <- 1"""
    return (
        text,
        data,
        lambda u, t, b: (
            3 * np.log(t) - np.sum([[t + b * b, b], [b, 1]] * (u @ structure(weights) @ u.T)) / 2
        ),
    )


@pytest.mark.parametrize(
    ("kind", "factor"),
    [
        *((kind, "kept") for kind in ("two maps", "proper", "mv.car", "mv.car.uncon")),
        *((kind, "afresh") for kind in ("two maps", "walks", "proper", "mv.car")),
        ("two maps", "none"),
    ],
)
def test_the_tuned_coordinates_have_the_right_density_and_gradient(kind, factor, monkeypatch):
    rng = np.random.default_rng(len(kind))
    monkeypatch.setattr(fields, "_MOST_FILL", 0 if factor == "none" else 99)
    monkeypatch.setattr(whiten, "_THIN", 99 if factor == "afresh" else 0)
    text, data, prior = _two_fields(kind, rng)
    y = rng.poisson(2, (2, N))
    body = f"{text}\n{COUNTS}\n{PRIORS}  y2 ~ dpois(exp(b) * t)"

    def exact(values):
        u, (t, b) = values[:-2].reshape(2, N), values[-2:]
        assert (np.abs(u.sum(1)) < 1e-12).all() == (kind not in ("proper", "mv.car.uncon"))
        priors = prior(u, t, b) + stats.lognorm.logpdf(t, 1) - b * b / 2
        return priors + stats.poisson.logpmf([*y.flat, 1], [*np.exp(u.flat), np.exp(b) * t]).sum()

    assert_density_in_coordinates(body, "utb", exact, y=y, y2=1, **data)


@pytest.mark.parametrize("thin", [0, 99], ids=["kept", "afresh"])
def test_a_map_with_islands_and_unstructured_effects_has_its_exact_posterior(thin, monkeypatch):
    monkeypatch.setattr(whiten, "_THIN", thin)
    rng = np.random.default_rng(1)
    weights, y = archipelago(rng, [14, 6, 2, 1, 1]), rng.normal(size=24)
    body = """u[1:24] ~ car.normal(adj[], w[], num[], t)  t ~ dlnorm(1, 0.5)  a ~ dnorm(0, 1)
              for (i in 1:24) { h[i] ~ dnorm(0, 4)  y[i] ~ dnorm(a + u[i] + h[i], 2) }"""
    linked = weights.any(1)
    plane = linalg.null_space(np.vstack([linked, np.eye(24)[~linked]]))
    noise, logs = np.linalg.inv(1 + np.eye(24) * 0.75), np.linspace(-6, 9, 200)
    heights, means = [], []
    for log_t in logs:
        precision = plane.T @ (np.exp(log_t) * structure(weights) + noise) @ plane
        means.append(plane @ np.linalg.solve(precision, plane.T @ noise @ y))
        fit = y @ noise @ means[-1] - np.linalg.slogdet(precision)[1]
        heights.append((19 * log_t + fit) / 2 - (log_t - 1) ** 2 / 4)
    chances = np.exp(heights - np.max(heights))
    draws = sample(engine_for(body, "nuts", y=y, **lists(weights)), ["t", "u"], 8000)
    draws[:, 0] = np.log(draws[:, 0])
    assert_means(draws, chances @ np.column_stack([logs, means]) / chances.sum())


def test_a_map_whose_precision_another_sampler_moves_keeps_the_joint_distribution():
    body = """u[1:3] ~ car.proper(m[], C[], adj[], num[], M[], t * (1 + 3 * z), g)
              z ~ dbern(0.5)  t ~ dgamma(3, 2)  g ~ dunif(-0.9, 0.9)  b ~ dnorm(0, 1)
              for (i in 1:3) { m[i] <- b * (i - 2)  y[i] ~ dbin(ilogit(u[i]), 3) }"""
    data = {"C": [1, 0.5, 0.5, 1], "adj": [2, 1, 3, 2], "num": [1, 2, 1], "M": [1, 0.5, 1]}
    _, chain, forward = joint_samples(body, "auto", **data)
    assert_alike(chain, forward)


@pytest.mark.parametrize(("expected", "sd"), [(3, 0.15), (50, 0.5)])
def test_the_precision_of_a_large_map_mixes_well(expected, sd):
    rng = np.random.default_rng(1)
    weights = planar(rng, 600)
    y = rng.poisson(expected * np.exp(sd * intrinsic_draw(rng, weights)))
    body = """u[1:600] ~ car.normal(adj[], w[], num[], t)  t ~ dgamma(0.5, 0.0005)  a ~ dflat()
              for (i in 1:600) { y[i] ~ dpois(E * exp(a + u[i])) }"""
    assert efficiency(body, "t", count=600, y=y, E=expected, **lists(weights)).per_gradient > 0.012


def test_the_precision_of_many_short_series_mixes_well():
    body = """for (i in 1:60) {
                u[i, 1:6] ~ car.normal(adj[], w[], num[], t)
                for (j in 1:6) { y[i, j] ~ dbin(ilogit(u[i, j]), 10) }
              }
              t ~ dgamma(0.5, 0.0005)"""
    y, data = (
        np.random.default_rng(1).binomial(10, 0.5, (60, 6)),
        lists(np.eye(6, k=1) + np.eye(6, k=-1)),
    )
    assert efficiency(body, "t", count=600, y=y, **data).per_gradient > 0.012


def test_the_scale_of_a_second_order_walk_mixes_well():
    differences = np.diff(np.eye(150), 2, 0)
    matrix, y = differences.T @ differences, np.random.default_rng(1).poisson(5, 150)
    body = """u[1:150] ~ car.normal(adj[], w[], num[], pow(s, -2))  s ~ dunif(0, 1)  a ~ dflat()
              for (i in 1:150) { y[i] ~ dpois(exp(a + u[i] + sin(i / 15) / 2)) }"""
    data = lists(np.diag(np.diag(matrix)) - matrix)
    assert efficiency(body, "s", count=600, y=y, **data).per_gradient > 0.04


def test_no_plan_without_nuts_is_tried_for_a_long_field():
    body = """u[1:n] ~ drw1(t, times[])  t ~ dgamma(1, 1)
              for (i in 1:n) { times[i] <- i  y[i] ~ dpois(exp(u[i])) }"""
    assert [len(engine_for(body, n=n, y=np.ones(n)).rivals) for n in (10, 40)] == [1, 0]
