"""Reductions over ranges of varying length, against the same ones taken row by row."""

import numpy as np
import pytest
from small_graphs import State, build, constant, parents, refusal

from bugs_cli.jit.ir.expressions import cell
from bugs_cli.posterior.logic import Logic

N = 24
GENERATOR = np.random.default_rng(5)
FIRST = GENERATOR.integers(1, 6, N)
LAST = FIRST + GENERATOR.permutation(N) % 19
NEIGHBOURS = np.column_stack([np.ones(N, int), GENERATOR.integers(1, N + 1, (N, N - 1))])
X = GENERATOR.normal(size=(N, N))
X[0, 7] = X[2, 3] = 0
DATA = {"f": FIRST, "l": LAST, "near": NEIGHBOURS, "N": N}
UNKNOWN = "for (a in 1:N) { for (b in 1:N) { x[a, b] ~ dnorm(0, 1) } }"


def span(i):
    return slice(FIRST[i - 1] - 1, LAST[i - 1])


FORMULAS = {
    "sum(x[1, 1:i])": lambda i: X[0, :i].sum(),
    "prod(x[1, i:N])": lambda i: X[0, i - 1 :].prod(),
    "prod(1 - x[f[i], 1:i])": lambda i: (1 - X[FIRST[i - 1] - 1, :i]).prod(),
    "prod(x[3, f[i]:l[i]])": lambda i: X[2, span(i)].prod(),
    "prod(x[i, 1:i])": lambda i: X[i - 1, :i].prod(),
    "sum(x[i, f[i]:l[i]])": lambda i: X[i - 1, span(i)].sum(),
    "mean(x[1:i, 2:4])": lambda i: X[:i, 1:4].mean(),
    "max(x[, i:N])": lambda i: X[:, i - 1 :].max(),
    "min(x[2, 1:i] * i)": lambda i: (X[1, :i] * i).min(),
    "sum(x[1, near[i, 1:i]])": lambda i: X[0, NEIGHBOURS[i - 1, :i] - 1].sum(),
    "sum(x[1, 1:i] * (1:i))": lambda i: X[0, :i] @ np.arange(1, i + 1),
    "inprod(x[1, 1:i], x[2, (N - i + 1):N])": lambda i: X[0, :i] @ X[1, N - i :],
    "inprod(x[1, 1:i], exp(x[1:i, 2]))": lambda i: X[0, :i] @ np.exp(X[:i, 1]),
    "sum(pow(x[1, 1:i] - mean(x[1, 1:i]), 2))": lambda i: i * X[0, :i].var(),
    "sum(x[1:i, 1:i])": lambda i: X[:i, :i].sum(),
    "sum(x[1:i, 1:2] * x[1:i, 3:4])": lambda i: (X[:i, :2] * X[:i, 2:4]).sum(),
}


@pytest.mark.parametrize("formula", FORMULAS)
def test_values_are_those_of_each_row_alone(formula):
    text = f"for (i in 1:N) {{ s[i] <- {formula} }}"
    expected = pytest.approx([FORMULAS[formula](i) for i in range(1, N + 1)], rel=1e-11, abs=0)
    assert constant(build(text, x=X, **DATA), "s") == expected
    assert State(build(f"{text} {UNKNOWN}", **DATA), x=X)["s"] == expected
    partly = np.where(np.arange(N) % 3, np.nan, X)
    assert State(build(f"{text} {UNKNOWN}", x=partly, **DATA), x=X)["s"] == expected


def test_a_huge_element_spoils_no_sum_that_leaves_it_out():
    x = np.r_[1e300, np.ones(N - 1)]
    text = "for (i in 1:N) { x[i] ~ dnorm(0, 1)  s[i] <- sum(x[i:N]) }"
    assert State(build(text, N=N), x=x)["s"][1:].tolist() == list(range(N - 1, 0, -1))


@pytest.mark.parametrize("reduction", ["prod(x[a, 1:v])", "sum(x[a, v:N])"])
def test_work_is_linear_in_the_length(reduction):
    text = f"for (a in 1:5) {{ for (v in 1:N) {{ x[a, v] ~ dbern(0.5)  s[a, v] <- {reduction} }} }}"
    definitions = build(text, N=400).arena.definitions
    assert [kernel.effects[0].mode for kernel in definitions] == ["set"] * 3
    assert sum(kernel.rows for kernel in definitions) == 2 * 5 * 400


def test_a_row_depends_on_its_own_elements_alone():
    text = "for (i in 1:N) { x[i] ~ dnorm(0, 1)  s[i] <- sum(x[1:i]) }  third <- s[3]"
    assert parents(build(text, N=N), "third") == {"x[1]", "x[2]", "x[3]"}


def test_a_node_may_sum_the_earlier_ones_of_its_own_variable():
    text = "x[1] ~ dnorm(0, 1)  for (i in 2:N) { x[i] <- sum(x[1:(i - 1)]) }"
    state = State(build(text, N=N), x=1.0)
    assert state["x"][1:].tolist() == (2.0 ** np.arange(N - 1)).tolist()


def test_an_error_names_the_first_row_that_goes_too_far():
    notice = refusal("for (i in 1:30) { s[i] <- sum(x[1:i]) }", x=np.ones(20))
    assert notice.message.startswith("x[21] does not exist")
    assert notice.label == "with i = 21"


@pytest.mark.parametrize(
    ("prior", "reduction", "bounds", "whole"),
    [
        ("dbern(0.5)", "prod", (0, 1), True),
        ("dbeta(2, 2)", "prod", (0, 1), False),
        ("dunif(0, 1.01)", "prod", (0, np.inf), False),
        ("dbern(0.5)", "sum", (0, np.inf), True),
        ("dunif(-1, 1)", "prod", (-np.inf, np.inf), False),
    ],
)
def test_the_range_of_a_recurrence_is_proved(prior, reduction, bounds, whole):
    text = f"for (i in 1:N) {{ x[i] ~ {prior}  s[i] <- {reduction}(x[1:i]) }}"
    graph = build(text, N=N)
    node = cell(graph.variables["s"].cells[1:])
    intervals = Logic(graph).intervals
    assert (intervals(node), intervals.is_whole(node)) == (bounds, whole)
