import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, linalg, special, stats
from small_graphs import State, build, constant, parents, refusal

BOTH_WAYS = pytest.mark.parametrize("native", [True, False])


@pytest.mark.parametrize(
    ("function", "lower", "upper", "exact"),
    [
        ("exp(-x * x / 2)", -30, 50, np.sqrt(2 * np.pi)),
        ("1 / sqrt(x)", 0, 4, 4),
        ("log(x)", 0, 1, -1),
        ("sin(x)", 100, 0, np.cos(100) - 1),
        ("x * step(x - 0.3)", 0, 1, 0.455),
        ("x * x * x", -1, 1, 0),
        ("2", 1, 4, 6),
        ("1 / x", 0, 0, 0),
    ],
)
def test_integrals(function, lower, upper, exact):
    graph = build(f"a <- integral(F(x), {lower}, {upper}, 1.0E-7)  F(x) <- {function}")
    assert constant(graph, "a") == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize(
    "body",
    [
        "a <- integral(F(x), 0, 1, 1.0E-6)  F(x) <- 1 / x",
        "a <- integral(F(x), -1, 1, 1.0E-6)  F(x) <- log(x)",
        "a <- solution(F(x), 1, 2, 1.0E-6)  F(x) <- x",
        "s[1:1, 1:1] <- ode(1, 2, D(C[1:1], t), 0, 1.0E-6)  D(C[1], t) <- C[1] * C[1]  a <- s[1, "
        "1]",
    ],
)
def test_what_has_no_value_gets_none(body):
    assert np.isnan(constant(build(body), "a"))


@BOTH_WAYS
def test_each_row_has_its_own_function(native):
    graph = build(
        """for (i in 1:5) {
             b[i] ~ dexp(1)
             F(x[i]) <- pow(x[i], k[i] - 1) * decay[i]
             log(decay[i]) <- -x[i] - loggam(k[i])
             a[i] <- integral(F(x[i]), 0, b[i], 1.0E-8)
           }
           third <- a[3]""",
        k=[1, 2, 2.5, 4, 9],
    )
    b = np.array([0.5, 1, 2, 3, 20])
    assert_allclose(State(graph, native, b=b)["a"], special.gammainc([1, 2, 2.5, 4, 9], b))
    assert parents(graph, "third") == {"b[3]"}


@BOTH_WAYS
def test_a_root_follows_the_nodes_that_its_function_reads(native):
    graph = build(
        "r <- solution(F(x), 0, 10, 1.0E-6)  F(x) <- x * exp(x) - c  c <- 2 * u  u ~ dexp(1)"
    )
    assert State(graph, native, u=1.5)["r"] == pytest.approx(special.lambertw(3).real, rel=1e-13)
    assert parents(graph, "r") == {"u"}


def test_functionals_nest():
    graph = build(
        """a <- integral(F(x), 0, 2, 1.0E-8)
           F(x) <- integral(F(y), 0, x, 1.0E-8) + integral(F(z), 0, 1, 1.0E-8)
           F(y) <- u * x * y
           F(z) <- u * z
           u ~ dexp(1)"""
    )
    assert State(graph, u=3)["a"] == pytest.approx(3 * 2 + 3)


def test_a_function_may_use_long_sums_tables_and_densities():
    w = np.linspace(0.1, 2, 40)
    graph = build(
        """a <- integral(F(x), 0, 1, 1.0E-8)
           for (k in 1:40) { term[k] <- pow(x, w[k])  v[k] ~ dexp(1) }
           F(x) <- inprod(term[], v[]) + v[trunc(2 * x) + 1] + density(y, x)
           y ~ dnorm(v[3], 1)""",
        w=w,
    )
    exact = w @ (1 / (w + 1)) + w[:2].mean() + np.diff(stats.norm.cdf([0, 1], w[2]))[0]
    assert State(graph, v=w)["a"] == pytest.approx(exact, rel=1e-7)


def test_linear_equations_agree_with_the_matrix_exponential():
    rng = np.random.default_rng(2)
    rates, start, grid = rng.normal(size=(4, 4)) - np.eye(4), rng.normal(size=4), [0, 1, 1, 3, -1]
    graph = build(
        """s[1:5, 1:4] <- ode(start[], grid[], D(C[1:4], t), 0, 1.0E-8)
           for (k in 1:4) { D(C[k], t) <- inprod(A[k, ], C[]) }""",
        A=rates,
        start=start,
        grid=grid,
    )
    assert_allclose(constant(graph, "s"), [linalg.expm(rates * t) @ start for t in grid], 1e-6)


@BOTH_WAYS
def test_equations_for_each_subject_agree_with_scipy(native):
    grid, k = np.array([[0.5, 1, 2], [1, 2, 3]]), [0.7, 1.9]
    graph = build(
        """for (i in 1:2) {
             s[i, 1:3, 1:2] <- ode(start[], grid[i, ], D(C[i, 1:2], t), 0, 1.0E-3)
             D(C[i, 1], t) <- dose - flow[i]
             D(C[i, 2], t) <- flow[i] - C[i, 2]
             flow[i] <- k[i] * C[i, 1] / (1 + C[i, 1])
             k[i] ~ dexp(1)
           }
           dose <- step(t - 0.3) * (2 + sin(t))
           for (t in 1:3) { second[t] <- s[2, t, 2] }""",
        start=[0, 0],
        grid=grid,
    )

    def slopes(t, c, k):
        flow = k * c[0] / (1 + c[0])
        return 2 + np.sin(t) - flow, flow - c[1]

    found = State(graph, native, k=k)["s"]
    for i in range(2):
        exact = integrate.odeint(slopes, [0, 0], [0.3, *grid[i]], (k[i],), tfirst=True, rtol=1e-10)
        assert_allclose(found[i], exact[1:], rtol=1e-4)
    assert parents(graph, "second") == {"k[2]"}


ODE = "s[1:1, 1:2] <- ode(c[], 1, D(C[1:2], t), 0, 0.1)  c[1] <- 1  c[2] <- 1  "
AREA = "a <- integral(F(x), 0, 1, 0.1)  "


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (AREA, "F(x) is not defined"),
        (AREA + "F(x) <- x  F(x) <- 2", "F(x) is defined twice"),
        (AREA + "F(x) <- x  x <- 2", "also defined in the model"),
        (AREA + "F(x) <- g  g <- x  y ~ dnorm(g, 1)", "g depends on the dummy x"),
        (AREA + "F(x) <- g  g <- x + h  h <- g", "depends on itself"),
        (AREA + "F(x) <- x * a", "a depends on itself"),
        (AREA + "F(x) <- integral(F(x), 0, x, 0.1)", "in terms of itself"),
        ("a <- integral(x, 0, 1, 0.1)", "must be like F(x)"),
        ("a <- integral(F(x), 0, 1)  F(x) <- x", "is written integral(F(x), lower"),
        (ODE + "D(C[2], t) <- 1", "D(C[1]) is used here"),
        (ODE + "for (k in 1:3) { D(C[k], t) <- C[3] }", "C[3] is not among"),
        (ODE.replace("c[]", "1") + "for (k in 1:2) { D(C[k], t) <- 1 }", "starts from"),
    ],
)
def test_mistakes(body, words):
    assert words in refusal(body).message
