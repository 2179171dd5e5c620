"""Whitening of Markov fields whose factor is thin, as that of a random walk is.

The terms are those of `fields`, but each gradient factorises tau Q + I = L D L' afresh. So the map
suits every tau, which for a smooth trend can range over many orders of magnitude.
"""

from __future__ import annotations

import numpy as np

from bugs_cli.jit import ops
from bugs_cli.jit.autodiff.adjoints import Adjoints
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.programs import Kernel, accumulate
from bugs_cli.jit.traced import Value, flatten, read
from bugs_cli.library.linalg.sparse_traced import STIFFENING, TracedFactors
from bugs_cli.posterior.transforms.fields import Structure
from bugs_cli.posterior.transforms.likelihood import Likelihood


class ThinFieldWhitening:
    """It takes the arguments of `FieldNonCentring`."""

    def __init__(
        self,
        arena: Arena,
        structure: Structure,
        zero_sum: bool,
        mean: Value,
        precision: Value,
        dependence: Value,
        gain: Value,
    ) -> None:
        self.arena, self.structure, self.zero_sum = arena, structure, zero_sum
        self.mean, self.precision, self.dependence = mean, precision, dependence
        self.cells = arena.allocate(*structure.areas.shape)
        slopes = structure.gradient(arena, read(arena, self.cells) - mean, dependence)
        self.likelihood = Likelihood(arena, self.cells, precision * slopes, gain)

    def _dot(self, a: Value, b: Value) -> Value:
        """Of each row. It is never unrolled, since every element of the row reads it."""
        products, sums = a * b, self.arena.allocate(len(self.cells), 1)
        targets = cell(sums.repeat(products.shape[1]))
        self.arena.define(
            accumulate(
                len(sums) * products.shape[1], targets, flatten(products.node, products.shape)
            )
        )
        return read(self.arena, sums)

    def _standardised(self) -> tuple[TracedFactors, Value, Value, Value]:
        """The factors, D^-1/2, and in standard units the mean and the normal of the zero sum."""
        structure, likelihood, shape = self.structure, self.likelihood, self.cells.shape
        rows = structure.pattern.keys // (self.cells.size * shape[1])
        weights = structure.matrix(0.0, np.ones(shape[0]))[: len(rows)]
        links = ops.broadcast_to(self.precision * self.dependence, (shape[0], 1))[rows, 0] * weights
        diagonal = self.precision * (STIFFENING * structure.diagonal)
        diagonal = diagonal + likelihood.gain * likelihood.information
        factors = TracedFactors(
            structure.pattern, ops.concatenate([links, diagonal.reshape((-1,))])
        )
        sd = 1 / ops.sqrt(factors.pivots.reshape(shape))
        pull = likelihood.score + likelihood.information * (likelihood.usual - self.mean)
        centre = factors.solve_lower((likelihood.gain * pull).reshape((-1,))).reshape(shape)
        return (
            factors,
            sd,
            sd * centre,
            sd * factors.solve_lower(np.ones(self.cells.size)).reshape(shape),
        )

    def _reflected(self, z: Value, normal: Value) -> Value:
        """By the reflection that exchanges the last axis with minus this unit vector."""
        mirror = normal + np.eye(1, normal.shape[1], normal.shape[1] - 1)
        return z - mirror * (self._dot(mirror, z) / mirror[:, -1:])

    def forward(self, coordinates: Value) -> tuple[Value, Value]:
        factors, sd, centre, normal = self._standardised()
        z, log_jacobian = coordinates, -0.5 * ops.log(factors.pivots.reshape(sd.shape))
        if self.zero_sum:
            length = ops.sqrt(self._dot(normal, normal))
            normal, log_jacobian = normal / length, log_jacobian - ops.log(length) / sd.shape[1]
            padded = ops.concatenate([coordinates, np.zeros((sd.shape[0], 1))])
            z = self._reflected(padded, normal) - normal * self._dot(normal, centre)
        gaps = factors.solve_upper((sd * (centre + z)).reshape((-1,)))
        return self.mean + gaps.reshape(sd.shape), log_jacobian

    def backward(self, values: Value) -> Value:
        factors, sd, centre, normal = self._standardised()
        z = factors.upper_times((values - self.mean).reshape((-1,))).reshape(sd.shape) / sd - centre
        if self.zero_sum:
            return self._reflected(z, normal / ops.sqrt(self._dot(normal, normal)))[:, :-1]
        return z

    def observers(self, adjoints: Adjoints) -> list[Kernel]:
        return self.likelihood.before_nudge(adjoints)

    def tune(self, memory: np.ndarray) -> None:
        self.likelihood.tune(memory)
