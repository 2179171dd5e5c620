import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import spatial, stats
from small_graphs import State, build, constant, parents, refusal

from bugs_cli.graph.terms import density_values
from bugs_cli.jit.interpreter import values_of

FUNCTIONS = """for (k in 1:K) {
  f[k] <- density(y, v[k])  d[k] <- deviance(y, v[k])  c[k] <- cumulative(y, v[k])
  r[k] <- R(y, v[k])  h[k] <- hrf(y, v[k])
}  m ~ dexp(1)  """


@pytest.mark.parametrize(
    ("node", "truth"),
    [
        ("dnorm(m, 4)", stats.norm(1.5, 0.5)),
        ("dnorm(m, 4) C(1, )", stats.norm(1.5, 0.5)),
        ("dnorm(m, 4) T(0.2, 2.5)", stats.truncnorm(-2.6, 2, 1.5, 0.5)),
        ("dgamma(3, m)", stats.gamma(3, scale=1 / 1.5)),
        ("dpois(m)", stats.poisson(1.5)),
        ("dpois(m) T(1, )", stats.rv_discrete(values=(
            np.arange(1, 40), stats.poisson.pmf(np.arange(1, 40), 1.5) / stats.poisson.sf(0, 1.5)
        ))),
    ],
)  # fmt: skip
def test_functions_of_a_node_agree_with_scipy(node, truth):
    v = np.array([-1, 0.5, 1, 2, 2.25, 3])
    graph = build(f"{FUNCTIONS} y ~ {node}", K=len(v), v=v)
    state, density = State(graph, m=1.5), getattr(truth, "pdf", None) or truth.pmf
    with np.errstate(all="ignore"):
        assert_allclose(state["f"], density(v))
        assert_allclose(state["d"], -2 * np.log(density(v)))
        assert_allclose(state["c"], truth.cdf(v))
        assert_allclose(state["r"], truth.sf(np.floor(v) if "pois" in node else v))
        assert_allclose(state["h"], density(v) / state["r"])
    assert parents(graph, "c") == {"m"}


def test_elements_may_have_different_distributions():
    graph = build(
        """y[1] ~ dnorm(0, 1)  for (i in 2:3) { y[i] ~ dexp(rate[i])  rate[i] <- i }
           for (i in 1:3) { c[i] <- cumulative(y[4 - i], y[4 - i]) }""",
        y=[0.3, 1, 2],
    )
    assert_allclose(constant(graph, "c"), [1 - np.exp(-6), 1 - np.exp(-2), stats.norm.cdf(0.3)])


def test_the_density_of_a_vector():
    precision = np.array([[2, 0.5], [0.5, 1]])
    body = "y[1:2] ~ dmnorm(m[], P[, ])  f <- density(y[], v[])"
    truth = stats.multivariate_normal([1, 2], np.linalg.inv(precision)).pdf([0, 1])
    assert constant(build(body, m=[1, 2], P=precision, v=[0, 1]), "f") == pytest.approx(truth)


def draws(state, *names, count=2000):
    return np.array([[state[name] for name in names] for _ in range(count) if state.update()])


def test_replicates_redraw_the_node_or_its_parents_too():
    graph = build(
        """top ~ dnorm(0, 1)
           for (j in 1:2) { u[j] ~ dnorm(top, 1) }
           for (i in 1:3) {
             mean[i] <- u[g[i]] + u[g[i]] + i
             y[i] ~ dnorm(mean[i], 1)
             post[i] <- replicate.post(y[i])  prior[i] <- replicate.prior(y[i])
             p[i] <- post.p.value(y[i])  q[i] <- prior.p.value(y[i])
           }""",
        g=[1, 2, 2],
        y=[3, 0, 20],
    )
    found = draws(State(graph, top=5, u=[1, -1]), "post", "prior", "p", "q")
    laws = stats.norm([3, 0, 1], 1), stats.norm([11, 12, 13], np.sqrt(5))
    for k, law in enumerate(laws):
        assert (stats.kstest(law.cdf(found[:, k]), "uniform").pvalue > 1e-3).all()
        assert_allclose(found[:, k + 2].mean(0), law.cdf([3, 0, 20]), atol=4 * 0.5 / np.sqrt(2000))
    assert abs(np.corrcoef(found[:, 0].T)[1, 2]) < 4 / np.sqrt(2000)


def test_a_vector_is_replicated_whole():
    body = "y[1:3] ~ dmulti(p[], 10)  r[1:3] <- replicate.postM(y[])  b[1:3] <- p.valueM(y[])"
    p = np.array([0.2, 0.3, 0.5])
    found = draws(State(build(body, p=p, y=[1, 3, 6])), "r", "b")
    assert (found[:, 0].sum(1) == 10).all()
    assert_allclose(found[:, 1].mean(0), stats.binom.cdf([0, 2, 5], 10, p), atol=0.045)


@pytest.mark.parametrize(
    ("field", "correlation"),
    [
        ("spatial.exp(m[], x[], y[], tau, 0.7, 1.2)", lambda d: np.exp(-((0.7 * d) ** 1.2))),
        (
            "spatial.disc(m[], x[], y[], tau, 4)",
            lambda d: 2 / np.pi * (np.arccos(d / 4) - d / 4 * np.sqrt(1 - d * d / 16)),
        ),
    ],
)
def test_spatial_prediction_is_the_conditional_normal(field, correlation):
    rng = np.random.default_rng(3)
    (x, y), mean, values = rng.uniform(0, 2, (2, 6)), rng.normal(size=6), rng.normal(size=6)
    graph = build(
        f"""joint[1:2] ~ spatial.pred(mn[], xn[], yn[], S[])
            for (j in 1:2) {{ single[j] ~ spatial.unipred(mn[j], xn[j], yn[j], S[]) }}
            S[1:4] ~ {field}  tau ~ dexp(1)""",
        **{"S": values[:4], "m": mean[:4], "x": x[:4], "y": y[:4]},
        **{"mn": mean[4:], "xn": x[4:], "yn": y[4:]},
    )
    full = correlation(spatial.distance_matrix(*[np.column_stack([x, y])] * 2)) / 2.5
    gain = full[4:, :4] @ np.linalg.inv(full[:4, :4])
    centre, spread = mean[4:] + gain @ (values - mean)[:4], full[4:, 4:] - gain @ full[:4, 4:]
    truths = {
        "joint": stats.multivariate_normal(centre, spread).logpdf(values[4:]),
        "single": stats.norm(centre, np.sqrt(np.diag(spread))).logpdf(values[4:]).sum(),
    }
    for plate in graph.plates[:2]:
        terms = density_values(plate, values[4:].reshape(plate.cells.shape))
        found = values_of([term.node for term in terms], State(graph, tau=2.5).memory)
        total = sum(np.broadcast_to(f, t.shape).sum() for f, t in zip(found, terms, strict=True))
        assert total == pytest.approx(truths[plate.variable.name], rel=1e-6)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("y <- 1  f <- density(y, 1)", "must be one whole node that is defined with ~"),
        ("for (i in 1:2) { y[i] ~ dexp(1) }  f <- density(y[], 1)", "must be one whole node"),
        ("y ~ dnorm(density(y, 1), 1)", "in terms of itself"),
        ("y ~ dnorm(f, 1)  f <- density(y, 1)", "f depends on itself"),
        ("y ~ dflat()  c <- cumulative(y, 1)", "needs a distribution function"),
        ("y ~ dflat()  r <- replicate.post(y)", "cannot be drawn from dflat"),
        ("y ~ dexp(1)  r <- replicate.post(y)  z ~ dexp(r)", "no stochastic node may depend"),
        ("y ~ dexp(1)  f <- density(y)", "is written density(node, value)"),
        ("y ~ dexp(1)  z ~ spatial.unipred(0, 0, 0, y)", "predicts from spatial.exp"),
    ],
)
def test_mistakes(body, words):
    assert words in refusal(body).message
