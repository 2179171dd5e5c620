"""The joint density as a function of a state: the values of all the nodes that have a sampler."""

from __future__ import annotations

import copy
import math

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit.codegen import native
from bugs_cli.jit.codegen.linker import Bound, aligned_copy
from bugs_cli.jit.foreign import point_to_streams
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.log_codes import NEAR_1
from bugs_cli.jit.traced import arena_of, elementwise
from bugs_cli.posterior.supports import Limits
from bugs_cli.sampling.inits.attempts import trials
from bugs_cli.sampling.inits.search import Starter

_TINY = 1e-300
_NEAR_AN_END = math.log(NEAR_1.edge)  # beyond this log distance a value may be a code
_DECODINGS = ("log_near_0", "log_near_1")
_MOST_LONE = 4


class Landscape:
    """Arrays here have an element for each of `cells`, and a place is a position among those.

    `roots` marks the nodes that have no unknown parent. The density needs a memory, so it is
    evaluated only in a copy that `of_chain` makes, whose `evaluations` count the work done.
    """

    memory: np.ndarray
    rng: np.random.Generator
    given: np.ndarray  # marks the cells that have an initial value from the user
    _trials: Bound

    def __init__(self, starter: Starter) -> None:
        self.starter, self.graph, self.evaluations = starter, starter.graph, 0
        supports = starter.supports
        self.plates = [plate for plate, _ in supports]
        self.cells, self.lower, self.upper, self.discrete = Limits.of([s for _, s in supports])
        self.cells = self.cells.astype(np.int32)
        positions = np.searchsorted(starter.cells, self.cells)
        self.requests, self.noise = (
            starter.requested[positions].astype(np.int32),
            starter.noise[positions],
        )
        self.size, sizes = len(self.cells), [len(support.cells) for _, support in supports]
        self.places = np.split(np.arange(self.size), np.cumsum(sizes)[:-1])
        self.variable = np.repeat([plate.variable.offset for plate in self.plates], sizes)
        self.constrained = np.repeat([bool(p.distribution.constraint) for p in self.plates], sizes)
        _, self.numbers, counts = np.unique(self.variable, return_inverse=True, return_counts=True)
        self.siblings = counts[self.numbers]  # the number of cells in each cell's variable
        self.lone = self.discrete & (self.siblings <= _MOST_LONE)  # the others are like classes
        self.simplices = [
            places.reshape(plate.count, -1)
            for plate, places in self.each_plate()
            if plate.distribution.constraint == "simplex"
        ]
        self.matrices = [
            places.reshape(plate.cells.shape)
            for plate, places in self.each_plate()
            if plate.distribution.constraint == "positive definite"
        ]
        self.roots = np.repeat([arena_of(*p.params) is None for p in self.plates], sizes)
        self.coded = [(p.coded, places) for p, places in self.each_plate() if any(p.coded)]
        mapped = ~self.discrete & ~self.constrained
        self._above, self._below = (mapped & np.isfinite(end) for end in (self.lower, self.upper))
        self.diagonals = join(np.diagonal(squares, 0, 1, 2) for squares in self.matrices)
        self._above[join([*self.simplices, self.diagonals])], self.lower[self.diagonals] = True, 0
        native.function_of(trials)

    def of_chain(self, memory: np.ndarray, rng: np.random.Generator) -> Landscape:
        """With a copy of a chain's memory, in which native code draws from `rng`."""
        other = copy.copy(self)
        other.memory, other.rng = aligned_copy(memory), rng
        point_to_streams(other.memory, rng.bit_generator)
        other.memory[self.starter.noise] = other.memory[self.starter.manner] = 0
        other.given = ~np.isnan(memory[self.requests])
        other._trials = Bound(trials, other.memory, self.starter.guesser)
        return other

    def each_plate(self) -> list[tuple[Plate, np.ndarray]]:
        return list(zip(self.plates, self.places, strict=True))

    def fewest(self, among: np.ndarray, most: int) -> np.ndarray:
        """A mask of whole variables in the mask, the smallest first, of at most so many cells."""
        chosen = np.zeros(self.size, bool)
        places = np.flatnonzero(among & (self.siblings <= most))
        places = places[np.lexsort((self.variable[places], self.siblings[places]))]
        chosen[places[:most]] = True
        if len(places) > most:
            chosen &= self.variable != self.variable[places[most]]
        return chosen

    def count_trials(self, count: int, is_guessing: bool) -> None:
        self.evaluations += count * (2 + self.starter.rounds if is_guessing else 1)

    def _tried(self, cells: np.ndarray, rows: np.ndarray, is_guessing: bool = False) -> np.ndarray:
        assert rows.shape[1:] == cells.shape
        found = np.empty(len(rows))
        self.count_trials(len(rows), is_guessing)
        self._trials(is_guessing, cells, len(cells), np.ascontiguousarray(rows), len(rows), found)
        return found

    def log_densities(self, states: np.ndarray) -> np.ndarray:
        return self._tried(self.cells, states)

    def log_density(self, state: np.ndarray) -> float:
        return float(self.log_densities(state[None])[0])

    def profile(self, state: np.ndarray, place: int, values: np.ndarray) -> np.ndarray:
        """The log density with each of the values in turn at one place of the state."""
        self.memory[self.cells] = state
        return self._tried(self.cells[place : place + 1], values[:, None])

    def log_densities_at(self, points: np.ndarray) -> np.ndarray:
        """On the unconstrained scale, for each row."""
        states = self.state_at(points)
        return self.unconstrained(states)[1] + self.log_densities(states)

    def completed(self, requested: np.ndarray, noise: np.ndarray) -> tuple[float, np.ndarray]:
        """Replace each NaN with a guess. Returns the log density and the state."""
        self.memory[self.noise] = noise
        return self._tried(self.requests, requested[None], True)[0], self.memory[self.cells]

    def holds(self, values: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Whether values are inside the fixed limits of their cells, which no term guards."""
        lower, upper = self.lower[places], self.upper[places]
        edge = self.discrete[places] & ((values == lower) | (values == upper))
        return ((values > lower) & (values < upper)) | (edge & np.isfinite(values))

    def _log_gaps(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        above = np.where(self._above, states - self.lower, 1)
        below = np.where(self._below, self.upper - states, 1)
        logs = np.log(np.maximum(above, _TINY)), np.log(np.maximum(below, _TINY))
        for coded, places in self.coded:
            for is_coded, log_gaps, decoding in zip(coded, logs, _DECODINGS, strict=True):
                if is_coded and (near := log_gaps[..., places] < _NEAR_AN_END).any():
                    decoded = elementwise(decoding, states[..., places])
                    near &= np.isfinite(decoded)
                    log_gaps[..., places] = np.where(near, decoded, log_gaps[..., places])
        return logs

    def unconstrained(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points, and at each the log Jacobian of `state_at`, up to a constant.

        They are on the log or logit scale where a cell has fixed limits, and hold correlations in
        place of a matrix's covariances.
        """
        above, below = self._log_gaps(states)
        logs = above + below
        if self.matrices:
            units = self._units(states)
            states, logs = states / units, logs + 0.5 * np.log(units)
        return np.where(self._above | self._below, above - below, states), logs.sum(-1)

    def _units(self, states: np.ndarray) -> np.ndarray:
        """The divisors that turn the covariances in a matrix into correlations; 1 elsewhere."""
        units = np.ones(states.shape)
        for squares in self.matrices:
            roots = np.sqrt(states[..., np.diagonal(squares, 0, 1, 2)])
            products = roots[..., :, None] * roots[..., None, :]
            units[..., squares] = np.where(np.eye(len(squares[0])), 1, products)
        return units

    def state_at(self, point: np.ndarray) -> np.ndarray:
        """The inverse of `unconstrained`."""
        lower, upper, grown = self.lower, self.upper, np.exp(point)
        rising = np.where(self._below, lower + (upper - lower) / (1 + 1 / grown), lower + grown)
        state = np.where(self._above, rising, np.where(self._below, upper - 1 / grown, point))
        if self.matrices:
            state *= self._units(state)
        for rows in self.simplices:
            state[..., rows] /= state[..., rows].sum(-1, keepdims=True)
        for coded, places in self.coded:
            if np.abs(u := point[..., places]).max() > -_NEAR_AN_END:
                state[..., places] = coded.encode(state[..., places], u, -u * self._below[places])
        return np.where(self.discrete, np.rint(state), state)
