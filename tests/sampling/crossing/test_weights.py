"""Jumps and tempering must give separate modes their exact weights, in every chain."""

from itertools import product

import numpy as np
import pytest
from sampling.chains import assert_means, cells_named, engine_for, record
from scipy.special import expit, logsumexp
from scipy.stats import multivariate_normal, norm, poisson

from bugs_cli.sampling import tuning
from bugs_cli.sampling.starting import start_chains

SQUARE = "x ~ dnorm(0.5, 0.25)  y ~ dnorm(x * x, 100)  q <- step(x)"
GRID = np.linspace(-20, 20, 400_001)


def share(log_density, where):
    return np.exp(logsumexp(log_density[where]) - logsumexp(log_density))


def positive_share(mean):
    return share(norm.logpdf(GRID, mean, 2) + norm.logpdf(9, GRID**2, 0.1), GRID > 0)


def started(engine, count=1, seed=1, inits=None):
    return start_chains(engine, inits or [{}] * count, np.random.SeedSequence(seed).spawn(count))


def draws_of(chain, count=4000):
    chain.advance(500)
    chain.end_adaptation()
    return record(chain, cells_named(chain.engine.graph, ["q"]), count)


def _cubic():
    density = norm.logpdf(GRID, 1, 3) + norm.logpdf(0, (GRID + 4) * (GRID - 1) * (GRID - 3), 0.2)
    body = """x ~ dnorm(1, 1 / 9)  y ~ dnorm((x + 4) * (x - 1) * (x - 3), 25)
              q[1] <- step(-2 - x)  q[2] <- step(x - 2)"""
    return body, {"y": 0}, [share(density, GRID < -2), share(density, GRID > 2)]


def _signs():
    means = np.linspace(-0.8, 0.8, 7)
    body = "for (i in 1:7) { x[i] ~ dnorm(m[i], 0.25)  y[i] ~ dnorm(x[i] * x[i], 100) "
    data = {"m": means, "y": np.full(7, 9)}
    return body + "q[i] <- step(x[i]) }", data, list(map(positive_share, means))


def _rates():
    """Absorption and elimination can be exchanged, if the volume changes to suit."""
    hours = np.array([0.25, 0.5, 1, 2, 3, 4, 6, 8, 12, 24])
    y = 100 / 30 / 0.9 * (np.exp(-0.15 * hours) - np.exp(-1.5 * hours))
    body = """ka ~ dlnorm(-1, 0.25)  ke ~ dlnorm(-1, 0.25)  V ~ dlnorm(3, 0.5)  q <- step(ka - ke)
      for (i in 1:10) {
        y[i] ~ dnorm(100 / V * ka / (ka - ke) * (exp(-ke * t[i]) - exp(-ka * t[i])), 400) }"""
    # The exchange has a Jacobian of 1 in the logs, and changes only the volume's prior.
    odds = norm.logpdf(np.log(30), 3, 2**0.5) - norm.logpdf(np.log(3), 3, 2**0.5)
    return body, {"t": hours, "y": y}, [expit(odds)]


def _covariates():
    x = np.random.default_rng(0).normal(size=(60, 12))
    x[:, 1] = x[:, 0]
    body = """for (j in 1:12) { g[j] ~ dbern(p[j]) }  q <- g[1]
              for (i in 1:60) { y[i] ~ dnorm(3 * inprod(g[], x[i, ]), 4) }"""
    return body, {"x": x, "y": 3 * x[:, 0], "p": np.r_[0.25, np.full(11, 0.1)]}, [0.75]


def _clusters():
    """One component must cover the left or the right cluster, and a wide one takes the rest."""
    y = np.r_[np.linspace(-6.4, -5.6, 15), np.linspace(4.6, 5.4, 15)]
    body = """m ~ dnorm(0, 0.01)  q <- step(m)
              for (i in 1:30) { z[i] ~ dbern(0.5)  y[i] ~ dnorm(m * z[i], 1.0E-4 + 4 * z[i]) }"""
    grid = GRID[::40]
    each = np.logaddexp(norm.logpdf(y, 0, 100), norm.logpdf(y, grid[:, None], 4.0001**-0.5))
    return body, {"y": y}, [share(norm.logpdf(grid, 0, 10) + each.sum(1), grid > 0)]


ITEMS = """for (i in 1:60) { t[i] ~ dnorm(0, 1)
             for (j in 1:3) { y[i, j] ~ dnorm(a[j] * (t[i] - b[j]), 6) } }
           for (j in 1:3) { a[j] ~ dnorm(m, 1)  b[j] ~ dnorm(0, 1) }
           q[1] <- step(a[1]) - ilogit(2 * m * abs(sum(a[])))  q[2] <- step(a[1])"""
SCORES = np.random.default_rng(3).normal(size=(60, 4)) @ np.r_[[[1, 1, 1]], 0.4 * np.eye(3)] - 1


def _change_point():
    """The two means change places between the modes, and yet are not labels."""
    y = np.repeat([0, 3, 0], 30) + np.tile([0.5, -0.5], 45)
    body = """k ~ dcat(p[])  q <- step(k - 45)  for (j in 1:2) { m[j] ~ dnorm(0, 0.01) }
              for (i in 1:90) { y[i] ~ dnorm(m[1 + step(i - k - 0.5)], 2) }"""
    p, k = np.repeat([1, 3, 2], 30), np.arange(1, 91)
    same = (np.equal.outer(k > each, k > each) for each in k)
    density = [multivariate_normal.logpdf(y, cov=100 * s + np.eye(90) / 2) for s in same]
    return body, {"y": y, "p": p}, [share(density + np.log(p), k >= 45)]


def _walled():
    """The constraint cuts off half of the positive mode."""
    density = norm.logpdf(GRID, 0.5, 2) + norm.logpdf(9, GRID**2, 0.1)
    body = f"{SQUARE}  w ~ dnorm(3, 1.0E4)  one ~ dbern(step(w - x))"
    return body, {"y": 9, "one": 1}, [share(density + norm.logsf(GRID, 3, 0.01), GRID > 0)]


def _hidden_chain():
    y, x = np.array([0.1, 4.2, 3.8, 4.1, 1.9, -0.2]), GRID[::10, None]
    body = """x ~ dnorm(0.5, 0.25)  z[1] ~ dbern(0.5)  q[1] <- step(x)  q[2] <- z[5]
              for (i in 2:6) { z[i] ~ dbern(0.2 + 0.6 * z[i - 1]) }
              for (i in 1:6) { y[i] ~ dnorm(x * x * z[i], 2) }"""
    paths = np.array(list(product((0, 1), repeat=6)))
    joint = norm.logpdf(x, 0.5, 2) + np.log(np.where(np.diff(paths), 0.2, 0.8)).sum(1)
    joint = joint - sum((y[i] - x * x * paths[:, i]) ** 2 for i in range(6))
    exact = share(logsumexp(joint, 1), x[:, 0] > 0), share(logsumexp(joint, 0), paths[:, 4] == 1)
    return body, {"y": y}, exact


def _thinned_count():
    """The count is summed over a window in the chain, and sampled on the hot rungs."""
    body = "x ~ dnorm(0.5, 0.25)  n ~ dpois(4 * x * x)  y ~ dbin(0.5, n)  q <- step(x)"
    density = norm.logpdf(GRID, 0.5, 2) + poisson.logpmf(20, 2 * GRID**2)
    return body, {"y": 20}, [share(density, GRID > 0)]


JUMPED = {
    "a hidden chain": _hidden_chain(),
    "a thinned count": _thinned_count(),
    "a constraint": _walled(),
    "an unknown sign": (SQUARE, {"y": 9}, [positive_share(0.5)]),
    "three roots of unequal width": _cubic(),
    "128 combinations of signs": _signs(),
    "two rates exchanged": _rates(),
    "either of two covariates": _covariates(),
    "either of two clusters": _clusters(),
    "either of two change points": _change_point(),
}


@pytest.mark.parametrize("name", JUMPED)
def test_jumps_give_the_weights_in_every_chain(name, monkeypatch):
    monkeypatch.setattr(tuning, "LADDER_CHEAP_SWEEP", 0)
    body, data, exact = JUMPED[name]
    chains = started(engine_for(body, **data), 2)
    (notice,) = chains[0].notices
    assert notice.severity == "note" and notice.message.endswith("between them by jumps")
    for chain in chains:
        assert_means(draws_of(chain), exact, slack=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_factor_changes_sign_as_often_as_its_prior_says(seed):
    """Given the sizes of the loadings, the odds of their signs are those of their prior."""
    (chain,) = started(engine_for(ITEMS, y=SCORES, m=0.15), seed=seed)
    draws = draws_of(chain, 2000)
    assert_means(draws[:, 0], 0)
    assert 0.5 < draws[:, 1].mean() < 0.9


def test_a_sign_that_makes_no_difference_is_left_as_a_label():
    (chain,) = started(engine_for(ITEMS, y=SCORES, m=0))
    assert chain.mirror and not chain.crossing


def test_chains_with_other_labels_jump_too(monkeypatch):
    """Two components for three clusters, which are alike but for their sign."""
    monkeypatch.setattr(tuning, "LADDER_CHEAP_SWEEP", 0)
    body = """for (k in 1:2) { m[k] ~ dnorm(0, 0.01)  tau[k] ~ dgamma(2, 1) }  p[1:2] ~ ddirch(a[])
              for (i in 1:150) { z[i] ~ dcat(p[])  y[i] ~ dnorm(m[z[i]], tau[z[i]]) }
              q <- step(m[1] + m[2])"""
    y = np.add.outer([-6, 0, 6], np.linspace(-1, 1, 50)).ravel()
    for chain in started(engine_for(body, y=y, a=[1, 1]), 4):
        assert_means(draws_of(chain, 1000), 0.5)


def test_thinning_does_not_freeze_a_chain_between_equal_modes():
    (chain,) = started(engine_for(SQUARE.replace("0.5", "0"), y=9))
    assert_means(draws_of(chain)[::2], 0.5)


def test_tempering_takes_over_where_jumps_fail(monkeypatch):
    monkeypatch.setattr(tuning, "JUMP_MOST", 0)
    body, data, exact = JUMPED["three roots of unequal width"]
    chains = started(engine_for(body, **data), 2)
    assert chains[0].notices[0].message.endswith("between them by tempering")
    for chain in chains:
        assert_means(draws_of(chain, 10_000), exact)


@pytest.mark.parametrize("rule", ["LADDER_CHEAP_SWEEP", "JUMP_MOST_FITTED"])
def test_modes_that_the_search_has_missed_are_tempered_by_either_rule(rule, monkeypatch):
    monkeypatch.setattr(tuning, rule, {"LADDER_CHEAP_SWEEP": 0, "JUMP_MOST_FITTED": 9}[rule])
    body = "x ~ dnorm(2, 0.04)  y ~ dnorm(sin(x + x * x / 40), 400)  q <- step(x - 4)"
    density = norm.logpdf(GRID, 2, 5) + norm.logpdf(0.5, np.sin(GRID + GRID**2 / 40), 0.05)
    (chain,) = started(engine_for(body, y=0.5))
    assert "tempering" in chain.notices[0].message
    assert_means(draws_of(chain, 10_000), share(density, GRID > 4), slack=1e-3)


def test_a_costly_model_that_jumps_cannot_cross_keeps_its_warning(monkeypatch):
    monkeypatch.setattr(tuning, "JUMP_MOST", 0)
    monkeypatch.setattr(tuning, "LADDER_COSTLIEST_SWEEP", 0)
    (chain,) = started(engine_for(SQUARE.replace("0.5", "1.75"), y=9))
    assert not chain.crossing and "a chain will show only one" in chain.notices[0].message


def _flat():
    body = """x ~ dflat()  y ~ dnorm(x * x, 100)  y2 ~ dnorm(x, 0.25)  q <- step(x)"""
    return body, {"y": 9, "y2": 0.5}, [positive_share(0.5)]


def _vague():
    y = 9 + np.linspace(-0.5, 0.5, 8)
    body = """x ~ dnorm(0.5, 0.25)  tau ~ dgamma(0.001, 0.001)  q[1] <- step(x)  q[2] <- tau
              for (i in 1:8) { y[i] ~ dnorm(x * x, tau) }"""
    rate = 0.001 + 0.5 * ((y - GRID[:, None] ** 2) ** 2).sum(1)
    density = norm.logpdf(GRID, 0.5, 2) - 4.001 * np.log(rate)
    tau = np.average(4.001 / rate, weights=np.exp(density - density.max()))
    return body, {"y": y}, [share(density, GRID > 0), tau]


def _in_the_prior():
    """No power of the likelihood joins these modes, so the hottest rung must draw afresh."""
    body = "q ~ dbern(0.3)  x ~ dnorm(2 * q - 1, 400)  y ~ dnorm(x, 1)"
    odds = np.log(0.3 / 0.7) + np.diff(norm.logpdf(0.5, [-1, 1], 1.0025**0.5))
    return body, {"y": 0.5}, expit(odds)


def _censored():
    body = """x ~ dnorm(0.5, 0.25)  v ~ dnorm(x * x, 100)  y ~ dinterval(v, c[])  q <- step(x)
              w ~ dnorm(x, 0.1)  y2 ~ dinterval(w * 2, 0)"""
    with np.errstate(divide="ignore"):
        inside = np.log(norm.cdf(9.2, GRID**2, 0.1) - norm.cdf(8.8, GRID**2, 0.1))
    density = norm.logpdf(GRID, 0.5, 2) + inside + norm.logcdf(0, GRID, 10**0.5)
    return body, {"y": 1, "c": [8.8, 9.2], "y2": 0}, [share(density, GRID > 0)]


def _summed_classes():
    y = np.r_[np.linspace(8.8, 9.2, 6), 0, 1]
    body = """x ~ dnorm(0.5, 0.25)  q[1] <- step(x)  q[2] <- z[7]
              for (i in 1:8) { z[i] ~ dbern(0.5)  y[i] ~ dnorm(x * x * z[i], 0.1 + 20 * z[i]) }"""
    on = norm.logpdf(y, GRID[::4, None] ** 2, 20.1**-0.5)
    each = np.logaddexp(norm.logpdf(y, 0, 10**0.5), on)
    density = norm.logpdf(GRID[::4], 0.5, 2) + each.sum(1)
    seventh = np.average(np.exp(on - each)[:, 6], weights=np.exp(density - density.max()))
    return body, {"y": y}, [share(density, GRID[::4] > 0), seventh]


def _normal_block():
    x = np.c_[np.ones(6), np.arange(6.0)]
    y = np.array([1.0, 2.5, 2.0, 4.5, 4.0, 6.5])
    body = """s ~ dbern(0.5)  q[1] <- s  q[2] <- b[2]  for (j in 1:2) { b[j] ~ dnorm(1, 1) }
              for (i in 1:6) { y[i] ~ dnorm(inprod(b[], x[i, ]), 1 + 3 * s) }"""
    covariances = [x @ x.T + np.eye(6) / tau for tau in (1, 4)]
    odds = np.diff([multivariate_normal.logpdf(y, x.sum(1), c) for c in covariances])[0]
    slopes = [1 + x[:, 1] @ np.linalg.solve(c, y - x.sum(1)) for c in covariances]
    return body, {"x": x, "y": y}, [expit(odds), np.dot([expit(-odds), expit(odds)], slopes)]


TEMPERED = {
    "a hidden chain": _hidden_chain(),
    "a thinned count": _thinned_count(),
    "a constraint": _walled(),
    "a flat prior": _flat(),
    "a vague precision": _vague(),
    "modes of the prior": _in_the_prior(),
    "censoring and a hard constraint": _censored(),
    "classes that are summed out": _summed_classes(),
    "a normal block": _normal_block(),
}


@pytest.mark.parametrize("name", TEMPERED)
def test_tempering_gives_the_weights_of_modes_that_no_search_found(name, monkeypatch):
    monkeypatch.setattr(tuning, "SEARCH_COSTLIEST_SWEEP", 0)
    body, data, exact = TEMPERED[name]
    (chain,) = started(engine_for(body, "tempered", **data))
    assert_means(draws_of(chain, 15_000), exact, slack=1e-4)
    assert chain.crossing.ladder.round_trips > 300
