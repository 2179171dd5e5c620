"""The NUTS update for a block of continuous nodes: its coordinates, its cells and its tuning."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit.ir.programs import Call, Program, region
from bugs_cli.jit.ir.schedule import schedule
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.gradient import DensityGradient
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.roles import cells_of
from bugs_cli.posterior.transforms.noncentre import noncentring_of, scale_parents
from bugs_cli.posterior.transforms.unconstrain import Transform, transforms_of
from bugs_cli.posterior.transforms.whiten import is_correlated, whitened_transforms
from bugs_cli.sampling import tuning
from bugs_cli.sampling.cost import gradient_operations
from bugs_cli.sampling.samplers.nuts.density import Density
from bugs_cli.sampling.samplers.nuts.iteration import Block, iterate
from bugs_cli.sampling.samplers.nuts.mass_adaptation import adapt_mass_matrix, new_mass_matrix
from bugs_cli.sampling.samplers.nuts.step_size import new_step_size, reopen_step_size
from bugs_cli.sampling.samplers.nuts.transition import new_tree
from bugs_cli.sampling.updates import SWEEPS, Update


def _transforms(logic: Logic, plate: Plate, moving: np.ndarray) -> list[Transform]:
    """Random effects are non-centred where their spread moves with them, which makes a funnel."""
    if is_correlated(plate):
        return whitened_transforms(logic, plate)
    transforms, parents = transforms_of(logic.arena, plate), scale_parents(logic, plate)
    if parents is not None and parents[moving].any() and len(transforms) == 1:
        return [transforms[0]._replace(noncentring=noncentring_of(logic.arena, plate))]
    return transforms


def _observing(logic: Logic, transforms: Sequence[Transform], target: DensityGradient) -> Program:
    """The steps that add the present point to the sums from which non-centring is tuned."""
    sums = logic.expand(
        k for t in transforms if t.noncentring for k in t.noncentring.observers(target.adjoints)
    )
    helpers = logic.expand(helper for transform in transforms for helper in transform.helpers)
    needed = [*logic.needed_by([*helpers, *sums]), *helpers]
    return [*target.constrain, *schedule(needed), *sums] if sums else []


def nuts_update(
    factors: Factors, plates: Sequence[Plate], is_alone: bool, shared: np.ndarray
) -> Update:
    """`is_alone` promises that no other step changes anything that the block's density reads.

    `shared` marks the cells that other updates move.
    """
    arena, cells = factors.arena, cells_of(plates)
    transforms = [
        transform._replace(is_constant=False) if shared[transform.cells].any() else transform
        for plate in plates
        for transform in _transforms(factors.logic, plate, cells)
    ]
    noncentrings = [transform.noncentring for transform in transforms if transform.noncentring]
    target = DensityGradient(factors, transforms)
    size, n, is_cheap = target.size, len(target.position), target.cost < tuning.NUTS_CHEAP_GRADIENT
    density = Density(
        target.evaluate, target.position, target.gradient, target.log_density, size, n
    )
    mass, history = new_mass_matrix(arena, density, target.cost)
    tree, step_size = new_tree(arena, n), new_step_size(arena)
    block = Block(
        start=target.unconstrain + target.prepare,
        resume=[] if is_alone else target.unconstrain_again + target.prepare,
        observe=_observing(factors.logic, transforms, target),
        has_started=arena.allocate(1),
        total_steps=arena.allocate(2),
        is_alone=int(is_alone),
        is_cheap=int(is_cheap),
        first_cell=int(cells[0]),
    )
    step_operations = cache(lambda: gradient_operations(target.evaluate) + 10 * size)

    def work(memory: np.ndarray) -> float:
        return float(memory[block.total_steps].sum() / max(memory[SWEEPS], 1) * step_operations())

    def tune(memory: np.ndarray) -> None:
        done = int(np.nan_to_num(memory[history.count[0]]))
        adapt_mass_matrix(memory, mass, history, done, size)
        reopen_step_size(memory, step_size, done, size)
        is_slow = memory[block.total_steps[0]] > tuning.NUTS_MANY_STEPS * done
        if done < tuning.NUTS_LAST_NONCENTRING or is_slow:
            for noncentring in noncentrings:
                noncentring.tune(memory)
                memory[block.has_started] = 0  # the same nodes now have other coordinates

    call = Call(iterate, block, density, mass, tree, history, region(step_size))
    least = tuning.NUTS_LEAST_TUNING if is_cheap else 0
    steps = [call, *target.constrain]
    return Update("NUTS", cells, steps, tune=tune, least_tuning=least, work=work)
