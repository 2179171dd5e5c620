"""Partial non-centring of random effects (Papaspiliopoulos, Roberts and Sköld 2007).

On the real line, let an effect's prior have about the mean mu and the precision tau, and let its
log likelihood be about h x - I x^2 / 2, for a score h and an information I. The effect is then
about normal with precision tau + I and mean (tau mu + h) / (tau + I), and its coordinate is the
effect standardised by those. That is non-centred where I is small and centred where it is large,
which removes the funnel. Any I and h give a valid sampler. Here the warm-up learns them from
gradients, so the likelihood can be of any form.

Beside an uncentred covariate, the data fix the effects only up to a shift that mu shares, and which
can be huge. Such effects are said to follow their mean: h is then taken to grow by I with mu.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

import numpy as np

from bugs_cli.graph.plates import CodedEnds, Plate
from bugs_cli.jit import ops
from bugs_cli.jit.autodiff.adjoints import Adjoints
from bugs_cli.jit.autodiff.derivatives import gradient
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import ONE, cell, substitute, symbol
from bugs_cli.jit.ir.programs import Effect, Kernel
from bugs_cli.jit.traced import Traced, Value, arena_of, flatten, node_of, read
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.transforms.likelihood import Likelihood
from bugs_cli.posterior.transforms.scalar import shrunk

# An effect follows its mean if its variance is this many times that of its distance from the mean.
_FOLLOWING = 10.0
_ERRORS = 2.0  # standard errors, within which an estimate of I counts as noise
LONGEST_CHAIN = 100


def location_and_precision(plate: Plate) -> tuple[Value, Value] | None:
    """Roughly those of scalar nodes on the real line, and exactly so in a location-scale family."""
    distribution, params = plate.distribution, plate.params
    if distribution.axes or not distribution.has("location_and_precision"):
        return None
    # Bounds change the map to the line, though for a proportion fixed ones leave it a logit.
    is_proportion = len(distribution.end_shapes(*params)) == 2
    if (plate.bounding and not is_proportion) or arena_of(plate.lower, plate.upper) is not None:
        return None
    if not any(plate.coded) or not distribution.has("log_moments"):
        return distribution.location_and_precision(*params)
    mean, variance = distribution.log_moments(*params)
    derivative = shrunk(-ops.sqrt(mean * mean + variance), CodedEnds(zero=True))[1]
    return shrunk(mean, plate.coded)[0], derivative * derivative / variance


def scale_parents(logic: Logic, plate: Plate) -> np.ndarray | None:
    """If the plate is of effects about a mean, a mask of the cells that their spread depends on."""
    if (found := location_and_precision(plate)) is None:
        return None
    mean, precision = map(logic.parents, found)
    # Computed one after another, a long chain of effects can blow up rounding errors.
    chained = plate.count > LONGEST_CHAIN and mean[plate.cells].mean() > 0.9
    return None if chained else precision


class Rescaling(Protocol):
    """A map that the warm-up tunes, from coordinates to values on the real line in `cells`."""

    cells: np.ndarray

    @property
    def likelihood(self) -> Likelihood | None:
        """If it is learnt by nudging the coordinates."""

    def forward(self, coordinates: Value) -> tuple[Value, Value]:
        """The values, and terms of the log Jacobian."""

    def backward(self, values: Value) -> Value: ...

    def observers(self, adjoints: Adjoints) -> list[Kernel]:
        """They add to the sums that `tune` reads, and must run after the gradient."""

    def tune(self, memory: np.ndarray) -> None: ...


class NonCentring:
    """The map between effects on the real line, held in `cells`, and their coordinates.

    `prior` is the effects' log density on that line, which is taken to be normal by default.
    """

    likelihood = None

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
        self.sums = arena.allocate(11, len(cells))
        arena.values[self.information] = arena.values[self.anchoring] = 1.0
        information, score = read(arena, self.information), read(arena, self.score)
        self._precision = self.precision + information
        self._sd = sd = 1 / ops.sqrt(self._precision)
        anchoring = read(arena, self.anchoring)  # I, or 0 for effects that follow their mean
        self._centre = self.mean + (score - anchoring * self.mean) * (sd * sd)

    def forward(self, coordinates: Value) -> tuple[Value, Value]:
        return self._centre + self._sd * coordinates, -0.5 * ops.log(self._precision)

    def backward(self, values: Value) -> Value:
        return (values - self._centre) / self._sd

    def observers(self, adjoints: Adjoints) -> list[Kernel]:
        x = Traced(symbol("effect"), self.cells.shape, self.arena)
        prior = self.prior(x)
        value, total = cell(self.cells), cell(adjoints.of(self.cells))
        (from_prior,) = substitute(gradient(prior.node, [x.node]).values(), {x.node: value})
        from_data = total - from_prior
        gap = value - flatten(node_of(self.mean), self.cells.shape)
        seen = (value, gap, total, from_data)
        products = (*(each * each for each in seen), total * from_data, value * from_data)
        pairs = zip(self.sums, (ONE, *seen, *products), strict=True)
        return [Kernel(len(self.cells), [Effect("add", cell(row), node) for row, node in pairs])]

    def tune(self, memory: np.ndarray) -> None:
        """Estimate I and h from the sums, and clear those.

        By Stein's identity, the mean of I is the covariance of the derivatives of the log posterior
        and the log likelihood. Under a tight prior that is mostly noise, and an I of 0 would make a
        stiff funnel where the prior widens. So the slope of the latter derivative is taken, as far
        as it lies within the noise. By itself it could be confounded by other nodes.
        """
        sums = memory[self.sums]
        with np.errstate(all="ignore"):
            means, squares, products = (sums[k : k + 4] / sums[0] for k in (1, 5, 9))
            value, gap, total, from_data = means
            of_value, of_gap, of_total, of_data = squares - means * means  # their variances
            stein = products[0] - total * from_data
            slope = (value * from_data - products[1]) / of_value
            noise = _ERRORS * np.sqrt(abs(of_total * of_data) / sums[0])
            information = np.maximum(np.fmin(np.fmax(slope, stein - noise), stein + noise), 0)
            # The last term keeps rounding errors from passing for a spread.
            follows = of_value > _FOLLOWING * of_gap + 1e-13 * squares[0]
            score = from_data + information * np.where(follows, gap, value)
        is_known = np.isfinite(score) & (sums[0] > 3)
        memory[self.information[is_known]], memory[self.score[is_known]] = (
            information[is_known],
            score[is_known],
        )
        memory[self.anchoring[is_known]] = np.where(follows, 0, information)[is_known]
        memory[self.sums] = 0


def noncentring_of(arena: Arena, plate: Plate) -> NonCentring:
    distribution, found = plate.distribution, location_and_precision(plate)
    assert found is not None
    exact = distribution.location_scale
    prior = (lambda x: distribution.log_density(x, *plate.params)) if exact else None
    return NonCentring(arena, arena.allocate(plate.count), *found, prior)
