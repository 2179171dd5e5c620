"""Observed `dsum` and `dround` at extreme scales and at ties, and the order of cut points."""

import numpy as np
import pytest
from sampling.chains import assert_means, engine_for, sample, samplers_of
from scipy import stats

from bugs_cli.errors import BugsError
from bugs_cli.library.functions.scalar import dround


@pytest.mark.parametrize(
    ("centre", "unit", "total"),
    [(0, 1e-15, 3), (0, 1e-30, 3), (0, 1e15, 0), (1e10, 1, 3), (1, 1e-10, 3)],
)
def test_a_total_holds_at_any_scale(centre, unit, total):
    body = """a ~ dnorm(m, t)  b ~ dnorm(m, t)  c ~ dnorm(m, t)  s ~ dsum(a, b, c)"""
    engine = engine_for(body, m=centre, t=unit**-2, s=3 * centre + total * unit)
    draws = sample(engine, ["a", "b", "c", "deviance"], 4000)
    z = (draws[:, :3] - centre) / unit - total / 3
    assert np.abs(z.sum(1)).max() < 0.01 and np.isfinite(draws[:, 3]).all()
    assert_means(np.hstack([z, z * z]), np.repeat([0, 2 / 3], 3))


def test_a_huge_total_of_counts_is_met_exactly():
    body = "a ~ dpois(2.0E10)  b ~ dpois(3)  s ~ dsum(a, b)"
    draws = sample(engine_for(body, s=2e10 + 11), ["a", "b"], 4000)
    assert (draws.sum(1) == 2e10 + 11).all()
    assert_means(draws[:, 1], 3)


def test_a_tiny_total_that_is_not_linear():
    body = """a ~ dunif(0, 1.2)  b ~ dunif(0, 1.0E-12)  c <- 1.0E-12 * a * a  s ~ dsum(b, c)"""
    assert_means(sample(engine_for(body, s=1e-12), ["a"], 4000), 0.5)


@pytest.mark.parametrize(
    ("value", "digits", "seen", "counts"),
    [
        ("k", -1, 20, range(15, 26)),
        ("k", -1, 30, range(26, 35)),
        ("-k", -1, -20, range(15, 26)),
        ("k / 4", 0, 6, range(22, 27)),
        ("k / 4", 0, 5, range(19, 22)),
        ("k / 32", 1, 0.8, range(24, 28)),
    ],
)
def test_ties_are_observed_as_the_function_rounds_them(value, digits, seen, counts):
    engine = engine_for(f"k ~ dpois(24)  y ~ dround({value}, {digits})", y=seen)
    draws = sample(engine, ["k"], 4000)
    assert set(draws.ravel()) == set(counts)
    assert_means(draws, np.average(counts, weights=stats.poisson.pmf(counts, 24)))


@pytest.mark.parametrize("seen", [20, 23])
def test_unknown_digits_give_only_their_own_multiples(seen):
    body = "k ~ dpois(24)  heaped ~ dbern(0.5)  y ~ dround(k + 0 * heaped, -heaped)"
    coarse = stats.poisson.pmf(range(15, 26), 24).sum() * (seen == 20)
    draws = sample(engine_for(body, y=seen), ["heaped"], 10_000)
    assert_means(draws, coarse / (coarse + stats.poisson.pmf(seen, 24)))


def test_a_value_that_rounding_cannot_give_is_refused():
    with pytest.raises(BugsError, match=r"2\.34, which dround\(x, 1\) cannot give"):
        engine_for("x ~ dnorm(0, 1)  y ~ dround(x, 1)", y=2.34)


def test_a_double_just_below_a_tie_rounds_down():
    values = dround(np.array([2.675, -2.675, 0.125, 0.375, 1e308]), np.array(2.0))
    assert values == pytest.approx([2.67, -2.67, 0.12, 0.38, 1e308], rel=1e-15)


ORDINAL = """for (k in 1:2) { c[k] ~ dnorm(0, 1) }  sorted[1:2] <- sort(c[])
             for (i in 1:length(y)) { x[i] ~ dnorm(0, 1)  y[i] ~ dinterval(%s) }"""


@pytest.mark.parametrize("arguments", ["x[i], c[]", "x[i] + i, c[] + i", "x[i], sorted[]"])
def test_cut_points_keep_their_order_around_an_empty_category(arguments):
    low, high = np.meshgrid(*[np.linspace(-6, 6, 1201)] * 2)
    weight = stats.norm.pdf(low) * stats.norm.pdf(high) * stats.norm.cdf(low) * stats.norm.sf(high)
    gap = np.average(np.abs(high - low), weights=weight * np.heaviside(high - low, 0.5))
    engine = engine_for(ORDINAL % arguments, y=[0, 2])
    draws = sample(engine, ["sorted" if "sorted" in arguments else "c"], 8000)
    assert_means(np.diff(draws), [gap], slack=1e-3)


@pytest.mark.parametrize(("cuts", "seen"), [("c[]", [0, 1, 2]), ("sorted[]", [0, 2])])
def test_cut_points_that_cannot_cross_stay_smooth(cuts, seen):
    assert samplers_of(engine_for(ORDINAL % f"x[i], {cuts}", y=seen), "c") == {"NUTS"}


def test_cut_points_in_the_data_must_not_decrease():
    with pytest.raises(BugsError, match="cut points must not decrease"):
        engine_for("x ~ dnorm(0, 1)  y ~ dinterval(x, c[])", y=0, c=[1, -1, 2])
