"""What the data say about each of some correlated effects, as the warm-up learns it.

An effect's log likelihood is taken to be quadratic, with a score at its usual value and an
information. The information is measured by nudging the effects and watching the score change.
Stein's identity, which serves single effects, would drown it in the noise of a stiff prior.

Where the data are measurements with an unknown precision, both grow with it. They are then learnt
per unit of that precision, which is called the gain.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bugs_cli.jit import ops
from bugs_cli.jit.autodiff.adjoints import Adjoints
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import ONE, cell, cells_in
from bugs_cli.jit.ir.programs import Effect, Kernel, assign
from bugs_cli.jit.traced import Traced, Value, flatten, node_of, read
from bugs_cli.posterior.algebra.sufficient_statistics import factorised
from bugs_cli.posterior.logic import Logic

# An effect without data gets this share of the mean information, since its prior may be improper.
_LEAST_INFORMATION = 1e-9
_FEW = 9  # no variable of fewer elements is whitened as a series


def adding(sums: np.ndarray, values: Sequence[Value]) -> Kernel:
    """Adds each value to its own array of cells."""
    effects = [
        Effect("add", cell(cells.ravel()), flatten(node_of(value), cells.shape))
        for cells, value in zip(sums, values, strict=True)
    ]
    return Kernel(sums[0].size, effects)


def gain_of(logic: Logic, effects: np.ndarray) -> Value:
    """The factor that the precisions of all measurements of these cells share, or else 1."""
    graph, found = logic.graph, set()
    for plate in graph.plates:
        if plate.observed and logic.parents(*plate.params)[effects].any():
            if not plate.distribution.location_scale or plate.distribution.axes:
                return 1.0
            precisions = assign(plate.count, cell(plate.cells), node_of(plate.params[1]))
            for piece in logic.expand([precisions]):
                assert isinstance(piece, Kernel)
                found.add(parts[1] if (parts := factorised(piece.value)) else ONE)
    if len(found) != 1 or (factor := found.pop()).op == "const":
        return 1.0
    # It must have a value before any effects do, and not come from a node that is summed out.
    above = graph.ancestors(join(leaf.array for leaf in cells_in(factor)))
    for plate in graph.plates:
        is_plain = not plate.distribution.discrete and not plate.distribution.axes
        if above[plate.unknown_cells].any() and not (is_plain and plate.variable.size < _FEW):
            return 1.0
    return ops.absolute(Traced(factor, (), logic.arena))


class Likelihood:
    """Of the effects in `cells`, whose log prior has the gradient `from_prior`."""

    def __init__(self, arena: Arena, cells: np.ndarray, from_prior: Value, gain: Value) -> None:
        self.gain = gain
        self._arena, self._cells, self._from_prior = arena, cells, from_prior
        self._learnt, self._before = (
            arena.allocate(3, *cells.shape),
            arena.allocate(2, *cells.shape),
        )
        self._sums = arena.allocate(5, *cells.shape)
        arena.values[self._learnt[2]] = 1.0
        self.usual, self.score, self.information = (read(arena, row) for row in self._learnt)

    def _values_and_scores(self, adjoints: Adjoints) -> tuple[Value, Value]:
        total = Traced(cell(adjoints.of(self._cells)), self._cells.shape, self._arena)
        return read(self._arena, self._cells), (total - self._from_prior) / self.gain

    def before_nudge(self, adjoints: Adjoints) -> list[Kernel]:
        pairs = zip(self._before, self._values_and_scores(adjoints), strict=True)
        return [assign(to.size, cell(to.ravel()), flatten(x.node, to.shape)) for to, x in pairs]

    def after_nudge(self, adjoints: Adjoints) -> list[Kernel]:
        value, score = (read(self._arena, row) for row in self._before)
        new_value, new_score = self._values_and_scores(adjoints)
        step, fall = new_value - value, score - new_score
        is_finite = ops.absolute(step * fall) < np.inf
        seen = 1.0, value, score, step * step, step * fall
        return [adding(self._sums, [ops.where(is_finite, each, 0.0) for each in seen])]

    def tune(self, memory: np.ndarray) -> np.ndarray | None:
        """Learn from the sums and clear them. Gives the information, unless that fails."""
        sums = memory[self._sums]
        memory[self._sums] = 0
        with np.errstate(all="ignore"):
            usual, score = sums[1:3] / sums[0]
            information = np.where(sums[3] > 0, np.maximum(sums[4] / sums[3], 0), 0)
            information += _LEAST_INFORMATION * information.mean()
        is_finite = np.isfinite([usual, score, information]).all()
        if not (is_finite and sums[0].min() > 3 and information.any()):
            return None
        memory[self._learnt] = usual, score, information
        return information
