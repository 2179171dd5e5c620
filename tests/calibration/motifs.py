"""The pieces from which random models are composed.

Each line of a motif is a statement. One that mentions i, j or k is repeated over the N rows, the G
groups or 3 levels. A variable whose name begins with y is observed. One that begins with raw is in
the data's own units, and one that begins with q is a logical node whose rank counts too.

    @             makes a name the motif's own
    eta           the sum of the model's addends
    <location b>  gives b a prior, from the motifs of that kind; in those, $ stands for b
    [[ ... ]]     is left out when data are drawn
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Motif(NamedTuple):
    kind: str
    name: str
    text: str
    adds: str = ""  # to eta[i]
    weight: float = 1.0
    crossable: bool = True  # by updates of one node at a time
    observe: Callable | None = None  # turns its drawn variables, in a dict, into data


MOTIFS = {}


def motif(kind, name, *args, **options):
    assert name not in MOTIFS
    MOTIFS[name] = Motif(kind, name, *args, **options)


def _hide_some(data, rng):
    data["y"][rng.random(data["y"].shape) < 0.3] = np.nan


def _censor(data, rng):
    data["least"] = np.where(data["y"] > 1, 1.0, 0.0)
    data["y"][data["y"] > 1] = np.nan


def _censor_by_interval(data, rng):
    data["y"][data["yover"] == 1] = np.nan


motif("location", "normal prior", "$ ~ dnorm(0.2, 1)", weight=5)
motif("location", "vague prior", "$ ~ dnorm(0, 0.04)")
motif("location", "uniform prior", "$ ~ dunif(-2, 2)")
motif("location", "Cauchy prior", "$ ~ dt(0, 4, 1)")
motif("location", "Laplace prior", "$ ~ ddexp(0, 2)")
motif("location", "half-normal prior", "$ ~ dnorm(0, 1)T(0, )")

motif("precision", "gamma precision", "$ ~ dgamma(3, 2)", weight=2)
motif("precision", "vague precision", "$ ~ dgamma(0.5, 0.1)")
motif("precision", "uniform sd", "s@ ~ dunif(0, 2)\n$ <- pow(s@, -2)", weight=2)
motif("precision", "sd near 0", "s@ ~ dnorm(0, 9)T(0, )\n$ <- pow(s@, -2)")  # its log is skewed
motif("precision", "half-Cauchy sd", "s@ ~ dt(0, 4, 1)T(0, )\n$ <- 1 / (s@ * s@)")
motif("precision", "log precision", "s@ ~ dnorm(0, 2)\n$ <- exp(s@)")
motif("precision", "precision by class", "c@ ~ dcat(thirds[])\n$ <- pow(2, c@ - 2)")
motif("precision", "known precision", "$ <- 1.5")

# Intercepts in the units of a measured response, which has an origin and a unit.
motif("level", "normal level", "$ ~ dnorm(origin, pow(unit, -2))", weight=2)
motif("level", "uniform level", "$ ~ dunif(origin - 3 * unit, origin + 3 * unit)")
motif("level", "truncated level", "$ ~ dnorm(origin, pow(unit, -2))T(origin - unit, )")

UNITS = {
    "plain units": (0.0, 1.0),
    "map coordinates": (6.1e6, 0.01),
    "tiny units": (0.0, 1e-9),
    "huge units": (3e12, 1e9),
}
for name in UNITS:
    motif("units", name, "", weight=4 if name == "plain units" else 1)


def addend(name, adds, text, **options):
    motif("addend", name, text, adds, **options)


addend("slope", "b@ * x[i]", "<location b@>", weight=2)
addend("regression", "inprod(b@[], X[i, ])", "b@[k] ~ dnorm(0, t@)\n<precision t@>")
addend(
    "long sum",
    "x[i] * sum(b@[]) / 6",
    "for (n in 1:36) { b@[n] ~ dnorm(0, 1) }\nq@ <- sum(b@[])",
    weight=0.5,
)
addend(
    "calendar years",
    "a@ + b@ * year[i] + c@ * pow(year[i], 2)",
    """c@ ~ dnorm(0, 2500)
       b@ ~ dnorm(-4000 * c@, 100)
       a@ ~ dnorm(-2000 * b@ - 4.0E6 * c@, 1)""",
    crossable=False,
)
addend("group effects", "u@[g[i]]", "u@[j] ~ dnorm(0, t@)\n<precision t@>", weight=2)
addend("row effects", "e@[i]", "e@[i] ~ dnorm(0, 2 * t@)\n<precision t@>")
addend("t effects", "u@[g[i]]", "u@[j] ~ dt(0, t@, 4)\n<precision t@>")
addend(
    "nested effects",
    "u@[g[i]]",
    """u@[j] ~ dnorm(top@[h[j]], t@)
       top@[k] ~ dnorm(0, w@)
       <precision t@>
       <precision w@>""",
)
addend(
    "random walk",
    "r@[g[i]]",
    "r@[1] ~ dnorm(0, 1)\nfor (j in 2:G) { r@[j] ~ dnorm(r@[j - 1], 2 * t@) }\n<precision t@>",
)
addend(
    "autoregression",
    "r@[g[i]]",
    """r@[1] ~ dnorm(0, 1)
       for (j in 2:G) { r@[j] ~ dnorm(rho@ * r@[j - 1], t@) }
       rho@ ~ dunif(-0.8, 0.8)
       <precision t@>""",
)
addend(
    "long random walk",
    "r@[i]",
    "r@[1] ~ dnorm(0, 1)\nfor (i in 2:N) { r@[i] ~ dnorm(r@[i - 1], 9 * t@) }\n<precision t@>",
)
addend(
    "smooth trend",
    "r@[i]",
    """for (n in 1:2) { r@[n] ~ dnorm(0, 4) }
       for (i in 3:N) { r@[i] ~ dnorm(1.5 * r@[i - 1] - rho@ * r@[i - 2], 16 * t@) }
       rho@ ~ dunif(0.6, 0.9)
       <precision t@>""",
    crossable=False,
)
addend("effects that sum to 0", "u@[g[i]]", "u@[1:G] ~ drw1(t@, times[])\n<precision t@>")
addend(
    "short series",
    "u@[g[i], h[i]]",
    "u@[j, 1:3] ~ drw1(t@, times[1:3])\n<precision t@>",
)
addend(
    "map",
    "u@[g[i]]",
    """u@[1:6] ~ car.proper(m@[], links[], adj[], num[], spreads[], t@, gamma@)
       for (n in 1:6) { m@[n] <- b@ * x[n] }
       gamma@ ~ dunif(-0.9, 0.95)
       <location b@>
       <precision t@>""",
)
addend(
    "correlated effects",
    "m@[h[i], 1] + m@[h[i], 2] * x[i]",
    "m@[k, 1:2] ~ dmnorm(zeros[], T@[, ])\nT@[1:2, 1:2] ~ dwish(R[, ], 5)",
)
addend(
    "Gaussian process",
    "f@[g[i]]",
    """f@[1:6] ~ dmnorm(level@[], P@[, ])
       P@[1:6, 1:6] <- inverse(S@[, ])
       for (n in 1:6) { level@[n] <- 0.1 * n }
       for (n in 1:6) { for (m in 1:6) { S@[n, m] <- r@^((n - m)^2) / t@ + (n == m) / 1000 } }
       r@ ~ dunif(0.2, 0.95)
       <precision t@>""",
)
addend(
    "missing covariate",
    "y@[i] * b@",
    "y@[i] ~ dnorm(m@, 2)\nm@ ~ dnorm(0, 1)\nb@ ~ dnorm(0.5, 4)",
    observe=_hide_some,
)
addend(
    "partly observed vectors",
    "0.5 * y@[h[i], 2]",
    "y@[k, 1:2] ~ dmnorm(zeros[], T@[, ])\nT@[1:2, 1:2] ~ dwish(R[, ], 4)",
    observe=_hide_some,
)
addend("product", "a@ * (b@ + 0.5) * x[i]", "a@ ~ dnorm(1, 1)\nb@ ~ dnorm(0, 1)")
addend("loading", "l@ * f@[h[i]]", "f@[k] ~ dnorm(0, 2)\nl@ ~ dgamma(4, 4)")
addend(
    "mixture",
    "d@[z@[i]]",
    "z@[i] ~ dcat(w@[])\nw@[1:3] ~ ddirch(threes[])\nd@[k] ~ dnorm(k - 2, 9)",
)
addend(
    "indicators that are nearly all off or all on",
    "0.3 * z@[i]",
    "z@[i] ~ dbern(p@)\np@ ~ dbeta(0.05, 0.05)",
    crossable=False,
    weight=0.5,
)
addend("latent indicator", "z@[i] * b@", "z@[i] ~ dbern(p@)\np@ ~ dbeta(2, 2)\nb@ ~ dnorm(1, 4)")
addend(
    "class sets a mean",
    "u@[i]",
    "z@[i] ~ dbern(0.5)\nu@[i] ~ dnorm(2 * z@[i] - 1, t@)\n<precision t@>",
    weight=2,
)
addend(
    "class sets a precision",
    "inprod(b@[], X[i, ])",
    "z@[k] ~ dbern(0.5)\nb@[k] ~ dnorm(0, t@ * pow(30, 1 - z@[k]))\n<precision t@>",
)
addend("class sets a bound", "u@[i]", "z@[i] ~ dbern(0.4)\nu@[i] ~ dunif(-1, 2 * z@[i])")
addend(
    "class sets a vector",
    "m@[g[i], 1] - m@[g[i], 2]",
    """z@[j] ~ dbern(0.5)
       m@[j, 1:2] ~ dmnorm(R[z@[j] + 1, ], T@[, ])
       T@[1:2, 1:2] ~ dwish(R[, ], 8)""",
    weight=0.5,
)
addend(
    "variable selection",
    "inprod(b@[], X[i, ])",
    "z@[k] ~ dbern(0.5)\ns@[k] ~ dnorm(0, 0.25)\nb@[k] <- z@[k] * s@[k]",
    weight=2,
)
addend(
    "hidden Markov chain",
    "z@[i] - 1.5",
    """z@[1] ~ dcat(threes[1:2])
       for (i in 2:N) { z@[i] ~ dcat(P@[z@[i - 1], ]) }
       for (n in 1:2) { P@[n, 1:2] ~ ddirch(threes[1:2]) }""",
)
addend(
    "hidden chain with sparse rows",
    "z@[i] - 1.5",
    """z@[1] ~ dcat(threes[1:2])
       for (i in 2:N) { z@[i] ~ dcat(P@[z@[i - 1], ]) }
       for (n in 1:2) { a@[n] <- 0.02; P@[n, 1:2] ~ ddirch(a@[]) }""",
    weight=0.3,
)
addend(
    "layers of indicators",
    "used@[i] - there@[g[i]] / 2",
    "there@[j] ~ dbern(0.6)\nused@[i] ~ dbern(0.1 + p@ * there@[g[i]])\np@ ~ dunif(0, 0.9)",
)
addend(
    "capture histories",
    "z@[g[i], 3] - 0.5",
    """z@[j, 1] <- 1
       for (n in 2:4) { z@[j, n] ~ dbern(s@ * z@[j, n - 1]) }
       for (n in 1:3) { y@[j, n] ~ dbern(p@ * z@[j, n + 1]) }
       s@ ~ dbeta(6, 2)
       p@ ~ dunif(0.2, 0.9)""",
    weight=0.7,
)
addend(
    "first arrivals",
    "real@[g[i]] - 0.5",
    """real@[j] ~ dbern(0.7)
       z@[j, 1] ~ dbern(e@)
       for (n in 2:5) { z@[j, n] ~ dbern(0.7 * z@[j, n - 1] + e@ * prod(1 - z@[j, 1:(n - 1)])) }
       for (n in 1:5) { y@[j, n] ~ dbern(0.6 * real@[j] * z@[j, n]) }
       e@ ~ dbeta(2, 4)""",
    weight=0.7,
)
addend(
    "class of a whole chain",
    "z@[i] - 0.5",
    """c@ ~ dcat(thirds[])
       z@[1] ~ dbern(0.5)
       for (i in 2:N) { z@[i] ~ dbern(ilogit(b@ * (c@ - 2) * (2 * z@[i - 1] - 1))) }
       b@ ~ dnorm(2, 4)""",
    weight=0.7,
)
addend(
    "survivors and recruits",
    "log(1 + n@[h[i]]) / 2 - 1",
    """n@[1] ~ dpois(m@)
       for (k in 1:2) { s@[k] ~ dbin(0.6, n@[k]) }
       for (k in 1:2) { g@[k] ~ dpois(1.5) }
       for (k in 1:2) { n@[k + 1] <- s@[k] + g@[k] }
       y@[k] ~ dbin(p@, n@[k])
       m@ ~ dgamma(4, 1)
       p@ ~ dbeta(4, 4)""",
    weight=0.4,
)
addend(
    "counts that are seldom seen",
    "log(m@) - 3",
    "n@[j] ~ dpois(m@)\ny@[j] ~ dbin(p@, n@[j])\nm@ ~ dlnorm(3, 3)\np@ ~ dbeta(2, 18)",
    weight=0.5,
)
addend(
    "limited indicators",
    "z@[g[i]]",
    "z@[j] ~ dbern(0.4)\ny@ ~ dinterval(sum(z@[]), 1.5)",
    weight=0.7,
)
addend("running total", "sum(e@[1:i]) / 3", "e@[i] ~ dnorm(0, t@)\n<precision t@>", weight=0.5)
addend("running product", "2 * prod(p@[i:N])", "p@[i] ~ dbeta(8, 1)", weight=0.5)
addend(
    "statements written out",
    "v@[g[i]] - v@[g[i] + 6]",
    "".join(f"u{n}@ ~ dnorm({n / 50}, t@)\nv@[{n}] <- u{n}@ / 2\n" for n in range(1, 13))
    + "<precision t@>",
    weight=0.5,
)
addend(
    "sample of vectors",
    "m@[1] / 2",
    """y@[i, 1:2] ~ dmnorm(m@[], T@[, ])
       m@[1:2] ~ dmnorm(zeros[], R[, ])
       T@[1:2, 1:2] ~ dwish(R[, ], 5)""",
    weight=0.5,
)
addend(
    "unknown sign",
    "b@ * b@ * x[i] / 4",
    "b@ ~ dnorm(0.5, 0.25)\ny@ ~ dnorm(b@ * b@, 25)",
    crossable=False,
    weight=0.5,
)
addend(
    "unknown branch",
    "sin(w@) * x[i]",
    "w@ ~ dnorm(3, 0.1)T(0, )\ny@ ~ dnorm(sin(w@ + w@ * w@ / 20), 100)",
    crossable=False,
    weight=0.3,
)
addend("change point", "b@ * step(x[i] - c@)", "c@ ~ dunif(-1, 1)\nb@ ~ dnorm(1, 4)")
addend(
    "constraints",
    "inprod(b@[], X[i, ]) / 2",
    """b@[k] ~ dnorm(0, t@)
       for (k in 1:2) { y@[k] ~ dbern(step(b@[k + 1] - b@[k])) }
       <precision t@>""",
)
addend(
    "curved constraint",
    "a@ * x[i] + b@",
    "a@ ~ dnorm(0, 1)\nb@ ~ dunif(0, 2)\ny@ ~ dbern(a@ * a@ + b@ * b@ < 1.5)",
    weight=0.7,
)
addend(
    "ordered bounds",
    "lo@ + hi@ * x[i] / 2",
    "lo@ ~ dnorm(0, 1)\nhi@ ~ dunif(lo@, lo@ + 2)",
)
addend(
    "power of a dose",
    "top@ * (1 - exp(-pow(dose[i] / mid@, n@)))",
    "top@ ~ dnorm(2, 4)\nmid@ ~ dlnorm(0.5, 4)\nn@ ~ dlnorm(0, 4)",
    weight=2,
)
addend(
    "saturating curve",
    "top@ * dose[i] / (half@ + dose[i])",
    "top@ ~ dnorm(0, 0.2)\nhalf@ ~ dlnorm(1, 0.3)",
)
addend(
    "root of a concentration",
    "2 * sqrt(a@ * (exp(-r@ * dose[i]) - exp(-(r@ + 1) * dose[i])))",
    "a@ ~ dlnorm(0, 2)\nr@ ~ dlnorm(-1.5, 4)",
)
addend(
    "logistic in log dose",
    "2 * ilogit(n@ * (log(dose[i]) - m@))",
    "n@ ~ dlnorm(0, 4)\nm@ ~ dnorm(0.5, 4)",
)
addend(
    "infusion",
    "S@[h[i], 1]",
    """S@[1:3, 1:1] <- ode(zeros[1:1], hours[], D(C@[1:1], u@), 0, 1.0E-5)
       D(C@[1], u@) <- 8 * step(u@ - 1.5) * step(1.75 - u@) - r@ * C@[1]
       r@ ~ dunif(0.05, 0.5)""",
    weight=0.15,
)
addend(
    "absorption after a lag",
    "S@[h[i], 1]",
    """S@[1:3, 1:1] <- ode(a@, hours[], D(C@[1:1], u@), 0, 1.0E-5)
       D(C@[1], u@) <- step(u@ - lag@) * exp(lag@ - u@) - r@ * C@[1] / (1 + C@[1])
       a@ ~ dlnorm(0, 4)
       lag@ ~ dunif(0, 2)
       r@ ~ dlnorm(-1, 4)""",
    weight=0.15,
)
addend(
    # The data below say nothing of a@, so the cut distribution is the posterior.
    "cut",
    "b@ + 4 * held@",
    "a@ ~ dnorm(0, 1)\ny@ ~ dnorm(a@, 1)\nheld@ <- cut(a@)\nb@ ~ dnorm(-4 * held@, 1)",
    weight=0.4,
)
addend(
    "cut of classes",
    "b@ + 2 * held@",
    "a@ ~ dt(0, 1, 4)\nz@[k] ~ dbern(0.4)\ny@[k] ~ dt(a@ + 2 * z@[k], 1, 4)\n"
    "held@ <- cut(z@[1])\nb@ ~ dnorm(-2 * held@, 1)",
    weight=0.3,
)
addend(
    "total of amounts",
    "a@ * x[i]",
    "a@ ~ dnorm(0, 1)\nb@ ~ dgamma(2, 2)\ny@ ~ dsum(a@, b@)",
    weight=0.7,
)
addend(
    "total of counts",
    "n@[h[i]] / 3 - 0.5",
    "n@[k] ~ dpois(k)\ny@ ~ dsum(n@[1], n@[2], n@[3])",
    weight=0.7,
)
addend("total of one count", "n@ / 4", "n@ ~ dpois(2)\ny@ ~ dsum(n@, 1)", weight=0.3)
addend(
    "sparse rates",
    "log(1 + r@[g[i]]) / 2",
    """r@[j] ~ dgamma(a@[c@] / 10, 0.1)
       y@[j] ~ dpois(r@[j])
       c@ ~ dcat(thirds[])
       a@[k] <- pow(8, k - 3)""",
)
addend(
    "sparse shares",
    "p@[i] - 0.5",
    """p@[i] ~ dbeta(a@[c@], a@[c@])
       y@[i] ~ dbin(p@[i], 12)
       c@ ~ dcat(thirds[])
       a@[k] <- 0.1 * pow(4, k - 3)""",
)
addend(
    "sparse simplexes",
    "p@[g[i], 1]",
    """p@[j, 1:3] ~ ddirch(a@ * thirds[])
       y@[j, 1:3] ~ dmulti(p@[j, ], 8)
       c@ ~ dcat(thirds[])
       a@ <- pow(8, c@ - 3)""",
)
addend(
    "sparse shares apart",
    "c@ / 2 - 1",
    """p@[i] ~ dbeta(a@, 2 * a@)
       y@[i] ~ dbin(p@[i], 12)
       q@ <- logit(p@[1])
       c@ ~ dcat(thirds[])
       a@ <- 0.1 * pow(4, c@ - 3)""",
)
addend(
    "sparse rates apart",
    "s@ * x[i]",
    """r@[i] ~ dgamma(exp(2 * s@ - 4), 0.05)
       y@[i] ~ dpois(r@[i] * dose[i])
       q@ <- log(r@[1])
       s@ ~ dunif(-1, 1.5)""",
)
addend(
    "shares with an unknown shape",
    "p@[g[i]]",
    "p@[j] ~ dbeta(a@, 2 * a@)\ny@[j] ~ dbin(p@[j], 10)\na@ ~ dlnorm(-0.5, 1)",
)
addend(
    "population that can die out",
    "log(1 + n@[h[i]]) / 2",
    """n@[1] ~ dpois(2)
       for (k in 2:3) { n@[k] ~ dpois(r@ * n@[k - 1]) }
       y@[k] ~ dbin(0.6, n@[k])
       r@ ~ dgamma(3, 3)""",
)
addend(
    "large population",
    "(n@[h[i]] - 200) / 100",
    """n@[1] ~ dpois(200)
       for (k in 1:2) { born@[k] ~ dpois(r@ * n@[k]) }
       for (k in 1:2) { left@[k] ~ dbin(s@, n@[k]) }
       for (k in 2:3) { n@[k] <- born@[k - 1] + left@[k - 1] }
       y@[k] ~ dnorm(n@[k], 0.001)
       r@ ~ dgamma(8, 20)
       s@ ~ dbeta(6, 4)""",
    crossable=False,
)
addend(
    "large counts seen in part",
    "log(1 + n@[h[i]]) / 2 - 2",
    """n@[k] ~ dpois(m@ * pow(8, k - 2))
       y@[k] ~ dbin(p@, n@[k])
       m@ ~ dgamma(4, 0.05)
       p@ ~ dbeta(3, 3)""",
    crossable=False,
)
addend(
    "epidemic",
    "new@[h[i]] / 4",
    """new@[1] ~ dbin(0.3, 4)
       new@[2] ~ dbin(1 - pow(1 - p@, new@[1]), 8)
       new@[3] ~ dbin(1 - pow(1 - p@, new@[2]), 8 - new@[2])
       y@[k] ~ dbin(0.5, new@[k])
       p@ ~ dbeta(2, 6)""",
)


def measured(name, text, **options):
    """A response in units, about the mean rawmean@[i] with the precision rawtau@."""
    shared = """rawmean@[i] <- raw@ + unit * eta[i]
                rawtau@ <- t@ / (unit * unit)
                q@ <- (raw@ - origin) / unit
                <level raw@>
                <precision t@>"""
    motif("measured", name, f"{text}\n{shared}", **options)


measured("normal", "y@[i] ~ dnorm(rawmean@[i], rawtau@)", weight=6)
measured("missing responses", "y@[i] ~ dnorm(rawmean@[i], rawtau@ * h[i])", observe=_hide_some)
measured("scale mixture", "y@[i] ~ dnorm(rawmean@[i], rawtau@ * w@[i])\nw@[i] ~ dgamma(3, 3)")
measured("Student", "y@[i] ~ dt(rawmean@[i], rawtau@, 4)")
measured("truncated normal", "y@[i] ~ dnorm(rawmean@[i], rawtau@)T(origin - 2 * unit, )")
measured(
    "outliers",
    "y@[i] ~ dnorm(rawmean@[i], rawtau@ / (1 + 8 * z@[i]))\nz@[i] ~ dbern(p@)\np@ ~ dbeta(1, 5)",
)


def response(name, text, **options):
    """One that is a function of mu@[i]."""
    motif("response", name, f"{text}\nmu@[i] <- a@ + eta[i]\n<location a@>", **options)


response("logistic", "y@[i] ~ dbin(ilogit(mu@[i]), 5)", weight=2)
response("many trials", "y@[i] ~ dbin(ilogit(mu@[i] / 2), 200)")  # nearly normal, for rotations
response("probit", "y@[i] ~ dbern(phi(mu@[i] / 2))")
response("Poisson", "y@[i] ~ dpois(exp(mu@[i]))", weight=2)
response("zero exposures", "y@[i] ~ dpois(dose[i] * exp(mu@[i] / 2))")
response("log-normal", "y@[i] ~ dlnorm(mu@[i] / 2, t@)\n<precision t@>")
response(
    "hidden response time",
    "y@[i] ~ dnorm(r@[i], 1)\nr@[i] ~ dwiener(1.5, 1, 0.5, mu@[i])",
    weight=0.3,
)
response("gamma-Poisson", "y@[i] ~ dpois(r@[i] * exp(mu@[i] / 2))\nr@[i] ~ dgamma(3, 3)")
response("negative binomial", "y@[i] ~ dnegbin(r@ / (r@ + exp(mu@[i])), r@)\nr@ ~ dgamma(4, 1)")
response(
    "ordinal", "y@[i] ~ dordered.logit(mu@[i], ends@[])\nends@[k] <- (k - 2) * w@\nw@ ~ dexp(1)"
)
response(
    "occupancy", "y@[i] ~ dbin(p@ * z@[i], 3)\nz@[i] ~ dbern(ilogit(mu@[i]))\np@ ~ dbeta(3, 2)"
)
response(
    "zero inflation", "y@[i] ~ dpois(z@[i] * exp(mu@[i]))\nz@[i] ~ dbern(p@)\np@ ~ dbeta(4, 2)"
)
response(
    "zero-inflated N-mixture",
    """y@[i, k] ~ dbin(p@, n@[i])
       n@[i] ~ dpois(z@[i] * 6 * ilogit(mu@[i]))
       z@[i] ~ dbern(0.7)
       p@ ~ dbeta(6, 4)""",
)
response(
    "censored times",
    "y@[i] ~ dweib(v@, exp(mu@[i] / 2)) [[C(least@[i], )]]\nv@ ~ dgamma(9, 6)",
    observe=_censor,
    weight=2,
)
response(
    "times in an interval",
    "y@[i] ~ dexp(exp(mu@[i] / 2))\nyover@[i] ~ dinterval(y@[i], 1)",
    observe=_censor_by_interval,
)
response("rounded", "v@[i] ~ dnorm(mu@[i], 2)\ny@[i] ~ dround(v@[i], 0)")
response(
    "pairs",
    """y@[i, 1:2] ~ dmnorm(m@[i, ], T@[, ])
       for (n in 1:2) { m@[i, n] <- mu@[i] / n }
       T@[1:2, 1:2] ~ dwish(R[, ], 5)""",
    observe=_hide_some,
)
response(
    "categories",
    "y@[i] ~ dcat(w@[i, ])\nw@[i, k] <- step(2.5 - k + dose[i]) * exp((k - 2) * mu@[i] / 2)",
)
