"""The evidence of models for which it can be had in closed form or by quadrature."""

import numpy as np
import pytest
from evidence_checks import agrees, evidence, model_of, warnings
from scipy import integrate, special, stats

from bugs_cli.errors import BugsError
from bugs_cli.inference.evidence.bridge import bridge

Y = np.array([0.8, -1.9, 2.4, 0.3, 1.1, -0.6])


def log_integral(density, lower, upper):
    return np.log(integrate.quad(density, lower, upper, epsabs=0)[0])


def test_regression_with_an_unknown_precision():
    x = np.linspace(-1, 2, 6)
    found = evidence(
        """for (i in 1:6) { y[i] ~ dnorm(a + b * x[i], tau) }
        a ~ dnorm(0, tau / 10); b ~ dnorm(0, tau / 10); tau ~ dgamma(2, 3)
        later ~ dnorm(a, tau)""",
        x=x,
        y=Y,
    )
    scale = 1.5 * (np.eye(6) + 10 * (1 + np.outer(x, x)))
    agrees(found, stats.multivariate_t(shape=scale, df=4).logpdf(Y))
    assert not found.notices


def test_a_simplex_and_a_precision_matrix():
    counts, alpha, rows = np.array([3, 0, 7]), np.array([1, 0.5, 2]), Y.reshape(3, 2)
    scatter = np.array([[2, 0.5], [0.5, 1]])
    found = evidence(
        """n[1:3] ~ dmulti(p[], 10); p[1:3] ~ ddirch(alpha[])
        for (i in 1:3) { y[i, 1:2] ~ dmnorm(zero[], T[,]) }
        T[1:2, 1:2] ~ dwish(R[,], 4)""",
        **{"n": counts, "alpha": alpha, "y": rows, "R": scatter, "zero": [0, 0]},
    )

    def normaliser(matrix, freedom):
        return special.multigammaln(freedom / 2, 2) - freedom / 2 * np.linalg.slogdet(matrix)[1]

    normal = normaliser(scatter + rows.T @ rows, 7) - normaliser(scatter, 4) - 3 * np.log(np.pi)
    agrees(found, stats.dirichlet_multinomial.logpmf(counts, alpha, 10) + normal)


@pytest.mark.parametrize(
    ("prior", "truth"),
    [
        ("dnorm(1, 0.25) I(0,)", stats.truncnorm(-0.5, np.inf, 1, 2)),
        ("dnorm(1, 0.25) T(0, 3)", stats.truncnorm(-0.5, 1, 1, 2)),
        ("dflat() I(1, 6)", stats.uniform(1, 5)),
    ],
)
def test_a_prior_that_is_cut_off_is_normalised(prior, truth):
    found = evidence(f"for (i in 1:6) {{ y[i] ~ dnorm(0, 1 / (s * s)) }}\ns ~ {prior}", y=Y)
    agrees(
        found,
        log_integral(lambda s: stats.norm.pdf(Y, 0, s).prod() * truth.pdf(s), *truth.support()),
    )


def test_an_order_constraint_is_normalised_with_the_whole_prior():
    found = evidence("a ~ dnorm(0, 1); b ~ dnorm(0, 1) I(a,); y ~ dnorm(b, 1)", y=1.5)
    normal = stats.norm
    agrees(
        found,
        log_integral(lambda b: 2 * normal.cdf(b) * normal.pdf(b) * normal.pdf(1.5 - b), -9, 9),
    )
    assert "normalised as a whole" in warnings(found)


@pytest.mark.parametrize(
    ("body", "y", "truth"),
    [
        ("y ~ dbin(p, 5); p ~ dbeta(0.02, 0.02)", 5, stats.betabinom.logpmf(5, 5, 0.02, 0.02)),
        ("y ~ dpois(m); m ~ dgamma(0.001, 0.001)", 0, 0.001 * np.log(0.001 / 1.001)),
    ],
)
def test_draws_that_round_to_the_end_of_their_range(body, y, truth):
    agrees(evidence(body, y=y), truth)


def test_shares_that_round_to_zero():
    found = evidence("y[1:3] ~ dmulti(p[], 5); p[1:3] ~ ddirch(a[])", y=[5, 0, 0], a=[0.001] * 3)
    agrees(found, stats.dirichlet_multinomial.logpmf([5, 0, 0], [0.001] * 3, 5))


def test_other_draws_that_round_make_the_estimate_untrusted():
    found = evidence("p ~ dunif(1, 2); y ~ dloglik(-0.97 * log(p - 1 + 1.0E-200))", y=0)
    assert any("rounded to the end" in note for note in found.notices[-1].notes)


def test_censored_data_count_by_their_probability():
    found = evidence(
        "for (i in 1:3) { t[i] ~ dexp(rate) I(least[i],) }\nrate ~ dgamma(2, 1)",
        t=[0.5, np.nan, 1.5],
        least=[0, 3, 0],
    )
    agrees(found, special.gammaln(4) - 4 * np.log(6))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("y ~ dnorm(a, 1)\na ~ dflat()", "the prior of a is improper"),
        ("y ~ dnorm(a, 1)\na ~ dflat() I(0,)", "the prior of a is improper"),
        ("a ~ dnorm(0, 1); y ~ dnorm(b, 1)\nb <- cut(a)", "b uses cut(a)"),
        ("y ~ dnorm(a, 1)\na ~ dnorm(b / 2, 1); b ~ dnorm(a / 2, 1)", "is on a cycle"),
        ("a ~ dexp(1); b ~ dexp(1)\ny ~ dsum(a, b)", "y fixes a sum of continuous unknowns"),
    ],
)
def test_a_model_without_an_evidence_is_refused_with_the_node_and_line(body, words):
    with pytest.raises(BugsError) as caught:
        evidence(body, y=1.0)
    assert words in caught.value.notice.message
    assert caught.value.notice.span.line == 2


@pytest.mark.parametrize(
    ("prior", "vague"),
    [
        ("m ~ dnorm(0, 1.0E-6); t ~ dgamma(1, 1)", "of m"),
        ("m ~ dnorm(0, 0.1); t ~ dgamma(0.001, 0.001)", "of t"),
        ("m ~ dnorm(0, 0.1); t ~ dgamma(1, 1)", None),
    ],
)
def test_very_vague_priors_are_named(prior, vague):
    found = evidence("for (i in 1:6) { y[i] ~ dnorm(m, t) }\n" + prior, y=Y)
    assert warnings(found) == (
        f"the evidence depends on the very vague prior {vague}" if vague else ""
    )


@pytest.mark.parametrize(
    ("likelihood", "words"),
    [
        ("z[i] <- 0; z[i] ~ dpois(pow(y[i] - m, 2) + 10)", "z looks like the zeros trick"),
        ("z[i] <- 1; z[i] ~ dbern(exp(-pow(y[i] - m, 2)) / 10)", "z looks like the ones trick"),
        ("z[i] <- exp(y[i]); z[i] ~ dnorm(m, 1)", "z is computed from y"),
    ],
)
def test_a_constant_that_only_the_user_knows_is_pointed_out(likelihood, words):
    assert words in warnings(evidence(f"for (i in 1:6) {{ {likelihood} }}\nm ~ dnorm(0, 1)", y=Y))


def test_separate_modes_are_added_up_and_make_the_estimate_untrusted():
    body = "m ~ dnorm(0, 0.01); y ~ dnorm(m * m - m, 1.0E4)"
    found = evidence(model_of(body, [{"m": -9}, {"m": 10}], y=90.0), chains=2)
    assert not found.reliable
    assert "2 separate modes" in found.notices[-1].notes[0]
    truth = np.log(stats.norm.pdf([-9, 10], 0, 10).sum() / 19)
    assert abs(found.log_evidence - truth) < 4.5 * found.se + 1e-4


def test_the_stated_error_matches_the_scatter_of_correlated_draws():
    rng, scores = np.random.default_rng(1), []

    def ratio(x):
        return 7 + stats.norm.logpdf(x) - stats.norm.logpdf(x, 0.8, 1.3)

    for _ in range(150):
        draws = rng.standard_normal((2, 500))
        for k in range(1, 500):
            draws[:, k] = 0.8 * draws[:, k - 1] + 0.6 * draws[:, k]
        found = bridge(ratio(draws), np.ones_like(draws), ratio(rng.normal(0.8, 1.3, 1000)))
        scores.append((found.log_integral - 7) / found.se)
    assert abs(np.mean(scores)) < 4 / np.sqrt(150)
    assert abs(np.std(scores) - 1) < 4 / np.sqrt(300)
