"""Finding the jumps that join some basins, and trying each on draws that it was not fitted to."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import numpy as np

from bugs_cli.posterior.evaluate import Probe, possible
from bugs_cli.sampling import tuning
from bugs_cli.sampling.crossing.coordinates import coordinates_of
from bugs_cli.sampling.crossing.jumps import Jump
from bugs_cli.sampling.modes.hops import Reflection
from bugs_cli.sampling.modes.scouts import Scout

_APART = 2.5  # means are apart if they differ by this many times the sum of their sds
_CHANGED = 0.4  # a smaller difference in those units, or in the log of the sds, may be chance
_CLEAR_OF_ZERO = 4.0  # in sds
_MOST_SCREENED = 1000  # coordinates whose signs are tried one at a time
_HOPELESS = -30.0  # a change in log density at one draw


def _spread(points: np.ndarray) -> np.ndarray:
    return np.maximum(points.std(0), 1e-14 * np.abs(points.mean(0)) + 1e-150)


def _gaps(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    return np.abs(these.mean(0) - those.mean(0)) / (_spread(these) + _spread(those))


def _negation(places: np.ndarray, points: np.ndarray) -> Jump:
    """The place that is furthest from 0 tells the side."""
    places = places[np.argsort(-_gaps(points, -points)[places], kind="stable")]
    return Jump(places, 0.0, np.zeros((2, len(places))), -np.ones((2, len(places), 1)), 0.0)


class JumpFitter:
    """Gathers `jumps` from the basin of the scout `best`."""

    def __init__(self, best: Scout) -> None:
        self.best, self.landscape = best, best.surveyor.landscape
        arena = best.engine.arena
        self.space = space = coordinates_of(best.engine)
        self._points = Probe(arena, space.unconstrain, self.landscape.cells, space.position)
        self._density = Probe(arena, space.evaluate, space.position, space.value)
        self.home = self._sample(best.basin.states)
        self._fitted: dict[Scout, np.ndarray] = {}
        self.jumps: list[Jump] = []

    def _sample(self, states: np.ndarray) -> np.ndarray:
        return self._points(states[:: -(-len(states) // tuning.JUMP_TRIED_DRAWS)])

    def _log_ratios(self, jump: Jump, points: np.ndarray) -> np.ndarray:
        space, images, sides = self.space, jump.images(points), jump.sides(points)
        own = images[:, : space.movable]
        inside = ((space.lower <= own) & (own <= space.upper)).all(1) & (
            jump.sides(images) != sides
        )
        ratios = np.full(len(points), -math.inf)
        ratios[inside] = (self._density(images[inside]) - self._density(points[inside]))[:, 0]
        return possible(ratios + jump.log_stretch * (1 - 2 * sides))

    def _acceptance(self, jump: Jump, points: np.ndarray) -> float:
        return float(np.exp(np.minimum(self._log_ratios(jump, points), 0)).mean())

    def _add_negation(self, places: np.ndarray) -> None:
        jump = _negation(places, self.home)
        if any(np.array_equal(jump.places, other.places) for other in self.jumps):
            return
        has_hope = self._log_ratios(jump, self.home[-3:]).max() > _HOPELESS
        if has_hope and self._acceptance(jump, self.home) > tuning.JUMP_LEAST_ACCEPTANCE:
            self.jumps.append(jump)

    def add_reflections(self, reflections: Iterable[Reflection]) -> None:
        state, count = self.best.basin.states[-1], self.space.continuous
        point = self._points(state)[:count]
        for reflection in reflections:
            image = state.copy()
            image[reflection.places] *= -1
            is_negated = np.isclose(self._points(image)[:count], -point, atol=0) & (point != 0)
            if is_negated.any():
                self._add_negation(np.flatnonzero(is_negated))

    def add_single_signs(self) -> None:
        """These combine into more modes than a search can list."""
        is_clear = _gaps(self.home, -self.home)[: self.space.continuous] > _CLEAR_OF_ZERO
        for places in np.flatnonzero(is_clear)[:_MOST_SCREENED, None]:
            self._add_negation(places)

    def reach(self, states: np.ndarray) -> bool:
        """Whether some of the jumps in turn lead to the basin of these states, and often enough.

        A map that was fitted to two other basins may land only at the edge of this one.
        """
        target, points, flow = self._sample(states), self.home, 1.0
        for jump in [*self.jumps, *self.jumps]:
            images = jump.images(points)
            is_nearer = (
                np.log1p(_gaps(images, target)).sum() < np.log1p(_gaps(points, target)).sum()
            )
            if is_nearer and (out := self._acceptance(jump, points)) > tuning.JUMP_LEAST_ACCEPTANCE:
                points, flow = images, out + self._acceptance(jump, target)
        return bool(_gaps(points, target).max() < _APART and flow > tuning.JUMP_LEAST_FLOW)

    def _more_draws(self, scout: Scout) -> np.ndarray:
        if scout not in self._fitted:
            states = np.empty((tuning.JUMP_FITTED_DRAWS, len(self.landscape.cells)))
            scout.advance(len(states), scout.engine.state_recorder, states)
            self._fitted[scout] = self._points(states)
        return self._fitted[scout]

    def _maps(self, these: np.ndarray, those: np.ndarray) -> Iterator[Jump]:
        """Maps that match the moments of more and more of the coordinates."""
        space = self.space
        gaps = _gaps(these, those)[: space.movable]
        first = int(gaps.argmax())
        pair = sorted((these, those), key=lambda points: points[:, first].mean())
        means, sds = np.array([p.mean(0) for p in pair]), np.array(list(map(_spread, pair)))
        threshold = float(np.average(means[:, first], weights=sds[::-1, first]))
        is_real = np.arange(space.movable) < space.continuous
        # A discrete node is shifted by a whole number.
        means[:, space.continuous :] = [np.rint(np.median(p, 0))[space.continuous :] for p in pair]
        sds[:, space.continuous :] = 1
        if not is_real[first]:
            threshold = float(means[:, first].mean())
        stretches = np.log(sds[1] / sds[0])[: space.movable]
        is_changed = np.maximum(gaps, np.abs(stretches)) > _CHANGED

        def places_of(mask: np.ndarray) -> np.ndarray:
            return np.r_[first, np.setdiff1d(np.flatnonzero(mask), first)]

        for mask in (gaps > _APART, is_changed):
            places = places_of(mask)
            maps = np.exp(np.outer([1, -1], stretches[places]))[..., None]
            yield Jump(places, threshold, means[:, places], maps, stretches[places].sum())
        for mask in (is_changed, is_changed | is_real):
            places = places_of(mask)
            if 1 < len(places) <= tuning.JUMP_MOST_DENSE:
                low, high = (_root(points[:, places], is_real[places]) for points in pair)
                maps = np.array([high @ np.linalg.inv(low), low @ np.linalg.inv(high)])
                stretch = np.log(np.diag(high) / np.diag(low)).sum()
                yield Jump(places, threshold, means[:, places], maps, stretch)

    def join(self, rival: Scout) -> bool:
        """Add a jump to the rival's basin if one is needed. Returns whether it can be reached."""
        if self.reach(rival.basin.states):
            return True
        if not self.space.movable:
            return False
        away, best, chosen = self._sample(rival.basin.states), tuning.JUMP_LEAST_FLOW, None
        for jump in self._maps(self._more_draws(self.best), self._more_draws(rival)):
            flow = self._acceptance(jump, self.home) + self._acceptance(jump, away)
            # Slow drift can pass for a basin's moments, and give a map that leads nowhere.
            if flow > best and _gaps(jump.images(self.home), away).max() < _APART:
                best, chosen = flow, jump
            if best > tuning.JUMP_GOOD_FLOW:
                break
        self.jumps += [chosen] if chosen else []
        return chosen is not None


def _root(points: np.ndarray, is_real: np.ndarray) -> np.ndarray:
    """A Cholesky factor of the covariance, with that of the identity for discrete nodes."""
    real, root = points[:, is_real], np.eye(points.shape[1])
    scaled = (real - real.mean(0)) / _spread(real)
    correlations = scaled.T @ scaled / len(real) + 1e-10 * np.eye(real.shape[1])
    root[np.ix_(is_real, is_real)] = _spread(real)[:, None] * np.linalg.cholesky(correlations)
    return root
