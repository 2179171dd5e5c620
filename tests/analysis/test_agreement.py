import numpy as np
import pytest
from scipy.signal import lfilter

from bugs_cli.analysis.agreement import FALSE_ALARMS, p_values

NODES = 2000
SHAPES = {
    "normal": lambda z: z,
    "skewed": lambda z: np.exp(3 * z),
    "heavy": lambda z: 1 / z,
    "rare": lambda z: (z > 2.5).astype(float),
}


def chains(rng, length, correlation=0.0, nodes=NODES):
    """Stationary autoregressions with a standard normal margin."""
    noise = rng.normal(size=(2, length, nodes))
    noise[:, 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], noise, axis=1)


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize(("lengths", "correlation"), [((200, 20), 0), ((100, 200), 0.9)])
def test_draws_of_one_distribution_seldom_differ(shape, lengths, correlation):
    rng = np.random.default_rng(1)
    found = p_values(*(shape(chains(rng, length, correlation)) for length in lengths))
    expected = 0.01 * NODES
    assert (found < 0.01).sum() < expected + 3 * np.sqrt(expected)
    assert found.min() > FALSE_ALARMS / NODES


@pytest.mark.parametrize(
    "fault", [lambda z: z + 0.4, lambda z: 1.4 * z, np.abs, np.zeros_like, lambda z: z + 1e6]
)
def test_another_mean_spread_or_shape_is_found(fault):
    rng = np.random.default_rng(2)
    old, new = (chains(rng, 1000, 0.3, nodes=20) for _ in range(2))
    assert p_values(fault(old), new).max() < FALSE_ALARMS


@pytest.mark.parametrize("places", [(6, 6), (1, 12)], ids=["together", "apart"])
def test_chains_that_were_stuck_are_found_although_they_have_few_effective_draws(places):
    rng = np.random.default_rng(3)
    old = np.reshape(places, (2, 1, 1)) + 0.1 * chains(rng, 1000, 0.999, nodes=20)
    assert p_values(old, chains(rng, 1000, nodes=20)).max() < FALSE_ALARMS


def test_constants_differ_only_by_more_than_rounding():
    old = np.tile([0.3, 0.3, np.inf, np.nan, 0.0], (2, 30, 1))
    new = np.tile([0.1 * 3, 0.4, np.inf, np.nan, 0.0], (2, 50, 1))
    assert p_values(old, new).tolist() == [1, 0, 1, 1, 1]
