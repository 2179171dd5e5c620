"""Small models for the joint-distribution test. Variables whose names begin with y are the data.

Each says, for every value of --sampler that it runs under, which samplers its nodes must get.
"""

from typing import NamedTuple

import numpy as np

ARS = "adaptive rejection"
SCALE = [[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 0.5]]


class Case(NamedTuple):
    body: str
    data: dict
    plans: dict
    count: int


CASES = {}


def case(name, body, data=None, count=20_000, **plans):
    CASES[name] = Case(body, data or {}, {"auto": {}, **plans}, count)


case(
    "normal mean and precision",
    "m ~ dnorm(1, 2)  t ~ dgamma(4, 3)  for (i in 1:3) { y[i] ~ dnorm(2 * m - i, t * i) }",
    gibbs={"m": "conjugate normal", "t": "conjugate gamma"},
    metropolis={"m": "Metropolis", "t": "Metropolis"},
    nuts={"m": "NUTS", "t": "NUTS"},
    count=60_000,
)
case(
    "a chance with tiny shapes above independent states",
    "p ~ dbeta(0.05, 0.08)  for (i in 1:4) { z[i] ~ dbern(p)  y[i] ~ dnorm(z[i], 0.3) }",
    auto={"p": "joint redraw", "z": "joint redraw"},
)
case(
    "regression",
    """for (k in 1:3) { b[k] ~ dnorm(0, t) }  t ~ dgamma(5, 5)
       for (i in 1:3) { y[i] ~ dnorm(inprod(x[i, ], b[]), 0.5) }""",
    {"x": SCALE},
    gibbs={"b": "conjugate normal", "t": "conjugate gamma"},
    nuts={"b": "NUTS"},
)
case(
    "ranges of varying length",
    """for (t in 1:10) {
         p[t] ~ dbeta(6, 1)  e[t] ~ dnorm(0, 4)
         y[t] ~ dbin(prod(p[1:t]), 2)  y2[t] ~ dpois(exp(sum(e[t:10]) / 2))
       }""",
    count=10_000,
    gibbs={},
    nuts={"p": "NUTS", "e": "NUTS"},
)
case(
    "running total of normal steps",
    """a ~ dnorm(1, 1)  t ~ dgamma(6, 2)
       for (i in 1:16) { e[i] ~ dnorm(0.1, t)  y[i] ~ dnorm(a + sum(e[1:i]), 0.05) }""",
    auto={"e": "normal block", "a": "normal block"},
)
case(
    "Poisson rates",
    """b ~ dgamma(6, 4)
       for (i in 1:3) { r[i] ~ dgamma(2, b)  y[i] ~ dpois(r[i] * i)  y2[i] ~ dexp(r[i]) }""",
    gibbs={"r": "conjugate gamma", "b": "conjugate gamma"},
    nuts={"r": "NUTS"},
)
case(
    "proportions",
    """p ~ dbeta(0.7, 2)  q ~ dunif(0, 1)
       y ~ dbin(p, 4)  y2 ~ dbern(1 - p)  y3 ~ dnegbin(q, 2)""",
    gibbs={"p": "conjugate beta", "q": "conjugate beta"},
    nuts={"p": "NUTS", "q": "NUTS"},
)
case(
    "simplex",
    "p[1:3] ~ ddirch(a[])  y[1:3] ~ dmulti(p[], 3)  y2 ~ dcat(p[])",
    {"a": [2.0, 0.8, 1.5]},
    gibbs={"p": "conjugate Dirichlet"},
    metropolis={"p": "Metropolis"},
    nuts={"p": "NUTS"},
    count=40_000,
)
case(
    "simplex that is not conjugate",
    """s ~ dunif(1, 3)  for (k in 1:3) { a[k] <- s * k }
       p[1:3] ~ ddirch(a[])  y ~ dnorm(p[1] - p[3], 9)""",
    gibbs={"p": "slice"},
)
case(
    "Wishart",
    """T[1:3, 1:3] ~ dwish(R[, ], 6)  m[1:3] ~ dmnorm(zero[], R[, ])
       y[1:3] ~ dmnorm(m[], T[, ])""",
    {"R": SCALE, "zero": [0, 0, 0]},
    gibbs={"T": "conjugate Wishart", "m": "conjugate normal"},
    nuts={"T": "NUTS"},
    count=60_000,
)
case(
    "Wishart that is not conjugate",
    """T[1:2, 1:2] ~ dwish(R[1:2, 1:2], 5)  S[1:2, 1:2] <- inverse(T[, ])
       y ~ dnorm(S[1, 2], 1 / (1 + S[1, 1]))""",
    {"R": SCALE},
    gibbs={"T": "slice"},
    metropolis={"T": "Metropolis"},
    count=40_000,
)
case(
    "heavy tails",
    "m ~ dt(0, 1, 3)  s ~ dunif(0.5, 3)  for (i in 1:2) { y[i] ~ dt(m, pow(s, -2), 4) }",
    gibbs={"m": "slice", "s": "slice"},
    nuts={"m": "NUTS", "s": "NUTS"},
)
case(
    "logistic and log-linear",
    """a ~ dnorm(0, 1)  b ~ dlogis(0, 3)
       for (i in 1:3) {
         u[i] ~ dnorm(0, 2)
         logit(p[i]) <- a + b * (i - 2) + u[i]  y[i] ~ dbin(p[i], 2)
         y2[i] ~ dpois(exp(0.5 * u[i] - 1))  y3[i] ~ dbern(phi(0.3 * a))
       }""",
    gibbs={"a": ARS, "b": ARS, "u": ARS},
    nuts={"a": "NUTS"},
)
case(
    "log-concave between bounds",
    """a ~ dunif(-1, 2)  b ~ dgamma(3, 2)  c ~ dnorm(0, 1)T(, 0.5)  d ~ ddexp(0, 1)
       y ~ dnorm(a + b, 1)  y2 ~ dpois(exp(c))  y3 ~ ddexp(d, 1)""",
    gibbs={"a": ARS, "b": ARS, "c": ARS, "d": ARS},
    nuts={"a": "NUTS", "b": "NUTS", "c": "NUTS"},
)
case(
    "bounds that move",
    """a ~ dnorm(0, 1)  b ~ dunif(a, a + 2)  c ~ dnorm(0, 1)T(b, )  d ~ dpar(3, exp(a))
       y ~ dnorm(c + log(d), 0.5)""",
    gibbs={},
    nuts={"b": "NUTS", "c": "NUTS", "d": "NUTS"},
    count=60_000,
)
case(
    "data that bound their parents",
    "t ~ dgamma(4, 2)  m ~ dnorm(0, 1)  y ~ dunif(0, t)  y2 ~ dnorm(m, 1)T(m - t, 1 + m * m)",
    gibbs={"t": "slice"},
)
case(
    "zero sum",
    "t ~ dgamma(5, 3)  u[1:4] ~ drw1(t, x[])  for (i in 1:4) { y[i] ~ dnorm(u[i], 1) }",
    {"x": [1.0, 2.0, 3.0, 4.0]},
    gibbs={},
    nuts={"u": "NUTS"},
)
case(
    "effects with a moving scale",
    """m ~ dnorm(0, 1)  s ~ dunif(0, 2)
       for (j in 1:3) { u[j] ~ dnorm(m, pow(s, -2))  y[j] ~ dnorm(u[j], 0.3 * j) }""",
    auto={"u": "normal block", "s": "interwoven slice"},
    nuts={"u": "NUTS", "s": "NUTS"},
)
case(
    "a product of two unknowns",
    "a ~ dnorm(1, 1)  b ~ dt(0, 1, 5)  y ~ dnorm((2 * a - 1) * (b + 0.5), 1)",
    auto={"a": "ridge move", "b": "ridge move"},
)
case(
    "a slope on latent covariates",
    """b ~ dnorm(0.5, 1)  t ~ dgamma(4, 4)
       for (j in 1:3) { x[j] ~ dnorm(j / 2, t)  y[j] ~ dbin(ilogit(b * (x[j] - mean(x[]))), 4) }""",
    auto={"b": "ridge move", "x": "ridge move"},
)
COVARIATES = {"x": np.random.default_rng(3).normal(size=(8, 3)) / 3}
case(
    "switched coefficients of a logistic regression",
    """for (k in 1:3) { z[k] ~ dbern(0.4)  s[k] ~ dt(0.5, 0.5, 6)  b[k] <- z[k] * s[k] }
       for (i in 1:8) { y[i] ~ dbern(ilogit(inprod(x[i, ], b[]))) }""",
    COVARIATES,
    auto={"z": "joint flip", "s": "joint flip"},
)
case(
    "a spike and a slab",
    """for (k in 1:3) { z[k] ~ dcat(w[])  b[k] ~ dnorm(0, t[z[k]]) }  r ~ dgamma(5, 5)
       for (i in 1:8) { y[i] ~ dnorm(inprod(x[i, ], b[]), r) }""",
    {**COVARIATES, "w": [0.3, 0.7], "t": [100.0, 0.5]},
    auto={"z": "joint flip", "b": "joint flip"},
)
case(
    "nested effects",
    """t ~ dgamma(3, 3)  w ~ dgamma(4, 2)
       for (j in 1:2) {
         u[j] ~ dnorm(0, t)
         for (k in 1:2) { v[j, k] ~ dnorm(u[j], w)  y[j, k] ~ dbern(ilogit(v[j, k])) }
       }""",
    gibbs={"u": "conjugate normal", "v": ARS},
    nuts={"u": "NUTS", "v": "NUTS"},
)
case(
    "mixture",
    """w[1:3] ~ ddirch(a[])  t ~ dgamma(4, 4)
       for (k in 1:3) { m[k] ~ dnorm(k, 1) }
       for (i in 1:3) { z[i] ~ dcat(w[])  y[i] ~ dnorm(m[z[i]], t) }""",
    {"a": [1.0, 2.0, 3.0]},
    gibbs={"z": "enumeration", "m": "conjugate normal", "w": "conjugate Dirichlet"},
    nuts={"m": "NUTS"},
)
case(
    "occupancy",
    """psi ~ dbeta(2, 2)  a ~ dnorm(0, 1)
       for (i in 1:3) { z[i] ~ dbern(psi)  y[i] ~ dbin(z[i] * ilogit(a), 2) }""",
    gibbs={"z": "enumeration", "psi": "conjugate beta"},
)
case(
    "classes that are summed out",
    """a ~ dnorm(0, 1)  b ~ dnorm(0, 1)
       for (i in 1:3) {
         z[i] ~ dbern(ilogit(a + b * (i - 2)))  y[i] ~ dbin(z[i] * ilogit(a - b), 2)
         k[i] ~ dbin(ilogit(b), 2)  y2[i] ~ dpois(exp(a / 2) + k[i])
       }""",
    auto={"z": "summed out", "k": "summed out"},
)
case(
    "crossed effects",
    """s ~ dunif(0.1, 2)  t ~ dgamma(3, 3)  w ~ dgamma(5, 5)
       for (j in 1:2) {
         u[j] ~ dnorm(0, pow(s, -2))  v[j] ~ dnorm(0, t)
         for (k in 1:2) { y[j, k] ~ dnorm(u[j] + v[k], w) }
       }""",
    auto={"u": "normal block", "v": "normal block"},
)
case(
    "picks among many",
    """for (k in 1:14) { m[k] ~ dnorm(k / 7, 1)  t[k] ~ dgamma(3, 3) }
       for (i in 1:2) { z[i] ~ dcat(w[])  y[i] ~ dnorm(m[z[i]], t[z[i]]) }""",
    {"w": [8.0, *[1.0] * 12, 8.0]},
    gibbs={"z": "enumeration", "m": "conjugate normal", "t": "conjugate gamma"},
    nuts={"m": "NUTS"},
)
case(
    "picks that are not conjugate",
    """for (k in 1:13) { m[k] ~ dt(0, 1, 5) }
       for (i in 1:2) { z[i] ~ dcat(w[])  y[i] ~ dpois(exp(m[z[i]] / 2)) }""",
    {"w": [9.0, *[1.0] * 11, 9.0]},
    gibbs={"m": "slice"},
)
case(
    "hidden Markov chain",
    """for (k in 1:2) { P[k, 1:2] ~ ddirch(a[]) }  z[1] ~ dcat(a[])
       for (i in 2:4) { z[i] ~ dcat(P[z[i - 1], ]) }
       for (i in 1:4) { y[i] ~ dnorm(z[i], 2) }""",
    {"a": [1.0, 2.0]},
    gibbs={"z": "enumeration", "P": "conjugate Dirichlet"},
    auto={"z": "block draw"},
)
case(
    "hidden states that are summed out",
    """a ~ dnorm(0, 1)  p ~ dbeta(3, 2)
       for (i in 1:2) {
         real[i] ~ dbern(0.7)  z[i, 1] ~ dbern(0.4)
         for (t in 2:4) {
           z[i, t] ~ dbern(ilogit(a + i - 1) * z[i, t - 1] + 0.4 * prod(1 - z[i, 1:(t - 1)]))
         }
         for (t in 1:4) { y[i, t] ~ dbern(p * real[i] * z[i, t]) }
       }""",
    auto={"z": "summed out", "real": "summed out", "a": "NUTS"},
)
case(
    "counts",
    """r ~ dgamma(8, 1)  p ~ dbeta(3, 5)  k ~ dbin(p, 9)
       for (i in 1:2) { n[i] ~ dpois(r)  y[i] ~ dbin(p, n[i]) }  y2 ~ dpois(k + 1)""",
    gibbs={"n": "discrete slice", "k": "enumeration", "r": "conjugate gamma"},
    count=60_000,
)
case(
    "change point",
    """k ~ dcat(w[])  c ~ dunif(0, 4)  a ~ dnorm(0, 1)
       for (i in 1:4) { y[i] ~ dnorm(a * step(i - k) + step(c - i), 1) }""",
    {"w": np.ones(4)},
    gibbs={"k": "enumeration", "c": "slice"},
)
case(
    "recurrence of logical nodes",
    """r ~ dunif(-0.9, 0.9)  s[1] ~ dnorm(0, 1)  e ~ dnorm(0, 9)
       for (t in 2:12) { s[t] <- r * s[t - 1] + e }
       for (i in 1:3) { y[i] ~ dnorm(s[5 * i - 3], 1) }""",
    gibbs={"r": "slice"},
    nuts={"r": "NUTS"},
)
case(
    "state space",
    """r ~ dunif(-0.8, 0.8)  t ~ dgamma(5, 4)  s[1] ~ dnorm(0, 1)
       for (i in 2:5) { s[i] ~ dnorm(r * s[i - 1], t) }
       for (i in 1:5) { y[i] ~ dnorm(s[i], 0.5) }""",
    gibbs={"s": "conjugate normal", "t": "conjugate gamma"},
    nuts={"s": "NUTS"},
)
case(
    "products and sums of unknowns",
    """for (i in 1:40) { x[i] ~ dnorm(0, 1) }  b ~ dnorm(1, 4)
       y ~ dnorm(b * mean(x[]), 9)  y2 ~ dnorm(x[1] * x[2], 1)""",
    gibbs={"b": "conjugate normal"},
)
case(
    "counts that an indicator switches off",
    """w ~ dbeta(3, 2)  r ~ dgamma(60, 3)
       for (i in 1:2) { z[i] ~ dbern(w)  y2[i] ~ dnorm(z[i], 0.5)
                        for (j in 1:2) { n[i, j] ~ dpois(z[i] * r) T(, 30) }
                        y[i] ~ dbin(0.02, sum(n[i, ])) }""",
    auto={"z": "joint redraw", "n": "joint redraw"},
    metropolis={"z": "joint redraw"},
)
case(
    "a curve and its noise, each with a prior precision",
    """a ~ dgamma(4, 4)  c ~ dgamma(6, 2)  d ~ dnorm(0, 1)
       for (k in 1:2) { w[k] ~ dnorm(0, a)  b[k] ~ dnorm(0, c) }
       for (i in 1:3) { y[i] ~ dnorm(inprod(x[i, ], w[]) + d, exp(inprod(x[i, ], b[]))) }""",
    {"x": np.array(SCALE)[:, :2] / 2},
    auto={"w": "normal block", "b": "NUTS", "a": "interwoven slice"},
)
case(
    "repeated counts",
    """a ~ dnorm(3, 9)  b ~ dnorm(0, 25)  p ~ dbeta(2, 4)
       for (i in 1:2) { n[i] ~ dpois(exp(a + b * i))  y[i] ~ dbin(p, n[i]) }""",
    auto={"n": "discrete slice", "a": "NUTS", "p": "conjugate beta"},
    count=60_000,
)
case(
    "switched coefficients with an unknown share",
    """for (k in 1:3) { z[k] ~ dbern(q)  s[k] ~ dnorm(0, 1)  b[k] <- z[k] * s[k] }
       q ~ dbeta(2, 2)  r ~ dgamma(5, 5)  g ~ dnorm(1, 9)
       for (i in 1:8) { y[i] ~ dnorm(g * inprod(x[i, ], b[]), r) }""",
    COVARIATES,
    auto={"z": "joint flip", "s": "conjugate normal", "q": "conjugate beta"},
)
case(
    "large population",
    """r ~ dgamma(40, 100)  s ~ dbeta(30, 20)  n ~ dpois(150)
       born ~ dpois(r * n)  left ~ dbin(s, n)  last ~ dbin(s, born + left)
       y ~ dnorm(born + left, 0.001)  y2 ~ dbin(0.1, last)""",
    auto={"born": "rounded NUTS", "s": "rounded NUTS"},
    count=10_000,
)
case(
    "Gaussian process",
    """r ~ dunif(0.3, 0.9)  s ~ dgamma(8, 8)  b ~ dnorm(0, 4)  m ~ dnorm(0, 4)
       for (i in 1:5) { for (j in 1:5) { S[i, j] <- s * pow(r, abs(i - j)) }  level[i] <- m }
       for (k in 1:2) { f[k, 1:5] ~ dmnorm.vcov(level[], S[, ]) }
       for (i in 1:4) { y[i] ~ dt(b + f[1, i] - f[2, 1] / 2, 1, 5) }""",
    auto={"f": "NUTS"},
)
