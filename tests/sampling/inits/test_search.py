"""Initial values: found without help, spread apart, and mended or refused when impossible."""

import numpy as np
import pytest
from sampling.chains import engine_for, start

from bugs_cli.errors import BugsError

NA = np.nan
RNG = np.random.default_rng(3)
SEEN = RNG.random((30, 8)) < 0.25
SEEN[:, 0] = True
COUNTS = RNG.binomial(RNG.poisson(60, (25, 1)), 0.5, (25, 3))
GRADES = RNG.integers(1, 8, 40)
TABLE = RNG.poisson(3, (6, 7))
ORDERED = """c[1] ~ dnorm(0, 0.01)I(, c[2])  c[6] ~ dnorm(0, 0.01)I(c[5], )
             for (k in 2:5) { c[k] ~ dnorm(0, 0.01)I(c[k - 1], c[k + 1]) }"""
ORDINAL = """m ~ dnorm(0, 0.01)  q[1] <- 0  q[8] <- 1
             for (k in 1:6) { q[k + 1] <- ilogit(c[k] - m) }
             for (k in 1:7) { p[k] <- q[k + 1] - q[k] }  for (i in 1:40) { y[i] ~ dcat(p[]) }"""


def alive_until_last_seen(values):
    later = np.maximum.accumulate(SEEN[:, ::-1], axis=1)[:, ::-1]
    return (values["z"] >= later)[:, 1:].all() and (np.diff(values["z"][:, 1:]) <= 0).all()


def margins_are_met(values):
    return (
        all((values["x"].sum(k) == TABLE.sum(k)).all() for k in (0, 1)) and values["x"].min() >= 0
    )


# Each has a continuous node m, and a condition that its start must meet.
HARD = {
    "latent states": (
        """m ~ dunif(0, 1)  p ~ dunif(0, 1)
           for (i in 1:30) {
             z[i, 1] <- 1
             for (t in 2:8) { z[i, t] ~ dbern(m * z[i, t - 1])  y[i, t] ~ dbern(p * z[i, t]) }
           }""",
        {"y": SEEN * 1.0},
        alive_until_last_seen,
    ),
    "censored times": (
        """m ~ dgamma(1, 0.001)  r ~ dexp(0.0001)
           for (i in 1:3) {
             t[i] ~ dweib(r, m)  k[i] ~ dinterval(t[i], c[i, ])  y[i] ~ dnorm(t[i], 0.01)
           }""",
        {"t": [12, NA, NA], "k": [0, 2, 1], "c": [[20, 30], [20, 40], [5, 5.1]], "y": [9, 50, 5]},
        lambda values: values["t"][1] > 40 and 5 < values["t"][2] <= 5.1,
    ),
    "abundances": (
        """m ~ dnorm(0, 0.001)  p ~ dunif(0, 1)
           for (i in 1:25) { n[i] ~ dpois(exp(m))  for (j in 1:3) { y[i, j] ~ dbin(p, n[i]) } }""",
        {"y": COUNTS},
        lambda values: (values["n"] >= COUNTS.max(1)).all(),
    ),
    "cut-points ordered by bounds": (
        f"{ORDERED}\n{ORDINAL}",
        {"y": GRADES},
        lambda values: (np.diff(values["c"]) > 0).all(),
    ),
    "cut-points ordered by the likelihood alone": (
        f"for (k in 1:6) {{ c[k] ~ dnorm(0, 0.01) }}\n{ORDINAL}",
        {"y": GRADES},
        lambda values: (np.diff(values["c"]) > 0).all(),
    ),
    "a long sum": (
        "m ~ dunif(0, 1)  for (i in 1:3000) { x[i] ~ dbern(m) }  s ~ sum(x[])",
        {"s": 2901},
        lambda values: values["x"].sum() == 2901 and values["x"].max() == 1,
    ),
    "a continuous sum": (
        "m ~ dexp(1)  for (i in 1:5) { x[i] ~ dgamma(1, m) }  s ~ sum(x[])",
        {"s": 0.001},
        lambda values: abs(values["x"].sum() - 0.001) < 1e-12 and values["x"].min() > 0,
    ),
    "the margins of a table": (
        """m ~ dexp(1)  for (j in 1:7) { c[j] ~ sum(x[, j]) }
           for (i in 1:6) { r[i] ~ sum(x[i, ])  for (j in 1:7) { x[i, j] ~ dpois(m) } }""",
        {"r": TABLE.sum(1), "c": TABLE.sum(0)},
        margins_are_met,
    ),
    "a multinomial under its children": (
        """m ~ dunif(0, 1)  x[1:3] ~ dmulti(p[], 40)  for (k in 1:3) { y[k] ~ dbin(m, x[k]) }""",
        {"p": [1, 1, 8], "y": [30, 6, 1]},
        lambda values: values["x"].sum() == 40 and (values["x"] >= [30, 6, 1]).all(),
    ),
    "a covariate in large units": (
        """m ~ dnorm(0, 0.001)  b ~ dnorm(0, 0.001)
           for (i in 1:2) { y[i] ~ dpois(exp(m + b * x[i])) }""",
        {"x": [-3e6, 4e6], "y": [2, 5]},
        lambda values: abs(values["b"]) < 1e-5,
    ),
    "data beyond the middle of a bound": (
        "m ~ dunif(0, 1000)  for (i in 1:2) { y[i] ~ dunif(0, m) }",
        {"y": [3, 940]},
        lambda values: values["m"] > 940,
    ),
}


@pytest.mark.parametrize("name", HARD)
def test_chains_start_apart_where_the_data_are_possible(name):
    body, data, is_possible = HARD[name]
    engine = engine_for(body, "gibbs", **data)
    chains = [start(engine, seed) for seed in range(4)]
    assert all(is_possible(chain.values()) for chain in chains)
    assert np.ptp([chain.values()["m"] for chain in chains]) > 0.02
    assert not any(chain.notices for chain in chains)
    for chain in chains:
        chain.advance(5)


def test_constrained_nodes_start_apart_and_keep_their_constraints():
    body = """p[1:3] ~ ddirch(a[])  T[1:2, 1:2] ~ dwish(R[, ], 3)  u[1:3] ~ drw1(1, a[])
              y[1:2] ~ dmnorm(u[1:2], T[, ])  k ~ dcat(p[])"""
    engine = engine_for(body, a=[1, 2, 3], R=np.eye(2), y=[0, 1], k=1)
    first, second = (start(engine, seed).values() for seed in (1, 2))
    assert all(np.abs(first[name] - second[name]).max() > 0.01 for name in "pTu")
    assert (first["p"].sum(), first["u"].sum()) == pytest.approx((1, 0))
    assert np.linalg.eigvalsh(first["T"]).min() > 0


OCCUPANCY = """p ~ dunif(0, 1)
               for (i in 1:3) { z[i] ~ dbern(0.5)  y[i] ~ dbin(z[i] * p, 2) }"""


def test_possible_initial_values_are_kept_and_the_rest_generated():
    engine = engine_for(OCCUPANCY, "gibbs", y=[0, 2, 0])
    values = (chain := start(engine, p=0.25, z=[1, NA, 0])).values()
    assert (values["p"], values["z"].tolist(), chain.notices) == (0.25, [1, 1, 0], [])


def test_impossible_initial_values_are_moved_with_a_warning():
    engine = engine_for(OCCUPANCY, "gibbs", y=[0, 2, 0])
    values = (chain := start(engine, p=0.25, z=[1, 0, 0])).values()
    assert (values["p"], values["z"].tolist()) == (0.25, [1, 1, 0])
    (notice,) = chain.notices
    assert "impossible, so some were moved" in notice.message and notice.span.line == 2
    assert "y[2] = 2 is impossible" in notice.notes[0] and "z[2] = 1" in notice.notes[1]


@pytest.mark.parametrize("seed", range(6))
def test_no_moved_start_is_left_on_a_bound_that_it_could_round_across(seed):
    body = """x[1] ~ dunif(0, x[2])  x[6] ~ dunif(x[5], 21000)
              for (k in 2:5) { x[k] ~ dunif(x[k - 1], x[k + 1]) }"""
    chain = start(engine_for(body, dialect="winbugs"), seed, x=[3500] * 6)
    assert (np.diff(chain.values()["x"]) > 0).all()
    chain.advance(5)


def test_equal_initial_values_of_ordered_nodes_are_parted():
    body = "x[1] ~ dunif(0, x[2])  x[2] ~ dunif(x[1], x[3])  x[3] ~ dunif(x[2], 9000)"
    engine = engine_for(body, dialect="winbugs")
    assert (np.diff(start(engine, x=[3000, 3000, 3000]).values()["x"]) > 0).all()


@pytest.mark.parametrize(
    ("inits", "words"),
    [({"p": 1.5}, "p = 1.5 is impossible"), ({"z": [0, 0.5, 0]}, r"z\[2\] = 0.5 is impossible")],
)
def test_an_initial_value_outside_its_own_distribution_is_refused(inits, words):
    with pytest.raises(BugsError, match=words):
        start(engine_for(OCCUPANCY, "gibbs", y=[0, 2, 0]), **inits)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("n ~ dbin(0.5, 4)  y ~ dbin(0.5, n)", "y = 9 is impossible"),
        ("a ~ dbern(0.5)  b ~ dbin(0.5, 3)  y ~ dsum(a, b)", "y.* dsum"),
    ],
)
def test_data_that_no_start_allows_are_named(body, words):
    with pytest.raises(BugsError, match=words):
        start(engine_for(body, y=9))
