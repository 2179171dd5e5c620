"""Partial non-centring of Gaussian Markov fields, through a sparse factor (Rue and Held 2005).

Let a field have the prior mean mu and precision matrix tau Q, and let the data add about the
information I to each area and the score h. The warm-up learns I and h. It also
factorises tau Q + I at a typical tau, which gives a basis T in which the field is standard
there. At any other tau the precision in that basis is taken to be its diagonal r, which is linear
in tau. So the field is

    mu + T (T' (h - I mu) / r + u / sqrt(r))

for coordinates u, but for a correction that makes the centre right to first order in tau. The
field thus shrinks with tau where the prior prevails, and not where the data do. Any T, r and h give
a valid sampler, and a gradient costs triangular solves but no factorisation.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_cli.jit import ops
from bugs_cli.jit.autodiff.adjoints import Adjoints
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.programs import Kernel, accumulate
from bugs_cli.jit.traced import Traced, Value, node_of, read
from bugs_cli.library.linalg.sparse import Pattern, minimum_degree, pattern_of
from bugs_cli.library.neighbours import MarkovField
from bugs_cli.posterior.transforms.field_basis import FieldBasis
from bugs_cli.posterior.transforms.likelihood import Likelihood, adding

# Entries of the factor for each area. A planar map of 100,000 areas needs about half as many.
_MOST_FILL = 80
_ROUNDING = 1e-13


class Structure(NamedTuple):
    """The matrices Q of a plate's rows as one, with each row's areas in order of elimination."""

    areas: np.ndarray  # for each row, their places among its unknown areas
    diagonal: np.ndarray
    first: np.ndarray
    second: np.ndarray
    weights: np.ndarray
    pattern: Pattern  # empty if the factor would be too full, so that areas are only rescaled

    def matrix(self, diagonal: Value, times_weights: np.ndarray) -> np.ndarray:
        """The diagonal less a multiple of each row's weights, in the pattern's storage."""
        entries = len(self.pattern.keys)
        matrix = np.zeros(entries + self.areas.size)
        matrix[entries:] = np.ravel(diagonal)
        if entries:
            values = -self.weights * times_weights.ravel()[self.first // self.areas.shape[1]]
            np.add.at(matrix, self.pattern.places(self.first, self.second), values)
        return matrix

    def gradient(self, arena: Arena, x: Value, dependence: Value) -> Value:
        """Of -x' Q x / 2."""
        near, (first, second) = arena.allocate(*self.areas.shape), (self.first, self.second)
        values = np.tile(self.weights, 2) * x.reshape((-1,))[np.concatenate([second, first])]
        targets = near.ravel()[np.concatenate([first, second])]
        arena.define(accumulate(len(targets), cell(targets), node_of(values)))
        return dependence * read(arena, near) - self.diagonal * x


def structure_of(field: MarkovField, count: int, unknown: np.ndarray) -> Structure:
    """`unknown` marks the areas that are not fixed at 0, as islands are."""
    n, places = int(unknown.sum()), np.cumsum(unknown) - 1
    first, second, weights = field.neighbours
    maps = zip(places[first], places[second], strict=True)
    orders = [minimum_degree(n, *ends, _MOST_FILL * n) for ends in maps]
    chosen = [np.arange(n) if order is None else order for order in orders]
    areas = np.broadcast_to(np.stack(chosen), (count, n))
    ranks = np.argsort(areas) + n * np.arange(count)[:, None]
    first, second = (np.take_along_axis(ranks, places[end], 1).ravel() for end in (first, second))
    linked = slice(0 if any(order is None for order in orders) else None)
    pattern = pattern_of(
        np.arange(count * n), first[linked], second[linked], _MOST_FILL * count * n
    )
    assert pattern is not None
    diagonal = np.take_along_axis(field.diagonal[:, unknown], areas, 1)
    weights = np.broadcast_to(weights, (count, weights.shape[1])).ravel()
    return Structure(areas, diagonal, first, second, weights, pattern)


class FieldNonCentring:
    """The map between fields, held in `cells` in the structure's order, and their coordinates.

    `precision` and `dependence` have a row for each field. Here tau is the precision over the gain.
    """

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
        self.arena, self.structure, shape = arena, structure, structure.areas.shape
        self.mean, self.precision, self.dependence = mean, precision / gain, dependence
        diagonal = np.abs(structure.diagonal)
        self.basis = FieldBasis(arena, structure.pattern, diagonal + 1, zero_sum)
        self.cells, self.usual_pull = arena.allocate(2, *shape)
        slopes = structure.gradient(arena, read(arena, self.cells) - mean, dependence)
        self.likelihood = Likelihood(arena, self.cells, precision * slopes, gain)
        # The parts of r: that of the data, the factor of tau, and its derivative in the dependence.
        self.shares = arena.allocate(3, *shape)
        arena.values[self.shares[:2]] = 1 / (diagonal + 1), diagonal / (diagonal + 1)
        self.usual_precision, self.usual_dependence = arena.allocate(2, shape[0], 1)
        arena.values[self.usual_precision] = 1.0
        self.gap_sums, self.sums = arena.allocate(1, *shape), arena.allocate(3, shape[0], 1)

    def _pull_and_precision(self) -> tuple[Value, Value]:
        arena, free = self.arena, self.basis.coordinates[1]
        data, prior, slope = (read(arena, cells[:, :free]) for cells in self.shares)
        if isinstance(self.dependence, Traced):
            change = self.dependence - read(arena, self.usual_dependence)
            prior = ops.maximum(prior + change * slope, 0.0)
        precision = data + self.precision * prior
        pull = self.likelihood.information * (self.likelihood.usual - self.mean)
        pull = self.basis.transposed_times(self.likelihood.score + pull)
        # What the diagonal misses of the centre's derivative in log tau, by a bounded factor.
        missed = self.basis.transposed_times(read(arena, self.usual_pull)) - data * pull
        usual = read(arena, self.usual_precision)
        return pull + 2 * (self.precision - usual) / (self.precision + usual) * missed, precision

    def forward(self, coordinates: Value) -> tuple[Value, Value]:
        pull, precision = self._pull_and_precision()
        gain = self.likelihood.gain
        sd = 1 / ops.sqrt(gain * precision)
        values = self.mean + self.basis.times(sd * (sd * gain * pull + coordinates))
        return values, -0.5 * ops.log(gain * precision)

    def backward(self, values: Value) -> Value:
        pull, precision = self._pull_and_precision()
        gaps = self.basis.inverse_times(values - self.mean) - pull / precision
        return gaps * ops.sqrt(self.likelihood.gain * precision)

    def observers(self, adjoints: Adjoints) -> list[Kernel]:
        return [
            *self.likelihood.before_nudge(adjoints),
            adding(self.gap_sums, [read(self.arena, self.cells) - self.mean]),
            adding(self.sums, [1.0, ops.log(self.precision), self.dependence]),
        ]

    def tune(self, memory: np.ndarray) -> None:
        """Renew the basis at the mean of what has been seen, and clear the sums."""
        structure, sums, (gaps,) = self.structure, memory[self.sums], memory[self.gap_sums]
        memory[self.sums], memory[self.gap_sums] = 0, 0
        if (information := self.likelihood.tune(memory)) is None:
            return
        with np.errstate(all="ignore"):
            tau, dependence = np.exp(sums[1] / sums[0]), sums[2] / sums[0]
            parts = [structure.matrix(structure.diagonal, dependence)]
            if isinstance(self.dependence, Traced):
                parts.append(structure.matrix(0.0, np.ones_like(tau)))
            diagonal = (1 + _ROUNDING) * tau * structure.diagonal + information
            shares = self.basis.renew(memory, structure.matrix(diagonal, tau * dependence), parts)
        if shares:
            shares[0] = np.clip(shares[0], 0, (1 - _ROUNDING) / tau)
            memory[self.shares[: 1 + len(shares)]] = 1 - tau * shares[0], *shares
            memory[self.usual_precision], memory[self.usual_dependence] = tau, dependence
            memory[self.usual_pull] = information * gaps / sums[0]
