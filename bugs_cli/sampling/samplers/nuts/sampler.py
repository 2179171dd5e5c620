"""The NUTS update for a block of continuous nodes: its coordinates, its cells and its tuning."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit.ir.programs import Call, Program, region
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.gradient import DensityGradient
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.observing import observing
from bugs_cli.posterior.roles import cells_of
from bugs_cli.posterior.transforms.autoregressions import series_transforms
from bugs_cli.posterior.transforms.dense import dense_transform, is_dense
from bugs_cli.posterior.transforms.noncentre import noncentring_of, scale_parents
from bugs_cli.posterior.transforms.unconstrain import Transform, transforms_of
from bugs_cli.posterior.transforms.whiten import is_correlated, whitened_transforms
from bugs_cli.posterior.walls import Walls, walls_of
from bugs_cli.sampling import tuning
from bugs_cli.sampling.cost import gradient_operations
from bugs_cli.sampling.samplers.nuts.density import Density
from bugs_cli.sampling.samplers.nuts.gliding import forget_trees, new_gliding, review_gliding
from bugs_cli.sampling.samplers.nuts.history import new_history, ring_of
from bugs_cli.sampling.samplers.nuts.iteration import Block, iterate
from bugs_cli.sampling.samplers.nuts.mass_adaptation import (
    directions_cost,
    estimate,
    new_mass_matrix,
    set_mass_matrix,
    widest_spread,
)
from bugs_cli.sampling.samplers.nuts.normal_fit import fit_normal, new_normal
from bugs_cli.sampling.samplers.nuts.skew import Bends, bending_of, fit_bends
from bugs_cli.sampling.samplers.nuts.step_size import new_step_size, reopen_step_size
from bugs_cli.sampling.samplers.nuts.transition import new_tree
from bugs_cli.sampling.updates import SWEEPS, Update


def _transforms(factors: Factors, plate: Plate, moving: np.ndarray) -> list[Transform]:
    """Random effects are non-centred where their spread moves with them, which makes a funnel."""
    logic = factors.logic
    if is_dense(logic, plate):
        return [dense_transform(factors, plate)]
    if is_correlated(plate):
        return whitened_transforms(logic, plate)
    transforms, parents = transforms_of(logic.arena, plate), scale_parents(logic, plate)
    if parents is not None and parents[moving].any() and len(transforms) == 1:
        return [transforms[0]._replace(noncentring=noncentring_of(logic.arena, plate))]
    return transforms


def block_transforms(
    factors: Factors, plates: Sequence[Plate], shared: np.ndarray
) -> list[Transform]:
    """`shared` marks the cells that other updates move."""
    cells, series = cells_of(plates), series_transforms(factors.logic, plates)
    return [
        transform._replace(is_constant=False) if shared[transform.cells].any() else transform
        for plate in plates
        for transform in (series[plate] if plate in series else _transforms(factors, plate, cells))
    ]


class Nuts:
    """The sampler's cells, the `steps` that move the position of a density, and its tuning.

    The density is that of `target`, or is computed from it. `start` and `resume` are as in `Block`.
    """

    def __init__(
        self,
        logic: Logic,
        transforms: Sequence[Transform],
        target: DensityGradient,
        density: Density,
        start: Program,
        resume: Program | None,
        first_cell: int,
        walls: Walls | None = None,
        is_below_a_cut: bool = False,
    ) -> None:
        arena, is_cheap = logic.arena, target.cost < tuning.NUTS_CHEAP_GRADIENT
        self.least_tuning = tuning.NUTS_LEAST_TUNING if is_cheap else 0
        self._noncentrings = [t.noncentring for t in transforms if t.noncentring]
        self._size = density.size
        self._history = new_history(arena, density)
        self._mass = new_mass_matrix(arena, density, target.cost, self._history.capacity)
        self._fit = new_normal(arena, density, target.cost)
        self._bends: Bends | None = None
        # Below a cut, the length of a block of sweeps is fitted to one way of moving.
        is_plain = not (walls and walls.size) and not is_below_a_cut
        self._may_glide = is_plain and density.size > 1
        before: Program = []
        after: Program = []
        if walls and 0 < walls.size <= tuning.WALLS_MOST:
            density, before, after = self._reflecting(density, target, walls)
        elif is_plain and start:
            self._bends, density, before, after = bending_of(arena, density)
        start, resume = start + before, None if resume is None else resume + before
        self.tree, self._step_size = new_tree(arena, density.n), new_step_size(arena)
        self._steps_at_estimate = int(arena.allocate(1)[0])
        self._gliding = new_gliding(arena)
        self.block = Block(
            start=start,
            resume=resume or [],
            observe=observing(logic, transforms, target),
            has_started=arena.allocate(1),
            total_steps=arena.allocate(2),
            is_alone=int(resume is None),
            is_cheap=int(is_cheap and bool(start)),
            most_parts=tuning.NUTS_TREE_PARTS,
            first_cell=first_cell,
        )
        parts = self.block, density, self._mass, self.tree, self._history, self._gliding, self._fit
        self.steps = [Call(iterate, *parts, region(self._step_size)), *after]
        self.step_operations = cache(
            lambda: gradient_operations(density.evaluate) + 10 * density.size
        )

    def _reflecting(
        self, density: Density, target: DensityGradient, walls: Walls
    ) -> tuple[Density, Program, Program]:
        """The density with its walls, and the steps that go before and after a transition."""
        from bugs_cli.sampling.samplers.nuts import reflection

        conditional = target.conditional
        mirrors = reflection.mirrors_of(conditional, walls, target.position)
        density = replace(density, motion=conditional.arena.allocate_aligned(2 * density.n + 1))
        reflect = [Call(reflection.reflect, mirrors, density, self._mass)]
        return (
            replace(density, has_walls=1, reflect=reflect),
            [*conditional.fixed.program(), Call(reflection.step_inside, mirrors, density)],
            [Call(reflection.record_pressure, mirrors, density, self._history)],
        )

    def iterations(self, memory: np.ndarray) -> int:
        """Those of the warm-up, so far."""
        count = memory[self._history.count[0]]
        return int(count) if math.isfinite(count) else 0

    def work(self, memory: np.ndarray) -> float:
        steps = memory[self.block.total_steps].sum()
        return float(steps / max(memory[SWEEPS], 1) * self.step_operations())

    def _rank_to_estimate(self, memory: np.ndarray, done: int, count: int) -> int | None:
        """In the early windows, directions are estimated only as often as the steps pay for.

        None means that the last estimate is to be kept.
        """
        if done <= tuning.MASS_DIAGONAL_ITERATIONS:
            return 0
        if done < tuning.MASS_EARLY_ITERATIONS:
            steps = memory[self.block.total_steps[0]]
            work = (steps - memory[self._steps_at_estimate]) * self.step_operations()
            if work < directions_cost(count, self._size):
                return None if memory[self._mass.rank[0]] else 0
            memory[self._steps_at_estimate] = steps
        return self._mass.max_rank

    def _adapt(self, memory: np.ndarray, done: int) -> None:
        size, (ring, rows) = self._size, ring_of(memory, self._history, done, self._size)
        if self._bends and done >= tuning.SKEW_FROM and fit_bends(memory, self._bends, ring, rows):
            memory[self.block.has_started] = 0  # the same nodes now have other coordinates
        if (rank := self._rank_to_estimate(memory, done, len(rows))) is None:
            return
        draws, gradients = ring[rows].swapaxes(0, 1)
        found = estimate(draws, gradients, memory[self._mass.scales[:size]], rank)
        set_mass_matrix(memory, self._mass, found)
        reopen_step_size(memory, self._step_size, done, size)
        if self._may_glide and done >= tuning.GLIDE_FROM:
            misfit = fit_normal(memory, self._fit, draws, gradients, found)
            widest = widest_spread(draws, found)
            review_gliding(memory, self._gliding, self._step_size, widest, size, misfit)
        else:
            forget_trees(memory, self._gliding)

    def tune(self, memory: np.ndarray) -> None:
        done, block = self.iterations(memory), self.block
        with np.errstate(all="ignore"):
            self._adapt(memory, done)
        is_slow = memory[block.total_steps[0]] > tuning.NUTS_MANY_STEPS * done
        if done < tuning.NUTS_LAST_NONCENTRING or is_slow:
            for noncentring in self._noncentrings:
                noncentring.tune(memory)
                memory[block.has_started] = 0


def nuts_update(
    factors: Factors,
    plates: Sequence[Plate],
    is_alone: bool,
    shared: np.ndarray,
    is_below_a_cut: bool,
) -> Update:
    """`is_alone` promises that no other step changes anything that the block's density reads."""
    cells, transforms = cells_of(plates), block_transforms(factors, plates, shared)
    target = DensityGradient(factors, transforms)
    size, n = target.size, len(target.position)
    if not size:  # such as a simplex of one element, which has nowhere to go
        return Update("NUTS", cells, [*target.unconstrain, *target.prepare, *target.constrain])
    density = Density(
        target.evaluate,
        target.differentiate,
        target.position,
        target.gradient,
        target.log_density,
        size,
        n,
    )
    start = target.unconstrain + target.prepare
    resume = None if is_alone else target.unconstrain_again + target.prepare
    walls = walls_of(target.conditional.terms, target.conditional.moving)
    nuts = Nuts(
        factors.logic,
        transforms,
        target,
        density,
        start,
        resume,
        int(cells[0]),
        walls,
        is_below_a_cut,
    )
    steps = [*nuts.steps, *target.constrain]
    update = Update("NUTS", cells, steps, tune=nuts.tune, least_tuning=nuts.least_tuning)
    return update._replace(work=nuts.work, caches=(int(nuts.block.has_started[0]),))
