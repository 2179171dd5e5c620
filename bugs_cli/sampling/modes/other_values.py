"""States in which a lone discrete node has another value, and the rest make up for the change.

An intercept may absorb such a change. A run from a random start then seldom keeps the other value,
because the node is updated before the intercept has had time to follow.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bugs_cli.sampling.modes.close_fit import CloseFit
from bugs_cli.sampling.modes.dispersal import Dispersal
from bugs_cli.sampling.modes.landscape import Landscape

_MOST_NODES, _REACH, _MOST_TRIED = 12, 12, 12
_PASSES = 4
_VALLEY, _WORST_FIT = 4.0, 15.0  # in log density
_STEPS = np.outer(np.arange(1, _REACH + 1), [1, -1]).ravel()


def _beyond_a_valley(
    landscape: Landscape, state: np.ndarray, floor: float
) -> list[tuple[float, int, float]]:
    """The distance, the place and the value of each change that the samplers would seldom make."""
    found = []
    for place in np.flatnonzero(landscape.lone & ~landscape.constrained)[:_MOST_NODES]:
        values = state[place] + _STEPS
        values = values[landscape.holds(values, place)]
        values = values[landscape.profile(state, place, values) < floor]
        found += [(abs(value - state[place]), place, value) for value in values]
    return sorted(found)


def other_values(
    dispersal: Dispersal, close_fit: CloseFit, state: np.ndarray, tried: set[tuple[int, float]]
) -> Iterator[np.ndarray]:
    """The nearest first. `tried` keeps the places and values, so that none is tried twice."""
    landscape = dispersal.landscape
    if not landscape.lone.any():
        return
    here = landscape.log_density(state)
    for _, place, value in _beyond_a_valley(landscape, state, here - _VALLEY):
        if (place, value) not in tried and len(tried) < _MOST_TRIED:
            tried.add((place, value))
            other = state.copy()
            other[place] = value
            other = close_fit.with_means_fitted(dispersal, other, close_fit.scales, _PASSES)
            if landscape.log_density(other) > here - _WORST_FIT - landscape.size**0.5:
                yield other
