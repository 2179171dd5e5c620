"""What a short run shows of the basin that it is in: where that lies, and how much mass it has.

The log of a basin's mass is the mean log density of its draws plus their entropy. The density alone
would favour narrow spikes, and the neck of a funnel, where it is unbounded but has little volume.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.grouping import distinct, groups_of, join
from bugs_cli.jit.traced import arena_of
from bugs_cli.posterior.factors import Factors
from bugs_cli.sampling.modes.class_entropy import Classes
from bugs_cli.sampling.modes.landscape import Landscape

_MOST_JOINT = 24  # cells whose entropy comes from the covariance of their draws
_MOST_GROUPS, _MOST_SHRINKINGS = 12, 4
_CHANCE = 0.7  # the difference in the log of two sds that short runs may show by chance
_FLAT, _STEEP = 0.01, 100.0  # second differences outside these limits give no reliable curvature
_APART = 2.5  # means are apart if they differ by this many times the sum of their sds
_DIP = 2.0  # the fall in log density that makes a valley
_LEVEL = 0.7  # the difference in log mass within which basins are equally heavy
_LOCAL = 0.1  # nodes are local if at most this share of the terms read them


class Basin(NamedTuple):
    """`points` are the `states` on the unconstrained scale. Both have a row for each draw."""

    states: np.ndarray
    points: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    bulk: float  # the mean log density plus the logs of the sds: a quick guess at `log_mass`
    log_mass: float  # up to a constant that all basins share
    error: float  # its standard error
    rise: float  # of the log density, from the first half of the draws to the second


def _discrete_entropy(states: np.ndarray) -> float:
    """The sum of the entropies of the columns, with Miller and Madow's correction."""
    count, ordered = len(states), np.sort(states, axis=0).T
    first = np.ones(ordered.shape, bool)
    first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    shares = np.diff(np.flatnonzero(first), append=first.size) / count
    return float(-(shares * np.log(shares)).sum() + (len(shares) - len(ordered)) / (2 * count))


def _mean_and_sd(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = points.sum(0) / len(points)
    sd = np.sqrt(((points - mean) ** 2).sum(0) / len(points))  # several times as quick as std
    return mean, np.maximum(sd, 1e-14 * np.abs(mean) + 1e-150)


def is_mixing(basin: Basin) -> np.ndarray:
    """For each cell, whether it has crossed its range several times, or stood still."""
    lag = max(len(points := basin.points) // 12, 1)
    return ((points[lag:] - points[:-lag]) ** 2).mean(0) >= points.var(0)


def _longest(landscape: Landscape, mask: np.ndarray) -> list[np.ndarray]:
    """The cells of the mask by variable, for the few variables that have most."""
    places = np.flatnonzero(mask)
    variables = [places[some] for some in groups_of(landscape.variable[places]) if len(some)]
    return sorted(variables, key=len)[-_MOST_GROUPS:]


def _densities(factors: Factors) -> int:
    return sum(term.kernel.rows for term in factors.terms if term.kind == "density")


class CellKinds:
    """How the entropy of each cell is estimated.

    The entropy is a sum over kinds of cell. For `joint` cells it comes from the covariance of their
    draws, and for the `rest` from their variances. For `groups` of effects it comes from the
    curvature, for `classes` from their conditionals, and for `counted` cells from frequencies.
    """

    def __init__(self, landscape: Landscape) -> None:
        continuous = ~landscape.discrete
        # Elements that the others determine add no entropy of their own.
        for rows in landscape.simplices:
            continuous[rows[:, -1]] = False
        for squares in landscape.matrices:
            row, column = np.triu_indices(len(squares[0]), 1)
            continuous[squares[:, row, column]] = False
        # Effects move with their parents, so their draws overstate their conditional spread.
        effects = continuous & ~(landscape.roots & (landscape.siblings <= _MOST_JOINT))
        for plate, places in landscape.each_plate():
            # The curvature is a poor guide to the spread of a logarithm with one long tail.
            if plate.distribution.constraint not in ("", "zero sum") or any(plate.coded):
                effects[places] = False
            # Nor is there any curvature to measure where a step may cross a moving bound.
            if arena_of(*plate.support()):
                effects[places] = False
        self.groups = _longest(landscape, effects)
        continuous[join(self.groups)] = False
        self.joint = landscape.fewest(continuous, _MOST_JOINT)
        self.rest = continuous & ~self.joint
        long = _longest(landscape, landscape.discrete & (landscape.siblings > _MOST_JOINT))
        self.classes = [c for c in (Classes(landscape, places) for places in long) if c.groups]
        self.counted = landscape.discrete.copy()
        self.counted[join(classes.places for classes in self.classes)] = False


class Surveyor:
    """Estimates the mass of basins, and compares them."""

    def __init__(self, landscape: Landscape, kinds: CellKinds) -> None:
        self.landscape, self.kinds = landscape, kinds
        self.signs = np.sign(landscape.rng.random(landscape.size) - 0.5)
        # How far apart two estimates of one basin's log mass may be, from short runs.
        self.tolerance = 9 + 1.5 * math.sqrt(landscape.size)

    def _entropy_of_effects(
        self, points: np.ndarray, here: np.ndarray, sd: np.ndarray
    ) -> np.ndarray:
        """The entropy of the effects given the other nodes, at points of log density `here`.

        It comes from the curvature along a random direction. The steps along it are equal, except
        where the draws' sds differ by more than chance would explain.
        """
        # Draws that range over orders of magnitude have a spread that is true of few of them.
        total, sds = np.zeros(len(points)), np.minimum(sd, 10 * (1 + np.abs(points)))
        for group in self.kinds.groups:
            logs, rows = np.log(sds[:, group]), np.arange(len(points))
            logs -= np.clip(logs - logs.mean(1, keepdims=True), -_CHANCE, _CHANCE)
            for _ in range(_MOST_SHRINKINGS):
                step = np.zeros((len(rows), points.shape[1]))
                step[:, group] = np.exp(logs[rows]) * self.signs[group]
                sides = np.concatenate([points[rows] + step, points[rows] - step])
                drop = 2 * here[rows] - self.landscape.log_densities_at(sides).reshape(2, -1).sum(0)
                curvature = drop / len(group)
                factor = np.where(curvature == math.inf, 100, curvature)
                logs[rows] -= 0.5 * np.log(np.where(curvature > _FLAT, factor, 1))[:, None]
                if not len(rows := rows[curvature > _STEEP]):
                    break
            total += logs.sum(1)
        return total

    def _entropy_of_draws(self, points: np.ndarray) -> float:
        """That of the `joint` cells and of the `rest`, as if they were normal."""
        points, count = points.copy(), len(points)
        # The Jacobian is that of log ratios, which also keep the spread of a share that is near 1.
        for rows in self.landscape.simplices:
            points[:, rows] -= points[:, rows].mean(-1, keepdims=True)
        mean, sd = _mean_and_sd(points)
        entropy = np.log(sd[self.kinds.joint | self.kinds.rest]).sum()
        if (width := int(self.kinds.joint.sum())) > 1:
            scaled = (points[:, self.kinds.joint] - mean[self.kinds.joint]) / sd[self.kinds.joint]
            ridge = (1e-6 if count > 4 * width else 0.05) * np.eye(width)
            entropy += 0.5 * np.linalg.slogdet(scaled.T @ scaled / count + ridge)[1]
        return float(entropy)

    def basin(self, states: np.ndarray, known: Basin | None = None) -> Basin:
        """Its mass is NaN if the density cannot be computed at the states.

        Most runs find a `known` basin again. Those that overlap it with about its bulk are given
        its mass, which saves most of the work.
        """
        landscape, count = self.landscape, len(states)
        points, log_jacobians = landscape.unconstrained(states)
        mean, sd = _mean_and_sd(points)
        is_dear = self.kinds.groups or self.kinds.classes
        stride = max(count // (min(count // 3, 12) if is_dear else 30), 1)
        rows = slice((count - 1) % stride, count, stride)
        estimates = log_jacobians[rows] + landscape.log_densities(states[rows])
        bulk = estimates.sum() / len(estimates) + np.log(sd[~landscape.discrete]).sum()
        found = Basin(states, points, mean, sd, float(bulk), math.nan, 0.0, 0.0)
        if (
            known
            and abs(bulk - known.bulk) < self.tolerance / 2
            and not self.gaps(found, known).any()
        ):
            return found._replace(log_mass=known.log_mass, error=known.error)
        if self.kinds.groups:
            estimates += self._entropy_of_effects(points[rows], estimates, sd)
        for classes in self.kinds.classes:
            estimates -= [classes.log_probability(landscape, state) for state in states[rows]]
        if not (np.isfinite(estimates).all() and np.isfinite(sd).all()):
            return found
        entropy = self._entropy_of_draws(points)
        if self.kinds.counted.any():
            entropy += _discrete_entropy(states[:, self.kinds.counted])
        # The error is capped, or the wide spread of a drifting run would keep it in contention.
        half, error = (
            len(estimates) // 2,
            min(estimates.std() / len(estimates) ** 0.5, self.tolerance / 6),
        )
        rise = estimates[half:].mean() - estimates[:half].mean()
        # The largest of many estimates is chosen, so that of an erratic run is made to err low.
        log_mass = min(estimates.mean(), estimates.min() + self.tolerance) + entropy
        return found._replace(log_mass=float(log_mass), error=error, rise=rise)

    def gaps(self, a: Basin, b: Basin) -> np.ndarray:
        """How far apart the basins are in each cell, or 0 where they overlap."""
        gaps = np.abs(a.mean - b.mean) / (a.sd + b.sd)
        if not (gaps > _APART).any():
            return np.zeros(len(gaps))
        clear = (a.points.min(0) > b.points.max(0)) | (b.points.min(0) > a.points.max(0))
        return np.where(clear & (gaps > _APART), gaps, 0)

    def lasting_gaps(self, a: Basin, b: Basin) -> np.ndarray:
        """The gaps in the cells that mix in both runs, which slow drift does not explain."""
        return self.gaps(a, b) * (is_mixing(a) & is_mixing(b))

    def outweighs(self, a: Basin, b: Basin) -> bool:
        """Whether a has more mass than b, by more than the error of short runs."""
        return a.log_mass - b.log_mass > self.tolerance + 2 * math.hypot(a.error, b.error)

    def are_the_same(self, a: Basin, b: Basin) -> bool:
        """Whether they are about as heavy, and overlap or have no valley between them."""
        return not (self.outweighs(a, b) or self.outweighs(b, a) or self.are_parted(a, b))

    def are_parted(self, a: Basin, b: Basin) -> bool:
        """Whether they do not overlap, and the straight way between them goes through a valley."""
        if not (apart := self.gaps(a, b) > 0).any():
            return False
        if (apart & self.landscape.discrete & (a.sd + b.sd < 1e-6)).any():
            return True  # no path leads from one class to another
        between = (a.mean + share * (b.mean - a.mean) for share in (0.5, 0.23, 0.77))
        found = self.landscape.log_densities_at(np.array([a.mean, b.mean, *between]))
        floor = found[:2].min() - _DIP
        return bool(floor == -math.inf or (found[2:] <= floor).any())

    def differ_locally(self, a: Basin, b: Basin) -> bool:
        """Whether they differ only in discrete nodes that few terms read, as of one animal.

        Among many such nodes, a short run is bound to leave a few in an unlikely state.
        """
        landscape, apart = self.landscape, self.gaps(a, b) > 0
        if (apart & ~landscape.discrete).any():
            return False
        joint = landscape.starter.factors
        return _densities(joint.around(landscape.cells[apart])) <= _LOCAL * _densities(joint)

    def _match(self, a: Basin, b: Basin, places: np.ndarray, signed: bool) -> bool:
        """Whether the cells have the same values in some order. Unless `signed`, p is as 1 - p."""
        landscape, sides = self.landscape, []
        is_share = np.isfinite(landscape.upper - landscape.lower)[places] & (not signed)
        for basin in (a, b):
            means = np.where(is_share, np.abs(basin.mean[places]), basin.mean[places])
            order = np.argsort(means, kind="stable")
            sides.append((means[order], basin.sd[places][order]))
        (these, spread), (those, other_spread) = sides
        return bool((np.abs(these - those) <= spread + other_spread).all())

    def are_relabellings(self, a: Basin, b: Basin) -> bool:
        """Whether they differ only in the order of the elements of each variable, or of classes."""
        landscape, apart = self.landscape, self.gaps(a, b) > 0
        classes, apart = apart & landscape.discrete, apart & ~landscape.discrete
        # A lone discrete node, such as a change point, is no label.
        if not apart.any() or (landscape.siblings[classes] == 1).any():
            return False
        variables = distinct(landscape.variable[apart])
        members = [np.flatnonzero(landscape.variable == variable) for variable in variables]
        if all(self._match(a, b, places, True) for places in members):
            return True
        # Components may also have names of their own, and weights p and 1 - p.
        return classes.sum() > 1 and self._match(a, b, np.concatenate(members), False)

    def are_mirror_images(self, a: Basin, b: Basin) -> bool:
        """Whether they are equally heavy, and differ only in signs."""
        apart = self.gaps(a, b) > 0
        alike = np.abs(np.abs(a.mean) - np.abs(b.mean)) <= a.sd + b.sd
        alike &= (self.landscape.lower < 0) & (self.landscape.upper > 0)
        level = abs(a.log_mass - b.log_mass) <= _LEVEL + 3 * math.hypot(a.error, b.error)
        return bool(level and alike[apart].all())
