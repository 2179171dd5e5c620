"""Random effects measured against their conditional spread, which removes the funnel.

On the real line, let an effect's prior have about the mean mu and the precision tau, and let the
data give it the precision I and score h. Then it is about normal with precision tau + I and mean
(tau mu + h) / (tau + I). Its carrier is the effect standardised by those: non-centred where I is
small, centred where it is large. Any I and h give a valid sampler; the burn-in learns good ones.

Beside an uncentred covariate, the data fix the effects only up to a shift that mu shares, and which
can be huge. Such effects are said to follow their mean: h is then taken to grow by I with mu.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from bugs_cli.graph.plates import CodedEnds, Plate
from bugs_cli.jit import ops
from bugs_cli.jit.autodiff.adjoints import Adjoints
from bugs_cli.jit.autodiff.derivatives import gradient
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import ONE, cell, substitute, symbol
from bugs_cli.jit.ir.programs import Effect, Kernel
from bugs_cli.jit.traced import Traced, Value, arena_of, flatten, node_of, read
from bugs_cli.library.distributions import continuous
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.supports import shrunk

_FOLLOWING = 10.0  # the variance of an effect, over that of its distance from its mean


def _log_gamma_moments(shape: Value) -> tuple[Value, Value]:
    """The digamma and trigamma functions, roughly, for tiny shapes too."""
    return ops.log(shape + 0.5) - 1 / shape, 1 / (shape * shape) + 1 / (shape + 0.5)


def _on_shrunk_line(plate: Plate, mean: Value, variance: Value) -> tuple[Value, Value]:
    slope = shrunk(-ops.sqrt(mean * mean + variance), CodedEnds(zero=True))[1]
    return shrunk(mean, plate.coded)[0], slope * slope / variance


def location_and_precision(plate: Plate) -> tuple[Value, Value] | None:
    """Roughly those of the nodes on the real line, and exactly so for a symmetric family."""
    distribution = plate.distribution
    if len(plate.params) < 2 or arena_of(plate.lower, plate.upper) is not None:
        return None
    first, second = plate.params[:2]
    if isinstance(distribution, continuous.Beta) and any(plate.coded):
        (above, spread), (below, other) = _log_gamma_moments(first), _log_gamma_moments(second)
        return _on_shrunk_line(plate, above - below, spread + other)
    if isinstance(distribution, continuous.Beta):
        return ops.log(first / second), first * second / (first + second)
    if plate.bounding:
        return None
    if isinstance(distribution, continuous.Gamma) and any(plate.coded):
        mean, variance = _log_gamma_moments(first)
        return _on_shrunk_line(plate, mean - ops.log(second), variance)
    if isinstance(distribution, continuous.Gamma):
        return ops.log(first / second), first
    if isinstance(distribution, continuous.Normal | continuous.Student | continuous.LogNormal):
        return first, second
    return (first, second * second) if isinstance(distribution, continuous.Symmetric) else None


def scale_parents(logic: Logic, plate: Plate) -> np.ndarray | None:
    """If the plate is of effects about a mean, a mask of the cells that their spread depends on."""
    if (found := location_and_precision(plate)) is None:
        return None
    mean, precision = map(logic.parents, found)
    # A long chain of effects would have to be computed one after another.
    chained = plate.count > 100 and mean[plate.cells].mean() > 0.9
    return None if chained else precision


class NonCentring:
    """`cells` hold the effects on the real line. Without a `prior` theirs is taken as normal."""

    def __init__(
        self,
        arena: Arena,
        cells: np.ndarray,
        mean: Value,
        precision: Value,
        prior: Callable[[Value], Value] | None = None,
    ) -> None:
        self.arena, self.cells, self.mean, self.precision = arena, cells, mean, precision
        self.prior = prior or (lambda x: -0.5 * precision * (x - mean) * (x - mean))
        self.information, self.score, self.anchoring = arena.allocate(3, len(cells))
        self.sums = arena.allocate(8, len(cells))
        arena.values[self.information] = arena.values[self.anchoring] = 1.0
        information, score = read(arena, self.information), read(arena, self.score)
        self._total = self.precision + information
        self._sd = sd = 1 / ops.sqrt(self._total)
        anchoring = read(arena, self.anchoring)  # I, or 0 for effects that follow their mean
        self._centre = self.mean + (score - anchoring * self.mean) * (sd * sd)

    def forward(self, coordinates: Value) -> tuple[Value, Value]:
        return self._centre + self._sd * coordinates, -0.5 * ops.log(self._total)

    def backward(self, values: Value) -> Value:
        return (values - self._centre) / self._sd

    def observer(self, adjoints: Adjoints) -> Kernel:
        """Adds to the sums, after the gradient has been computed."""
        x = Traced(symbol("effect"), self.cells.shape, self.arena)
        prior = self.prior(x)
        value, slope = cell(self.cells), cell(adjoints.of(self.cells))
        from_data = slope - substitute(gradient(prior.node, [x.node]).values(), {x.node: value})[0]
        gap = value - flatten(node_of(self.mean), self.cells.shape)
        seen = (ONE, value, gap, value * value, gap * gap, slope, from_data, slope * from_data)
        pairs = zip(self.sums, seen, strict=True)
        return Kernel(len(self.cells), [Effect("add", cell(row), node) for row, node in pairs])

    def tune(self, memory: np.ndarray) -> None:
        """By Stein's identity, the covariance of the two slopes is the data's mean curvature."""
        sums = memory[self.sums]
        with np.errstate(all="ignore"):
            value, gap, square, gap_square, slope, from_data, product = sums[1:] / sums[0]
            information = np.maximum(product - slope * from_data, 0)
            # The last term keeps rounding errors from passing for a spread.
            follows = square - value**2 > _FOLLOWING * (gap_square - gap**2) + 1e-13 * square
            score = from_data + information * np.where(follows, gap, value)
        sound = np.isfinite(score) & (sums[0] > 3)
        memory[self.information[sound]], memory[self.score[sound]] = (
            information[sound],
            score[sound],
        )
        memory[self.anchoring[sound]] = np.where(follows, 0, information)[sound]
        memory[self.sums] = 0


def noncentring_of(arena: Arena, plate: Plate) -> NonCentring:
    distribution, found = plate.distribution, location_and_precision(plate)
    assert found is not None
    exact = isinstance(distribution, continuous.Symmetric)
    prior = (lambda x: distribution.log_density(x, *plate.params)) if exact else None
    return NonCentring(arena, arena.allocate(plate.count), *found, prior)
