"""What the warm-up learns of the data below a field or a series."""

import numpy as np
import pytest
from posterior.coordinates import assert_density_in_coordinates
from sampling.chains import engine_for, start
from scipy import stats

from bugs_cli.posterior.transforms.likelihood import Likelihood

WALKS = {
    "series": "x[1] ~ dnorm(0, 1)  for (i in 2:12) { x[i] ~ dnorm(x[i - 1], t) }",
    "field": "for (i in 1:12) { times[i] <- i }  x[1:12] ~ drw1(t, times[])",
}
DATA = "for (i in 1:12) { y[i] ~ dnorm(x[i], i * g) }"
Y = np.random.default_rng(1).normal(size=12)


def _learnt(monkeypatch, body):
    found, tune = [], Likelihood.tune
    monkeypatch.setattr(Likelihood, "tune", lambda *args: found.append(tune(*args)) or found[-1])
    start(engine_for(body, "nuts", y=Y)).advance(20)
    return np.sort(found[-1], axis=None)


@pytest.mark.parametrize("walk", WALKS)
def test_information_is_learnt_per_unit_of_gain_under_a_stiff_prior(walk, monkeypatch):
    body = f"{WALKS[walk]}  {DATA}  t ~ dlnorm(15, 1)  s ~ dunif(0.1, 9)  g <- pow(s, -2)"
    assert _learnt(monkeypatch, body) == pytest.approx(np.arange(1, 13), rel=1e-3)


def test_a_precision_that_reads_the_effects_is_no_gain(monkeypatch):
    body = f"{WALKS['series']}  {DATA}  t ~ dlnorm(5, 1)  g ~ dlnorm(x[12] / 1000 + 1, 1.0E8)"
    assert _learnt(monkeypatch, body)[:6] == pytest.approx(np.e * np.arange(1, 7), rel=0.05)


@pytest.mark.parametrize("walk", WALKS)
def test_coordinates_with_a_gain_have_the_right_density(walk):
    def exact(values):
        x, (t, g) = values[:-2], values[-2:]
        prior = stats.norm.logpdf(np.diff(x), 0, t**-0.5).sum() - (walk == "series") * x[0] ** 2 / 2
        return prior - t - g + stats.norm.logpdf(Y, x, (g * np.arange(1, 13)) ** -0.5).sum()

    body = f"{WALKS[walk]}  {DATA}  t ~ dexp(1)  g ~ dexp(1)"
    assert_density_in_coordinates(body, "xtg", exact, y=Y)
