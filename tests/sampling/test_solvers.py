"""Which sampler the inputs of a solver get, and whether their posterior is right."""

import numpy as np
import pytest
from sampling.chains import (
    assert_means,
    cells_named,
    engine_for,
    record,
    sample,
    samplers_of,
    start,
)
from scipy import stats

from bugs_cli.errors import BugsError

TIMES = np.array([0.5, 1, 2, 4])
PRIORS = "a ~ dlnorm(0, 4)  b ~ dlnorm(0, 4)  for (i in 1:4) { y[i] ~ dnorm(s[i], 25) }"


def equation(derivative, start="0"):
    return f"s[1:4] <- ode({start}, at[], D(C[1:1], t), 0, 1.0E-4)  D(C[1], t) <- {derivative}"


def each_time(solver, function):
    return f"for (i in 1:4) {{ s[i] <- {solver}  F(x[i]) <- {function} }}"


@pytest.mark.parametrize(
    ("body", "exact", "samplers"),
    [
        (equation("-b * C[1]", "a"), lambda a, b, t: a * np.exp(-b * t), ("NUTS", "NUTS")),
        (
            equation("step(t - a) - b * C[1]"),
            lambda a, b, t: -np.expm1(-b * (t - a).clip(0)) / b,
            ("slice", "NUTS"),
        ),
        (
            equation("trunc(2 * a) - b * C[1]"),
            lambda a, b, t: -np.trunc(2 * a) * np.expm1(-b * t) / b,
            ("slice", "NUTS"),
        ),
        (
            each_time("integral(F(x[i]), 0, at[i], 1.0E-4)", "b * step(a - x[i])"),
            lambda a, b, t: b * np.minimum(a, t),
            ("slice", "NUTS"),
        ),
        (
            each_time("solution(F(x[i]), 0, 99, 1.0E-4)", "a * x[i] * x[i] - b - at[i]"),
            lambda a, b, t: np.sqrt((b + t) / a),
            ("NUTS", "NUTS"),
        ),
    ],
)
def test_the_posterior_agrees_with_quadrature_of_the_closed_form(body, exact, samplers):
    y = exact(np.float64(0.8), 1.2, TIMES)
    engine = engine_for(f"{body}  {PRIORS}", at=TIMES, y=y)
    assert [samplers_of(engine, name) for name in "ab"] == [{name} for name in samplers]
    logs = np.linspace(-2.5, 2.5, 1000)
    a, b = np.meshgrid(np.exp(logs), np.exp(logs))
    misfit = ((exact(a[..., None], b[..., None], TIMES) - y) ** 2).sum(-1)
    weights = np.exp(-12.5 * misfit) * np.outer(*[stats.norm.pdf(logs, 0, 0.5)] * 2)
    draws = sample(engine, "ab", 2000, burnin=200)
    moments = [np.average(x, weights=weights) for x in (a, b, a * a, b * b)]
    assert_means(np.hstack([draws, draws**2]), moments, slack=1e-3)


@pytest.mark.parametrize(
    ("derivative", "samplers"),
    [
        ("integral(F(x), 0, t, 1.0E-4)  F(x) <- b * step(x - a)", ("slice", "NUTS")),
        ("a + b * step(C[1] - 1)", ("slice", "slice")),
        ("a + b * max(C[1] - 1, 0)", ("NUTS", "NUTS")),
    ],
)
def test_jumps_in_the_state_and_in_inner_solvers_are_seen(derivative, samplers):
    engine = engine_for(f"{equation(derivative)}  {PRIORS}", at=TIMES, y=TIMES)
    assert [samplers_of(engine, name) for name in "ab"] == [{name} for name in samplers]


def test_nuts_does_not_take_a_solver_that_gives_up_for_a_wall():
    body = """s <- ode(1, 1 + exp(1.0E9 * (a - 2)), D(C[1:1], t), 0, 1.0E-4)
              D(C[1], t) <- -C[1]  a ~ dnorm(0, 1)  y ~ dnorm(s + a, 0.01)"""
    engine = engine_for(body, y=0)
    assert samplers_of(engine, "a") == {"NUTS"}
    with pytest.raises(BugsError, match="ode cannot compute s"):
        sample(engine, "a", 1000, burnin=0)


def fast_wave(prior):
    """Beyond a = 2, the solution takes thousands of steps, and the data are just as likely."""
    wave = "s <- ode(0, 1, D(C[1:1], t), 0, 1.0E-4)  D(C[1], t) <- cos(w * t) / 1.0E6"
    return engine_for(f"{wave}  y ~ dnorm(s, 1)  w <- 1 + 2000 * step(a - 2)  {prior}", y=0)


def test_dear_points_are_passed_over_only_early_in_the_burn_in():
    engine = fast_wave("a ~ dunif(0, 4)")
    chain, cells = start(engine, a=1), cells_named(engine.graph, "a")
    assert (record(chain, cells, 100) < 2).all()
    assert (record(chain, cells, 20) > 2).any()
    chain = start(engine, a=1)
    chain.end_adaptation()
    assert (record(chain, cells, 20) > 2).any()


def test_no_value_of_a_discrete_node_is_passed_over():
    engine = fast_wave("a ~ dbin(0.5, 3)")
    assert (record(start(engine, a=1), cells_named(engine.graph, "a"), 20) >= 2).any()
