"""Starts at which the means follow the data whatever their priors say, and the other way round.

Where priors and data conflict, one mode blames the noise and another fits the data. From nearly any
start the noise grows at once to cover the misfit, and the second is seldom found. So the means are
first drawn with the noise held small and the spread of the effects held large.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit.codegen.linker import link, new_memory
from bugs_cli.jit.grouping import distinct
from bugs_cli.jit.interpreter import interpret, interpreted_steps, values_of
from bugs_cli.jit.traced import node_of
from bugs_cli.sampling.modes.dispersal import Dispersal
from bugs_cli.sampling.modes.landscape import Landscape
from bugs_cli.sampling.updates import Update

_SHIFT = 8.0  # of a scale, on the unconstrained scale
_MOST_HALVINGS, _LEAST_GAP = 10, 2.0
_MOST_PLATES, _MOST_VARIABLES, _MOST_RESPONSES, _MOST_INTERPRETED, _PASSES = 8, 8, 4, 30, 2


def _pulls(landscape: Landscape, plates: Sequence[Plate]) -> np.ndarray:
    """1 for each cell that raises the plates' precision, -1 for one that lowers it, and else 0."""
    logic, pulls = landscape.starter.factors.logic, np.zeros(landscape.size)
    pairs = [
        plate.distribution.location_and_precision(*plate.params)
        for plate in plates
        if plate.distribution.has("location_and_precision")
    ][:_MOST_PLATES]
    precisions = [precision for _, precision in pairs]
    parents = logic.parents(*precisions)
    is_scale = (parents & ~logic.parents(*(mean for mean, _ in pairs)))[landscape.cells]
    can_shift = ~(landscape.constrained | landscape.discrete)
    can_shift[landscape.diagonals] = True
    is_scale &= can_shift
    program = logic.definitions.upstream(parents).program()
    if not is_scale.any() or interpreted_steps(program) > _MOST_INTERPRETED:
        return pulls
    memory = new_memory(logic.arena.values)

    def log_precision(point: np.ndarray) -> float:
        memory[landscape.cells] = landscape.state_at(point + 0.1)
        interpret(program, memory)
        found = values_of(map(node_of, precisions), memory)
        return sum(np.log(np.abs(values) + 1e-300).sum() for values in found)

    level = log_precision(np.zeros(landscape.size))
    for number in distinct(landscape.numbers[is_scale])[:_MOST_VARIABLES]:
        own = is_scale & (landscape.numbers == number)
        pulls[own] = np.nan_to_num(np.sign(log_precision(1.0 * own) - level))
    return pulls


class CloseFit:
    """Each of the `shifts` says which way every scale is held. Exact updates draw the means."""

    def __init__(self, landscape: Landscape, updates: Sequence[Update]) -> None:
        roles = landscape.starter.roles
        noise = _pulls(landscape, roles.observed)
        pulls = np.where(noise, noise, -_pulls(landscape, roles.free))
        self.scales = pulls != 0
        held = landscape.graph.arena.mask(landscape.cells[self.scales | landscape.discrete])
        exact = [u for u in updates if u.is_exact and not held[u.cells].any()]
        self.shifts = [pulls] if pulls.any() else []
        variables = distinct(landscape.numbers[(noise != 0) & bool(exact)])
        self.shifts += [-noise] if len(variables) else []
        self._noise = noise if len(variables) else 0 * noise
        # Each of a few responses may have a conflict of its own.
        for number in variables if 1 < len(variables) <= _MOST_RESPONSES else []:
            self.shifts += [sign * noise * (landscape.numbers == number) for sign in (1, -1)]
        is_needed = self.shifts or landscape.lone.any()
        steps = [step for update in exact for step in update.steps] if is_needed else []
        (self._draw_means,) = link(steps)
        self._is_drawn = landscape.graph.arena.mask(*(u.cells for u in exact))[landscape.cells]

    def _level(self, point: np.ndarray) -> float:
        return float(point @ self._noise) / int(np.count_nonzero(self._noise))

    def other_levels(self, points: Sequence[np.ndarray]) -> Iterator[float]:
        """Levels of noise beyond those of the points, and then in their widest gaps.

        Each coefficient that conflicts with its prior can make a mode at another level.
        """
        if not self._noise.any():
            return
        levels = np.sort(list(map(self._level, points)))
        yield from (levels[-1] + _SHIFT, levels[0] - _SHIFT)
        for _ in range(_MOST_HALVINGS):
            gaps = np.diff(levels, append=levels[-1])
            if not gaps[widest := int(gaps.argmax())] > _LEAST_GAP:
                return
            levels = np.insert(levels, widest + 1, levels[widest] + gaps[widest] / 2)
            yield levels[widest + 1]

    def pulls_to(self, level: float, point: np.ndarray) -> np.ndarray:
        return self._noise * (level - self._level(point)) / _SHIFT

    def start(self, dispersal: Dispersal, state: np.ndarray, pulls: np.ndarray) -> np.ndarray:
        """From a state in the chain's own basin, with its scales shifted by these pulls."""
        landscape, is_scale = dispersal.landscape, pulls != 0
        shifted = landscape.state_at(landscape.unconstrained(state)[0] + _SHIFT * pulls)
        state = np.where(is_scale | landscape.constrained, shifted, state)
        state = self.with_means_fitted(dispersal, state, is_scale)
        return dispersal.fitted(state, np.flatnonzero(is_scale & ~landscape.constrained))

    def with_means_fitted(
        self, dispersal: Dispersal, state: np.ndarray, held: np.ndarray, passes: int = _PASSES
    ) -> np.ndarray:
        landscape = dispersal.landscape
        others = np.flatnonzero(dispersal.prospects.fittable & ~held & ~self._is_drawn)
        for _ in range(passes):
            dispersal.fitted(state, others)
            self._draw_means(landscape.memory)
            state = landscape.memory[landscape.cells]
        return state
