"""The errors of an average over models, against the scatter of the average over many seeds."""

import numpy as np
import pytest
from scipy.signal import lfilter

from bugs_cli.files.draws.traces import Nodes, Trace
from bugs_cli.inference.compare.averaging import average

COPIES = 150  # each node is a repetition of the whole experiment
NODES = Nodes(
    "a",
    (COPIES,),
    [f"a[{n + 1}]" for n in range(COPIES)],
    np.arange(1, COPIES + 1)[:, None],
    np.zeros(COPIES, bool),
    np.arange(COPIES),
)


def chains(seed, first=0, last=600, count=2):
    """Standard normal draws with an autocorrelation of a half."""
    noise = np.random.default_rng(seed).normal(size=(2, 1300, COPIES))
    values = lfilter([np.sqrt(0.75)], [1, -0.5], noise, axis=1)[:count, 100:]
    return Trace(NODES, values[:, first:last], range(first + 1, last + 1))


def figures(traces, weights, errors=(0, 0)):
    rows = average([[trace] for trace in traces], np.array(weights), errors).values()
    return {name: np.array([row[name] for row in rows]) for name in next(iter(rows))}


@pytest.mark.parametrize(
    "other",
    [
        {"seed": 1},
        {"seed": 2},
        {"seed": 1, "last": 1200},
        {"seed": 1, "first": 150, "last": 750},
        {"seed": 1, "first": 900, "last": 1200},
        {"seed": 1, "count": 1},
    ],
)
def test_the_error_is_the_scatter_of_the_average_whatever_the_draws_share(other):
    found = figures([chains(1), chains(**other)], [0.6, 0.4])
    scatter, tolerance = found["mean"].std(), 3.5 / np.sqrt(2 * COPIES)
    assert found["mcse"].mean() == pytest.approx(scatter, rel=tolerance)
    assert found["ess_bulk"].mean() ** -0.5 == pytest.approx(scatter, rel=tolerance)


def test_copies_of_one_run_are_worth_one_run():
    one, two = figures([chains(1)], [1.0], [0]), figures([chains(1)] * 2, [0.5, 0.5])
    for name in ("mcse", "ess_bulk", "ess_tail"):
        assert two[name] == pytest.approx(one[name])


def test_uncertain_weights_limit_the_effective_size():
    held = [chains(1)._replace(values=np.full((2, 600, COPIES), value)) for value in (0.1, 1.1)]
    found = figures(
        [chains(1)._replace(values=chains(1).values / 1000), held[1]], [0.5] * 2, [0.2, 0]
    )
    assert found["mcse"] == pytest.approx(0.2 * 0.25 * 1.1, rel=0.01)
    assert found["ess_bulk"] == pytest.approx(100, rel=0.1)
    same = figures([held[0]] * 2, [0.3, 0.7], [0.2, 0.2])
    assert (same["mean"][0], same["sd"][0], same["mcse"][0]) == (0.1, 0, 0)
