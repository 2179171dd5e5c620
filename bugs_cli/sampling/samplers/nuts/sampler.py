"""The No-U-Turn sampler for a block of continuous nodes, and its tuning."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit.ir.programs import Call, region
from bugs_cli.jit.ir.schedule import schedule
from bugs_cli.jit.routines import SWEEPS
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.gradient import DensityGradient
from bugs_cli.posterior.roles import cells_of
from bugs_cli.posterior.transforms.noncentre import noncentring_of, scale_parents
from bugs_cli.posterior.transforms.unconstrain import Transform, charts_of
from bugs_cli.posterior.transforms.whiten import is_correlated, whitened_transforms
from bugs_cli.sampling.cost import gradient_operations
from bugs_cli.sampling.samplers.nuts import transition as native
from bugs_cli.sampling.samplers.nuts.mass_matrix import estimate
from bugs_cli.sampling.updates import Update

_AIM = 0.8
_HISTORY_CELLS = 2_000_000
# Later windows learn the metric in coordinates that no longer change, unless those serve badly.
_LAST_RESCALING, _MANY_LEAPS = 300, 40


def _transforms(factors: Factors, plate: Plate, moving: np.ndarray) -> list[Transform]:
    arena, logic = factors.arena, factors.logic
    if is_correlated(plate):
        with arena.aside() as helpers:
            transforms = whitened_transforms(arena, plate)
        return [transforms[0]._replace(helpers=helpers), *transforms[1:]]
    transforms, parents = charts_of(arena, plate), scale_parents(logic, plate)
    if parents is not None and parents[moving].any() and len(transforms) == 1:
        return [transforms[0]._replace(noncentring=noncentring_of(arena, plate))]
    return transforms


class _Nuts:
    def __init__(
        self, factors: Factors, plates: Sequence[Plate], alone: bool, shared: np.ndarray
    ) -> None:
        arena, self.cells = factors.arena, cells_of(plates)
        transforms = [
            transform._replace(is_constant=False) if shared[transform.cells].any() else transform
            for plate in plates
            for transform in _transforms(factors, plate, self.cells)
        ]
        self.noncentrings = [
            transform.noncentring for transform in transforms if transform.noncentring
        ]
        self.target = target = DensityGradient(factors, transforms)
        self.is_cheap = target.cost < 1e6  # enough for work that the user did not ask for
        size, n = target.size, len(target.position)
        self.capacity = min(max(_HISTORY_CELLS // (2 * n), 10), 512 if size <= 256 else 128)
        # A direction costs about 4 operations an element, in every step.
        affordable = max(target.cost // (4 * size), 16 if size <= 256 else 4)
        self.most = min(size, affordable, 64) if self.capacity >= 64 else 0
        self.state = arena.allocate(native.SCALARS)
        self.metric = arena.allocate_aligned((1 + 2 * self.most) * n + 2 * self.most)
        self.history = arena.allocate_aligned(self.capacity, 2, n)
        arena.values[self.metric[:n]] = 1.0
        arena.values[self.state[[native.STEP, native.AIM]]] = 0.25, _AIM
        arena.values[self.state[[native.LOG_STEP, native.MEAN_LOG_STEP]]] = math.log(0.25)
        logic = factors.logic
        observers = logic.expand(r.observer(target.adjoints) for r in self.noncentrings)
        helpers = logic.expand(helper for transform in transforms for helper in transform.helpers)
        needed = [*logic.needed_by([*helpers, *observers]), *helpers]
        observe = [*target.constrain, *schedule(needed), *observers]
        vectors = (target.position, target.gradient, target.log_density, self.state, self.metric)
        spaces = (arena.allocate_aligned(native.VECTORS * n), self.history)
        self.call = Call(
            native.transition,
            target.unconstrain + target.prepare,
            [] if alone else target.unconstrain_again + target.prepare,
            target.evaluate,
            observe if observers else [],
            *map(region, vectors + spaces),
            *(
                size,
                n,
                self.most,
                self.capacity,
                int(alone),
                int(self.is_cheap),
                int(self.cells[0]),
            ),
        )

    @cached_property
    def _gradient_operations(self) -> float:
        return gradient_operations(self.target.evaluate) + 10 * self.target.size

    def work(self, memory: np.ndarray) -> float:
        leaps = memory[self.state[native.LEAPS]] / max(memory[SWEEPS], 1)
        return float(leaps * self._gradient_operations)

    def tune(self, memory: np.ndarray) -> None:
        def view(cells: np.ndarray) -> np.ndarray:
            return memory[cells.flat[0] : cells.flat[-1] + 1].reshape(cells.shape)

        state, metric, size, most = view(self.state), view(self.metric), self.target.size, self.most
        seen, n = int(np.nan_to_num(state[native.SEEN])), len(self.target.position)
        recent = np.arange(seen - min(max(seen // 2, 8), self.capacity), seen) % self.capacity
        draws, gradients = view(self.history)[recent, :, :size].swapaxes(0, 1)
        found = estimate(draws, gradients, metric[:size], most if seen > 30 else 0)
        rank, rows = len(found.variances), metric[n : (1 + 2 * most) * n].reshape(2, most, n)
        metric[:size], state[native.RANK] = found.scales, rank
        rows[:, :rank, :size] = found.directions * found.scales, found.directions
        factors = metric[(1 + 2 * most) * n :].reshape(2, most)
        factors[:, :rank] = found.variances - 1, found.variances**-0.5 - 1
        state[native.AGE] = min(state[native.AGE], seen // 40)
        if seen < 200:
            state[native.LOG_STEP] = 0.5 * (state[native.LOG_STEP] - 0.25 * math.log(size))
        laboured = state[native.LEAPS] > _MANY_LEAPS * seen
        for noncentring in self.noncentrings if seen < _LAST_RESCALING or laboured else ():
            noncentring.tune(memory)
            state[native.ENTERED] = 0


def nuts_update(
    factors: Factors, plates: Sequence[Plate], alone: bool, shared: np.ndarray
) -> Update:
    """`alone` promises that no other step changes anything that the block's density reads.

    `shared` marks the cells that other updates move.
    """
    nuts = _Nuts(factors, plates, alone, shared)
    steps = [nuts.call, *nuts.target.constrain]
    least = 200 if nuts.is_cheap else 0
    return Update("NUTS", nuts.cells, steps, tune=nuts.tune, least_tuning=least, work=nuts.work)
