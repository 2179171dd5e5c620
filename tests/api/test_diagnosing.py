"""Failures that the figures hide are named, and what is rightly so raises no alarm."""

import math

import numpy as np
import pytest

from bugs_cli import BugsError, compile_model
from bugs_cli.sampling import tuning

pytestmark = pytest.mark.filterwarnings("ignore::bugs_cli.BugsWarning")
NORMAL = np.random.default_rng(3).normal(size=40)


@pytest.fixture(autouse=True)
def _no_crossing(monkeypatch):
    """These small models stand for ones that are too costly for jumps and tempering to join."""
    monkeypatch.setattr(tuning, "JUMP_MOST", 0)
    monkeypatch.setattr(tuning, "LADDER_COSTLIEST_SWEEP", 0)


def sample(body, *nodes, sampler="auto", inits=(), data=None, **lengths):
    model = compile_model(text=f"model {{\n{body}\n}}", data=data, inits=inits, sampler=sampler)
    return model.sample(*nodes, **lengths)


def said(run):
    return " | ".join(f"{w.message}: {w.hint}" for w in run.warnings)


def test_a_frozen_node_is_named_though_it_is_not_monitored():
    # The data are possible at one value of `a` only, which no proposal will hit again.
    body = """m ~ dnorm(0, 1)  y ~ dnorm(m + a, 1)
              a ~ dnorm(0, 1)  one ~ dbern(equals(a, 0.5))"""
    run = sample(body, "m", sampler="metropolis", inits={"a": 0.5}, data={"y": 1, "one": 1})
    (warning,) = run.warnings
    assert "never moves a" in warning.message and warning.span.line == 3
    assert run.iteration == 2000


def test_discrete_nodes_that_can_only_change_together_are_named():
    body = """m ~ dnorm(0, 1)  y ~ dnorm(m, 1)
              a ~ dpois(3)  b ~ dpois(3)  total ~ dnorm(a + b, 1000)"""
    run = sample(body, "m", sampler="gibbs", data={"y": 1, "total": 6})
    assert "never moves a and b" in said(run)


CONSTANT = {
    "fixed by the data": (
        "p ~ dunif(0, 1)  for (i in 1:3) { z[i] ~ dbern(0.5)  y[i] ~ dbin(z[i] * p, 4) }",
        {"y": [1, 2, 0]},
    ),
    "nearly certain": (
        "for (i in 1:2) { z[i] ~ dbern(0.5)  y[i] ~ dnorm(20 * z[i], 1) }",
        {"y": [0, 20]},
    ),
    "fixed by a total": (
        "a ~ dnorm(0, 1)  s ~ dsum(a, b)  m ~ dnorm(a, 1)  b ~ dnorm(m, 1)",
        {"s": 3, "b": 1},
    ),
    "a structural zero": (
        "p[1:3] ~ ddirch(alpha[])  k ~ dcat(p[])",
        {"alpha": [1, 0, 1], "k": 1},
    ),
    "sparse": (
        "for (i in 1:6) { r[i] ~ dgamma(0.001, 0.001)  y[i] ~ dpois(r[i]) }",
        {"y": [0, 0, 0, 0, 0, 3]},
    ),
    "a variance under a sparse prior": (
        "v ~ dgamma(0.001, 1)  for (i in 1:8) { b[i] ~ dnorm(0, 1 / v)  y[i] ~ dnorm(b[i], 1) }",
        {"y": NORMAL[:8] / 4},
    ),
    "far from zero": ("m ~ dflat()  for (i in 1:40) { y[i] ~ dnorm(m, 1) }", {"y": 2e12 + NORMAL}),
    "in tiny units": (
        "s ~ dunif(0, 1.0E-12)  for (i in 1:40) { y[i] ~ dnorm(0, 1 / (s * s)) }",
        {"y": 1e-18 * NORMAL},
    ),
}


@pytest.mark.parametrize("name", CONSTANT)
def test_what_is_rightly_constant_or_tiny_raises_no_alarm(name):
    body, data = CONSTANT[name]
    assert said(sample(body, data=data)) == ""


@pytest.mark.parametrize("scale", ["s ~ dexp(1)  t <- pow(s, -2)", "s ~ dflat()  t <- exp(-2 * s)"])
def test_a_scale_that_collapses_is_named_and_ends_the_run(scale):
    body = "m ~ dnorm(0, 0.01)  for (i in 1:9) { y[i] ~ dt(m, t, 2) }" + scale
    run = sample(body, "m", sampler="gibbs", data={"y": [2.5] * 8 + [4]})
    assert run.iteration == 2000
    (warning,) = run.warnings
    assert warning.message.startswith("s has collapsed") and "no posterior" in warning.notes[0]


def test_a_collapse_that_breaks_the_arithmetic_is_given_as_the_cause():
    body = """m ~ dnorm(0, 0.01)  for (i in 1:8) { y[i] ~ dnorm(m, 1 / (s * s)) }
              s ~ dunif(0, 10)"""
    with pytest.raises(BugsError) as caught:
        sample(body, sampler="gibbs", data={"y": np.full(8, 2.5)})
    assert caught.value.notice.notes[-1].startswith("s has collapsed")


def test_a_scale_that_falls_to_exactly_zero_is_given_as_the_cause():
    body = """for (i in 1:6) { y[i] ~ dnorm(a + b * x[i], 1 / (s * s)) }
              a ~ dnorm(0, 0.01)  b ~ dnorm(0, 0.01)  s ~ dunif(0, 5)"""
    x = np.array([0, 0, 1, 2, 4, 8])
    with pytest.raises(BugsError) as caught:
        sample(body, data={"x": x, "y": 1 + 2 * x})
    assert caught.value.notice.notes[-1].startswith("s has collapsed")


@pytest.mark.parametrize(("bounds", "named"), [("", True), ("I(-1.0E6, 1.0E6)", False)])
def test_a_proper_prior_is_advised_only_for_a_node_that_lacks_one(bounds, named):
    body = f"a ~ dflat() {bounds}  b ~ dnorm(a, 1)  y ~ dbern(ilogit(b))"
    runs = (
        sample(body, "a", sampler="gibbs", data={"y": 1}, iterations=500, seed=n) for n in range(6)
    )
    advice = [words for words in map(said, runs) if "not converged" in words]
    assert advice and all(("proper prior for a" in words) == named for words in advice)


def test_chains_stuck_apart_get_no_absurd_figures():
    body = "z ~ dbern(0.5)  m ~ dnorm(100 * z, 1)  y ~ dnorm(m, 0.0001)"
    inits = [{"z": 0, "m": 0}, {"z": 1, "m": 100}]
    run = sample(body, "z", sampler="gibbs", inits=inits, data={"y": 50})
    assert run.summary()["z"]["rhat"] == math.inf
    assert "stuck" in said(run) and "times as many" not in said(run)
    assert run.iteration <= 8000


@pytest.mark.parametrize(("covariate", "named"), [("year[i]", True), ("(year[i] - 2000)", False)])
def test_centring_is_advised_only_for_a_covariate_that_is_not_centred(covariate, named):
    body = f"""a ~ dflat()  b ~ dflat()
               for (i in 1:40) {{ y[i] ~ dnorm(a + b * {covariate}, 1) }}"""
    data = {"y": NORMAL, "year": np.arange(1980, 2020)}
    advice = said(sample(body, sampler="gibbs", data=data, iterations=60))
    assert advice and ("centre year" in advice) == ("centre" in advice) == named


MIXTURE = """for (i in 1:40) { z[i] ~ dcat(p[])  y[i] ~ dnorm(mu[z[i]], 1) }
             p[1:3] ~ ddirch(ones[])
             for (k in 1:3) { mu[k] ~ dnorm(centre[k], 0.01) }"""
GROUPS = np.arange(40) % 3


def mixture(orders, centre=(0, 0, 0), apart=10):
    means = apart * np.array([-1, 0, 1])
    data = {"y": NORMAL + means[GROUPS], "ones": np.ones(3), "centre": centre}
    inits = [{"mu": means[order], "z": 1 + np.argsort(order)[GROUPS]} for order in orders]
    return sample(MIXTURE, data=data, inits=inits, iterations=None)


def test_chains_that_differ_only_in_their_labels_raise_no_alarm():
    run = mixture([[0, 1, 2], [2, 0, 1], [2, 1, 0]])
    assert run.summary()["mu[1]"]["rhat"] > 1.5
    assert (said(run), run.iteration) == ("", 2000)
    assert "mu" in run.verdict()[0].message


def test_labels_that_the_priors_tell_apart_are_a_real_disagreement(monkeypatch):
    monkeypatch.setattr("bugs_cli.api.limits.BUDGET_ITERATIONS", 2000)
    assert "not converged" in said(mixture([[0, 1, 2], [2, 0, 1]], centre=(-5, 0, 5)))


@pytest.mark.parametrize(("second", "agrees"), [((-4, -3), True), ((4, -3), False)])
def test_a_change_of_sign_excuses_only_what_it_explains(second, agrees):
    # The density is the same at (a, b) and (-a, -b), and has lower peaks where one sign differs.
    body = """a ~ dnorm(0, 0.01)  b ~ dnorm(0, 0.01)
              y[1] ~ dnorm(a * a, 4)  y[2] ~ dnorm(b * b, 4)  y[3] ~ dnorm(a * b, 0.001)"""
    inits = [{"a": 4, "b": 3}, dict(zip("ab", second, strict=True))]
    data = {"y": [16, 9, 12]}
    run = sample(body, sampler="metropolis", inits=inits, data=data, iterations=4000)
    assert ("not converged" not in said(run)) == agrees


def test_the_two_signs_of_one_node_are_no_relabelling():
    inits = [{"a": 4}, {"a": -4}]
    body = "a ~ dnorm(0, 0.01)  y ~ dnorm(a * a, 4)"
    run = sample(body, sampler="metropolis", inits=inits, data={"y": 16}, iterations=500)
    assert "not converged" in said(run)


@pytest.mark.parametrize(("weight", "warned"), [(0.25, True), (0, False)])
def test_an_unmonitored_node_that_has_not_converged_counts_if_it_matters(weight, warned):
    body = """z ~ dbern(0.5)  u ~ dnorm(100 * z, 1)  y ~ dnorm(u, 0.0001)
              x ~ dnorm(weight * z, 1)"""
    inits = [{"z": 0, "u": 0}, {"z": 1, "u": 100}]
    data = {"y": 50, "weight": weight}
    run = sample(body, "x", sampler="gibbs", inits=inits, data=data, iterations=3000)
    assert run.summary()["x"]["rhat"] < 1.05
    assert ("depend on z and u" in said(run)) == warned
