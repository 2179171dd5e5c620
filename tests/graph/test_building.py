import numpy as np
import pytest
from numpy.testing import assert_allclose
from small_graphs import State, build, constant, parents, refusal

from bugs_cli.language.parser import parse_reference

NA = np.nan


def test_what_the_data_decide_is_folded_in_any_order():
    graph = build("for (i in 1:n) { z[i] <- x[i] - m }  m <- mean(x[])  n <- 1 + 2", x=[1, 2, 6])
    assert constant(graph, "z") == [-2, -1, 3] and not graph.arena.definitions


def test_folding_is_by_element():
    graph = build("a[1] ~ dexp(1)  a[2] <- 3  for (i in 1:2) { b[i] <- 2 * a[i] }")
    assert graph.arena.known[graph.variables["b"].cells].tolist() == [False, True]
    assert State(graph, a=[5, 3])["b"].tolist() == [10, 6]


def test_zero_times_an_infinite_logarithm_is_zero():
    graph = build(
        "for (i in 1:2) { a[i] <- r[i] * log(r[i])  b[i] <- log(u[i]) * r[i]  u[i] ~ dexp(1) }",
        r=[0, 2],
    )
    assert constant(graph, "a") == pytest.approx([0, 2 * np.log(2)])
    assert_allclose(State(graph, u=[0, 2])["b"], [0, 2 * np.log(2)])


def test_an_empty_loop_is_not_looked_into():
    graph = build("for (i in 3:2) { y[i] ~ dnorm(x[i + 9], nowhere) }  m ~ dexp(1)", x=[1])
    assert graph.counts()["unobserved"] == 1


@pytest.mark.parametrize("length", [5, 5000])
def test_a_recurrence_of_constants_is_folded(length):
    graph = build("s[1] <- 1  for (i in 2:N) { s[i] <- s[i - 1] + i }", N=length)
    assert constant(graph, "s") == np.cumsum(np.arange(1, length + 1)).tolist()


@pytest.mark.parametrize("native", [True, False])
def test_recurrences_run_backwards_and_across_statements(native):
    graph = build(
        """for (t in 1:29) { a[t] <- r * b[t + 1]  b[t] <- a[t] + b[t + 1] - t }
           b[30] <- 1  r ~ dexp(1)"""
    )
    b = [1.0]
    for t in range(29, 0, -1):
        b.insert(0, 1.1 * b[0] - t)
    assert_allclose(State(graph, native, r=0.1)["b"], b)


def test_a_recurrence_over_columns_gives_legendre_polynomials():
    x = np.linspace(-1, 1, 11)
    graph = build(
        """for (n in 1:11) {
             p[n, 1] <- 1  p[n, 2] <- u[n]  u[n] ~ dunif(-1, 1)
             for (k in 3:6) {
               p[n, k] <- ((2 * k - 3) * u[n] * p[n, k - 1] - (k - 2) * p[n, k - 2]) / (k - 1)
             }
           }"""
    )
    assert_allclose(State(graph, u=x)["p"], np.polynomial.legendre.legvander(x, 5), atol=1e-14)


def test_nested_indices():
    graph = build(
        "for (i in 1:3) { m[i] <- u[r[g[i]]] }  for (j in 1:3) { u[j] ~ dexp(1) }",
        g=[2, 2, 1],
        r=[3, 1],
    )
    assert State(graph, u=[10, 20, 30])["m"].tolist() == [10, 10, 30]
    assert parents(graph, "m") == {"u[1]", "u[3]"}


@pytest.mark.parametrize("seed", range(3))
def test_ragged_ranges_and_loops(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 45, 14)
    starts, u = np.append(1, 1 + np.cumsum(sizes)), rng.normal(size=sizes.sum())
    graph = build(
        """for (g in 1:14) {
             total[g] <- sum(u[start[g]:(start[g + 1] - 1)])
             for (i in start[g]:(start[g + 1] - 1)) { u[i] ~ dnorm(0, 1)  group[i] <- g }
           }""",
        start=starts,
    )
    assert_allclose(State(graph, u=u)["total"], np.add.reduceat(u, starts[:-1] - 1))
    assert constant(graph, "group") == np.repeat(np.arange(1, 15), sizes).tolist()


def test_a_loop_may_end_at_a_ragged_sum():
    body = "for (g in 1:3) { for (i in (sum(n[1:g]) - n[g] + 1):sum(n[1:g])) { k[i] <- g } }"
    assert constant(build(body, n=[2, 1, 3]), "k") == [1, 1, 2, 3, 3, 3]


@pytest.mark.parametrize(("dialect", "total"), [("winbugs", 90), ("classic", 90), ("jags", 70)])
def test_the_colon_binds_by_dialect(dialect, total):
    assert constant(build("s <- sum(x[2:3+1])", dialect, x=[10, 20, 30, 40]), "s") == total


def test_without_a_dialect_the_colon_is_read_in_the_only_way_that_builds():
    assert constant(build("for (i in 1:N-1) { z[i] <- i }", N=3), "z") == [1, 2]
    assert "JAGS" in refusal("s <- sum(x[2:3+1])", x=[10, 20, 30, 40]).message


def test_a_data_block_makes_data():
    text = """data { for (i in 1:length(y)) { z[i] <- log(y[i]) }  w ~ dunif(2, 3) }
              model { for (i in 1:2) { z[i] ~ dnorm(m, w) }  m ~ dnorm(0, 1) }"""
    graph = build(text, y=[1, np.e])
    assert constant(graph, "z") == [0, 1] and 2 < constant(graph, "w") < 3
    assert constant(graph, "w") == constant(build(text, y=[1, np.e]), "w")
    assert graph.counts()["observed"] == 2 and not graph.unused_data


def test_transformed_data_are_observed():
    graph = build("z <- sqrt(y)  z ~ dnorm(m, 1)  m ~ dflat()", y=4)
    assert constant(graph, "z") == 2 and graph.counts()["observed"] == 1


def test_missing_responses_are_unknowns():
    graph = build("for (i in 1:3) { y[i] ~ dnorm(0, 1) }", y=[1, NA, 3])
    assert graph.unobserved()["y"].names == ["y[2]"]


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize("size", [3, 20])
def test_stochastic_indices_choose_or_give_no_value(size, native):
    table = np.arange(2.0 * size).reshape(size, 2)
    graph = build(
        """for (i in 1:6) { k[i] ~ dpois(1)  a[i] <- A[k[i], j]  row[i] <- sum(A[k[i], ]) }
           j ~ dpois(1)""",
        A=table,
    )
    state = State(graph, native, k=[1, size, 0, size + 1, 1.5, 1e300], j=2)
    assert_allclose(state["a"], [1, table[-1, 1], NA, NA, NA, NA])
    assert_allclose(state["row"], [1, table[-1].sum(), NA, NA, NA, NA])
    assert np.isnan(State(graph, native, k=1, j=3)["a"]).all()


def test_a_mean_in_a_loop_makes_edges_in_proportion_to_the_rows():
    graph = build("for (i in 1:2000) { u[i] ~ dnorm(0, 1)  c[i] <- u[i] - mean(u[]) }")
    assert len(graph.parents.heads) < 4 * 2000
    assert_allclose(State(graph, u=np.arange(2000))["c"], np.arange(2000) - 999.5)


def test_stochastic_cycles_are_for_winbugs_only():
    body = "a ~ dunif(0, b)  b ~ dunif(a, 1)  c ~ dnorm(a, 1)"
    graph = build(body, "winbugs")
    assert [graph.cycles[graph.variables[name].offset] >= 0 for name in "abc"] == [1, 1, 0]
    assert "a needs b, which needs a" in refusal(body, "jags").message


def test_an_observed_interval_becomes_the_bounds_of_its_node():
    (plate,) = build("k ~ dinterval(t, c[])  t ~ dexp(1)", k=1, c=[2, 5]).plates
    assert (plate.bounding, plate.lower, plate.upper) == ("confined", 2, 5)


def test_selections_leave_out_gaps():
    graph = build("for (i in 1:2) { for (j in i:2) { B[i, j] ~ dexp(1) } }")
    assert graph.select(parse_reference("B")).names == ["B[1,1]", "B[1,2]", "B[2,2]"]
    assert graph.select(parse_reference("B[, 2]")).names == ["B[1,2]", "B[2,2]"]


DATA = {"x": [1, 2, NA], "A": np.ones((2, 3)), "y": [7, 0.5], "n": 2}


@pytest.mark.parametrize(
    ("body", "words", "at"),
    [
        ("a <- b  b <- c  c <- a", "a needs b, which needs c, which needs a", "a <- b"),
        ("for (i in 1:2) { s[i] <- s[i] + 1 }", "s[1] depends on itself", "s[i] <- s[i] + 1"),
        ("a ~ dnorm(a, 1)", "a depends on itself", "a ~ dnorm(a, 1)"),
        ("a <- 1  a <- 2", "a is defined twice", "a"),
        ("for (i in 1:2) { a[i] ~ dexp(1) }  a[2] ~ dexp(2)", "a[2] is defined twice", "a[2]"),
        ("for (i in 1:2) { a <- i }", "again each time round the loop", "a"),
        ("a <- b  a ~ dexp(1)  b ~ dexp(1)", "both with <- and with ~", "a ~ dexp(1)"),
        ("n <- 3", "n is computed with <-", "n"),
        ("a <- tau.y  tau_y <- 1", "tau.y is used here", "tau.y"),
        ("b[1] <- 1  b[3] <- 1  a <- sum(b[])", "b[2] is used here", "b[]"),
        ("for (i in 1:3) { a[i] <- x[i] }", "x[3] is NA", "x[i]"),
        ("for (i in 1:2) { a[i] <- x[i - 1] }", "x[0] does not exist", "x[i - 1]"),
        ("for (i in 1:3) { a[i] <- A[i, 1] }", "A[3,1] does not exist", "A[i, 1]"),
        ("a <- A[1]", "takes 2 indices", "A[1]"),
        ("a <- x[y[2]]", "must be a whole number, but y[2] is 0.5", "y[2]"),
        ("a <- sum(x[2:1])", "is empty", "2:1"),
        ("k ~ dpois(1)  for (i in 1:k) { a[i] <- 1 }", "must follow from the data", "k"),
        ("k ~ dpois(1)  a[k] <- 1", "must follow from the data", "k"),
        ("for (i in 1:2) { a[i] <- 1 }  b <- i", "i is used here", "i"),
        ("a[1:2] ~ dnorm(0, 1)", "dnorm gives a single number", "a[1:2]"),
        ("a[1:2] <- A[1, ]", "the right side is a vector of 3", "a[1:2]"),
        ("a ~ dnorm(0)", "dnorm has 1 argument", "dnorm(0)"),
        ("a ~ dnrom(0, 1)", "no distribution dnrom", "dnrom(0, 1)"),
        ("a <- x(1)", "no function x", "x(1)"),
        ("a ~ dnorm(0, -1)", "must be positive", "-1"),
        ("y[1] ~ dbin(0.5, n)", "y[1] = 7 is impossible", "y[1]"),
    ],
)
def test_mistakes_are_named_and_placed(body, words, at):
    notice = refusal(body, **DATA)
    assert words in notice.message and notice.span.text == at
