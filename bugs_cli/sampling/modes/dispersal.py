"""Starts that are far apart: over the prior, over orders of magnitude, and on the data's scale."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from bugs_cli.jit.codegen import native
from bugs_cli.jit.codegen.linker import Bound
from bugs_cli.jit.traced import arena_of
from bugs_cli.sampling.modes.candidates import (
    CENTRE,
    DATA,
    MAGNITUDES,
    MODEST,
    PRIOR,
    REFINEMENTS,
    SD,
    Ranges,
    draw_values,
    fit_cells,
)
from bugs_cli.sampling.modes.landscape import Landscape

_MOST_LEADING, _MOST_FITTED, _MOST_TRIES = 24, 6, 6
_POOL = 256  # values that stand for a variable of the data
_CANDIDATES = np.array([2, 3, 6, 5], np.int32)  # of each style, for a cell that is fitted
_ONE_OF = np.eye(4, dtype=np.int32)
_MIX = np.array([PRIOR, PRIOR, DATA, DATA, MAGNITUDES, MODEST])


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
        if param.name != "mu" and arena_of(value) is not None
    ]
    return landscape.starter.factors.logic.parents(*params)[landscape.cells]


def _on_the_data_scale(responses: list[np.ndarray], inputs: list[np.ndarray]) -> np.ndarray:
    """Values for a mean, a change point, a rate, a spread, a precision, or their logs."""
    rng, parts = np.random.default_rng(0), []
    for pools, count in ((responses, 2 * _POOL), (inputs, _POOL)):
        pools = pools[:_POOL]
        each = count // len(pools) + 1
        values = np.concatenate([pool[rng.integers(len(pool), size=each)] for pool in pools])
        spreads = np.repeat([pool.std() for pool in pools], each)
        spreads *= np.exp(rng.uniform(-2, 0, len(values)))
        logs, signs = np.log(np.abs(values)), np.sign(rng.random(len(values)) - 0.5)
        others = [signs * logs, signs / values, spreads, spreads**-2]
        parts += [values, np.choose(rng.integers(0, 4, len(values)), others)]
    return np.concatenate(parts)


class Prospects:
    """Where a model's cells may lie, and which of them are worth moving.

    `leading` cells are those of the smallest variables, which can be searched one by one.
    """

    def __init__(self, landscape: Landscape) -> None:
        # A row of `Ranges.features` for each cell, with NaN where the prior gives nothing typical.
        unknown = np.full(landscape.size, math.nan)
        columns = landscape.lower, landscape.upper, unknown, unknown, landscape.discrete
        self.features = np.column_stack(columns)
        for plate, places in landscape.each_plate():
            if landscape.roots[places[0]] and not plate.distribution.constraint:
                typical = plate.distribution.typical(*plate.params)
                for feature, theirs in zip((CENTRE, SD), typical, strict=True):
                    whole = np.broadcast_to(theirs, plate.cells.shape)
                    self.features[places, feature] = whole[:, plate.unknown].ravel()
        self.spreads = _spreads_of_effects(landscape)
        self.leading = landscape.fewest(~landscape.constrained & ~self.spreads, _MOST_LEADING)
        self.roots = landscape.roots & ~landscape.constrained & (self.leading | ~landscape.discrete)
        # A fit to classes that were dealt at random would make all the classes alike.
        has_classes = (landscape.discrete & ~landscape.lone).any()
        self.fittable = self.leading & self.roots & ~landscape.discrete & ~has_classes
        graph, observed = landscape.graph, landscape.starter.roles.observed
        responses = [_thinned(graph.arena.values[plate.cells]) for plate in observed[:8]]
        inputs = [_thinned(v.given.array) for v in graph.variables.values() if v.given]
        responses, inputs = (
            [pool for pool in pools if len(pool)] or [np.ones(1)] for pools in (responses, inputs)
        )
        sizes = np.abs(np.concatenate([*responses, *inputs, [100.0]]))
        self.decades = min(1 + np.abs(np.log10([sizes.max(), sizes[sizes > 0].min()])).max(), 30)
        self.pool = _on_the_data_scale(responses, inputs)
        for routine in (draw_values, fit_cells):
            native.function_of(routine)


class Dispersal:
    """Draws starts for one chain, whose own is `state`."""

    def __init__(self, landscape: Landscape, prospects: Prospects, state: np.ndarray) -> None:
        self.landscape, self.prospects, self.rng = landscape, prospects, landscape.rng
        features = prospects.features.copy()
        for feature, otherwise in ((CENTRE, state), (SD, np.maximum(np.abs(state), 1))):
            np.copyto(features[:, feature], otherwise, where=np.isnan(features[:, feature]))
        widest = math.log(10) * prospects.decades
        ranges = Ranges(features, prospects.pool, len(prospects.pool), widest)
        memory, room = landscape.memory, np.empty((2, _CANDIDATES.sum() + 1))
        self._draw = Bound(draw_values, memory, ranges)
        self._fit = Bound(fit_cells, memory, landscape.starter.guesser, ranges, _CANDIDATES, *room)

    def draws(self, place: int, counts: np.ndarray) -> np.ndarray:
        """So many values of each style for a cell, with NaN where one fell outside its limits."""
        values = np.empty(counts.sum())
        self._draw(np.array([place], np.int32), counts, 1, values)
        return values

    def _one_each(self, places: np.ndarray, styles: np.ndarray) -> np.ndarray:
        values = np.empty(len(places))
        self._draw(places.astype(np.int32), _ONE_OF[styles], len(places), values)
        return values

    def _styles(self, count: int) -> np.ndarray:
        return _MIX[(len(_MIX) * self.rng.random(count)).astype(int)]

    def central(self, start: np.ndarray, count: int) -> Iterator[np.ndarray]:
        """Coordinate-wise fits from an ordinary start, each beginning with a different cell.

        The first cell to move takes up most of the misfit, so they can lead to different modes.
        """
        prospects = self.prospects
        places = self.rng.permutation(np.flatnonzero(prospects.fittable))
        requested = np.where(prospects.roots | self.landscape.discrete, start, math.nan)
        noise = self.rng.uniform(-0.1, 0.1, len(start))
        for first in range(min(count, len(places))):
            yield self.fitted(requested, np.roll(places, -first), noise)

    def fresh(self, fallback: np.ndarray, held: np.ndarray, refit: bool) -> np.ndarray | None:
        """A random state that keeps the values in `held`, which is NaN for the other cells."""
        prospects, rng, which = self.prospects, self.rng, self.landscape.numbers
        variables, is_free = which.max() + 1, np.isnan(held)
        for attempt in range(_MOST_TRIES):
            styles = self._styles(variables)[which if rng.random() < 0.6 else 0]
            styles = np.where(prospects.spreads, MODEST, styles)
            chosen = prospects.roots | (prospects.leading & (rng.random() < 0.3))
            chosen &= (rng.random(variables) < 0.9 * 0.7**attempt)[which]
            places = np.flatnonzero(chosen & is_free & (~prospects.spreads | (not refit)))
            requested = held.copy()
            requested[places] = self._one_each(places, styles[places])
            state = self._completed(requested, fallback, is_free & refit)
            if state is not None:
                return state
        return None

    def near(self, state: np.ndarray, refit: bool) -> np.ndarray | None:
        """The state with one of its parameters drawn anew, or with two exchanged."""
        landscape, prospects, rng = self.landscape, self.prospects, self.rng
        places = rng.permutation(np.flatnonzero(prospects.leading))
        if not len(places):
            return None
        first, others = places[:1], places[1:]
        alike = np.ones(len(others), bool)
        for feature in (landscape.lower, landscape.upper, landscape.siblings, landscape.discrete):
            alike &= feature[others] == feature[first]
        requested = np.where(
            prospects.roots | prospects.spreads | landscape.constrained, state, math.nan
        )
        if alike.any() and rng.random() < 0.4:
            first = np.append(first, others[alike.argmax()])
            requested[first] = state[first[::-1]]
        else:
            requested[first] = self._one_each(first, self._styles(1))
        movable = np.full(landscape.size, refit)
        movable[first] = False
        return self._completed(requested, state, movable)

    def _completed(
        self, requested: np.ndarray, fallback: np.ndarray, movable: np.ndarray
    ) -> np.ndarray | None:
        """Fill in the NaNs with guesses, or from `fallback` if those are impossible, and refit."""
        landscape, prospects = self.landscape, self.prospects
        places = self.rng.permutation(np.flatnonzero(movable & prospects.fittable))
        noise = self.rng.uniform(-1, 1, landscape.size) * (0.1 if len(places) else 1)
        for kept in (False, landscape.discrete, True):
            requested = np.where(np.isnan(requested) & kept, fallback, requested)
            found, state = landscape.completed(requested, noise)
            if found > -math.inf:
                requested = np.where(prospects.roots, state, requested)
                return self.fitted(requested, places, noise) if len(places) else state
        return None

    def fitted(
        self, requested: np.ndarray, places: np.ndarray, noise: np.ndarray | float = 0
    ) -> np.ndarray:
        """Give each cell in turn the best of a few values, with the NaNs guessed anew for each."""
        landscape, places = self.landscape, places[:_MOST_FITTED].astype(np.int32)
        memory, is_guessing = landscape.memory, bool(np.isnan(requested).any())
        cells = landscape.requests if is_guessing else landscape.cells
        memory[cells], memory[landscape.noise] = requested, noise
        self._fit(is_guessing, cells, places, len(places))
        landscape.count_trials(len(places) * (_CANDIDATES.sum() + REFINEMENTS), is_guessing)
        return memory[landscape.cells]
