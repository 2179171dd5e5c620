"""Starts that are far apart: over the prior, over orders of magnitude, and on the data's scale."""

from __future__ import annotations

import math

import numpy as np

from bugs_cli.jit.traced import tape_of
from bugs_cli.sampling.landscape import Landscape

PRIOR, DATA, MAGNITUDES, MODEST, STYLES = range(5)
_MOST_LEADING, _MOST_REFITTED, _MOST_TRIES = 24, 6, 6
_POOL = 256  # values that stand for a variable of the data
_CANDIDATES = np.repeat([PRIOR, DATA, MAGNITUDES, MODEST], [3, 4, 7, 6])


def _thinned(values: np.ndarray) -> np.ndarray:
    values = np.asarray(values, float).ravel()[:: max(values.size // _POOL, 1)]
    return values[np.isfinite(values)]


def _spreads_of_effects(landscape: Landscape) -> np.ndarray:
    """Cells that set the spread of other unknowns, in which the density can rise without limit."""
    params = [
        value
        for plate in landscape.plates
        if not plate.distribution.discrete
        for param, value in zip(plate.distribution.params, plate.params, strict=False)
        if param.name != "mu" and tape_of(value) is not None
    ]
    return landscape.starter.factors.logic.parents(*params)[landscape.cells]


class Dispersal:
    """`leading` cells are those of the smallest variables, which can be searched one by one."""

    def __init__(self, landscape: Landscape, state: np.ndarray, rng: np.random.Generator) -> None:
        self.landscape, self.rng = landscape, rng
        self.centre, self.sd = state.copy(), np.maximum(np.abs(state), 1)
        self.roots = np.zeros(landscape.size, bool)
        for plate, places in landscape.each_plate():
            if tape_of(*plate.params) is None and not plate.distribution.constraint:
                self.roots[places] = True
                typical = plate.distribution.typical(*plate.params)
                for ours, theirs in zip((self.centre, self.sd), typical, strict=True):
                    ours[places] = np.broadcast_to(theirs, plate.cells.shape)[
                        :, plate.unknown
                    ].ravel()
        self.spreads = _spreads_of_effects(landscape)
        self.leading = landscape.fewest(~landscape.constrained & ~self.spreads, _MOST_LEADING)
        self.roots &= ~landscape.constrained & (self.leading | ~landscape.discrete)
        # A fit to classes that were dealt at random would make all the classes alike.
        self.can_refit = not (landscape.discrete & (landscape.siblings > 4)).any()
        graph, observed = landscape.graph, landscape.starter.roles.observed
        responses = [_thinned(graph.tape.values[plate.cells]) for plate in observed[:8]]
        inputs = [_thinned(v.given.array) for v in graph.variables.values() if v.given]
        self.responses, self.inputs = (
            [pool for pool in pools if len(pool)] or [np.ones(1)] for pools in (responses, inputs)
        )
        sizes = np.abs(np.concatenate([*self.responses, *self.inputs, [100.0]]))
        self.decades = min(1 + np.abs(np.log10([sizes.max(), sizes[sizes > 0].min()])).max(), 30)
        self.pool = self._on_the_data_scale()

    def _on_the_data_scale(self) -> np.ndarray:
        """Values for a mean, a change point, a rate, a spread, a precision, or their logs."""
        rng, parts = self.rng, []
        for pools, count in ((self.responses, 2 * _POOL), (self.inputs, _POOL)):
            for pool in pools[:_POOL]:
                values = rng.choice(pool, count // len(pools) + 1)
                spreads = pool.std() * np.exp(rng.uniform(-2, 0, len(values)))
                logs, signs = np.log(np.abs(values)), rng.choice([-1, 1], len(values))
                others = [signs * logs, signs / values, spreads, spreads**-2]
                parts += [values, np.choose(rng.integers(0, 4, len(values)), others)]
        return np.concatenate(parts)

    def draws(self, places: np.ndarray, styles: np.ndarray) -> np.ndarray:
        """A value for each of the cells, or NaN where none came inside its limits."""
        landscape, rng, count = self.landscape, self.rng, len(places)
        lower, upper, centre, sd = (
            a[places] for a in (landscape.lower, landscape.upper, self.centre, self.sd)
        )
        # Stratified, so that repeated draws for one cell leave no wide gap.
        level = np.empty(count)
        for style in range(STYLES):
            some = np.flatnonzero(styles == style)
            level[some] = (rng.permutation(len(some)) + rng.random(len(some))) / len(some)
        even, width = 2 * level - 1, upper - lower
        above, below, whole = np.isfinite(lower), np.isfinite(upper), landscape.discrete[places]
        sign = np.where(above, 1, np.where(below, -1, rng.choice([-1, 1], count)))
        edge = np.where(above, lower, np.where(below, upper, 0))
        room = np.abs(centre - edge) + sd * (sign * (centre - edge) <= 0)
        one_sided = edge + sign * room * np.exp(2.5 * np.minimum(sd / room, 1.5) * even)
        prior = np.where(above | below, one_sided, centre + 2.5 * sd * even)
        prior = np.where(above & below, lower - 0.5 * whole + (width + whole) * level, prior)
        most = np.minimum(self.decades, np.log10(width))
        magnitude = edge + sign * 10 ** (most - (most + self.decades) * level)
        modest = np.where(above | below, edge + sign * np.exp(6 * even), 8 * even)
        values = np.choose(styles, [prior, rng.choice(self.pool, count), magnitude, modest])
        values, prior = (np.where(whole, np.rint(v), v) for v in (values, prior))
        values = np.where(landscape.holds(values, places), values, prior)
        return np.where(landscape.holds(values, places), values, math.nan)

    def fresh(self, fallback: np.ndarray, held: np.ndarray, refit: bool) -> np.ndarray | None:
        """A state drawn anew but for `held`, which is NaN where it asks for nothing."""
        landscape, rng = self.landscape, self.rng
        variables, which = np.unique(landscape.variable, return_inverse=True)
        for attempt in range(_MOST_TRIES):
            styles = rng.integers(0, STYLES, len(variables) if rng.random() < 0.6 else 1)
            styles = np.where(self.spreads, MODEST, np.resize(styles, len(variables))[which])
            chosen = self.roots | (self.leading & (rng.random() < 0.3))
            chosen &= (rng.random(len(variables)) < 0.9 * 0.7**attempt)[which]
            places = np.flatnonzero(chosen & np.isnan(held) & (~self.spreads | (not refit)))
            wishes = held.copy()
            wishes[places] = self.draws(places, styles[places])
            state = self._completed(wishes, fallback, np.isnan(held) & refit)
            if state is not None:
                return state
        return None

    def near(self, state: np.ndarray, refit: bool) -> np.ndarray | None:
        """The state with one of its parameters drawn anew, or with two exchanged."""
        landscape, rng = self.landscape, self.rng
        places = rng.permutation(np.flatnonzero(self.leading))
        if not len(places):
            return None
        first, others = places[:1], places[1:]
        alike = np.ones(len(others), bool)
        for feature in (landscape.lower, landscape.upper, landscape.siblings, landscape.discrete):
            alike &= feature[others] == feature[first]
        wishes = np.where(self.roots | self.spreads | landscape.constrained, state, math.nan)
        if alike.any() and rng.random() < 0.4:
            first = np.append(first, others[alike.argmax()])
            wishes[first] = state[first[::-1]]
        else:
            wishes[first] = self.draws(first, rng.choice([PRIOR, DATA, DATA, MODEST], 1))
        movable = np.full(landscape.size, refit)
        movable[first] = False
        return self._completed(wishes, state, movable)

    def _completed(
        self, wishes: np.ndarray, fallback: np.ndarray, movable: np.ndarray
    ) -> np.ndarray | None:
        """Where guesses at the other nodes are impossible, these keep the fallback's values."""
        landscape, rng = self.landscape, self.rng
        movable = movable & self.leading & self.roots & ~landscape.discrete & self.can_refit
        noise = rng.uniform(-1, 1, landscape.size) * (0.1 if movable.any() else 1)
        for kept in (False, landscape.discrete, True):
            wishes = np.where(np.isnan(wishes) & kept, fallback, wishes)
            best, state = landscape.completed(wishes, noise)
            if best > -math.inf:
                break
        else:
            return None
        # One parameter at a time takes the best of a few values, and its effects follow it.
        wishes = np.where(self.roots, state, wishes)
        alone = not np.isnan(wishes).any()
        for place in rng.permutation(np.flatnonzero(movable))[:_MOST_REFITTED]:
            values = self.draws(np.full(len(_CANDIDATES), place), _CANDIDATES)
            for value in values[~np.isnan(values)]:
                wishes[place] = value
                found, other = (
                    (landscape.log_density(wishes), wishes)
                    if alone
                    else landscape.completed(wishes, noise)
                )
                if found > best:
                    best, state = found, other.copy()
            wishes[place] = state[place]
        return state
