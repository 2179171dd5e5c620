"""The evidence and the approximations, in other units and from other origins."""

import numpy as np
import pytest
from evidence_checks import agrees, evidence, model_of
from scipy import stats

from bugs_cli.api.tasks.approx import approximate

NOISE = np.random.default_rng(5).normal(size=12).round(2)
MOVES = [(1e11, 1), (0, 1e-15), (0, 1e15)]
LOCATED = """for (i in 1:12) { y[i] ~ %s }
    m ~ dnorm(origin, 0.25 / (unit * unit))  sigma ~ dunif(0, 5 * unit)  tau <- pow(sigma, -2)
    z <- (m - origin) / unit"""


def test_the_evidence_for_a_positive_location_far_from_zero():
    body = "for (i in 1:12) { y[i] ~ dnorm(m, 1) }\n m ~ dnorm(1.0E10, 1) T(0,)"
    truth = stats.multivariate_normal(cov=np.eye(12) + 1).logpdf(NOISE)
    agrees(evidence(model_of(body, y=1e10 + NOISE)), truth)


@pytest.mark.parametrize("likelihood", ["dnorm(m, tau)", "dt(m, tau, 4)"])
def test_a_shift_and_scale_of_the_data_changes_no_approximation(likelihood):
    def figures(origin, unit):
        model = model_of(LOCATED % likelihood, y=origin + unit * NOISE, origin=origin, unit=unit)
        result = approximate(model, "laplace", ["z"])
        z = result.nodes["z"]
        return z["mean"], z["sd"], result.found.figures["log_evidence"] + 12 * np.log(unit)

    usual = figures(0, 1)
    for move in MOVES:
        assert figures(*move) == pytest.approx(usual, abs=2e-3)


@pytest.mark.parametrize("degree", [2, 3])
def test_the_mode_of_a_polynomial_in_calendar_years(degree):
    body = f"""for (i in 1:12) {{ y[i] ~ dnorm(inprod(b[], x[i,]), 1) }}
        for (k in 1:{degree + 1}) {{ b[k] ~ dflat() }}"""
    years = np.arange(1990.0, 2026, 3)
    model = model_of(body, y=NOISE, x=years[:, None] ** np.arange(degree + 1))
    leading = approximate(model, "mode", ["b"]).nodes[f"b[{degree + 1}]"]
    fit, covariance = np.polyfit(years - 2008, NOISE, degree, cov="unscaled")
    assert (leading["mean"], leading["sd"]) == pytest.approx(
        (fit[0], covariance[0, 0] ** 0.5), 1e-3
    )
