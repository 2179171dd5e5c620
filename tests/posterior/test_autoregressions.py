"""Series of normal nodes in NUTS: which are whitened, their coordinates, and how well they mix."""

import numpy as np
import pytest
from posterior.coordinates import assert_density_in_coordinates
from sampling.chains import assert_alike, engine_for, joint_samples
from sampling.efficiency import efficiency
from scipy import special, stats

from bugs_cli.posterior.transforms import autoregressions

REST = """t ~ dlnorm(2, 4)  b ~ dnorm(0, 16)  y2 ~ dpois(exp(b) * t)
          for (i in 1:24) { y[i] ~ dpois(exp(x[i])) }"""
FIRST = "for (i in 1:3) { x[i] ~ dnorm(0, 1) }"
LATER = np.arange(3, 24)
# The statement for the later nodes, and their means and precisions.
SERIES = {
    "three lags": (
        "x[i] ~ dnorm(1 + x[i - 1] / 2 + b * (x[i - 2] - x[i - 3]), t * i)",
        lambda x, t, b: (1 + x[2:-1] / 2 + b * (x[1:-2] - x[:-3]), t * (LATER + 1)),
    ),
    "lags that coincide, and fill": (
        "x[i] ~ dnorm((x[i - 1] + x[trunc(i / 2) + 1] + b * x[1]) / 2, t)",
        lambda x, t, b: ((x[2:-1] + x[(LATER + 1) // 2] + b * x[0]) / 2, t),
    ),
    "undefined at 0": (
        "m[i] <- b * log(x[i - 1] * x[i - 1]) + sin(x[i - 2])  x[i] ~ dnorm(m[i], t)",
        lambda x, t, b: (b * np.log(x[2:-1] ** 2) + np.sin(x[1:-2]), t),
    ),
}


@pytest.fixture
def whitened(monkeypatch):
    """The sizes of the series that get whitened. Means need not be linear at any length."""
    sizes, kept = [], autoregressions.SeriesWhitening
    monkeypatch.setattr(autoregressions, "LONGEST_CHAIN", 0)
    monkeypatch.setattr(
        autoregressions, "SeriesWhitening", lambda *a: sizes.append(len(a[-1].order)) or kept(*a)
    )
    return sizes


@pytest.mark.parametrize("name", SERIES)
def test_the_tuned_coordinates_have_the_right_density_and_gradient(name, whitened):
    (text, moments), y = SERIES[name], np.random.default_rng(1).poisson(20, 24)

    def exact(values):
        x, (t, b) = values[:-2], values[-2:]
        mean, precision = moments(x, t, b)
        priors = stats.norm.logpdf(x[3:], mean, precision**-0.5).sum() - x[:3] @ x[:3] / 2
        priors += stats.lognorm.logpdf(t, 0.5, scale=np.exp(2)) - 8 * b * b
        return priors + stats.poisson.logpmf([*y, 7], [*np.exp(x), np.exp(b) * t]).sum()

    body = f"{FIRST} for (i in 4:24) {{ {text} }} {REST}"
    assert_density_in_coordinates(body, "xtb", exact, y=y, y2=7)
    assert whitened == [24]


@pytest.mark.parametrize(
    ("first", "later", "truth"),
    [
        ("dlnorm(0, 1)", "dlnorm(log(x[i - 1]) / 2, t)", lambda x, s: stats.lognorm(s, 0, x**0.5)),
        ("dlnorm(0, 1)", "dlnorm(log(1 + x[i - 1]), t)", lambda x, s: stats.lognorm(s, 0, 1 + x)),
        ("dexp(1)", "dlnorm(log(x[i - 1]), t)", lambda x, s: stats.lognorm(s, 0, x)),
        ("dexp(1)", "dt(x[i - 1], t, 4)", lambda x, s: stats.t(4, x, s)),
    ],
)
def test_series_of_other_families_have_the_right_density(first, later, truth, whitened):
    y, start = np.arange(12) % 4, stats.expon() if "dexp" in first else stats.lognorm(1)

    def exact(values):
        x, t = values[:-1], values[-1]
        priors = start.logpdf(x[0]) + truth(x[:-1], t**-0.5).logpdf(x[1:]).sum() - t / 9
        return priors + stats.binom.logpmf(y, 4, special.expit(x / 3)).sum()

    body = f"""x[1] ~ {first}  for (i in 2:12) {{ x[i] ~ {later} }}  t ~ dexp(1 / 9)
               for (i in 1:12) {{ y[i] ~ dbin(ilogit(x[i] / 3), 4) }}"""
    assert_density_in_coordinates(body, "xt", exact, y=y)
    assert whitened == [12 - ("dexp" in first)]


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("v[i] ~ dnorm(v[i - 1], 1)  x[i] ~ dnorm(x[i - 1] + v[i], t)", [46]),
        ("v[i] ~ dnorm(v[i - 1], 1)  x[i] ~ dnorm(x[i - 1], exp(v[i]))", [22, 24]),
        ("v[i] ~ dt(x[i - 1], 1, 4)  x[i] ~ dnorm((x[i - 1] + v[i]) / 2, t)", []),
        ("x[i] ~ dnorm(x[i - 1], 1 / (1 + pow(x[i - 1], 2)))", []),
        ("v[i] ~ dbern(0.1)  x[i] ~ dnorm(x[i - 1] + v[i], t)", []),
    ],
    ids=["a slope", "a volatility", "feedback", "its own precision", "a class"],
)
def test_a_series_is_whitened_if_all_else_that_it_reads_comes_first(text, sizes, whitened):
    body = f"{FIRST} v[3] ~ dnorm(0, 1) for (i in 4:24) {{ {text} }} {REST}"
    engine_for(body, "nuts", y=np.ones(24), y2=7)
    assert sorted(whitened) == sizes


def test_the_gaps_in_an_observed_series_are_whitened(whitened):
    x = np.where(np.arange(25) % 12, np.nan, 1.0)
    body = "for (i in 2:25) { x[i] ~ dnorm(b * x[i - 1], t) }  b ~ dunif(0, 1)  t ~ dexp(1)"
    engine_for(body, x=x)
    assert whitened == [22]


def test_a_series_beside_another_sampler_keeps_the_joint_distribution(whitened):
    body = """x[1] ~ dunif(-1, 1)  r ~ dunif(-0.5, 1)  t ~ dgamma(4, 1)
              z ~ dbern(0.5)  y2 ~ dnorm(z + x[6], 1)
              for (i in 2:11) { x[i] ~ dnorm(r * x[i - 1], t) }
              y ~ dbin(ilogit(x[11] + x[3]), 3)"""
    _, chain, forward = joint_samples(body, "auto")
    assert whitened == [10]
    assert_alike(chain, forward)


@pytest.mark.parametrize(
    "step",
    [
        "dnorm(2 * x[i - 1] - x[i - 2], t)",
        "dnorm(x[i - 1] + 0.2 * (1 - exp(x[i - 1]) / 5), t)",
        "dt(x[i - 1], t, 4)",
    ],
)
def test_the_scale_of_a_long_series_mixes_well(step):
    body = f"""for (i in 1:2) {{ x[i] ~ dnorm(0, 0.1) }}  s ~ dunif(0, 2)  t <- pow(s, -2)
               for (i in 3:300) {{ x[i] ~ {step} }}
               for (i in 1:300) {{ y[i] ~ dpois(exp(x[i])) }}"""
    y = np.random.default_rng(1).poisson(5 * np.exp(np.sin(np.arange(300) / 20) / 3))
    assert efficiency(body, "s", count=600, y=y).per_gradient > 0.02


def test_a_factor_that_does_not_move_leaves_the_gradient_alone(whitened):
    y = np.arange(24) % 4

    def exact(x):
        steps = x[3:] - np.convolve(x, np.full(3, 0.3), "valid")[:-1]
        return -x[:3] @ x[:3] / 2 - 2 * steps @ steps + stats.poisson.logpmf(y, np.exp(x)).sum()

    body = f"""{FIRST} for (i in 4:24) {{ x[i] ~ dnorm(0.3 * (x[i - 1] + x[i - 2] + x[i - 3]), 4) }}
               for (i in 1:24) {{ y[i] ~ dpois(exp(x[i])) }}"""
    assert_density_in_coordinates(body, "x", exact, y=y)
    assert whitened == [24]
