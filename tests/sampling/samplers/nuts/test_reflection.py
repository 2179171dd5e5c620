"""NUTS inside the walls that constraints make."""

import math

import numpy as np
import pytest
from sampling.chains import assert_means, cells_named, engine_for, record, samplers_of
from sampling.efficiency import efficiency, lone_chain
from scipy import stats

from bugs_cli.sampling import tuning

PAIR = "a ~ dnorm(0, 1)  b ~ dnorm(0, 1)\n"


def draws_of(body, names="ab", inits=(), count=10_000, **data):
    chain, _ = lone_chain(body, "auto", inits, **data)
    assert [update.method for update in chain.engine.plan.updates] == ["NUTS"]
    chain.advance(500)
    chain.end_adaptation()
    draws = record(chain, cells_named(chain.engine.graph, names), count)
    assert not chain.divergences
    return draws


@pytest.mark.parametrize(
    ("constraint", "seen"),
    [
        ("dbern(step(b - a))", 1),
        ("dbern(step(a - b))", 0),
        ("dbern(1 - step(b - a))", 0),
        ("dbern(ifelse(a < b && a > -9, 1, 0))", 1),
        ("dbern(equals(step(b - a), 1))", 1),
        ("dinterval(b - a, 0)", 1),
        ("dbin(step(b - a) * step(b + 9), 1)", 1),
        ("dpois(1 - log(step(b - a) / 2))", 0),
    ],
)
def test_each_spelling_of_an_order_gives_the_order_statistics(constraint, seen):
    draws = draws_of(f"{PAIR} y ~ {constraint}", y=seen)
    assert_means(draws, np.array([-1, 1]) / math.sqrt(math.pi))


@pytest.mark.parametrize(
    "rest",
    [
        "y ~ dbern(b > a || b > 1)",
        "y ~ dbern(0.1 + 0.8 * step(b - a))",
        "y ~ dbern(step(b - round(a)) * step(a - round(b) + 3))",
        "z ~ dbern(0.5)  y ~ dbern(step(b - a + z))",
    ],
)
def test_other_jumps_keep_their_slices(rest):
    assert samplers_of(engine_for(PAIR + rest, y=1), "b") == {"slice"}


def test_mass_against_a_wall_has_its_exact_law_and_mixes_well():
    body, inits = PAIR + "y ~ dbern(step(b - a - 20))", {"a": 0, "b": 30}
    a, b = draws_of(body, inits=inits, y=1).T
    gap = stats.truncnorm(20 / math.sqrt(2), np.inf, scale=math.sqrt(2))
    moments = np.column_stack([b - a, (b - a - 20) ** 2, a + b, (a + b) ** 2])
    assert_means(moments, [gap.mean(), gap.var() + (gap.mean() - 20) ** 2, 0, 2])
    assert efficiency(body, "ab", inits=inits, y=1).per_gradient > 0.07


def test_a_flat_density_fills_a_small_triangle_from_its_corner():
    body = "a ~ dflat()  b ~ dflat()  y ~ dbern(step(a) * step(b) * step(1.0E-4 - a - b))"
    draws = draws_of(body, inits={"a": 0, "b": 0}, y=1) * 1e4
    assert_means(np.hstack([draws, draws**2]), [1 / 3, 1 / 3, 1 / 6, 1 / 6])


def test_a_start_on_many_walls_leads_to_the_order_statistics():
    body = """for (k in 1:8) { p[k] ~ dunif(0, 1 + k * 1.0E-9) }
              for (k in 1:7) { y[k] ~ dbern(step(p[k + 1] - p[k])) }"""
    draws = draws_of(body, "p", {"p": np.full(8, 0.3)}, y=np.ones(7))
    assert_means(draws, np.arange(1, 9) / 9)


@pytest.mark.parametrize("seen", [0, 1])
def test_bounces_inside_and_outside_a_circle_are_exact(seen, monkeypatch):
    monkeypatch.setattr(
        "bugs_cli.sampling.samplers.single_site.behind_curved_walls", lambda f, _: f.arena.mask()
    )
    inits = {"a": 1.0 - seen, "b": 0.1}
    draws = draws_of(PAIR + "y ~ dbern(a * a + b * b < 0.5)", inits=inits, count=40_000, y=seen)
    square = stats.truncexpon(0.25, scale=2) if seen else stats.expon(0.5, 2)
    uniform = square.cdf((draws**2).sum(1))
    assert_means(np.column_stack([uniform, uniform < 0.1, draws]), [0.5, 0.1, 0, 0])


def test_a_curved_wall_adds_slices_and_many_walls_leave_only_those():
    assert samplers_of(engine_for(PAIR + "y ~ dbern(abs(a) > b)", y=1), "a") == {"NUTS", "slice"}
    body = PAIR + "for (i in 1:n) { y[i] ~ dbern(step(i + a * i - b)) }"
    for n, sampler in ((tuning.WALLS_MOST, "NUTS"), (tuning.WALLS_MOST + 1, "slice")):
        assert samplers_of(engine_for(body, n=n, y=np.ones(n)), "a") == {sampler}
