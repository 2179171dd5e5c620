"""The solvers' gradients, against differences of closed forms and of scipy's solutions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, linalg, special
from small_graphs import State, build

from bugs_cli.jit.autodiff.pullback import pullback
from bugs_cli.jit.codegen.linker import link
from bugs_cli.jit.ir.definitions import Definitions
from bugs_cli.jit.ir.expressions import cell

TIMES = np.array([0.5, 2, 2, 7, 30])


def check(body, exact, p, rtol=1e-5, **data):
    """Compare `s`, and the gradient in `p` of a random sum of it, with those of `exact(p)`."""
    p = np.array(p, float)
    graph = build(f"{body}  for (j in 1:{len(p)}) {{ p[j] ~ dnorm(0, 1) }}", **data)
    arena, results = graph.arena, graph.variables["s"].cells.ravel()
    weights = np.random.default_rng(1).uniform(0.5, 2, len(results))
    program, adjoints = pullback(
        arena,
        Definitions.sorted(arena.definitions),
        list(map(cell, results)),
        arena.constants(weights),
        graph.variables["p"].cells,
    )
    memory, evaluate = State(graph, p=1.1 * p).memory, link(program)[0]
    evaluate(memory)  # nothing of another point may linger
    memory[graph.variables["p"].cells], memory[adjoints] = p, 0
    evaluate(memory)
    assert_allclose(memory[results], np.ravel(exact(p)), rtol=rtol, atol=1e-9)
    changes = [weights @ np.ravel(exact(p + h) - exact(p - h)) for h in 1e-5 * np.diag(p)]
    changes = np.array(changes) / 2e-5
    assert_allclose(memory[adjoints] * p, changes, rtol=rtol, atol=rtol * abs(changes).max() / 10)


def one_equation(derivative, start="0", times="at[]", first="0"):
    return f"""s[1:5, 1:1] <- ode({start}, {times}, D(C[1:1], t), {first}, 1.0E-6)
               D(C[1], t) <- {derivative}"""


def by_scipy(derivatives, start, times):
    return integrate.odeint(derivatives, start, [0, *times], rtol=1e-12, atol=1e-16, mxstep=10**5)[
        1:
    ]


def test_predators_and_prey():
    body = """s[1:5, 1:2] <- ode(p[5:6], at[], D(C[1:2], t), 0, 1.0E-6)
              D(C[1], t) <- (p[1] - p[2] * C[2]) * C[1]
              D(C[2], t) <- (p[4] * C[1] - p[3]) * C[2]"""

    def exact(p):
        return by_scipy(lambda c, _: c * [p[0] - p[1] * c[1], p[3] * c[0] - p[2]], p[4:], TIMES)

    check(body, exact, [0.6, 0.03, 0.9, 0.02, 30, 5], at=TIMES)


@pytest.mark.parametrize("times", [TIMES, -TIMES, np.array([3, -1, 0.25, 9, 4])])
def test_the_times_may_be_unknown_and_in_any_order(times):
    def exact(p):
        return p[0] * np.exp(-p[1] * (np.sin(p[3:]) - np.sin(p[2])))

    body = one_equation("-p[2] * cos(t) * C[1]", "p[1]", "p[4:8]", "p[3]")
    check(body, exact, [2, 0.7, 0.25, *times])


@pytest.mark.parametrize("k", [1, 30, 1e4, 1e9])
def test_stiff_equations(k):
    def exact(p):
        k, w = p
        wave = k * (np.cos(w * TIMES) - np.exp(-k * TIMES)) + w * np.sin(w * TIMES)
        return k * wave / (k * k + w * w)

    check(one_equation("p[1] * (cos(p[2] * t) - C[1])"), exact, [k, 0.8], at=TIMES)


def test_a_stiff_nonlinear_system():
    body = """s[1:3, 1:3] <- ode(c(1, 0, 0), at[], D(C[1:3], t), 0, 1.0E-6)
              D(C[1], t) <- p[1] * C[2] * C[3] - p[2] * C[1]
              D(C[2], t) <- p[2] * C[1] - p[1] * C[2] * C[3] - p[3] * C[2] * C[2]
              D(C[3], t) <- p[3] * C[2] * C[2]"""

    def exact(p):
        def derivatives(c, _):
            back, on = p[0] * c[1] * c[2] - p[1] * c[0], p[2] * c[1] ** 2
            return back, -back - on, on

        return by_scipy(derivatives, [1, 0, 0], [1, 100, 1e4])

    check(body, exact, [2e4, 0.05, 1e7], rtol=1e-4, at=[1, 100, 1e4])


@pytest.mark.parametrize("seed", range(3))
def test_random_compartments_with_rates_of_every_size(seed):
    body = """s[1:5, 1:3] <- ode(c(1, 0, 0), at[], D(C[1:3], t), 0, 1.0E-6)
              for (i in 1:3) {
                for (k in 1:3) { flow[i, k] <- p[3 * i + k - 3] * C[k] }
                D(C[i], t) <- sum(flow[i, ]) - flow[i, i] - sum(flow[, i])
              }"""

    def exact(p):
        flows = p.reshape(3, 3)
        rates = flows - np.diag(flows.diagonal() + flows.sum(0))
        return np.array([linalg.expm(rates * t)[:, 0] for t in TIMES])

    powers = np.random.default_rng(seed).uniform(-3, np.where(np.eye(3), -1, 4)).ravel()
    check(body, exact, 10**powers, rtol=1e-4, at=TIMES)


@pytest.mark.parametrize("k", [0.25, 4, 64, 2.0**40])
@pytest.mark.parametrize("supply", ["p[1]", "0"])
def test_a_state_that_rests_until_a_dose(k, supply):
    def exact(p):
        return (p[0] * (supply != "0") - p[2] * np.expm1(-p[1] * (TIMES - 29).clip(0))) / p[1]

    body = one_equation(f"{supply} + p[3] * step(t - 29) - p[2] * C[1]", f"{supply} / p[2]")
    check(body, exact, [3 * k, k, k], at=TIMES)


@pytest.mark.parametrize("times", [[0.1, 0.2, 900, 900, 901], [100, 200, 300, 400, 500]])
def test_more_steps_than_the_tape_holds(times):
    body = """s[1:5, 1:2] <- ode(p[2:3], at[], D(C[1:2], t), 0, 1.0E-9)
              D(C[1], t) <- p[1] * C[2]
              D(C[2], t) <- -p[1] * C[1]"""

    def exact(p):
        turned = (p[1] + 1j * p[2]) * np.exp(-1j * p[0] * np.array(times))
        return np.column_stack([turned.real, turned.imag])

    check(body, exact, [0.9, 1, 2], rtol=1e-4, at=times)


def test_each_subject_and_each_period_has_its_own_steps():
    body = """for (i in 1:3) {
                dosed[i, 1] <- p[4]
                for (k in 1:12) {
                  s[i, k] <- ode(dosed[i, k], 2, D(C[i, k, 1:1], t), 0, 1.0E-6)
                  D(C[i, k, 1], t) <- -p[i] * pow(C[i, k, 1], 2)
                  dosed[i, k + 1] <- s[i, k] + p[4]
                }
              }"""

    def exact(p):
        levels = [np.zeros(3)]
        for _ in range(12):
            levels.append(1 / (1 / (levels[-1] + p[3]) + 2 * p[:3]))
        return np.transpose(levels[1:])

    check(body, exact, [0.01, 0.3, 20, 1.5])


@pytest.mark.parametrize(
    ("derivative", "exact"),
    [
        ("p[1] * pow(t, -p[2])", lambda p: p[0] * TIMES ** (1 - p[1]) / (1 - p[1])),
        ("p[1] * max(t - p[2], 0)", lambda p: p[0] * (TIMES - p[1]) ** 2 / 2),
        ("p[1 + step(t - 1)]", lambda p: p[0] * TIMES.clip(0, 1) + p[1] * (TIMES - 1).clip(0)),
        ("p[2] * (1 - C[1]) * step(1 - t)", lambda p: -np.expm1(-p[1] * TIMES.clip(0, 1))),
        ("integral(F(x), 0, t, 1.0E-8)  F(x) <- p[1] * x", lambda p: p[0] * TIMES**3 / 6),
        ("solution(F(x), -9, 9, 1.0E-8)  F(x) <- x + p[2] * C[1] - p[1]",
         lambda p: -p[0] / p[1] * np.expm1(-p[1] * TIMES)),
    ],
)  # fmt: skip
def test_corners_doses_tables_and_inner_solvers(derivative, exact):
    check(one_equation(derivative), exact, [1.7, 0.3], at=TIMES)


def test_long_sums_and_tables_inside_the_equations():
    body = one_equation(
        """p[1 + trunc(t)] - inprod(loss[], w[])
           for (k in 1:40) { loss[k] <- p[k] * C[1] }"""
    )
    w = np.linspace(0, 0.02, 40)

    def exact(p):
        k, since = p @ w, (TIMES[:, None] - np.arange(41)).clip(0)
        return np.diff(np.exp(-k * since)) @ p / k

    check(body, exact, np.linspace(1, 2, 40), at=TIMES, w=w)


@pytest.mark.parametrize(
    ("function", "ends", "exact"),
    [
        ("exp(-p[1] * x)", "p[2], p[3]", lambda a, b, c: (np.exp(-a * b) - np.exp(-a * c)) / a),
        ("exp(-p[1] * x)", "p[3], p[2]", lambda a, b, c: (np.exp(-a * c) - np.exp(-a * b)) / a),
        ("pow(x, p[1] - 1)", "0, p[3]", lambda a, b, c: c**a / a),
        ("pow(x, p[1] - 1) * pow(1 - x, p[2] - 1)", "0, 1", lambda a, b, c: special.beta(a, b)),
        ("exp(-pow((x - p[3]) / p[1], 2))", "-1.0E4, 1.0E4", lambda a, b, c: a * np.sqrt(np.pi)),
        ("p[1] * step(x - 1)", "0, p[3]", lambda a, b, c: a * (c - 1)),
        ("abs(x - p[2])", "0, p[3]", lambda a, b, c: (b * b + (c - b) ** 2) / 2),
        ("integral(F(y), 0, x, 1.0E-8)  F(y) <- p[1] * x", "0, p[3]", lambda a, b, c: a * c**3 / 3),
    ],
)
def test_integrals(function, ends, exact):
    body = f"s <- integral(F(x), {ends}, 1.0E-7)  F(x) <- {function}"
    check(body, lambda p: exact(*p), [0.2, 0.6, 3])


def test_roots():
    body = """for (i in 1:3) {
                s[i] <- solution(F(x[i]), 0, p[4], 1.0E-6)
                F(x[i]) <- x[i] * exp(x[i]) - p[i]
              }"""
    check(body, lambda p: special.lambertw(p[:3]).real, [0.1, 3, 50, 10])
