"""Linear recurrences of normal innovations are drawn exactly, through their states."""

import numpy as np
import pytest
from sampling.chains import assert_means, engine_for, sample, samplers_of
from small_graphs import State

N = 20
STEP = "s[1] <- a  for (t in 2:N) { s[t] <- %s }"
RECURRENCES = {
    "prefix": "for (t in 1:N) { s[t] <- a + sum(e[1:t]) }",
    "suffix": "for (t in 1:N) { s[t] <- a + mean(e[t:N] * (t:N)) }",
    "drift": STEP % "0.8 * s[t - 1] + a - e[t] * t / 5 + 1",
    "trend": STEP % "s[t - 1] + d[t - 1] + e[t]"
    + " d[1] <- 0  for (t in 2:N) { d[t] <- d[t - 1] + 0.3 * f[t - 1] }",
}


def engine_of(recurrence):
    steps = "for (t in 1:(N - 1)) { f[t] ~ dnorm(0, 1) }" * ("f[" in recurrence)
    text = "a ~ dnorm(0, 1)  for (t in 1:N) { e[t] ~ dnorm(0, 1)  y[t] ~ dnorm(s[t], 2) }"
    return engine_for(f"{text} {steps} {recurrence}", N=N, y=np.sin(np.arange(N)) * 3)


@pytest.mark.parametrize("name", RECURRENCES)
def test_the_draws_have_the_closed_form(name):
    engine = engine_of(RECURRENCES[name])
    assert "normal block" in samplers_of(engine, "e") & samplers_of(engine, "a")
    names = [name for name in ("a", "e", "f") if name in engine.graph.variables]
    cells = np.concatenate([engine.graph.variables[name].cells.ravel() for name in names])
    state = State(engine.graph)

    def states(values):
        state.memory[cells] = values
        return state.update()["s"]

    origin = states(0)
    design = np.column_stack([states(unit) - origin for unit in np.eye(len(cells))])
    covariance = np.linalg.inv(np.eye(len(cells)) + 2 * design.T @ design)
    mean = covariance @ design.T @ (2 * (np.sin(np.arange(N)) * 3 - origin))
    draws = sample(engine, names, 4000, burnin=0)
    assert_means(draws, mean)
    assert_means((draws - mean) ** 2, np.diag(covariance))


@pytest.mark.parametrize(
    "step", ["s[t - 1] * e[t]", "s[t - 1] + e[t] + 0.5 * e[t - 1]", "9 * s[t - 1] + e[t]"]
)
def test_other_recurrences_are_left_to_nuts(step):
    assert "NUTS" in samplers_of(engine_of(STEP % step), "e")
