"""What a solver could step over, miss or give up on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, linalg, special
from small_graphs import State, build, constant, refusal

TIMES = np.array([12.0, 36, 72, 168])
ROOT_2PI = np.sqrt(2 * np.pi)


def solved(derivative, start=0.0, times=TIMES, rest="", **data):
    """One equation, from the time 0."""
    body = f"s[1:{len(times)}, 1:1] <- ode(c0[], at[], D(C[1:1], t), 0, 1.0E-6)"
    graph = build(f"{body}  D(C[1], t) <- {derivative}  {rest}", c0=[start], at=times, **data)
    return np.ravel(constant(graph, "s"))


def infused(starts, length, rate, k=0.02):
    """The amount at TIMES, after infusions into one compartment."""
    since = TIMES[:, None] - np.asarray(starts, float)
    during = np.clip(since, 0, length)
    return (rate / k * -np.expm1(-k * during) * np.exp(-k * (since - during).clip(0))).sum(1)


@pytest.mark.parametrize(
    ("dosing", "starts"),
    [
        ("step(t - 25) * step(25.01 - t)", [25]),
        ("step(t - 25) - step(t - 25.01)", [25]),
        ("ifelse(t > 25 && t <= 25.01, 1, 0)", [25]),
        ("step(0.005 - abs(t - 25.005))", [25]),
        ("step((t - 25) * (25.01 - t))", [25]),
        ("step(50.01 * t - t * t - 625.25)", [25]),
        ("equals(trunc(100 * t), 2500)", [25]),
        ("step(0.01 - (t - 24 * trunc(t / 24)))", np.arange(0, 168, 24)),
        ("step(0.005 - abs(t - 0.005 - 7 * round(t / 7)))", np.arange(0, 168, 7)),
        ("step(cos((t - 5.005) * 0.5) - cos(0.0025))", 5 + 4 * np.pi * np.arange(13)),
        ("sum(step(t - given[]) * step(given[] + 0.01 - t))", np.linspace(1, 150, 40)),
        ("on[1 + sum(step(t - given[]) + step(t - given[] - 0.01))]", [3, 50, 77]),
    ],
)
def test_no_short_infusion_is_stepped_over(dosing, starts):
    found = solved(f"1000 * ({dosing}) - 0.02 * C[1]", given=starts, on=[0, 1, 0, 1, 0, 1, 0])
    assert_allclose(found, infused(starts, 0.01, 1000), rtol=1e-5)


@pytest.mark.parametrize("native", [True, False])
def test_the_times_of_doses_may_be_unknown_and_differ_by_subject(native):
    graph = build(
        """for (i in 1:2) {
             s[i, 1:4, 1:1] <- ode(c0[], at[], D(C[i, 1:1], t), 0, 1.0E-4)
             for (j in 1:2) { rate[i, j] <- step(t - lag[i] * j) * step(lag[i] * j + 0.1 - t) }
             D(C[i, 1], t) <- sum(rate[i, ]) - 0.02 * C[i, 1]
             lag[i] ~ dunif(0, 100)
           }""",
        c0=[0],
        at=TIMES,
    )
    found = State(graph, native, lag=[7, 41.3])["s"][..., 0]
    assert_allclose(found, [infused([7, 14], 0.1, 1), infused([41.3, 82.6], 0.1, 1)], rtol=1e-5)


@pytest.mark.parametrize(
    ("pulse", "area"),
    [
        ("max(0, 1 - 100 * abs(t - 25))", 0.01),
        ("interp.lin(t, c(0, 25, 25.01, 25.02, 200), c(0, 0, 1, 0, 0))", 0.01),
        ("exp(-0.5 * pow((t - 25) / 0.003, 2))", 0.003 * ROOT_2PI),
        ("ilogit(2000 * (t - 25)) - ilogit(2000 * (t - 25.02))", 0.02),
        ("exp(1.0E6 * (log(t / 25) + 1 - t / 25))", 0.025 * ROOT_2PI),
        ("exp(-1000 * t) - exp(-2000 * t)", 0.0005),
        ("step(t - 25) * exp(-500 * abs(t - 25))", 0.002),
    ],
)
def test_no_pulse_is_stepped_over(pulse, area):
    assert solved(pulse, times=[168.0]) == pytest.approx(area, rel=1e-5)
    found = constant(build(f"a <- integral(F(t), 0, 168, 1.0E-6)  F(t) <- {pulse}"), "a")
    assert found == pytest.approx(area, rel=1e-6)


def test_a_low_pulse_on_a_steep_baseline():
    found = solved("5 + exp(-0.5 * pow((t - 25) / 0.02, 2))", times=[168.0])
    assert found - 840 == pytest.approx(0.02 * ROOT_2PI, rel=1e-3)


@pytest.mark.parametrize("clock", ["t", "C[2]"])
@pytest.mark.parametrize(
    ("pulse", "area"),
    [
        ("exp(-x * x)", np.sqrt(np.pi)),
        ("ilogit(x) - ilogit(x - 5)", 5),
        ("exp(x - exp(x))", 1),
        ("exp(400 * (cos(w * x / 20) - 1) / (w * w))", ROOT_2PI),
        ("pow(cos(w * x / 80), 6400 / (w * w))", ROOT_2PI),
        ("1 / (1 + pow(x, 6))", 2 * np.pi / 3),
        ("pow(1 + x * x, -3)", 3 * np.pi / 8),
    ],
)
def test_a_smooth_pulse_on_a_baseline_is_found_wherever_it_is(clock, pulse, area):
    graph = build(
        f"""s[1:2] <- ode(c(0, 0), 100, D(C[1:2], t), 0, 1.0E-6)
            D(C[1], t) <- 5 + {pulse}  D(C[2], t) <- 1
            x <- ({clock} - m) / w  m ~ dnorm(0, 1)  w ~ dexp(1)"""
    )
    rng, state = np.random.default_rng(4), State(graph, m=50, w=1)
    for m, w in zip(rng.uniform(30, 70, 30), 10 ** rng.uniform(-2, -0.5, 30), strict=True):
        state.memory[[graph.variables["m"].offset, graph.variables["w"].offset]] = m, w
        assert state.update()["s"][0] - 500 == pytest.approx(area * w, rel=0.01)


def test_switches_of_the_state():
    graph = build(
        """s[1:1, 1:2] <- ode(c(0, 0), 100, D(C[1:2], t), 0, 1.0E-6)
           D(C[1], t) <- 2
           D(C[2], t) <- 100 * step(C[1] - 61) * step(61.02 - C[1])"""
    )
    assert_allclose(constant(graph, "s"), [[200, 1]], rtol=1e-6)
    assert_allclose(solved("-step(C[1])", start=20.0), [8, 0, 0, 0], atol=1e-7)
    assert_allclose(solved("-max(C[1] - 1, 0)", start=2.0), 1 + np.exp(-TIMES), rtol=1e-7)


def test_bounds_that_never_settle_cost_no_accuracy():
    assert_allclose(solved("step(t * t - 2 * t + 1.0000001)"), TIMES, rtol=1e-7)
    assert_allclose(solved("max(2 * t, t + t)"), TIMES**2, rtol=1e-7)
    close = "1.0E6 * (exp(-t) - exp(-1.000001 * t))"
    assert solved(close)[-1] == pytest.approx(1 / 1.000001, rel=1e-6)
    area = constant(build(f"a <- integral(F(t), 0, 168, 1.0E-6)  F(t) <- {close}"), "a")
    assert area == pytest.approx(1 / 1.000001, rel=1e-6)


def test_going_back_in_time_over_a_dose():
    found = solved("step(t + 25.01) * step(-25 - t)", times=[-100.0, 3])
    assert_allclose(found, [-0.01, 0], atol=1e-9)


@pytest.mark.parametrize("k", [1e2, 1e4, 1e9, 1e20])
def test_stiff_equations(k):
    exact = (k * k * np.cos(TIMES) + k * np.sin(TIMES)) / (k * k + 1)
    assert_allclose(solved("k * (cos(t) - C[1])", k=k), exact, rtol=1e-5)


def test_a_stiff_system_agrees_with_scipy():
    graph = build(
        """s[1:3, 1:3] <- ode(c(1, 0, 0), c(1, 1000, 1.0E6), D(C[1:3], t), 0, 1.0E-6)
           D(C[1], t) <- 2.0E4 * C[2] * C[3] - 0.05 * C[1]
           D(C[2], t) <- 0.05 * C[1] - 2.0E4 * C[2] * C[3] - 1.0E7 * C[2] * C[2]
           D(C[3], t) <- 1.0E7 * C[2] * C[2]"""
    )

    def derivatives(c, _):
        back, on = 2e4 * c[1] * c[2] - 0.05 * c[0], 1e7 * c[1] ** 2
        return back, -back - on, on

    exact = integrate.odeint(
        derivatives, [1, 0, 0], [0, 1, 1e3, 1e6], rtol=1e-11, atol=1e-16, mxstep=50_000
    )
    assert_allclose(constant(graph, "s"), exact[1:], rtol=1e-5)


def test_random_compartments_with_rates_of_every_size():
    graph = build(
        """s[1:4, 1:3] <- ode(c(1, 0, 0), at[], D(C[1:3], t), 0, 1.0E-6)
           for (i in 1:3) {
             D(C[i], t) <- inprod(A[i, ], C[])
             for (j in 1:3) { A[i, j] ~ dnorm(0, 1) }
           }""",
        at=TIMES,
    )
    rng, state = np.random.default_rng(5), State(graph, A=0)
    for _ in range(40):
        flows = 10 ** rng.uniform(-4, 6, (3, 3)) * (rng.random((3, 3)) < 0.7) * (1 - np.eye(3))
        rates = flows - np.diag(flows.sum(0) + 10 ** rng.uniform(-4, -1, 3))
        state.memory[graph.variables["A"].cells] = rates
        exact = [linalg.expm(rates * t)[:, 0] for t in TIMES]
        assert_allclose(state.update()["s"], exact, rtol=1e-4, atol=1e-11)


def test_derivatives_that_are_singular_or_run_out():
    assert_allclose(solved("0.3 * pow(t, -0.7)"), TIMES**0.3, rtol=1e-6)
    assert_allclose(solved("sqrt(max(t - 24, 0))"), (TIMES - 24).clip(0) ** 1.5 / 1.5, rtol=1e-6)
    assert_allclose(solved("-sqrt(C[1])", start=100.0), [16, 0, 0, 0], atol=1e-6)
    assert np.isnan(solved("log(C[1])", start=0.5)).all()


@pytest.mark.parametrize(
    ("function", "lower", "upper", "exact"),
    [
        ("exp(-x)", 0, 1e6, 1),
        ("exp(-x)", 0, 1e300, 1),
        ("exp(-0.5 * pow(x - 77.7, 2))", -1e9, 1e9, ROOT_2PI),
        ("exp(-x * x / 2) + exp(-pow(x - 5000, 2) / 2)", -1e4, 1e4, 2 * ROOT_2PI),
        ("0.001 + 0.001 * exp(-pow(x - 321, 2) / 2)", 0, 1e4, 10 + 0.001 * ROOT_2PI),
        ("1 / (1 + pow(x - 3, 2))", -1e12, 1e12, np.pi),
        ("exp(600 * x - x * x - 90000)", 0, 1e4, np.sqrt(np.pi)),
        ("exp(-x) - exp(-(x + x) / 2)", 0, 10, 0),
        ("pow(x, 20) * exp(-x)", 0, 1e7, special.gamma(21)),
        ("dlnorm(x, -3, 4)", 0, 1e8, 1),
        ("dgamma(x, 0.05, 2)", 0, 1e6, 1),
        ("dweib(x, 0.5, 2)", 0, 1e6, 1),
        ("dt(x, 40, 100, 5)", -1e6, 1e6, 1),
        ("1 - pgamma(x, 3, 2)", 0, 1e6, 1.5),
        ("phi(x - 3) * phi(3 - x)", -1e6, 1e6, 1 / np.sqrt(np.pi)),
        ("pow(x, -0.8) * pow(1 - x, -0.9)", 0, 1, special.beta(0.2, 0.1)),
        ("1 / sqrt(1 - x * x)", -1, 1, np.pi),
        ("log(abs(x - 0.3))", 0, 1, 0.3 * np.log(0.3) + 0.7 * np.log(0.7) - 1),
        ("sin(x) / x", -1, 2, special.sici(1)[0] + special.sici(2)[0]),
        ("exp(-1 / x) / (x * x)", 0, 1e9, 1),
        ("step(x - 700) * step(700.001 - x)", 0, 1e6, 0.001),
        ("trunc(x)", 0, 500, 124750),
        ("0 * x", 0, 1, 0),
        ("x", 1, 1 + 2**-50, 2**-50),
    ],
)
def test_no_mass_is_missed(function, lower, upper, exact):
    graph = build(f"a <- integral(F(x), l, u, 1.0E-6)  F(x) <- {function}", l=lower, u=upper)
    assert constant(graph, "a") == pytest.approx(exact, rel=1e-6, abs=0)


def test_a_peak_is_found_wherever_it_is():
    graph = build(
        """a <- integral(F(x), -1.0E5, 1.0E5, 1.0E-6)
           F(x) <- exp(-0.5 * tau * (x - m) * (x - m))
           m ~ dnorm(0, 1)  tau ~ dexp(1)"""
    )
    rng, state = np.random.default_rng(3), State(graph, m=0, tau=1)
    for m, tau in zip(rng.uniform(-9e4, 9e4, 100), 10 ** rng.uniform(-6, 8, 100), strict=True):
        state.memory[[graph.variables["m"].offset, graph.variables["tau"].offset]] = m, tau
        assert state.update()["a"] == pytest.approx(ROOT_2PI / np.sqrt(tau), rel=1e-6)


def test_a_peak_behind_an_inner_integral():
    graph = build(
        """a <- integral(F(x), -1.0E4, 1.0E4, 1.0E-6)
           F(x) <- integral(F(y), 0, 1, 1.0E-6)
           F(y) <- 2 * y * exp(-0.5 * pow(x - 1111, 2))"""
    )
    assert constant(graph, "a") == pytest.approx(ROOT_2PI, rel=1e-6)


def test_a_root_of_a_function_that_is_undefined_at_an_end():
    graph = build("a <- solution(F(x), 0, 5, 1.0E-6)  F(x) <- x * log(x) / x - 1")
    assert constant(graph, "a") == pytest.approx(np.e)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("a <- integral(F(x), 0, 1, 1.0E-6)  F(x) <- sin(1.0E7 * x)", "pieces"),
        ("a <- integral(F(x), 0, 1.0E5, 1.0E-6)  F(x) <- trunc(x)", "pieces"),
        ("a <- integral(F(x), 0, 1, 1.0E-6)  F(x) <- pow(abs(x - 0.3), -0.9)", "near 0.3"),
        ("a <- integral(F(x), 0, 1.0E6, 0.1)  F(x) <- exp(x * (6.0E5 - x) - 9.0E10)", "pieces"),
        ("a <- integral(F(x), 0, 1 / 0, 1.0E-6)  F(x) <- exp(-x)", "infinite"),
        ("a <- solution(F(x), 0, 1, 1.0E-6)  F(x) <- 1 / (x - 0.3)", "pole at 0.3"),
        ("a <- solution(F(x), -3, 3, 1.0E-6)  F(x) <- x * x - 2", "a root on each side"),
        ("a <- solution(F(x), -3, 3, 1.0E-6)  F(x) <- log(x)", "undefined in part"),
        ("a <- ode(0, 1, D(C[1:1], t), 0, 1.0E-6)  D(C[1], t) <- 1 / t", "singular"),
        ("a <- ode(0, 1, D(C[1:1], t), 0, 1.0E-6)  D(C[1], t) <- cos(1.0E8 * t)", "steps"),
    ],
)
def test_giving_up_is_an_error(body, words):
    notice = refusal(body)
    assert "cannot compute a" in notice.message and words in notice.message
    assert notice.span.line == 1
