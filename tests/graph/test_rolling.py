"""Many like statements become one plate, and keep their own values, names and lines."""

import numpy as np
import pytest
from sampling.chains import assert_means, engine_for, sample, samplers_of, start
from scipy import special, stats
from small_graphs import State, build

from bugs_cli.errors import BugsError
from bugs_cli.graph.terms import density_terms
from bugs_cli.jit.interpreter import values_of

N = 30
GENERATOR = np.random.default_rng(2)


def lines(make):
    return "\n".join(make(i) for i in range(1, N + 1))


def log_density(graph, memory):
    with graph.arena.aside() as definitions:
        terms = [term for plate in graph.rolled for term in density_terms(graph.arena, plate)]
    graph.arena.definitions += definitions
    state = State(graph, native=False, **memory)
    kernels = [term.kernel for term in terms]
    values = values_of([kernel.value for kernel in kernels], state.memory)
    return sum(np.broadcast_to(v, k.rows).sum() for v, k in zip(values, kernels, strict=True))


def test_the_density_is_that_of_the_statements():
    y, u, i = GENERATOR.integers(0, 4, N), GENERATOR.normal(size=N), np.arange(1, N + 1)
    text = lines(
        lambda i: (
            f"u{i} ~ dnorm(a * {i + 0.5}, {i + 0.25})  logit(p.{i}) <- u{i} - {i / 7}\n"
            f"y[{i}] ~ dbin(p.{i}, {i + 3})"
        )
    )
    graph = build(f"{text} a ~ dnorm(0, 1)", y=y)
    assert sorted(plate.count for plate in graph.rolled) == [1, N, N]
    assert [kernel.rows for kernel in graph.arena.definitions] == [N]
    expected = stats.norm.logpdf(u, 0.1 * (i + 0.5), (i + 0.25) ** -0.5).sum()
    expected += stats.binom.logpmf(y, i + 3, special.expit(u - i / 7)).sum()
    found = log_density(graph, {"a": 0.1, **{f"u{k}": u[k - 1] for k in i}})
    assert found == pytest.approx(expected + stats.norm.logpdf(0.1))


def test_a_recurrence_with_long_sums_that_is_written_out():
    x, b = GENERATOR.normal(size=(N, 40)), GENERATOR.normal(size=40)
    text = lines(lambda i: f"s{i} <- 0.9 * s{i - 1} + inprod(x[{i}, ], b[])")
    graph = build(f"{text} s0 ~ dnorm(0, 1) for (k in 1:40) {{ b[k] ~ dnorm(0, 1) }}", x=x)
    assert len(graph.arena.definitions) == 2
    expected = 0.9 ** np.arange(N)[::-1] @ x @ b + 2 * 0.9**N
    assert State(graph, b=b, s0=2)[f"s{N}"] == pytest.approx(expected)


def test_each_node_gets_its_own_posterior():
    y = GENERATOR.poisson(3, N)
    engine = engine_for(lines(lambda i: f"r{i} ~ dgamma({i}, 2)  y[{i}] ~ dpois(r{i})"), y=y)
    assert len(engine.plan.updates) == 1
    assert samplers_of(engine, "r17") == {"conjugate gamma"}
    draws = sample(engine, [f"r{i}" for i in range(1, N + 1)], 2000)
    assert_means(draws, (np.arange(1, N + 1) + y) / 3)


def test_a_failure_names_its_own_node_and_line():
    text = lines(lambda i: f"p{i} ~ dunif(0, {i + 1})  y[{i}] ~ dunif(0.5, p{i})")
    y = np.where(np.arange(1, N + 1) == 17, 50.0, 1.0)
    with pytest.raises(BugsError) as caught:
        start(engine_for(text, y=y))
    notice = caught.value.notice
    assert notice.span.line == 17
    assert "y[17] = 50 is impossible under dunif(0.5, p17)" in " ".join(
        (notice.message, *notice.notes)
    )


def test_rows_of_an_m_array_that_differ_in_length():
    counts, weights = np.triu(GENERATOR.poisson(2, (N, N + 1))), GENERATOR.gamma(2, size=N + 1)
    text = """for (t in 1:N) { m[t, t:(N + 1)] ~ dmulti(w[t:(N + 1)], n[t])  z[t] ~ dcat(w[1:t]) }
        for (t in 1:(N + 1)) { w[t] ~ dexp(1) }"""
    z = np.arange(N) // 2 + 1
    graph = build(text, N=N, m=counts, n=counts.sum(1), z=z)
    assert len(graph.rolled) == 3
    expected = np.log(weights[z - 1] / weights[:N].cumsum()).sum() - weights.sum()
    for t, row in enumerate(counts):
        expected += stats.multinomial.logpmf(row[t:], row.sum(), weights[t:] / weights[t:].sum())
    assert log_density(graph, {"w": weights}) == pytest.approx(expected)


def test_the_row_sums_of_a_triangular_array_stay_one_kernel():
    text = """for (t in 1:12) {
        s[t] ~ dunif(0, 0.1)  y[t] ~ dbin(sum(p[t, ]), 9)  p[t, t] <- s[t]
        for (j in 1:(t - 1)) { p[t, j] <- 0 }  for (j in (t + 1):12) { p[t, j] <- s[t] * s[j] } }"""
    terms = engine_for(text, y=np.ones(12)).factors.terms
    assert {term.kernel.rows for term in terms} == {12}
