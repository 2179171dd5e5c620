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
from bugs_cli.posterior.marginal.elimination.eliminated import Eliminated, eliminated
from bugs_cli.posterior.marginal.elimination.windows import Windows
from bugs_cli.posterior.marginal.independent import summed_out
from bugs_cli.posterior.roles import cells_of
from bugs_cli.posterior.smoothness import split_by_mask
from bugs_cli.posterior.supports import Support
from bugs_cli.posterior.transforms.reparameterise import Reparameterised, reparameterise
from bugs_cli.posterior.transforms.unconstrain import Transform, transforms_of

MOST_UNKNOWNS = 2000  # the covariance of more cannot be learnt from a run of any usual length
# The most entries of tables and edges in a sum over discrete nodes, and the most operations.
_MOST_ENTRIES, _MOST_OPERATIONS = 2e7, 1e7

Visits = Callable[[np.ndarray], np.ndarray]  # from cells to their posterior draws, a row each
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
        states = _eliminated(self.factors, coupled, visits) if coupled else None
        self.window = ranges_of(factors.logic, [])  # the nodes that are summed over part of a range
        if states is None:
            self.kept += coupled
        else:
            self.factors = states.reduced()
            whole = ranges_of(factors.logic, coupled).only(states.nodes.cells)
            differs = (whole.lower != states.nodes.lower) | (whole.upper != states.nodes.upper)
            self.window = states.nodes.take(np.flatnonzero(differs))
        self._reparameterised = self._reparameterise(self.factors)
        self._limits = ranges_of(factors.logic, self.kept)
        self._given = join([self._coordinates, self._limits.cells])
        self._total = LogDensity(self._reparameterised.conditional, self._given)
        self.rounded = self._limits.cells
        self.cells = join([cells_of(self.plates), self.rounded])
        self.owners = join([self.owners, self._limits.cells])
        self.size, self.cost = len(self._given), self._total.rows
        self.cost += int(states.operations / 20) if states else 0
        self.gradient_cost = self.cost + self.size
        _check_size(self.size)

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

    def gradient(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log densities and their gradients, if no node is kept."""
        return self._with_gradient(positions)


def _eliminated(factors: Factors, plates: Sequence[Plate], visits: Visits) -> Eliminated | None:
    """The sum over the nodes' whole ranges, or else over windows; None if both cost too much."""

    def over(nodes: Support) -> Eliminated | None:
        windows = Windows(plates, nodes, np.zeros(len(nodes.cells), bool))
        found = eliminated(factors, windows, _MOST_ENTRIES)
        return found if found and found.operations <= _MOST_OPERATIONS else None

    nodes = ranges_of(factors.logic, plates)
    nodes = nodes.take(np.argsort(nodes.cells))
    if found := over(nodes):
        return found
    # A window holds the values that the posterior's draws take, and as many again on either side.
    seen = visits(nodes.cells)
    low, high = seen.min(0), seen.max(0)
    lower = np.maximum(nodes.lower, 2 * low - high - 3)
    upper = np.minimum(nodes.upper, 2 * high - low + 3)
    # Nodes with one window can share their tables.
    shared = nodes._replace(upper=np.minimum(nodes.upper, upper.max()))
    is_close = (shared.upper - shared.lower).sum() < 3 * (upper - lower).sum()
    return (over(shared) if is_close else None) or over(nodes._replace(lower=lower, upper=upper))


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
