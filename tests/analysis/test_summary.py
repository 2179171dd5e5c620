import math

import numpy as np
import pytest
from given_traces import trace
from scipy import signal, stats

from bugs_cli.analysis import diagnostics
from bugs_cli.analysis.convergence import convergence_warnings
from bugs_cli.analysis.summary import drifts, summarise


def figures(values):
    return summarise([trace("x", values)])["x"]


def autoregression(correlation, shape, seed=1):
    noise = np.random.default_rng(seed).normal(size=shape)
    return signal.lfilter([1], [1, -correlation], noise, axis=1)


def slow_ess(halves):
    """The definition, a lag at a time."""
    chains, length = halves.shape
    centred = halves - halves.mean(1, keepdims=True)
    within = halves.var(1, ddof=1).mean()
    total = within * (length - 1) / length + halves.mean(1).var(ddof=1)

    def correlation(lag):
        covariance = (centred[:, lag:] * centred[:, : length - lag]).sum() / halves.size
        return 1 - (within - covariance) / total if lag else 1

    time, previous, lag = -1, math.inf, 0
    while lag < length - 5 and (pair := correlation(lag) + correlation(lag + 1)) > 0:
        previous = min(previous, pair)
        time += 2 * previous
        lag += 2
    return chains * length / max(time + max(correlation(lag), 0), 1 / math.log10(halves.size))


def test_moments_and_quantiles_are_numpys():
    values = np.random.default_rng(0).gamma(2, size=(3, 101))
    row = figures(values)
    assert row["mean"] == pytest.approx(values.mean())
    assert row["sd"] == pytest.approx(values.std(ddof=1))
    quantiles = [row["q2.5"], row["median"], row["q97.5"]]
    assert quantiles == pytest.approx(np.quantile(values, [0.025, 0.5, 0.975]))


@pytest.mark.parametrize("tied", [False, True])
def test_normal_scores_are_scipys(tied):
    values = np.random.default_rng(0).normal(size=(2, 3, 50)).round(0 if tied else 15)
    ranks = stats.rankdata(values.reshape(2, -1), axis=1).reshape(values.shape)
    expected = stats.norm.ppf((ranks - 3 / 8) / (150 + 1 / 4))
    np.testing.assert_allclose(diagnostics.normal_scores(values), expected, atol=1e-6)


@pytest.mark.parametrize("correlation", [-0.7, 0, 0.6, 0.999])
@pytest.mark.parametrize("length", [3, 6, 7, 64, 301])
def test_ess_follows_its_definition(correlation, length):
    halves = autoregression(correlation, (4, length))
    assert diagnostics.effective_size(halves[None])[0] == pytest.approx(slow_ess(halves))


@pytest.mark.parametrize("correlation", [-0.3, 0, 0.8])
def test_ess_of_an_autoregression_is_near_the_theory(correlation):
    rows = summarise([trace("x", autoregression(correlation, (2, 5000, 40)))]).values()
    sizes = np.array([row["ess_bulk"] for row in rows])
    theory = 10_000 * (1 - correlation) / (1 + correlation)
    # The initial sequence is known to err a little on the low side.
    assert abs(sizes.mean() - theory) < 4 * stats.sem(sizes) + 0.03 * theory


def test_the_monte_carlo_error_is_the_spread_of_the_means():
    rows = summarise([trace("x", autoregression(0.7, (1, 2000, 400)))]).values()
    scores = np.array([row["mean"] / row["mcse"] for row in rows])
    assert abs(scores.std() - 1) < 4 / math.sqrt(2 * 400)


def test_rhat_sees_a_shift_a_drift_and_a_difference_in_scale():
    noise = np.random.default_rng(2).normal(size=(2, 2000))
    assert figures(noise)["rhat"] < 1.01
    assert figures(noise + np.array([[0], [1]]))["rhat"] > 1.1
    assert figures(noise[:1] + np.linspace(0, 3, 2000))["rhat"] > 1.1
    assert figures(noise * np.array([[1], [4]]))["rhat"] > 1.1


def test_a_constant_is_exact_and_has_no_diagnostics():
    row = figures(np.full((2, 30), 0.1))
    assert (row["mean"], row["sd"], row["q97.5"]) == (0.1, 0, 0.1)
    assert all(math.isnan(row[key]) for key in ("mcse", "ess_bulk", "ess_tail", "rhat"))


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_extreme_scales_change_nothing_else(scale):
    values = autoregression(0.5, (1, 200))
    assert figures(values * scale)["sd"] / scale == pytest.approx(figures(values)["sd"])
    assert figures(values * scale)["mcse"] / scale == pytest.approx(figures(values)["mcse"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[1], [1, 2, 3], [*range(20), math.inf], [*range(20), math.nan]])
def test_too_few_or_infinite_draws_leave_the_diagnostics_undefined(values):
    assert math.isnan(figures([values])["rhat"])


def test_a_binary_node_has_every_figure():
    row = figures(np.random.default_rng(3).random((2, 500)) < 0.3)
    assert all(map(math.isfinite, row.values()))


def test_drift_is_found_only_where_there_is_one():
    values = np.random.default_rng(4).normal(size=(1, 2000, 2))
    values[0, :500, 1] += 1
    steady, drifting = drifts([trace("x", values)])
    assert abs(steady.z) < 4 < drifting.z


def test_warnings_name_the_worst_nodes_and_leave_sound_draws_alone():
    values = np.random.default_rng(5).normal(size=(2, 1000, 30))
    assert convergence_warnings(summarise([trace("x", values)]), 2) == []
    values[0, :, 6] += 2
    unmixed, diverged = convergence_warnings(summarise([trace("x", values)]), 2, 12)
    assert "R-hat" in unmixed.message and "x[7]" in unmixed.message
    assert "times as many" not in unmixed.hint and "centre" not in unmixed.hint
    assert diverged.message.startswith("12 ")


def test_a_summary_shared_among_threads_keeps_each_node_with_its_draws():
    values = autoregression(0.5, (2, 5000, 60)) + np.arange(60)
    summary = summarise([trace("x", values), trace("empty", values[:, :, 0]).window(first=9999)])
    assert [round(row["mean"]) for row in summary.values()] == list(range(60))
    assert summary["x[42]"] == pytest.approx(figures(values[:, :, 41]))
