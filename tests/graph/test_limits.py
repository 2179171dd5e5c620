import numpy as np
import pytest
from small_graphs import build, refusal

from bugs_cli.graph import edges

NEST = "".join(f"for (i{k} in 1:2) {{ " for k in range(60)) + "a <- 1" + "}" * 60
MANY = "for (i in 1:1.9E7) { " + " ".join(f"a{k}[i] <- i" for k in range(30)) + "}"
CHAIN = " ".join(f"a{k} = a{(k + 1) % 600}" for k in range(600))
INNER = "a <- integral(F(x), 0, 1, 0.1)  F(x) <- g[99]  g[1] <- x "


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("for (i in 1:1.0E12) { y[i] ~ dexp(1) }", "would run 1e+12 times"),
        ("n <- 1.0E12  for (i in 1:n) { y[i] ~ dexp(1) }", "would run 1e+12 times"),
        ("for (i in 1:1.0E6) { for (j in 1:1.0E6) { y[i, j] <- 1 } }", "would run 1e+12 times"),
        ("for (i in 1:1.0E5) { for (j in 1:i) { y[i, j] <- 1 } }", "would run 5e+09 times"),
        pytest.param(NEST, "would run", id="nest"),
        pytest.param(MANY, "more than 100,000,000 nodes", id="many"),
        ("y[1.0E300] <- 1", "a vector of 1e+300 values"),
        ("y[1.0E5, 1.0E5] <- 1", "100000 x 100000 matrix"),
        ("y <- sum(1:1.0E12)", "spans 1e+12 values"),
        ("y <- rep(1, 1.0E12)", "needs 1e+12 values"),
        ("for (i in 1:1.0E5) { y[i] ~ dexp(1)  s[i] <- sd(y[1:i]) }", "spans 5e+09 values"),
        ("for (i in 1:1.0E5) { y[i] ~ dexp(1)  s[i] <- sum(y[] * i) }", "needs 1e+10 values"),
        pytest.param(CHAIN, "too long a chain", id="chain"),
        (INNER + "for (k in 2:99) { g[k] <- g[k - 1] }", "F(x) is too large"),
    ],
)
def test_too_much_is_refused(body, words):
    notice = refusal(body)
    assert words in notice.message and notice.span


def test_a_large_graph_is_gathered_as_a_small_one_is(monkeypatch):
    graph = build(
        """for (i in 1:50) { k[i] ~ dcat(p[])  y[i] ~ dnorm(s[k[i]] + i, tau)  p[i] ~ dexp(1) }
           s[1:50] <- sort(p[])  tau ~ dexp(1)"""
    )
    monkeypatch.setattr(edges, "FEW_EDGES", 0)
    other = edges.parent_graph(graph.arena, graph.plates)
    assert np.array_equal(other.starts, graph.parents.starts)
    assert np.array_equal(other.heads, graph.parents.heads)
    assert np.array_equal(graph.depth, other.components()[1])
