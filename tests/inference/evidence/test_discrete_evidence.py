"""Evidence with discrete unknowns, against sums over all their values."""

from itertools import product

import numpy as np
import pytest
from evidence_checks import agrees, evidence, model_of
from scipy import integrate, special, stats
from scipy.special import betaln, gammaln, logsumexp

APART = np.array([2, 1, 3, 60, 55, 64, 58, 2])
OVERLAPPING = np.array([2, 1, 3, 6, 5, 8, 4, 2])
THREE = np.array([1, 2, 40, 44, 200, 190, 210])


def assignments(labels, size):
    return np.array(list(product(range(labels), repeat=size)))


def counts_given(z, y, shapes, rates):
    """The log probability of Poisson counts in each grouping, with a gamma rate for each group."""
    total = -gammaln(y + 1).sum()
    for k, (a, b) in enumerate(zip(shapes, rates, strict=True)):
        a2, b2 = a + (z == k) @ y, b + (z == k).sum(1)
        total = total + a * np.log(b) - gammaln(a) + gammaln(a2) - a2 * np.log(b2)
    return total


def labels_given(z, alpha):
    sizes = np.array([(z == k).sum(1) for k in range(len(alpha))]).T
    total = gammaln(sum(alpha)) - gammaln(sum(alpha) + z.shape[1])
    return total + (gammaln(sizes + alpha) - gammaln(alpha)).sum(1)


@pytest.mark.parametrize(
    ("y", "shapes", "rates", "alpha"),
    [
        (APART, [1, 1], [0.05, 0.05], [1, 1]),
        (OVERLAPPING, [2, 2], [0.5, 0.5], [2, 2]),
        (APART, [1, 1.5], [0.05, 0.06], [1, 2]),
        (APART, [8, 1], [0.2, 0.3], [1, 1]),
        (THREE, [1, 1.3, 1], [0.01, 0.01, 0.015], [1, 2, 3]),
    ],
)
def test_every_labelling_of_a_mixture_counts(y, shapes, rates, alpha):
    found = evidence(
        """for (i in 1:n) { z[i] ~ dcat(p[]); y[i] ~ dpois(rate[z[i]]) }
        for (k in 1:K) { rate[k] ~ dgamma(a[k], b[k]) }
        p[1:K] ~ ddirch(alpha[])""",
        **{"y": y, "n": len(y), "K": len(alpha), "a": shapes, "b": rates, "alpha": alpha},
    )
    z = assignments(len(alpha), len(y))
    agrees(found, logsumexp(counts_given(z, y, shapes, rates) + labels_given(z, alpha)))
    assert found.labellings == special.factorial(len(alpha))


def test_a_chain_that_starts_in_a_poor_labelling_is_moved():
    body = """for (i in 1:8) { z[i] ~ dbern(0.5); y[i] ~ dpois(rate[z[i] + 1]) }
        rate[1] ~ dgamma(8, 0.2); rate[2] ~ dgamma(1, 0.3)"""
    inits = {"rate": [2, 60], "z": (APART > 10).astype(int)}
    found = evidence(model_of(body, inits, y=APART), chains=1)
    fits = counts_given(assignments(2, 8), APART, [8, 1], [0.2, 0.3])
    agrees(found, logsumexp(fits) - 8 * np.log(2))


def test_components_with_names_of_their_own_and_fixed_weights():
    found = evidence(
        """for (i in 1:8) { z[i] ~ dbern(0.4); y[i] ~ dpois(z[i] * high + (1 - z[i]) * low) }
        low ~ dgamma(1, 0.05); high ~ dgamma(1, 0.04)""",
        y=APART,
    )
    z = assignments(2, 8)
    prior = stats.bernoulli.logpmf(z, 0.4).sum(1)
    agrees(found, logsumexp(counts_given(z, APART, [1, 1], [0.05, 0.04]) + prior))


def test_components_whose_priors_have_different_ranges():
    found = evidence(
        """for (i in 1:8) { z[i] ~ dbern(p); y[i] ~ dpois(rate[z[i] + 1]) }
        rate[1] ~ dunif(0, 60); rate[2] ~ dunif(0, 100); p ~ dunif(0, 1)""",
        y=APART,
    )
    z = assignments(2, 8)
    total = labels_given(z, [1, 1]) - gammaln(APART + 1).sum()
    for k, top in enumerate((60, 100)):
        a, b = 1 + (z == k) @ APART, np.maximum((z == k).sum(1), 1e-12)
        total += gammaln(a) - a * np.log(b) + stats.gamma.logcdf(top * b, a) - np.log(top)
    agrees(found, logsumexp(total))


def test_a_mixture_that_is_summed_by_hand():
    found = evidence(
        """for (i in 1:8) {
          one[i] ~ dbern(p * dpois(y[i], rate[1]) + (1 - p) * dpois(y[i], rate[2]))
        }
        for (k in 1:2) { rate[k] ~ dgamma(1, 0.05) }
        p ~ dunif(0, 1)""",
        y=APART,
        one=np.ones(8),
    )
    z = assignments(2, 8)
    agrees(found, logsumexp(counts_given(z, APART, [1, 1], [0.05] * 2) + labels_given(z, [1, 1])))


def normal_mixture(y, design, covariance):
    """With equal weights; `design` has each component's mean in terms of normal parameters."""
    z = assignments(len(design), len(y))
    rows = np.array(design)[z]
    spread = rows @ covariance @ rows.swapaxes(1, 2) + np.eye(len(y))
    fits = np.linalg.solve(spread, y) @ y + np.linalg.slogdet(2 * np.pi * spread)[1]
    return logsumexp(-fits / 2) - len(y) * np.log(len(design))


@pytest.mark.parametrize(
    ("means", "design"),
    [
        ("m[1] <- b[1]; m[2] <- b[1] + b[2]", [[1, 0], [1, 1]]),
        (
            "m[1] <- b[1]; m[2] <- b[1] + b[2]; m[3] <- b[1] + b[3]",
            [[1, 0, 0], [1, 1, 0], [1, 0, 1]],
        ),
        ("m[1:2] <- sort(b[])", np.eye(2)),
    ],
)
def test_means_that_are_offsets_or_are_sorted(means, design):
    size = len(design)
    y = np.array([-14.2, -13.1, -15.0, 1.2, 0.4, 2.0, 15.5, 14.3, 14.9])[: 3 * size]
    found = evidence(
        f"""for (i in 1:{len(y)}) {{ z[i] ~ dcat(p[]); y[i] ~ dnorm(m[z[i]], 1) }}
        for (k in 1:{size}) {{ b[k] ~ dnorm(0, 0.0025) }}\n{means}""",
        y=y,
        p=np.full(size, 1 / size),
    )
    agrees(found, normal_mixture(y, design, 400 * np.eye(size)))


def test_means_that_are_kept_in_order_have_one_labelling():
    y = np.array([-4.2, -3.1, 1.2, 0.4, 2.0])
    found = evidence(
        """for (i in 1:5) { z[i] ~ dbern(0.5); y[i] ~ dnorm(m[z[i] + 1], 1) }
        m[1] ~ dnorm(0, 0.1); m[2] ~ dnorm(0, 0.1) I(m[1],)""",
        y=y,
    )
    agrees(found, normal_mixture(y, np.eye(2), 10 * np.eye(2)))


def test_a_hidden_markov_chain():
    found = evidence(
        """z[1] ~ dcat(start[])
        for (i in 2:8) { z[i] ~ dcat(P[z[i - 1], ]) }
        for (i in 1:8) { y[i] ~ dpois(rate[z[i]]) }
        for (k in 1:2) { rate[k] ~ dgamma(1, 0.05); P[k, 1:2] ~ ddirch(ones[]) }""",
        **{"y": APART, "start": [0.7, 0.3], "ones": [1, 1]},
    )
    z = assignments(2, 8)
    prior = np.log([0.7, 0.3])[z[:, 0]]
    for k in range(2):
        prior += betaln(*(1 + ((z[:, :-1] == k) & (z[:, 1:] == j)).sum(1) for j in range(2)))
    agrees(found, logsumexp(counts_given(z, APART, [1, 1], [0.05] * 2) + prior))


def test_a_change_point():
    found = evidence(
        """at ~ dcat(even[])
        for (i in 1:8) { y[i] ~ dpois(rate[1 + step(i - at - 0.5)]) }
        for (k in 1:2) { rate[k] ~ dgamma(2, 0.5) }""",
        y=OVERLAPPING,
        even=np.full(7, 1 / 7),
    )
    z = (np.arange(1, 9) > np.arange(1, 8)[:, None]).astype(int)
    agrees(found, logsumexp(counts_given(z, OVERLAPPING, [2, 2], [0.5] * 2)) - np.log(7))


@pytest.mark.parametrize("count", [3, 20])
def test_indicators_that_share_the_data_whether_or_not_all_combinations_can_be_tried(count):
    found = evidence(
        """for (j in 1:n) { g[j] ~ dbern(0.4) }
        m ~ dnorm(0, 1); y ~ dnorm(m + sum(g[]), 1)""",
        n=count,
        y=0.6 * count,
    )
    total = np.arange(count + 1)
    fits = stats.norm.logpdf(0.6 * count, total, np.sqrt(2))
    agrees(found, logsumexp(stats.binom.logpmf(total, count, 0.4) + fits))


def test_counts_without_an_upper_limit():
    found = evidence(
        "for (i in 1:8) { N[i] ~ dpois(rate); y[i] ~ dbin(0.5, N[i]) }\nrate ~ dgamma(2, 0.25)",
        y=OVERLAPPING,
    )
    agrees(found, counts_given(np.zeros((1, 8)), OVERLAPPING, [2], [0.5])[0])


def test_a_discrete_node_that_bounds_a_continuous_one():
    found = evidence("k ~ dcat(p[]); m ~ dunif(0, k); y ~ dnorm(m, 1)", p=[0.5, 0.3, 0.2], y=2.0)
    means = [integrate.quad(stats.norm(2).pdf, 0, k)[0] / k for k in (1, 2, 3)]
    agrees(found, np.log(np.dot([0.5, 0.3, 0.2], means)))


def test_a_network_of_discrete_nodes_is_summed_exactly():
    rng = np.random.default_rng(1)
    a, b = rng.dirichlet(np.ones(3)), rng.dirichlet(np.ones(2), 3)
    c, d = rng.dirichlet(np.ones(4), 3), rng.dirichlet(np.ones(2), (2, 4))
    found = evidence(
        "a ~ dcat(A[]); b ~ dcat(B[a, ]); c ~ dcat(C[a, ]); d ~ dcat(D[b, c, ])",
        **{"A": a, "B": b, "C": c, "D": d, "d": 2},
    )
    assert found.se == 0
    assert found.log_evidence == pytest.approx(np.log(np.einsum("a,ab,ac,bc", a, b, c, d[..., 1])))
