"""States from which another mode may be reached: mirror images, and peaks along single axes."""

from __future__ import annotations

from itertools import islice

import numpy as np

from bugs_cli.jit.digraph import Digraph
from bugs_cli.jit.grouping import groups_of, join
from bugs_cli.jit.nodes import cells_in
from bugs_cli.jit.steps import Kernel
from bugs_cli.sampling.dispersal import DATA, MAGNITUDES, MODEST, PRIOR, Dispersal
from bugs_cli.sampling.landscape import Landscape
from bugs_cli.sampling.ridges import linear_products

_MOST_PRODUCTS, _MOST_FLIPS, _MOST_PEAKS = 100, 6, 5
_COARSE = np.repeat([PRIOR, DATA, MAGNITUDES, MODEST], [16, 8, 8, 8])
_FINEST = 2000  # points on an axis that has many peaks
_DIP = 1.5  # in log density, between two peaks


def sign_groups(landscape: Landscape) -> list[np.ndarray]:
    """Cells of either sign that multiply each other, as a factor's scores and loadings do."""
    factors, size = landscape.starter.factors, landscape.size
    tape = factors.tape
    signed = (landscape.lower < 0) & (landscape.upper > 0) & ~landscape.discrete
    place = np.full(tape.size, -1, np.int32)
    place[landscape.cells[signed]] = np.flatnonzero(signed)
    linear = tape.mask(landscape.cells) | tape.known
    kernels = [k for k in (*factors.kernels, *factors.definitions) if isinstance(k, Kernel)]
    products = ((kernel, node) for kernel in kernels for node in linear_products(kernel, linear))
    tails, heads = [], []
    for kernel, product in islice(products, _MOST_PRODUCTS):
        first, second = (cells_in(arg) for arg in product.args)
        if set(first) & set(second):
            continue
        for a, b in ((a, b) for a in first for b in second):
            these, those = place[kernel.column(a)], place[kernel.column(b)]
            both = (these >= 0) & (those >= 0)
            tails += [these[both], those[both]]
            heads += [those[both], these[both]]
    if not len(join(tails)):
        return []
    groups = groups_of(Digraph(size, join(tails), join(heads)).components()[0])
    return sorted((g for g in groups if len(g) > 1), key=len, reverse=True)[:_MOST_FLIPS]


def flipped(dispersal: Dispersal, state: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Other nodes, such as the factor's correlations, change sign too where that is better."""
    landscape = dispersal.landscape

    def negated(state: np.ndarray, places: np.ndarray) -> np.ndarray:
        places, other = places[landscape.holds(-state[places], places)], state.copy()
        other[places] *= -1
        return other

    state = negated(state, group)
    best = landscape.log_density(state)
    others = landscape.fewest(~landscape.constrained & (landscape.lower < 0), 24)
    for place in np.setdiff1d(np.flatnonzero(others), group):
        other = negated(state, np.array([place]))
        if (found := landscape.log_density(other)) > best:
            best, state = found, other
    return state


def _profile(landscape: Landscape, state: np.ndarray, place: int, grid: np.ndarray) -> np.ndarray:
    state, found = state.copy(), np.empty(len(grid))
    for k, value in enumerate(grid):
        state[place] = value
        found[k] = landscape.log_density(state)
    return found


def _other_peaks(profile: np.ndarray, own: int) -> np.ndarray:
    """Local maxima that a dip parts from the point `own`."""
    valley = np.concatenate(
        [np.minimum.accumulate(profile[own::-1])[:0:-1], np.minimum.accumulate(profile[own:])]
    )
    padded = np.concatenate([[-np.inf], profile, [-np.inf]])
    is_peak = (profile > padded[:-2]) & (profile >= padded[2:])
    return np.flatnonzero(is_peak & (profile > valley + _DIP))


def peaks(dispersal: Dispersal, state: np.ndarray, evaluations: int) -> list[np.ndarray]:
    """States that differ from this in one cell, the most probable first."""
    landscape, found = dispersal.landscape, []
    end = landscape.evaluations + evaluations
    for place in dispersal.rng.permutation(np.flatnonzero(dispersal.leading)):
        grid, styles = np.array([state[place], -state[place]]), _COARSE
        while len(styles) and landscape.evaluations + len(styles) <= end:
            grid = np.unique([*grid, *dispersal.draws(np.full(len(styles), place), styles)])
            grid = grid[landscape.holds(grid, np.full(len(grid), place)) | (grid == state[place])]
            profile = _profile(landscape, state, place, grid)
            tops = _other_peaks(profile, int(np.searchsorted(grid, state[place])))
            if len(tops) < 3 or styles is not _COARSE:
                found += [(profile[k], place, grid[k]) for k in tops]
                break
            more = min(_FINEST, (end - landscape.evaluations) // 2)
            styles = np.resize([PRIOR, PRIOR, PRIOR, PRIOR, MAGNITUDES, MODEST], max(more, 1))
    states = []
    for _, place, value in sorted(found, reverse=True)[:_MOST_PEAKS]:
        states.append(state.copy())
        states[-1][place] = value
    return states
