"""The joint density of the data and the continuous unknowns, at many points at once."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.graph.plates import Plate
from bugs_cli.jit.codegen.linker import link
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.definitions import Definitions
from bugs_cli.jit.traced import Value
from bugs_cli.posterior.evaluate import LogDensity, Probe, possible
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.gradient import DensityGradient
from bugs_cli.posterior.marginal.discrete_nodes import ranges_of
from bugs_cli.posterior.marginal.independent import summed_out
from bugs_cli.posterior.marginal.variable_elimination import (
    Visits,
    eliminate,
)
from bugs_cli.posterior.roles import cells_of
from bugs_cli.posterior.smoothness import split_by_mask
from bugs_cli.posterior.transforms.reparameterise import Reparameterised, reparameterise
from bugs_cli.posterior.transforms.unconstrain import Transform, transforms_of

MOST_UNKNOWNS = 2000  # the covariance of more cannot be learnt from a run of any usual length

WithGradient = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # log densities, gradients


class Joint:
    """The joint density on the unconstrained scale, with the discrete nodes summed out.

    A *position* has one unconstrained coordinate for each degree of freedom of the continuous
    nodes, and *values* are those of `cells`. Discrete nodes that would take too long to sum out are
    `kept`. Each is then one more coordinate, which is rounded before use, so that the integral is
    unchanged.
    """

    def __init__(
        self, factors: Factors, plates: Sequence[Plate], visits: Visits, jacobian: bool = True
    ) -> None:
        self.arena = arena = factors.arena
        self.plates = [plate for plate in plates if not plate.distribution.discrete]
        self.transforms = [
            transform for plate in self.plates for transform in transforms_of(arena, plate)
        ]
        if not jacobian:
            self.transforms = list(map(_without_jacobian, self.transforms))
        self.owners = join(map(_owners, self.transforms))  # a cell for each coordinate
        _check_size(len(self.owners))
        self._coordinates = arena.allocate(len(self.owners))
        discrete = [plate for plate in plates if plate.distribution.discrete]
        summable, self.kept = split_by_mask(discrete, in_bounds(factors, self.plates))
        self.factors, gone = summed_out(factors, summable)
        coupled = [plate for plate in summable if plate not in gone]
        self._reparameterised = self._reparameterise(self.factors)
        terms, ranges = self._reparameterised.conditional, ranges_of(factors.logic, coupled)
        given = join([self._coordinates, cells_of(self.kept)])
        eliminated = eliminate(terms, given, ranges, visits) if coupled else None
        # The nodes that are summed over only part of their range.
        self.window = ranges_of(factors.logic, [])
        if eliminated is None:
            self.kept += coupled
        elif eliminated.nodes is not ranges:
            self.window = eliminated.nodes
        self._limits = ranges_of(factors.logic, self.kept)
        self._given = join([self._coordinates, self._limits.cells])
        self._total = eliminated or LogDensity(terms, self._given)
        self.rounded = self._limits.cells
        self.cells = join([cells_of(self.plates), self.rounded])
        self.owners = join([self.owners, self._limits.cells])
        self.size, self.cost = len(self._given), self._total.rows
        _check_size(self.size)
        # After an elimination the gradient is by finite differences. A caller may set better steps.
        self.difference_steps = np.full(self.size, 1e-5)

    def _reparameterise(self, factors: Factors) -> Reparameterised:
        return reparameterise(factors, self.transforms, self._coordinates, whole=True)

    @cached_property
    def _unconstrain(self) -> Probe:
        return Probe(self.arena, self._reparameterised.unconstrain, self.cells, self._given)

    @cached_property
    def _constrain(self) -> Probe:
        return Probe(self.arena, self._reparameterised.constrain, self._given, self.cells)

    @cached_property
    def _log_jacobian(self) -> LogDensity:
        nothing = Factors(self.factors.logic, [], Definitions())
        return LogDensity(self._reparameterise(nothing).conditional, self._given)

    def positions(self, values: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """The positions of these values.

        With `rng`, each kept node is spread uniformly over the interval that rounds to its value.
        """
        found = self._unconstrain(values)
        if rng is not None:
            found[:, len(self._coordinates) :] += rng.random((len(found), len(self.rounded)))
            found[:, len(self._coordinates) :] -= 0.5
        return found

    def values(self, positions: np.ndarray) -> np.ndarray:
        return self._constrain(self._rounded(positions))

    def log_jacobian(self, positions: np.ndarray) -> np.ndarray:
        return self._log_jacobian(self._rounded(positions))

    def log_density(self, positions: np.ndarray) -> np.ndarray:
        rounded = self._rounded(positions)
        outside = (np.abs(rounded - positions) > 0.5).any(1)
        return np.where(outside, -np.inf, self._total(rounded))

    def _rounded(self, positions: np.ndarray) -> np.ndarray:
        if not self.kept:
            return positions
        smooth, whole = np.split(positions, [len(self._coordinates)], axis=1)
        whole = np.nan_to_num(whole).round().clip(self._limits.lower, self._limits.upper)
        return np.hstack([smooth, whole])

    @cached_property
    def _with_gradient(self) -> WithGradient:
        return with_gradient(self.factors, self.transforms, join([]))

    @property
    def gradient_cost(self) -> int:
        return (self.cost + self.size) * (
            1 if isinstance(self._total, LogDensity) else 2 * self.size
        )

    def gradient(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log densities and their gradients, if no node is kept."""
        if isinstance(self._total, LogDensity):
            return self._with_gradient(positions)
        step = self.difference_steps
        steps = np.vstack([np.zeros(self.size), np.diag(step), -np.diag(step)])
        points = (positions[:, None] + steps).reshape(-1, self.size)
        log_densities = self._total(points).reshape(len(positions), -1)
        above, below = np.split(log_densities[:, 1:], 2, axis=1)
        spans = (positions + step) - (positions - step)
        with np.errstate(invalid="ignore", divide="ignore"):
            return log_densities[:, 0], (above - below) / spans


def with_gradient(
    factors: Factors, transforms: Sequence[Transform], discrete: np.ndarray
) -> WithGradient:
    """The log density and its gradient, at rows of coordinates and then of the `discrete` cells."""
    target = DensityGradient(factors, transforms, whole=True)
    given = join([target.position[: target.size], discrete])
    wanted = join([target.log_density, target.gradient[: target.size]])
    # The preparation depends on the discrete nodes. Without them it need be run only once.
    once, each = ([], target.prepare) if len(discrete) else (target.prepare, [])
    function = Probe(factors.arena, [*each, *target.evaluate], given, wanted)
    link(once)[0](function.memory)

    def evaluate(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = function(rows)
        return possible(found[:, 0]), found[:, 1:]

    return evaluate


def _check_size(size: int) -> None:
    if size > MOST_UNKNOWNS:
        raise BugsError(
            f"the model has {size:,} unknowns to integrate over, and the limit is {MOST_UNKNOWNS:,}"
        )


def _without_jacobian(transform: Transform) -> Transform:
    def forward(coordinates: Value) -> tuple[Value, Value]:
        return transform.forward(coordinates)[0], 0.0

    return transform._replace(forward=forward)


def _owners(transform: Transform) -> np.ndarray:
    if transform.cells.size == math.prod(transform.shape):
        return transform.cells
    return transform.plate.heads.repeat(math.prod(transform.shape) // transform.plate.count)


def in_bounds(factors: Factors, plates: Sequence[Plate]) -> np.ndarray:
    """A mask of the cells that the plates' bounds, and so their transforms, are computed from."""
    return factors.logic.parents(*(bound for plate in plates for bound in plate.support()))
