"""What 0 absorbs, and what nothing may swallow: one meaning, however a node is computed."""

import math

import numpy as np
import pytest
from sampling.chains import SAMPLERS, assert_means, engine_for, sample, samplers_of
from scipy import integrate
from scipy.stats import norm
from small_graphs import State, build, constant

from bugs_cli.jit.ir.expressions import walk

NAN = math.nan
# With z = 0, v = (0, 1) and u = log(z - 1), which is undefined.
VALUES = {
    "z * log(z)": 0,
    "log(z) * z": 0,
    "z * (log(z) - log(z + 2))": 0,
    "z * log(z / z)": 0,
    "z * (1 / z)": 0,
    "z * exp(1000 + z)": 0,
    "z * u": 0,
    "inprod(v[], log(v[]))": 0,
    "v[] %*% log(v[])": 0,
    "prod(z, log(z))": 0,
    "pow(z, z)": 1,
    "pow(1 + z, log(z))": 1,
    "(z + 1) * log(z)": -math.inf,
    "step(log(z))": 0,
    "ifelse(z, u, 2)": 2,
    "z > 0 && u > 0": 0,
    "u > 0 || z < 1": 1,
    **dict.fromkeys(("step(u)", "equals(u, 1)", "u < 1", "u <= 1", "u > 1", "u >= 1"), NAN),
    **dict.fromkeys(("u == 1", "u != 1", "!u", "u && 1", "u || 0", "ifelse(u > 0, 1, 2)"), NAN),
    **dict.fromkeys(("max(u, 1)", "min(1, u)", "round(u)", "trunc(u)", "dround(u, 1)"), NAN),
    **dict.fromkeys(("dinterval(u, v[])", "dinterval(1, c(z, u))", "rank(c(u, z), 2)"), NAN),
    **dict.fromkeys(("interp.lin(u, v[], v[])", "ranked(c(u, z), 1)"), NAN),
}
LINES = "u <- log(z - 1)  v[1] <- z  v[2] <- z + 1\n" + "\n".join(
    f"r[{k}] <- {text}" for k, text in enumerate(VALUES, 1)
)


@pytest.mark.parametrize("way", ["folded", "numpy", "native", "monitored"])
def test_corner_values_do_not_depend_on_how_they_are_computed(way):
    unknown = "z ~ dbern(1.0E-30)\n" + LINES
    if way == "folded":
        found = constant(build(LINES, "jags", z=0), "r")
    elif way == "monitored":
        (found,) = sample(engine_for(unknown, dialect="jags"), "r", 1, burnin=0)
    else:
        found = State(build(unknown, "jags"), way == "native", z=0)["r"]
    assert dict(zip(VALUES, found, strict=True)) == pytest.approx(VALUES, nan_ok=True)


@pytest.mark.parametrize("monitors", [["dev"], ["dev", "fit"], ["dev", "total"]])
def test_a_residual_deviance_is_the_same_whatever_is_monitored(monitors):
    body = """p ~ dbeta(1, 1)  total <- sum(dev[])
    for (i in 1:2) { r[i] ~ dbin(p, 4)  fit[i] <- log(r[i]) - log(4 * p)
                     dev[i] <- r[i] * fit[i] }"""
    draws = sample(engine_for(body, r=[0, 3]), ["p", *monitors], 10)
    assert draws[:, 1:3] == pytest.approx(np.outer(np.log(0.75 / draws[:, 0]), [0, 3]))


@pytest.mark.parametrize(
    ("mean", "sampler"),
    [("step(log(a))", sampler) for sampler in SAMPLERS]
    + [("ifelse(sqrt(a) < 1, 0, 1)", "auto"), ("m[1 + step(log(a))]", "auto")],
)
def test_a_point_where_a_parent_is_undefined_is_impossible(mean, sampler):
    engine = engine_for(f"a ~ dnorm(0, 1)  y ~ dnorm({mean}, 1)", sampler, y=0, m=[0, 1])
    draws = sample(engine, "a")
    masses = [
        integrate.quad(lambda a, k=k: a**k * norm.pdf(a) * norm.pdf(a > 1), 0, 9, points=[1])[0]
        for k in (0, 1)
    ]
    assert draws.min() >= 0
    assert_means(draws, masses[1] / masses[0])


def test_an_undefined_value_that_is_not_used_does_no_harm():
    body = "a ~ dnorm(0, 1)  y ~ dnorm(step(a) * sqrt(a) - ifelse(a >= 0, sqrt(a), 0), 1)"
    assert_means(sample(engine_for(body, y=0), "a"), 0)


def test_ordinary_models_pay_for_no_such_care():
    body = """b ~ dnorm(0, 1)  k ~ dunif(0, 3)  tau ~ dgamma(1, 1)  z ~ dbern(0.5)
    for (i in 1:3) { m[i] <- b * x[i] + z * step(x[i] - k)  y[i] ~ dnorm(m[i], tau) }"""
    engine = engine_for(body, "gibbs", x=[0, 1, 2], y=[1, 2, 3])
    terms = [term for term in engine.factors.terms if term.plate.observed]
    assert {"zmul", "eq"}.isdisjoint(n.op for n in walk(*(t.kernel.value for t in terms)))
    assert samplers_of(engine, "b") == {"conjugate normal"}
