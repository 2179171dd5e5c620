"""Modes and normal approximations, against closed forms."""

import numpy as np
import pytest
from evidence_checks import model_of, warnings
from scipy import optimize, special, stats

from bugs_cli.api.tasks.approx import approximate
from bugs_cli.errors import BugsError

RNG = np.random.default_rng(1)
X = RNG.normal(size=(30, 4)) * [1, 1, 0.2, 0.05] + [0, 1, 0, 0]
T = X @ [1.0, -2.0, 0.5, 0.0] + RNG.normal(0, 0.7, 30)
REGRESSION = """for (n in 1:30) { t[n] ~ dnorm(inprod(w[], X[n, ]), beta) }
    for (k in 1:4) { w[k] ~ dnorm(0, alpha) }
    gap <- w[1] - w[2]\n"""
HYPERPRIORS = "alpha ~ dgamma(1.0E-6, 1.0E-6); beta ~ dgamma(1.0E-6, 1.0E-6)"
COUNTS = "for (i in 1:3) { y[i] ~ dpois(rate) }\nrate ~ dgamma(2, 1)"  # the posterior is Ga(9, 4)


def figures(result, figure, names=("w[1]", "w[2]", "w[3]", "w[4]")):
    return np.array([result.nodes[name][figure] for name in names])


def given_precisions(alpha, beta):
    covariance = np.linalg.inv(alpha * np.eye(4) + beta * X.T @ X)
    evidence = stats.multivariate_normal(cov=np.eye(30) / beta + X @ X.T / alpha).logpdf(T)
    return beta * covariance @ X.T @ T, covariance, evidence


@pytest.mark.parametrize("method", ["mode", "laplace", "variational"])
def test_a_linear_gaussian_model_is_approximated_exactly(method):
    result = approximate(model_of(REGRESSION, X=X, t=T, alpha=0.5, beta=2), method, ["w,gap"])
    mean, covariance, evidence = given_precisions(0.5, 2)
    assert figures(result, "mean") == pytest.approx(mean, abs=1e-5)
    assert figures(result, "sd") == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-4)
    contrast = np.array([1, -1, 0, 0])
    assert result.nodes["gap"]["sd"] == pytest.approx(
        np.sqrt(contrast @ covariance @ contrast), 1e-4
    )
    key, truth = {
        "mode": ("log_likelihood", stats.norm.logpdf(T, X @ mean, 0.5**0.5).sum()),
        "laplace": ("log_evidence", evidence),
        "variational": ("bound", evidence),
    }[method]
    assert result.found.figures[key] == pytest.approx(truth, abs=1e-5)
    check = result.found.check
    assert check.good and check.effective_draws == pytest.approx(check.draws)
    assert check.log_evidence == pytest.approx(evidence, abs=1e-5)


def test_the_evidence_framework_reaches_the_fixed_point_of_reestimation():
    alpha = beta = 1.0
    for _ in range(200):
        mean, covariance, _ = given_precisions(alpha, beta)
        gamma = 4 - alpha * np.trace(covariance)
        alpha, beta = gamma / (mean @ mean), (30 - gamma) / np.square(T - X @ mean).sum()
    result = approximate(model_of(REGRESSION + HYPERPRIORS, X=X, t=T), "laplace")
    found = {row.node: row for row in result.found.hyperparameters}
    assert [found["alpha"].value, found["beta"].value] == pytest.approx([alpha, beta], rel=1e-3)
    assert [row.well_determined for row in found.values()] == pytest.approx([gamma] * 2, rel=1e-3)
    assert [(row.governs, row.nodes) for row in found.values()] in (
        [("w", 4), ("t", 30)],
        [("t", 30), ("w", 4)],
    )
    assert figures(result, "mean") == pytest.approx(mean, abs=1e-3)

    def marginal(logs):
        prior = stats.gamma.logpdf(np.exp(logs), 1e-6, scale=1e6) + logs
        return given_precisions(*np.exp(logs))[2] + prior.sum()

    peak, steps = np.log([alpha, beta]), 0.01 * np.eye(2)
    bends = [
        [
            marginal(peak + a + b)
            - marginal(peak + a - b)
            - marginal(peak - a + b)
            + marginal(peak - a - b)
            for a in steps
        ]
        for b in steps
    ]
    truth = marginal(peak) + np.log(2 * np.pi) - np.linalg.slogdet(np.array(bends) / 4e-4)[1] / 2
    assert result.found.figures["log_evidence"] == pytest.approx(truth, abs=2e-3)


def test_maximum_likelihood_is_least_squares_with_the_divisor_n():
    result = approximate(model_of(REGRESSION + HYPERPRIORS, X=X, t=T), "maximum likelihood")
    fitted, (squares,), *_ = np.linalg.lstsq(X, T)
    assert figures(result, "mean") == pytest.approx(fitted, abs=1e-6)
    assert result.nodes["beta"]["mean"] == pytest.approx(30 / squares)
    truth = stats.norm.logpdf(T, X @ fitted, np.sqrt(squares / 30)).sum()
    assert result.found.figures["log_likelihood"] == pytest.approx(truth)
    assert "alpha" not in result.nodes


def test_a_gamma_posterior_by_each_method():
    model = model_of(COUNTS, y=[1, 4, 2])
    constant = -special.gammaln([2, 5, 3]).sum()
    assert approximate(model, "mode").nodes["rate"]["mean"] == pytest.approx(8 / 4)

    laplace = approximate(model, "laplace")
    assert laplace.nodes["rate"]["median"] == pytest.approx(9 / 4)
    truth = constant + 9 * np.log(9 / 4) - 9 + np.log(2 * np.pi / 9) / 2
    assert laplace.found.figures["log_evidence"] == pytest.approx(truth)

    # The best normal for the logarithm has variance 1 / 9, and gets the mean right.
    fitted = approximate(model, "variational")
    assert fitted.nodes["rate"]["median"] == pytest.approx(9 / 4 * np.exp(-1 / 18), rel=2e-3)
    bound, se = fitted.found.figures["bound"], fitted.found.figures["bound_se"]
    assert abs(bound - truth) < 4 * se  # here the bound is Stirling's formula too
    check = fitted.found.check
    assert abs(check.log_evidence - (constant + special.gammaln(9) - 9 * np.log(4))) < 4 * check.se


@pytest.mark.parametrize(
    ("x", "y", "infinite"),
    [
        ([-2, -1, 1, 3], [0, 0, 1, 1], {"b"}),
        ([0, 0, 0, 1, 1], [0, 1, 0, 1, 1], {"b"}),
        ([1, 1, 1, 2, 2], [0, 1, 0, 1, 1], {"a", "b"}),
        ([-2e3, -1e3, 1e3, 3e3], [0, 0, 1, 1], {"b"}),
        ([-2, -1, 1, 3], [0, 1, 0, 1], set()),
        ([-2e-5, -1e-5, 1e-5, 3e-5], [0, 1, 0, 1], set()),
    ],
)
def test_separated_outcomes_send_the_mode_to_infinity(x, y, infinite):
    body = """for (i in 1:n) { y[i] ~ dbern(p[i]); logit(p[i]) <- a + b * x[i] }
        a ~ dflat(); b ~ dflat()"""
    result = approximate(model_of(body, x=x, y=y, n=len(x)), "mode")
    assert infinite <= set(result.found.infinite)
    assert (result.nodes["b"]["mean"] == np.inf) == bool(infinite)
    assert ("runs off to infinity" in warnings(result)) == bool(infinite)


def test_a_perfect_fit_sends_the_precision_to_infinity():
    model = model_of("y ~ dnorm(m, tau); m ~ dnorm(0, 1); tau ~ dgamma(1, 1)", y=0.7)
    assert approximate(model, "maximum likelihood").found.infinite == ["tau"]


def test_a_mode_at_the_edge_of_a_range_and_one_that_is_not_unique():
    result = approximate(model_of("y ~ dbin(p, 10); p ~ dunif(0, 1)", y=10), "mode")
    assert result.nodes["p"]["mean"] == 1
    assert "at the edge of the range of p" in warnings(result)
    model = model_of("y ~ dnorm(a + b, 1); a ~ dflat(); b ~ dflat()", y=1)
    assert "not unique" in warnings(approximate(model, "mode"))
    with pytest.raises(BugsError, match="is level along"):
        approximate(model, "laplace")


def test_a_hidden_chain_is_summed_out_of_the_likelihood():
    y, stay = np.array([0.1, -0.4, 2.8, 3.5, 3.1, 0.3]), np.array([[0.8, 0.2], [0.3, 0.7]])
    body = """z[1] ~ dcat(P[1, ]); for (i in 2:6) { z[i] ~ dcat(P[z[i - 1], ]) }
        for (i in 1:6) { y[i] ~ dnorm(m * (z[i] - 1), 1) }
        m ~ dnorm(0, 1)"""

    def loss(m):
        chances = np.array([1.0, 0.0])
        for seen in y:
            chances = chances @ stay * stats.norm.pdf(seen, [0, m])
        return -np.log(chances.sum())

    best, model = optimize.minimize_scalar(loss, (2, 4)), model_of(body, y=y, P=stay)
    result = approximate(model, "maximum likelihood")
    assert result.nodes.keys() == {"m"}
    assert result.nodes["m"]["mean"] == pytest.approx(best.x, abs=1e-5)
    assert result.found.figures["log_likelihood"] == pytest.approx(-best.fun)
    with pytest.raises(BugsError, match=r"z\[2\] has no value"):
        approximate(model, "mode", ["z[2]"])


def test_a_poor_approximation_says_so():
    body = "for (k in 1:10) { m[k] ~ dt(0, 1, 1); y[k] ~ dt(m[k], 1.0E-4, 1) }"
    result = approximate(model_of(body, y=np.zeros(10)), "laplace")
    assert not result.found.check.good
    assert "the approximation is poor" in warnings(result)


def test_a_mixture_is_approximated_in_one_labelling_and_says_so():
    body = """for (i in 1:4) { z[i] ~ dbern(0.5); y[i] ~ dnorm(m[z[i] + 1], 1) }
        for (k in 1:2) { m[k] ~ dnorm(0, 0.01) }"""
    assert "one labelling of z" in warnings(
        approximate(model_of(body, y=[-9, -8, 8, 9]), "laplace")
    )


def test_a_density_with_jumps_is_refused():
    with pytest.raises(BugsError, match="m makes the density jump"):
        approximate(model_of("m ~ dnorm(0, 1); y ~ dnorm(step(m), 1)", y=1), "laplace")
