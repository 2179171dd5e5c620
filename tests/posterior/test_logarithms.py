"""Gamma, beta and Dirichlet nodes whose draws are too near 0 or 1 for a double."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sampling.chains import SAMPLERS, assert_means, engine_for, sample, samplers_of
from scipy import integrate, special, stats
from small_graphs import build

from bugs_cli.jit.traced import elementwise

digamma = special.digamma


def mean_of(values, log_weights):
    return special.softmax(log_weights) @ values


def test_codes_keep_logarithms_and_their_order():
    logs = -np.sort(10 ** np.random.default_rng(1).uniform(-3, 16, 2000))
    low, high = (
        elementwise("near_0", np.exp(logs), logs),
        elementwise("near_1", -np.expm1(logs), logs),
    )
    assert_allclose(elementwise("log_near_0", low), logs, 1e-12)
    assert_allclose(elementwise("log_near_1", high), logs, 2.5e-3)
    assert (np.diff(low) < 0).all() and (np.diff(high) >= 0).all()
    assert_allclose(low, np.exp(logs), 0, 1e-280)
    assert_allclose(high, -np.expm1(logs), 0, 1e-12)


@pytest.mark.parametrize(
    ("body", "coded"),
    [
        ("x ~ dgamma(0.001, 0.001)  y ~ dnorm(0, x)", False),
        ("x ~ dgamma(0.001, 0.001)  b ~ dnorm(0, 4 * x)  y ~ dpois(exp(b))", False),
        ("x ~ dgamma(0.001, 0.001)  b ~ dnorm(0, x)  y ~ dpois(1)", True),
        ("x ~ dbeta(0.5, 0.5)  y ~ dbern(x)", False),
        ("x ~ dbeta(1, 0.2)  y ~ dbern(x)", True),
        ("a ~ dunif(1, 9)  x ~ dgamma(a, 1)  y ~ dpois(x)", False),
        ("a ~ dunif(0, 9)  x ~ dgamma(a, 1)  y ~ dpois(x)", True),
        ("x ~ dgamma(0.01, 1) T(0.5, )  y ~ dpois(x)", False),
    ],
)
def test_codes_are_used_only_where_underflow_is_possible(body, coded):
    (plate,) = [plate for plate in build(body, y=1).plates if plate.variable.name == "x"]
    assert any(plate.coded) == coded


READINGS = """
    g ~ dgamma(0.002, 3)  c ~ dchisqr(0.002)  e ~ dgen.gamma(0.004, 2, 0.5)
    p ~ dbeta(0.002, 0.02)  d[1:3] ~ ddirch(alpha[])
    tripled <- 3 * g
    seen[1] <- log(tripled)  seen[2] <- pow(g, 0.002)  seen[3] <- log(c)  seen[4] <- log(e)
    seen[5] <- logit(p)  seen[6] <- log(1 / sqrt(g))  seen[7] <- log(d[1])  seen[8] <- logit(d[2])
    seen[9] <- log(d[1] + d[2])  seen[10] <- pow(1 - p, 0.02)  seen[11] <- log(cut(g))
"""
_LOG_G = digamma(0.002) - np.log(3)
READ = [
    *(digamma(0.002), 0.5 * special.gamma(1.004) / special.gamma(1.002) / 3**0.002),
    *(digamma(0.001) + np.log(2), 2 * digamma(0.004) - np.log(2), digamma(0.002) - digamma(0.02)),
    *(-0.5 * _LOG_G, digamma(0.001) - digamma(0.006), digamma(0.002) - digamma(0.004)),
    *(digamma(0.003) - digamma(0.006), special.beta(0.002, 0.04) / special.beta(0.002, 0.02)),
    _LOG_G,
]


def test_logarithms_of_forward_draws():
    assert_means(sample(engine_for(READINGS, alpha=[0.001, 0.002, 0.003]), ["seen"]), READ)


@pytest.mark.parametrize("sampler", ["gibbs", "metropolis", "nuts"])
def test_logarithms_of_sampled_nodes(sampler):
    # The likelihood is all but constant, and is of no conjugate form.
    body = READINGS.replace("cut(g)", "g") + "y ~ dnorm(1.0E-9 * cos(g + c + e + p + d[1]), 1)"
    engine = engine_for(body, sampler, alpha=[0.001, 0.002, 0.003], y=0)
    assert not engine.roles.forward
    assert_means(sample(engine, ["seen"], 4000 if sampler == "nuts" else 40_000), READ)


def test_logarithms_of_conjugate_draws_chosen_at_run_time():
    body = """
        for (k in 1:15) { g[k] ~ dgamma(0.001, 1)  p[k] ~ dbeta(3, 0.01)  y[k] ~ dpois(g[k])
                          z[k] ~ dbern(p[k])  w[k] <- 1 }
        j ~ dcat(w[])  seen[1] <- log(g[j])  seen[2] <- log(1 - p[j])
    """
    engine = engine_for(body, y=np.zeros(15), z=np.ones(15))
    assert samplers_of(engine, "g") | samplers_of(engine, "p") == {
        "conjugate gamma",
        "conjugate beta",
    }
    expected = [digamma(0.001) - np.log(2), digamma(0.01) - digamma(4.01)]
    assert_means(sample(engine, ["seen"]), expected)


@pytest.mark.parametrize("sampler", ["forward", "gibbs", "nuts"])
def test_truncated_nodes_keep_the_end_that_is_left(sampler):
    body = """p ~ dbeta(1, 0.01) T(0.3, )  q ~ dbeta(0.001, 1) T(, 0.2)
        g ~ dgamma(0.001, 1.0E-9) T(, 5)
        seen[1] <- log(1 - p)  seen[2] <- log(q)  seen[3] <- log(g)"""
    if sampler == "forward":
        engine = engine_for(body)
    else:
        engine = engine_for(body + " y ~ dnorm(1.0E-9 * (p + q + g), 1)", sampler, y=0)
    assert_means(sample(engine, ["seen"], 5000), np.log([0.7, 0.2, 5]) - [100, 1000, 1000])


@pytest.mark.parametrize("count", [3, 40])
def test_weights_that_all_underflow_keep_their_ratios(count):
    body = """for (j in 1:n) { g[j] ~ dgamma(0.001 / n, 1)  p[j] <- g[j] / sum(g[]) }
        z ~ dcat(g[])  seen[1] <- log(sum(g[]))  seen[2] <- p[z]"""
    draws = sample(engine_for(body, n=count), ["seen"], 5000)
    assert_means(draws, [digamma(0.001), (1 + 0.001 / count) / 1.001], 1e-3)


def test_a_long_sum_that_underflows_in_a_likelihood():
    body = "for (j in 1:34) { g[j] ~ dgamma(3.0E-5, 1) }  y ~ dcat(g[])  seen <- log(sum(g[]))"
    assert_means(sample(engine_for(body, "gibbs", y=2), ["seen"], 10_000), digamma(34 * 3e-5))


def test_a_long_sum_that_is_named_or_summed_again():
    body = """for (i in 1:20) {
            for (j in 1:20) { g[i, j] ~ dgamma(2.5E-6, 1) }
            row[i] <- sum(g[i, ])  twice[i] <- 2 * row[i]
        }
        whole <- sum(twice[])  seen <- log(whole)"""
    assert_means(sample(engine_for(body), ["seen"], 5000), digamma(0.001) + np.log(2))


def test_extremes_links_and_bounds_that_differ_between_rows():
    body = """for (j in 1:3) { g[j] ~ dgamma(0.001, 1) T(lowest[j], ) }  p ~ dbeta(0.001, 1)
        seen[1] <- log(max(g[1], g[2]))  seen[2] <- log(min(g[1:2]))  seen[3] <- cloglog(p)"""
    assert_means(sample(engine_for(body, lowest=[0, 0, 1]), ["seen"]), [-500, -1500, -1000], 1)


SHAPES = np.geomspace(0.001, 0.3, 8)


def _dirichlet_multinomial(counts, alpha):
    return stats.dirichlet_multinomial.logpmf(counts, alpha, counts.sum(-1)).sum()


COUNTS = np.array([[6, 0, 0], [0, 6, 0], [6, 0, 0], [0, 0, 6]])
BELOW_A_SHAPE = {
    "gamma": (
        "x[i] ~ dgamma(a, 0.5)  y[i] ~ dpois(x[i])",
        [0, 0, 0, 4],
        lambda y, a: stats.nbinom.logpmf(y, a, 1 / 3).sum(),
    ),
    "beta": (
        "x[i] ~ dbeta(a, 2 * a)  y[i] ~ dbin(x[i], 9)",
        [0, 9, 9, 9],
        lambda y, a: stats.betabinom.logpmf(y, 9, a, 2 * a).sum(),
    ),
    "Dirichlet": (
        "x[i, 1:3] ~ ddirch(a * one[])  y[i, 1:3] ~ dmulti(x[i, ], 6)",
        COUNTS,
        lambda y, a: _dirichlet_multinomial(y, np.full(3, a)),
    ),
    "normalised gammas": (
        "for (j in 1:3) { x[i, j] ~ dgamma(a, 1)  p[i, j] <- x[i, j] / sum(x[i, ]) }"
        "y[i, 1:3] ~ dmulti(p[i, ], 6)",
        COUNTS[:2],
        lambda y, a: _dirichlet_multinomial(y, np.full(3, a)),
    ),
}


@pytest.mark.parametrize("sampler", ["auto", "gibbs"])
@pytest.mark.parametrize("family", BELOW_A_SHAPE)
def test_a_shape_that_a_discrete_node_sets(family, sampler):
    effects, y, log_likelihood = BELOW_A_SHAPE[family]
    body = f"k ~ dcat(w[])  a <- shapes[k]  for (i in 1:{len(y)}) {{ {effects} }}"
    engine = engine_for(body, sampler, w=np.ones(8), one=np.ones(3), shapes=SHAPES, y=y)
    expected = mean_of(np.arange(1, 9), [log_likelihood(np.array(y), a) for a in SHAPES])
    assert_means(sample(engine, ["k"], 40_000), expected)


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("family", ["gamma", "beta", "Dirichlet"])
def test_a_continuous_shape(family, sampler):
    effects, y, log_likelihood = BELOW_A_SHAPE[family]
    body = f"u ~ dunif(-7, -4)  a <- exp(u)  for (i in 1:{len(y)}) {{ {effects} }}"
    engine = engine_for(body, sampler, one=np.ones(3), y=y)
    grid = np.linspace(-6.995, -4.005, 300)
    expected = mean_of(grid, [log_likelihood(np.array(y), a) for a in np.exp(grid)])
    count = 100_000 if sampler == "metropolis" else 20_000 if sampler == "gibbs" else 3000
    assert_means(sample(engine, ["u"], count), expected, 1e-4)


def test_the_sum_of_normalised_gammas_keeps_its_prior():
    body = """for (j in 1:3) { g[j] ~ dgamma(0.0005, 1)  p[j] <- g[j] / sum(g[]) }
        y[1:3] ~ dmulti(p[], 5)  seen[1] <- log(sum(g[]))  seen[2] <- p[1]
        seen[3] <- logit(p[3])"""
    draws = sample(engine_for(body, "gibbs", y=[0, 0, 5]), ["seen"], 100_000)
    assert_means(draws[:, [0, 2]], [digamma(0.0015), digamma(5.0005) - digamma(0.001)])
    assert draws[:, 1].mean() < 0.01


def test_stick_breaking_with_a_tiny_concentration():
    body = """
        alpha ~ dunif(0.005, 0.2)
        for (k in 1:12) { v[k] ~ dbeta(1, alpha) }
        left[1] <- 1 - v[1]
        for (k in 2:12) { left[k] <- left[k - 1] * (1 - v[k]) }
        y ~ dbin(v[1], 20)
        seen[1] <- alpha  seen[2] <- alpha * (log(left[12]) - log(left[1]))
    """
    mass, moment = (
        integrate.quad(lambda a, k=k: a**k * stats.betabinom.pmf(20, 20, 1, a), 0.005, 0.2)[0]
        for k in (0, 1)
    )
    assert_means(sample(engine_for(body, "gibbs", y=20), ["seen"]), [moment / mass, -11])


@pytest.mark.parametrize("family", ["gamma", "beta", "Dirichlet"])
def test_many_conjugate_effects_are_integrated_out_of_their_shape(family):
    effects, y, log_likelihood = BELOW_A_SHAPE[family]
    y = np.array([y[1]] * 199 + [{"gamma": 4, "beta": 4, "Dirichlet": [3, 3, 0]}[family]])
    body = f"u ~ dunif(-60, 0)  a <- exp(u)  for (i in 1:200) {{ {effects} }}"
    engine = engine_for(body, one=np.ones(3), y=y)
    assert samplers_of(engine, "x") == {"collapsed"}
    grid = np.linspace(-20, -2, 300)
    expected = mean_of(grid, [log_likelihood(y, a) for a in np.exp(grid)])
    assert_means(sample(engine, ["u"], 2000), expected)


def test_effects_that_are_integrated_out_are_drawn_back():
    body = """a ~ dunif(0, 3)  b ~ dunif(-1, 1)
        for (i in 1:2) { x[i] ~ dgamma(a, 2)
            for (j in 1:2) { y[i, j] ~ dpois(x[i] * exp(j * b)) } }"""
    y = np.array([[1, 4], [0, 0]])
    engine = engine_for(body, y=y)
    assert engine.plan.reductions
    a, b = np.mgrid[0.005:3:0.01, -0.995:1:0.01].reshape(2, -1)
    exposure = np.exp(b) + np.exp(2 * b)
    weights = stats.nbinom.logpmf(y.sum(1)[:, None], a, 2 / (2 + exposure)).sum(0)
    weights += stats.binom.logpmf(1, 5, np.exp(b) / exposure)
    quantities = np.column_stack([a, b, (a + 5) / (2 + exposure), a / (2 + exposure)])
    assert_means(sample(engine, ["a", "b", "x"], 10_000), mean_of(quantities, weights), 1e-4)


def test_sums_and_products_that_underflow_over_ranges_of_varying_length():
    body = """for (i in 1:20) {
            for (j in 1:20) { g[i, j] ~ dgamma(1.0E-4, 1) }
            own[i] <- log(sum(g[i, 1:i]))  shared[i] <- log(sum(g[1, i:20]))
            v[i] ~ dbeta(1, 0.01)  rest[i] <- 1 - v[i]  stick[i] <- log(prod(rest[1:i]))
        }"""
    counts = np.arange(1, 21)
    expected = [*digamma(1e-4 * counts), *digamma(1e-4 * counts[::-1]), *(-100.0 * counts)]
    assert_means(sample(engine_for(body), ["own", "shared", "stick"]), expected)
