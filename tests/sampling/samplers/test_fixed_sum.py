"""Nodes tied by sums, against closed forms and sums over every possible state."""

import itertools

import numpy as np
import pytest
from sampling.chains import (
    SAMPLERS,
    assert_alike,
    assert_means,
    engine_for,
    joint_samples,
    sample,
    samplers_of,
)
from scipy import integrate, stats

from bugs_cli.errors import BugsError
from bugs_cli.sampling.samplers.fixed_sum.null_basis import NullBasis


def moments(draws):
    return np.hstack([draws, draws**2])


def assert_enumerated(engine, names, ranges, weight):
    states = np.array(list(itertools.product(*map(range, ranges))), float)
    weights = weight(*states.T) * 1.0
    assert_means(moments(sample(engine, names)), weights @ moments(states) / weights.sum())


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_poisson_terms_are_multinomial_given_their_sum(sampler):
    body = """r ~ dgamma(2, 1)  a ~ dpois(r)  b ~ dpois(2 * r)  c ~ dpois(5 * r)
              s ~ dsum(a, b, c, 3)"""
    engine = engine_for(body, sampler, s=43)
    assert samplers_of(engine, "b") == {"slice within a total"}
    draws = sample(engine, "abcr")
    assert (draws[:, :3].sum(1) == 40).all()
    truths = [stats.binom(40, k / 8) for k in (1, 2, 5)] + [stats.gamma(42, scale=1 / 9)]
    assert_means(moments(draws), [truth.moment(k) for k in (1, 2) for truth in truths])


def test_gamma_terms_are_dirichlet_given_their_sum():
    body = "for (i in 1:2) { for (j in 1:40) { x[i, j] ~ dgamma(j, 3) }  s[i] ~ sum(x[i, ]) }"
    totals = np.array([1.0, 5000.0])
    draws = sample(engine_for(body, s=totals), "x").reshape(-1, 2, 40) / totals[:, None]
    assert np.abs(draws.sum(2) - 1).max() < 1e-10
    assert_means(draws, np.arange(1, 41) / 820)


def test_terms_may_be_scaled_and_share_children():
    body = """a ~ dnorm(0, 1)  b ~ dnorm(0, 1)  c ~ dnorm(0, 1)  d <- 2 * a - b / 2
              s ~ dsum(d, c)  y ~ dnorm(a + b, 4)"""
    design = np.array([[2, -0.5, 1], [1, 1, 0]])
    gain = design.T @ np.linalg.inv(design @ design.T + np.diag([0, 0.25]))
    mean, variance = gain @ [3, 1], 1 - np.diag(gain @ design)
    draws = sample(engine_for(body, s=3, y=1), "abc")
    assert_means(moments(draws), np.hstack([mean, variance + mean**2]))


def test_a_table_keeps_both_margins():
    body = """for (i in 1:2) { x[i, 1:3] ~ dmulti(p[i, ], n[i]) }
              for (j in 1:3) { s[j] ~ dsum(x[1, j], x[2, j]) }"""
    p = np.array([[0.5, 0.3, 0.2], [0.1, 0.3, 0.6]])

    def weight(*x):
        x = np.transpose(x).reshape(-1, 2, 3)
        rows = [stats.multinomial.pmf(x[:, i], n, p[i]) for i, n in enumerate((4, 5))]
        return rows[0] * rows[1] * (x.sum(1) == [3, 2, 4]).all(1)

    assert_enumerated(engine_for(body, p=p, n=[4, 5], s=[3, 2, 4]), "x", [5] * 6, weight)


def test_a_permutation_with_no_fixed_point_is_reached_though_no_swap_leads_there():
    body = """for (i in 1:3) {
                for (j in 1:3) { x[i, j] ~ dbern(p[i, j]) }  r[i] ~ sum(x[i, ])  c[i] ~ sum(x[, i])
              }"""
    p = 0.5 - 0.5 * np.eye(3)
    p[0, 1] = 0.75
    draws = sample(engine_for(body, p=p, r=np.ones(3), c=np.ones(3)), "x")
    assert_means(draws[:, 1], 0.75)


def test_counts_with_unequal_weights():
    body = "a ~ dpois(4)  b ~ dpois(3)  c ~ dbin(0.5, 3)  s ~ dsum(3 * a, 5 * b, 7 * c)"

    def weight(a, b, c):
        prior = stats.poisson.pmf(a, 4) * stats.poisson.pmf(b, 3) * stats.binom.pmf(c, 3, 0.5)
        return prior * (3 * a + 5 * b + 7 * c == 37)

    assert_enumerated(engine_for(body, s=37), "abc", [13, 8, 4], weight)


@pytest.mark.parametrize(
    ("total", "of"),
    [("a, b * c", lambda a, b, c: a + b * c), ("a * a, b * c", lambda a, b, c: a * a + b * c)],
)
def test_counts_in_a_sum_that_is_not_linear(total, of):
    body = f"a ~ dbin(0.4, 4)  b ~ dbin(0.6, 4)  c ~ dbin(0.5, 4)  s ~ dsum({total})"

    def weight(*x):
        return stats.binom.pmf(np.transpose(x), 4, [0.4, 0.6, 0.5]).prod(1) * (of(*x) == 4)

    assert_enumerated(engine_for(body, s=4), "abc", [5] * 3, weight)


def test_a_continuous_term_absorbs_one_that_is_not_linear():
    engine = engine_for("a ~ dexp(2)  b ~ dnorm(0, 1)  s ~ dsum(a, exp(b))", s=3)
    masses = [
        integrate.quad(lambda b, k=k: b**k * np.exp(2 * np.exp(b) - b * b / 2), -9, np.log(3))[0]
        for k in range(3)
    ]
    assert_means(moments(sample(engine, "b")), np.divide(masses[1:], masses[0]))


def test_a_count_and_a_continuous_term():
    draws = sample(engine_for("k ~ dpois(3)  x ~ dnorm(0, 0.5)  s ~ dsum(k, x)", s=4.3), "kx")
    k = np.arange(40)
    weights = stats.poisson.pmf(k, 3) * stats.norm.pdf(4.3 - k, 0, 2**0.5)
    assert_means(draws, np.average([k, 4.3 - k], axis=1, weights=weights))


def test_part_of_a_simplex():
    engine = engine_for("p[1:4] ~ ddirch(a[])  s ~ dsum(p[1], p[2])", a=[1, 3, 2, 6], s=0.2)
    assert_means(sample(engine, "p"), [0.05, 0.15, 0.2, 0.6])


def test_a_lone_unknown_is_fixed_by_its_total():
    body = "n ~ dpois(r)  r ~ dgamma(1, 1)  y[1:2] ~ dmulti(p[], n)"
    draws = sample(engine_for(body, y=[4, 5], p=[1, 1]), "nr")
    assert_means(draws, [9, 5])


@pytest.mark.parametrize(
    "total", ["n <- 6", "n ~ dpois(4)", "z ~ dbern(0.6)  m ~ dbin(0.5, 5)  n <- z * m"]
)
def test_latent_multinomials_keep_the_joint_distribution(total):
    body = f"""{total}  q ~ dbeta(2, 2)  p[1] <- q  p[2] <- 0  p[3] <- 1 - q  p[4] <- 0.5
               x[1:4] ~ dmulti(p[], n)  w[1:2] ~ dmulti(p[3:4], x[1])
               y ~ dnorm(x[3] - w[1], 0.5)  y2 ~ dbin(0.4, x[4])"""
    assert_alike(*joint_samples(body, "auto", 10_000)[1:])


def test_a_sum_that_no_move_can_keep_is_refused():
    with pytest.raises(BugsError, match="cannot be moved and keep their total"):
        engine_for("a ~ dexp(1)  b ~ dexp(1)  s ~ dsum(a * a, exp(b))", s=3)


@pytest.mark.parametrize("seed", range(20))
def test_the_lattice_has_every_whole_move_and_no_other(seed):
    rng = np.random.default_rng(seed)
    sums = rng.integers(-3, 4, (2, 5)) * (rng.random((2, 5)) < 0.7)
    rows = [{k: float(w) for k, w in enumerate(row) if w} for row in sums]
    vectors = NullBasis([True] * 5, rows).vectors.values()
    basis = np.array([[vector.get(k, 0) for vector in vectors] for k in range(5)])
    assert basis.shape[1] == 5 - np.linalg.matrix_rank(sums)
    assert not (sums @ basis).any() and (basis == np.rint(basis)).all()
    moves = np.array(list(itertools.product(range(-3, 4), repeat=5))).T
    amounts = np.linalg.lstsq(basis, moves[:, ~(sums @ moves).any(0)])[0]
    assert np.allclose(amounts, np.rint(amounts))
