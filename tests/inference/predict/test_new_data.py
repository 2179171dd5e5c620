"""Predictions at fitted rows are those rows' fitted values, however the model is written."""

import numpy as np
import pytest
from small_graphs import State, build

from bugs_cli.errors import BugsError
from bugs_cli.files.values import Given
from bugs_cli.graph.variables import UNKNOWN
from bugs_cli.inference.predict.forward import Forward
from bugs_cli.inference.predict.new_data import predicted
from bugs_cli.jit.grouping import join

X = np.array([3.0, 1, 4, 1.5, 9, 2.6, 5])
W = np.array([2.0, 7, 1, 8, 2.8, 1.8, 4])
G = np.array([1, 1, 2, 2, 2, 3, 3])
ROWS = {"x": X, "w": W, "g": G, "M": np.column_stack([X, W])}
OTHER = {"N": 7, "J": 3, "first": [1, 3, 6], "y": 2 * X + W}
MODEL = """BEFORE model {
  for (i in 1:N) { y[i] ~ dnorm(mu[i], 1)\n mu[i] <- a + b * (TERM) }
  a ~ dnorm(0, 1)\n b ~ dnorm(0, 1)\n EXTRA
}"""


class Fit:
    """A model, and one arbitrary draw of its unknowns in place of a posterior."""

    def __init__(self, text, **data):
        self.graph = graph = build(text, **data)
        random = np.random.default_rng(3)
        self.state = State(graph, native=False)
        for variable in graph.variables.values():
            cells = variable.cells.ravel()[variable.roles == UNKNOWN]
            self.state.memory[cells] = random.uniform(0.5, 1.5, len(cells))
        self.state.update()
        computed = {name for name, given in graph.builder.data.items() if "block" in given.origin}
        self.data = {k: v for k, v in graph.builder.data.items() if k not in computed}

    def predict(self, names, new, **overrides):
        new = {name: Given(np.array(value, float), "new") for name, value in new.items()}
        self.scenario = predicted(self.graph, self.data, new, overrides)
        cells = [self.scenario.graph.variables[name].cells for name in names.split()]
        forward = Forward(self.scenario, join(part.ravel() for part in cells), self.graph)
        values = forward.draw(self.state.memory[None, None, forward.needs], None)[0, 0]
        return np.split(values, np.cumsum([part.size for part in cells])[:-1])

    def notes(self):
        return "\n".join(notice.message for notice in self.scenario.notices)


def line(term, extra="", before=""):
    text = MODEL.replace("TERM", term).replace("EXTRA", extra).replace("BEFORE", before)
    return Fit(text, **ROWS, **OTHER)


def rows_of(fit, rows):
    return {name: value[rows] for name, value in ROWS.items() if name in fit.graph.builder.data}


def each(statement):
    return f"for (k in 1:N) {{ {statement} }}\n"


def groups(statement):
    return f"for (j in 1:J) {{ {statement} }}\n"


EFFECTS = groups("u[j] ~ dnorm(0, 1)")
SLOPES = "for (p in 1:2) { v[p] ~ dnorm(0, 1) }\n"
SPELLINGS = [
    ("x[i] - x[1]",),
    ("x[i] - x0", "x0 <- x[1]"),
    ("x[i] - x[N]",),
    ("x[i] / (x[N - 1] - x[length(x)])",),
    ("x[i] - e[2]", "e[1:2] <- x[1:2]"),
    ("z[i]", "z <- x - x[2]"),
    ("z[i]", "z[1] <- x[1] - x[N]\n for (k in 2:N) { z[k] <- x[k] - x[N] }"),
    ("z[i]", "", "data { x0 <- x[1]\n for (k in 1:length(x)) { z[k] <- x[k] - x0 } }"),
    ("x[i] - (N + 1) / 2",),
    ("x[i] * c", "c <- a * sqrt(N)"),
    ("x[i] / length(x)",),
    ("z[i] / n", "n <- length(x[])\n for (k in 1:n) { z[k] <- x[k] * n }"),
    ("z[i]", "", "data { D <- dim(M)\n for (k in 1:D[1]) { z[k] <- M[k, 2] / D[1] } }"),
    ("x[i] / sqrt(ss)", "ss <- x[] %*% x[]"),
    ("x[i] / (t(x) %*% w)",),
    ("x[i] / S[1, 2]", "S <- inverse(t(M) %*% M)"),
    ("x[i] * logdet(t(M) %*% M)",),
    ("M[i, ] %*% inverse(t(M) %*% M) %*% M[i, ]",),
    ("z[i]", SLOPES + "z <- M %*% inverse(t(M) %*% M) %*% v"),
    ("z[i]", SLOPES + "z <- M %*% v - mean(M %*% v)"),
    ("z[i]", "z <- x - rep(mean(x), N)"),
    ("x[i] - s[4]", "s <- sort(x)"),
    ("x[i] - s[(N + 1) / 2]", "s[1:N] <- sort(x[])"),
    ("x[i] - ranked(x[], N - 2)",),
    ("x[i] - x[o[1]]", "o <- order(w)"),
    ("rank(x[], i) / N",),
    ("rank(M[, 2], i)",),
    ("mean(step(x[i] - x[]))",),
    ("sum(L[i, ])", each("for (l in 1:N) { L[k, l] <- step(x[k] - x[l]) / N }")),
    ("x[i] / s[N]", "s[1] <- x[1]\n for (k in 2:N) { s[k] <- s[k - 1] + x[k] }"),
    ("x[i] - sum(x[] * equals(g[], g[i])) / sum(equals(g[], g[i]))",),
    ("x[i] - m[g[i]]", groups("m[j] <- inprod(x[], equals(g[], j)) / sum(equals(g[], j))")),
    (
        "x[i] - m[g[i]]",
        groups(each("E[k, j] <- equals(g[k], j)") + "m[j] <- inprod(x[], E[, j]) / sum(E[, j])"),
    ),
    ("x[i] - x[first[g[i]]]",),
    ("x[i] - m[g[i]]", groups("m[j] <- x[first[j]]")),
    ("x[i] - m[g[i]]", groups("m[j] <- mean(x[first[j]:(first[j] + 1)])")),
    ("u[g[i]] - mean(u[])", "H <- max(g[1:N])\n for (j in 1:H) { u[j] ~ dnorm(0, 1) }"),
    ("u[g[i]] - mean(u[g])", EFFECTS),
    ("f[i] - mean(f[])", each("f[k] <- exp(a * x[k] / N)")),
    ("f[i] / total", each("f[k] <- pow(x[k], a)") + "total <- sum(f[1:N]) + f[1]"),
    ("x[i] - inprod(x[], f[])", each("f[k] <- a * w[k]")),
    ("inprod(Z[i, ], v[])", SLOPES + each("for (p in 1:2) { Z[k, p] <- M[k, p] / sd(M[, p]) }")),
    ("M[i, 1] / sum(M[i, ]) - M[1, 2]",),
    ("x[i] - mean(f[])", each("logit(f[k]) <- a * x[k]")),
    ("x[i] - mean(e[])", "e[1] <- a\n for (k in 2:N) { e[k] ~ dnorm(0, 1) }"),
    (
        "sum(K[i, ])",
        each("e[k] ~ dgamma(1, 1)\n for (l in 1:N) { K[k, l] <- e[l] / (x[k] + x[l]) }"),
    ),
    ("x[i] - mean(v[])", each("for (p in 1:2) { v[2 * (k - 1) + p] <- M[k, p] }")),
    ("x[i] - v[3] / sum(v[])", each("for (p in 1:2) { v[2 * (k - 1) + p] <- a * M[k, p] }")),
    ("x[i] - mean(T[, 2])", each("for (p in 1:2) { T[p, k] <- M[k, p] * a }")),
    ("x[i] / inprod(u[], n[])", EFFECTS + groups("n[j] <- sum(equals(g[], j))")),
    (
        "z[i]",
        each("z[k] <- integral(F(s), 0, x[k], 1.0E-8)") + "F(s) <- a * s / sd(x[])",
    ),
    (
        "C[i, 1]",
        each(
            "C[k, 1:2] <- ode(start[], times[], D(A[k], t), 0, 1.0E-8)\n"
            "D(A[k], t) <- a * (x[k] - x0)"
        )
        + "x0 <- x[1]\n start[1] <- 0\n times[1] <- 1\n times[2] <- 2",
    ),
]


@pytest.mark.parametrize("spelling", SPELLINGS, ids=lambda spelling: " ".join(spelling))
def test_any_selection_of_the_fitted_rows_has_their_fitted_values(spelling):
    fit, random = line(*spelling), np.random.default_rng(5)
    for rows in (random.permutation(7), random.integers(7, size=9), [4, 2], [5]):
        (mu,) = fit.predict("mu", rows_of(fit, rows))
        assert mu == pytest.approx(fit.state["mu"][rows])


def test_coefficients_keep_their_values_and_totals_are_over_the_new_cases():
    extra = """slope <- b * sqrt(N) / sd(x[])\n top <- a + b * x[N]
      total <- sum(mu[])\n average <- total / N\n inline <- sum(a + b * (x - x[1])) / length(x)
      s[1] <- mean(mu[])\n s[2] <- a - b * mean(x[])"""
    fit = line("x[i] - mean(x[])", extra)
    slope, top, average, mu, s = fit.predict("slope top average mu s", {"x": [20, 30]})
    assert [*slope, *top, s[1]] == pytest.approx(
        [fit.state["slope"], fit.state["top"], fit.state["s"][1]]
    )
    assert [*average, s[0]] == pytest.approx([mu.mean()] * 2)
    assert "taken over the new cases" in fit.notes()


@pytest.mark.parametrize(
    ("term", "extra"),
    [
        ("sum(x[1:i])", ""),
        ("s[i]", "s[1] <- x[1]\n for (k in 2:N) { s[k] <- s[k - 1] + x[k] }"),
        ("sum(L[i, ])", each("for (l in 1:N) { L[k, l] <- x[l] * step(k - l) }")),
        ("x[i] + s[i]", "s[1] <- 0\n for (k in 2:N) { s[k] <- s[k - 1] + x[k - 1] }"),
    ],
)
def test_running_totals_start_again_with_the_new_cases(term, extra):
    fit = line(term, extra)
    (mu,) = fit.predict("mu", {"x": [20, 30, 5]})
    assert mu == pytest.approx(fit.state["a"] + fit.state["b"] * np.array([20, 50, 55]))
    assert "in the order of the new cases" in fit.notes()


@pytest.mark.parametrize(
    "extra",
    [
        "d[1] <- x[2] - x[1]\n for (k in 2:N) { d[k] <- x[k] - x[k - 1] }",
        "d[1] <- x[2] - x[1]\n d[2:N] <- x[2:N] - x[1:(N - 1)]",
    ],
)
def test_differences_are_of_the_new_cases_and_centred_as_the_fitted_ones_were(extra):
    fit = line("d[i] - mean(d[])", extra)
    (mu,) = fit.predict("mu", {"x": [20, 30, 5]})
    centred = np.array([10, 10, -25]) - fit.state["d"].mean()
    assert mu == pytest.approx(fit.state["a"] + fit.state["b"] * centred)


@pytest.mark.parametrize(
    ("term", "extra", "node"),
    [
        ("r[i]", "r <- rank(x)", "mu"),
        ("z[i]", "z <- x - sort(x)", "y"),
        ("ranked(x[], i)", "", "mu"),
        ("x[i]", each("best[k] <- equals(rank(mu[], k), 1)"), "best"),
        ("x[i]", each("share[k] <- mu[k] / total") + "total <- sum(mu[])", "share"),
        ("x[i]", "m <- inprod(mu[], w[]) / sum(w[])", "m"),
        ("x[i]", "m <- total / size\n total <- inprod(mu[], w[])\n size <- sum(w[])", "m"),
    ],
)
def test_what_the_text_cannot_tell_is_refused_if_it_is_asked_for(term, extra, node):
    fit = line(term, extra)
    new = rows_of(fit, np.arange(7)[::-1])
    with pytest.raises(BugsError, match="the fitted ones") as caught:
        fit.predict(node, new)
    assert caught.value.notice.hint
    assert fit.predict("b", new)[0] == pytest.approx(fit.state["b"])


def test_a_further_group_leaves_the_fitted_ones_as_they_were():
    fit = line("(u[g[i]] - mean(u[])) / sqrt(J)", EFFECTS)
    (mu,) = fit.predict("mu", {"g": [3, 4, 1], "J": 4})
    assert mu[[0, 2]] == pytest.approx(fit.state["mu"][[6, 0]])


def test_a_constraint_on_the_last_group_is_not_moved_to_a_further_one():
    fit = line(
        "u[g[i]]", "for (j in 1:(J - 1)) { u[j] ~ dnorm(0, 1) }\n u[J] <- -sum(u[1:(J - 1)])"
    )
    assert fit.predict("mu", {"g": [3, 1]})[0] == pytest.approx(fit.state["mu"][[6, 0]])
    with pytest.raises(BugsError, match="no longer the element"):
        fit.predict("mu", {"g": [3, 4], "J": 4})


def test_a_covariate_of_the_groups_reaches_their_members():
    for term, extra in (
        ("h[g[i]] - mean(h[])", ""),
        ("sum(Z[i, ])", each("Z[k, 1] <- h[g[k]]\n Z[k, 2] <- -mean(h[])")),
        ("h[g[i]] - mean(h[])", groups("h[j] ~ dnorm(0, 1)")),
        ("m[g[i]]", groups("m[j] <- h[j] - sum(h[]) / J")),
    ):
        text = MODEL.replace("TERM", term).replace("EXTRA", extra).replace("BEFORE", "")
        fit = Fit(text, g=G, h=[1, 2, 6], **OTHER)
        (mu,) = fit.predict("mu", {"h": [6, 1, 2]})
        assert mu == pytest.approx(fit.state["mu"][[6, 6, 0, 0, 0, 2, 2]])


def test_inputs_that_the_fit_never_saw_are_simply_replaced():
    extra = """for (p in 1:2) { v[p] ~ dnorm(0, 1)\n part[p] <- v[p] * profile[p] }
      at <- sum(part[]) + profile[1]
      for (k in 1:K) { curve[k] <- a + b * k / K }"""
    text = MODEL.replace("TERM", "inprod(M[i, ], v[])").replace("EXTRA", extra)
    fit = Fit(text.replace("BEFORE", ""), M=ROWS["M"], profile=[1, 1], K=2, **OTHER)
    at, curve = fit.predict("at curve", {"profile": [2, 5]}, K="4")
    assert at == pytest.approx(fit.state["v"] @ [2, 5] + 2)
    assert curve == pytest.approx(fit.state["a"] + fit.state["b"] * np.arange(1, 5) / 4)


def test_shares_of_alternatives_and_sums_that_are_observed_follow_the_new_inputs():
    choice = """for (i in 1:3) { y[i] ~ dcat(p[]) }\n b ~ dnorm(0, 1)
      for (k in 1:K) { e[k] <- exp(b * x[k])\n p[k] <- e[k] / sum(e[]) }"""
    fit = Fit(choice, y=[1, 2, 2], x=[1, 2], K=2)
    weights = np.exp(fit.state["b"] * np.array([1, 2, 0]))
    assert fit.predict("p", {"x": [1, 2, 0]})[0] == pytest.approx(weights / weights.sum())
    summed = """y ~ dpois(m)\n m <- sum(r[]) + mean(x[])\n b ~ dnorm(0, 1)
      for (k in 1:K) { r[k] <- b * x[k] }"""
    fit = Fit(summed, y=3, x=[1, 2], K=2)
    assert fit.predict("m", {"x": [1, 2, 6]})[0] == pytest.approx(9 * fit.state["b"] + 3)


def test_a_table_of_neighbours_is_read_with_the_new_cases():
    for term, extra in (("inprod(A[i, ], x[])", ""), ("z[i]", "z <- A %*% x")):
        text = MODEL.replace("TERM", term).replace("EXTRA", extra).replace("BEFORE", "")
        text = text.replace("a ~", "for (k in 1:N) { self[k] <- A[k, k] * x[k] }\n a ~")
        fit = Fit(text, x=X, A=np.eye(7), **OTHER)
        (mu,) = fit.predict("mu", {"x": [2, 5], "A": [[0, 1], [1, 0]]})
        assert mu == pytest.approx(fit.state["a"] + fit.state["b"] * np.array([5, 2]))


def test_a_covariance_and_its_rows_are_among_the_new_cases():
    extra = """P[1:N, 1:N] <- inverse(S[, ])
      for (k in 1:N) { S[k, k] <- 2 + a
        for (l in (k + 1):N) { S[k, l] <- exp(-abs(x[k] - x[l]))\n S[l, k] <- S[k, l] } }"""
    fit, x = line("inprod(P[i, ], x[])", extra), np.array([1, 2, 4.0])
    covariance = np.exp(-abs(x - x[:, None])) + (1 + fit.state["a"]) * np.eye(3)
    expected = fit.state["a"] + fit.state["b"] * np.linalg.solve(covariance, x)
    assert fit.predict("mu", {"x": x})[0] == pytest.approx(expected)


def test_constants_that_summarise_the_inputs_keep_their_values():
    text = """model m; const N = 7, middle = (N + 1) / 2, centre = mean(x[]);
      var x[N], y[N], mu[N], b;
      { for (i in 1:N) { y[i] ~ dnorm(mu[i], 1); mu[i] <- b * (x[i] - centre) / middle; }
        b ~ dnorm(0, 1); }"""
    fit = Fit(text, x=X, y=W)
    assert fit.predict("mu", {"x": X[[4, 2]]})[0] == pytest.approx(fit.state["mu"][[4, 2]])
