"""The benchmark's models, each with seeded simulated data. JAGS and pybugs read the same text."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from bugs_cli.inputs import load

Arrays = dict[str, Any]
Generator = np.random.Generator


class Problem(NamedTuple):
    model: str
    data: Arrays
    monitor: str
    inits: Arrays | None = None  # only where JAGS needs them; both programs get them


PROBLEMS: dict[str, Callable[[Generator], Problem]] = {}


def problem(make: Callable[[Generator], Problem]) -> Callable[[Generator], Problem]:
    PROBLEMS[make.__name__.replace("_", " ")] = make
    return make


@problem
def astro10(rng: Generator) -> Problem:
    given = load(Path(__file__).parents[1] / "models/astro10.bug").data
    x, t = given["x"].array, given["t"].array
    return Problem(
        """for (m in 1:100) {
          t[m] ~ dnorm(inprod(w, phi[m, ]) + dy * second[m], exp(inprod(b, phi[m, ])))
        }
        for (h in 1:10) { w[h] ~ dnorm(0, alphaw)  b[h] ~ dnorm(0, alphab) }
        dy ~ dnorm(0, 1.0E-4)  alphaw ~ dgamma(0.001, 0.001)  alphab ~ dgamma(0.001, 0.001)""",
        {"t": t, "phi": np.polynomial.legendre.legvander(x, 9), "second": np.arange(100) >= 50},
        "dy w b alphaw alphab",
        {"alphaw": 1, "alphab": 1},
    )


@problem
def straight_line(rng: Generator) -> Problem:
    x = np.linspace(-1, 1, 6)
    return Problem(
        """for (i in 1:6) { y[i] ~ dnorm(a + b * x[i], tau) }
        a ~ dnorm(0, 1.0E-4)  b ~ dnorm(0, 1.0E-4)  tau ~ dgamma(0.001, 0.001)""",
        {"x": x, "y": 1 + 2 * x + rng.normal(size=6)},
        "a b tau",
    )


@problem
def growth_curves(rng: Generator) -> Problem:
    age = np.arange(6.0)
    y = rng.normal(50, 5, (40, 1)) + rng.normal(4, 0.5, (40, 1)) * age + rng.normal(0, 2, (40, 6))
    return Problem(
        """for (i in 1:40) {
          for (j in 1:6) { y[i, j] ~ dnorm(a[i] + b[i] * age[j], tau[3]) }
          a[i] ~ dnorm(mu[1], tau[1])  b[i] ~ dnorm(mu[2], tau[2])
        }
        for (k in 1:2) { mu[k] ~ dnorm(0, 1.0E-6) }
        for (k in 1:3) { tau[k] ~ dgamma(0.001, 0.001) }""",
        {"age": age, "y": y},
        "mu tau",
    )


@problem
def logistic_regression(rng: Generator) -> Problem:
    x = rng.normal(size=(1000, 8)) + rng.normal(size=(1000, 1))
    return Problem(
        """for (i in 1:1000) { y[i] ~ dbern(ilogit(a + inprod(x[i, ], b))) }
        for (k in 1:8) { b[k] ~ dnorm(0, 0.1) }  a ~ dnorm(0, 0.1)""",
        {"x": x, "y": rng.random(1000) < expit(x @ rng.normal(0, 0.4, 8))},
        "a b",
    )


@problem
def poisson_mixed_model(rng: Generator, rows: int = 400, sites: int = 30) -> Problem:
    site, x = rng.integers(sites, size=rows), rng.normal(size=rows)
    y = rng.poisson(np.exp(0.5 + 0.3 * x + rng.normal(0, 0.4, sites)[site]))
    return Problem(
        """for (i in 1:N) { y[i] ~ dpois(mu[i])  log(mu[i]) <- a + b * x[i] + u[site[i]] }
        for (j in 1:J) { u[j] ~ dnorm(0, 1 / (sigma * sigma)) }
        a ~ dnorm(0, 0.01)  b ~ dnorm(0, 0.01)  sigma ~ dunif(0, 5)""",
        {"N": rows, "J": sites, "x": x, "y": y, "site": site + 1},
        "a b sigma",
    )


@problem
def occupancy(rng: Generator) -> Problem:
    x, effort = rng.normal(size=200), rng.normal(size=(200, 3))
    present = rng.random(200) < expit(0.3 + x)
    return Problem(
        """for (i in 1:200) {
          z[i] ~ dbern(ilogit(b[1] + b[2] * x[i]))
          for (j in 1:3) { y[i, j] ~ dbern(z[i] * ilogit(b[3] + b[4] * effort[i, j])) }
        }
        for (k in 1:4) { b[k] ~ dnorm(0, 0.3) }""",
        {"x": x, "effort": effort, "y": present[:, None] & (rng.random((200, 3)) < expit(effort))},
        "b",
        {"z": np.ones(200)},
    )


@problem
def repeated_counts(rng: Generator) -> Problem:
    x = rng.normal(size=100)
    y = rng.binomial(rng.poisson(np.exp(1.5 + 0.5 * x))[:, None], 0.5, (100, 3))
    return Problem(
        """for (i in 1:100) {
          n[i] ~ dpois(exp(a + b * x[i]))
          for (j in 1:3) { y[i, j] ~ dbin(p, n[i]) }
        }
        a ~ dnorm(0, 0.1)  b ~ dnorm(0, 0.1)  p ~ dunif(0, 1)""",
        {"x": x, "y": y},
        "a b p",
        {"n": y.max(1) + 1},
    )


@problem
def normal_mixture(rng: Generator) -> Problem:
    return Problem(
        """for (i in 1:300) { z[i] ~ dcat(w)  y[i] ~ dnorm(mu[z[i]], tau[z[i]]) }
        for (k in 1:2) { mu[k] ~ dnorm(4 * k - 6, 1)  tau[k] ~ dgamma(2, 2) }
        w ~ ddirch(ones)""",
        {"y": rng.choice([-1.5, 2], 300) + rng.normal(size=300), "ones": np.ones(2)},
        "mu tau w",
    )


@problem
def censored_survival(rng: Generator) -> Problem:
    x = rng.integers(2, size=200)
    time, end = rng.weibull(1.5, 200) * np.exp(0.4 * x), rng.uniform(0.5, 2.5, 200)
    alive = time > end
    return Problem(
        """for (i in 1:200) {
          alive[i] ~ dinterval(time[i], end[i])
          time[i] ~ dweib(shape, exp(a + b * x[i]))
        }
        a ~ dnorm(0, 0.01)  b ~ dnorm(0, 0.01)  shape ~ dgamma(1, 0.1)""",
        {"x": x, "alive": alive, "end": end, "time": np.where(alive, np.nan, time)},
        "a b shape",
        {"time": np.where(alive, end + 0.1, np.nan), "shape": 1},
    )


@problem
def local_level(rng: Generator) -> Problem:
    return Problem(
        """level[1] ~ dnorm(0, 0.01)
        for (t in 2:300) { level[t] ~ dnorm(level[t - 1], tau[1]) }
        for (t in 1:300) { y[t] ~ dnorm(level[t], tau[2]) }
        for (k in 1:2) { tau[k] ~ dgamma(0.01, 0.01) }""",
        {"y": np.cumsum(rng.normal(0, 0.3, 300)) + rng.normal(size=300)},
        "tau",
    )


@problem
def spike_and_slab(rng: Generator) -> Problem:
    x = rng.normal(size=(100, 50))
    return Problem(
        """for (i in 1:100) { y[i] ~ dnorm(inprod(x[i, ], b), tau) }
        for (k in 1:50) { kept[k] ~ dbern(share)  size[k] ~ dnorm(0, 1)  b[k] <- kept[k] * size[k] }
        share ~ dbeta(1, 4)  tau ~ dgamma(1, 1)""",
        {"x": x, "y": x[:, :4] @ [1, -1, 0.5, 0.3] + rng.normal(size=100)},
        "share tau",
    )


@problem
def change_point(rng: Generator) -> Problem:
    return Problem(
        """for (t in 1:120) { y[t] ~ dpois(rate[1 + step(t - when - 0.5)]) }
        when ~ dcat(ones)  rate[1] ~ dgamma(1, 0.1)  rate[2] ~ dgamma(1, 0.1)""",
        {"y": rng.poisson(np.where(np.arange(120) < 45, 3, 1.5)), "ones": np.ones(120)},
        "when rate",
    )
