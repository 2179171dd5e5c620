"""What a short run shows of the basin that it is in: where that lies, and how much mass it has.

The log of a basin's mass is the mean log density of its draws plus their entropy. The density alone
would favour narrow spikes, and the neck of a funnel, where it has no limit but there is no room.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.grouping import groups_of
from bugs_cli.sampling.landscape import Landscape

_MOST_JOINT = 24  # cells whose entropy comes from the covariance of their draws
_MOST_GROUPS = 8
_APART = 2.5  # times the sum of two standard deviations
_DIP = 2.0  # in log density


class Basin(NamedTuple):
    """`points` are the `states` on the unconstrained scale. Both have a row for each draw."""

    states: np.ndarray
    points: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    log_mass: float  # but for a constant that all basins share
    error: float
    rise: float  # of the log density, from the first half of the draws to the second


def _discrete_entropy(states: np.ndarray) -> float:
    """Of each column by itself, with Miller and Madow's correction."""
    count, ordered = len(states), np.sort(states, axis=0).T
    first = np.ones(ordered.shape, bool)
    first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    shares = np.diff(np.flatnonzero(first), append=first.size) / count
    return float(-(shares * np.log(shares)).sum() + (len(shares) - len(ordered)) / (2 * count))


def _is_mixing(points: np.ndarray) -> np.ndarray:
    """For each column, whether it has crossed its range several times, or stood still."""
    lag = max(len(points) // 12, 1)
    return ((points[lag:] - points[:-lag]) ** 2).mean(0) >= points.var(0)


class Surveyor:
    def __init__(self, landscape: Landscape, rng: np.random.Generator) -> None:
        self.landscape, self.rng, continuous = landscape, rng, ~landscape.discrete
        for plate, places in landscape.each_plate():
            # Elements that the others determine take up no room of their own.
            cells = places.reshape(plate.count, -1)
            if plate.distribution.constraint == "positive definite":
                side = plate.cells.shape[-1]
                continuous[cells[:, ~np.tri(side, dtype=bool).ravel()]] = False
            elif plate.distribution.constraint == "simplex":
                continuous[cells[:, -1]] = False
        self.joint = landscape.fewest(continuous, _MOST_JOINT)
        self.rest = continuous & ~self.joint
        self.groups = []
        for plate, places in landscape.each_plate():
            if plate.distribution.constraint not in ("", "zero sum"):
                continuous[places] = False
        if len(places := np.flatnonzero(continuous & self.rest)):
            which = np.unique(landscape.variable[places], return_inverse=True)[1]
            self.groups = sorted((places[g] for g in groups_of(which)), key=len)[-_MOST_GROUPS:]
        for group in self.groups:
            self.rest[group] = False
        self.signs = rng.choice([-1.0, 1.0], landscape.size)
        # How far apart two estimates of one basin's log mass may be, from short runs.
        self.tolerance = 9 + 1.5 * math.sqrt(landscape.size)

    def _log_density(self, point: np.ndarray) -> float:
        state = self.landscape.state_at(point)
        return self.landscape.log_density(state) + float(self.landscape.log_jacobian(state))

    def _with_room(self, state: np.ndarray, point: np.ndarray, sd: np.ndarray) -> float:
        """The log density, plus the log of the room that long vectors have at this very state.

        That comes from the curvature, since a few draws would tell more of the sampler's tuning.
        """
        total = here = self.landscape.log_density(state) + float(self.landscape.log_jacobian(state))
        for group in self.groups:
            step, size = np.zeros(len(point)), math.exp(np.log(sd[group]).mean())
            step[group] = size * self.signs[group]
            drop = 2 * here - self._log_density(point + step) - self._log_density(point - step)
            bend = drop / len(group)
            total += len(group) * math.log(size / math.sqrt(bend) if 1e-3 < bend < 1e99 else size)
        return total

    def basin(self, states: np.ndarray) -> Basin:
        """Its mass is NaN if the density cannot be computed at the states."""
        landscape, count = self.landscape, len(states)
        points = landscape.unconstrained(states)
        mean = points.mean(0)
        sd = np.maximum(points.std(0), 1e-14 * np.abs(mean) + 1e-150)
        stride = max(count // (min(count // 3, 12) if self.groups else 60), 1)
        rows = range((count - 1) % stride, count, stride)
        scores = np.array([self._with_room(states[k], points[k], sd) for k in rows])
        if not (np.isfinite(scores).all() and np.isfinite(sd).all()):
            return Basin(states, points, mean, sd, math.nan, 0.0, 0.0)
        entropy = np.log(sd[self.joint | self.rest]).sum()
        if count >= 40 and (width := int(self.joint.sum())) > 1:
            scaled = (points[:, self.joint] - mean[self.joint]) / sd[self.joint]
            shrunk = scaled.T @ scaled / count + (1e-6 if count > 4 * width else 0.1) * np.eye(
                width
            )
            entropy += 0.5 * np.linalg.slogdet(shrunk)[1]
        if landscape.discrete.any():
            entropy += _discrete_entropy(states[:, landscape.discrete])
        half, error = len(scores) // 2, scores.std() / math.sqrt(len(scores))
        rise = scores[half:].mean() - scores[:half].mean()
        return Basin(states, points, mean, sd, float(scores.mean() + entropy), error, rise)

    def gaps(self, a: Basin, b: Basin) -> np.ndarray:
        """How far apart the basins are in each cell, or 0 where they overlap."""
        gaps = np.abs(a.mean - b.mean) / (a.sd + b.sd)
        clear = (a.points.min(0) > b.points.max(0)) | (b.points.min(0) > a.points.max(0))
        return np.where(clear & (gaps > _APART), gaps, 0)

    def lasting_gaps(self, a: Basin, b: Basin) -> np.ndarray:
        """Those that slow drift does not explain."""
        return self.gaps(a, b) * (_is_mixing(a.points) & _is_mixing(b.points))

    def are_one(self, a: Basin, b: Basin) -> bool:
        """They are about as heavy, and overlap or have no valley between them."""
        if not abs(a.log_mass - b.log_mass) <= self.tolerance:
            return False
        if not self.gaps(a, b).any():
            return True
        floor = min(self._log_density(a.mean), self._log_density(b.mean)) - _DIP
        between = (a.mean + share * (b.mean - a.mean) for share in (0.5, 0.23, 0.77))
        return floor > -math.inf and all(self._log_density(point) > floor for point in between)

    def _match(self, a: Basin, b: Basin, places: np.ndarray, signed: bool) -> bool:
        """Whether the cells have the same values in both, in some order."""
        sides = []
        for basin in (a, b):
            means = basin.mean[places] if signed else np.abs(basin.mean[places])
            order = np.argsort(means, kind="stable")
            sides.append((means[order], basin.sd[places][order]))
        (these, spread), (those, other_spread) = sides
        return bool((np.abs(these - those) <= spread + other_spread).all())

    def are_relabellings(self, a: Basin, b: Basin) -> bool:
        """They differ only in the order of the elements of each variable, or of classes."""
        landscape, apart = self.landscape, self.gaps(a, b) > 0
        classes, apart = apart & landscape.discrete, apart & ~landscape.discrete
        if not apart.any():
            return False
        variables = np.unique(landscape.variable[apart])
        members = [np.flatnonzero(landscape.variable == variable) for variable in variables]
        if all(self._match(a, b, places, True) for places in members):
            return True
        # Components may also have names of their own, and weights p and 1 - p.
        return classes.sum() > 1 and self._match(a, b, np.concatenate(members), False)
