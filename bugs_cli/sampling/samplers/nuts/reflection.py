"""Reflection at walls, within the position's step of the leapfrog (Neal 2011, section 5.5.1.5).

A step that would end beyond a wall bounces off it, which keeps volume and kinetic energy. Where a
wall is curved the step back may miss it, so each bounce is retraced, and refused if it ends
elsewhere. A refused step is left beyond the wall, where the density is 0.
"""

from __future__ import annotations

import numpy as np

from bugs_cli.jit.autodiff.adjoints import Adjoints
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.programs import assign
from bugs_cli.jit.routines import (
    INF,
    Floats,
    Memory,
    Steps,
    axpy,
    dot,
    record,
    routine,
    run,
    uniform,
)
from bugs_cli.posterior.factors import Conditional
from bugs_cli.posterior.walls import Walls
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.nuts.density import Density, copy
from bugs_cli.sampling.samplers.nuts.history import History
from bugs_cli.sampling.samplers.nuts.mass_matrix import MassMatrix, apply_inverse
from bugs_cli.sampling.updates import ADAPTING, CATCHING_UP

# A crossing is found to this share of a step, and a retraced step must end within the second.
_PRECISION, _RETRACING = 1e-9, 1e-5
_MOST_TRIALS, _SPARE_BOUNCES = 100, 16
_MISSED, _FAILED = -1, -2


@record
class Mirrors:
    """`measure` sets the margins from the position. `slope` then sets the normal.

    That is the gradient of the sum of the margins times their weights.
    """

    measure: Steps
    slope: Steps
    margins: Floats
    weights: Floats
    normal: Floats
    impulses: Floats  # what each wall has lately given, and then the time in which it did
    bracket: Floats  # the margins on each side of a crossing
    work: Floats
    count: int


def mirrors_of(conditional: Conditional, walls: Walls, position: np.ndarray) -> Mirrors:
    """`conditional` is in terms of the position, and its fixed definitions must be up to date."""
    arena, count = conditional.arena, walls.size
    near = Conditional(conditional.logic, walls.margins, conditional.definitions, conditional.cells)
    margins, weights = arena.allocate(2, count)
    ends = np.cumsum([kernel.rows for kernel in near.kernels])[:-1]
    parts = list(zip(near.kernels, np.split(margins, ends), np.split(weights, ends), strict=True))
    measured = [assign(kernel.rows, cell(own), kernel.value) for kernel, own, _ in parts]
    weighted = [
        assign(kernel.rows, cell(own), cell(weight) * kernel.value) for kernel, own, weight in parts
    ]
    moving = arena.mask(np.flatnonzero(near.moving), position)
    adjoints = Adjoints(arena, moving, near.changing, weighted)
    backward = adjoints.backward(near.changing.ordered_steps())
    return Mirrors(
        measure=[*near.changing.program(), *measured],
        slope=[adjoints.clearing(), *map(adjoints.with_slopes, weighted), *backward],
        margins=margins,
        weights=weights,
        normal=adjoints.of(position),
        impulses=arena.allocate(count + 1),
        bracket=arena.allocate(2, count),
        work=arena.allocate_aligned(8, len(position)),
        count=count,
    )


@routine
def _broken_wall(memory: Memory, mirrors: Mirrors) -> int:
    """One that the position is beyond, or _MISSED."""
    run(memory, mirrors.measure)
    for k in range(mirrors.count):
        if mirrors.margins[k] < 0:
            return k
    return _MISSED


@routine
def _is_outside(
    memory: Memory, mirrors: Mirrors, density: Density, motion: Floats, start: Floats, time: float
) -> bool:
    """Go from the start for a time, and keep the margins there as one side of the bracket."""
    copy(density.position, start, density.n)
    axpy(density.position, time, motion[density.n :], density.n)
    is_outside = _broken_wall(memory, mirrors) >= 0
    for k in range(mirrors.count):
        mirrors.bracket[mirrors.count * int(is_outside) + k] = mirrors.margins[k]
    return is_outside


@routine
def _go_to_wall(
    memory: Memory, mirrors: Mirrors, density: Density, motion: Floats, start: Floats
) -> int:
    """Move the start to just inside a wall, which is returned, and take the time off the motion's.

    The search is regula falsi, with bisection when one side has stood still for two trials.
    """
    time, inner, outer = motion[2 * density.n], mirrors.bracket, mirrors.bracket[mirrors.count :]
    if not _is_outside(memory, mirrors, density, motion, start, time):
        return _MISSED
    if _is_outside(memory, mirrors, density, motion, start, 0.0):
        return _FAILED
    low, high, streak = 0.0, 1.0, 0
    for _ in range(_MOST_TRIALS):
        wall, share = _FAILED, 2.0
        for k in range(mirrors.count):
            if outer[k] < 0 and inner[k] / (inner[k] - outer[k]) < share:
                wall, share = k, inner[k] / (inner[k] - outer[k])
        if high - low < 3 * _PRECISION:
            _is_outside(memory, mirrors, density, motion, start, low * time)
            copy(start, density.position, density.n)
            motion[2 * density.n] -= low * time
            return wall
        share = 0.5 if wall < 0 or abs(streak) > 1 else share
        trial = min(max(low + share * (high - low), low + _PRECISION), high - _PRECISION)
        if _is_outside(memory, mirrors, density, motion, start, trial * time):
            high, streak = trial, max(streak, 0) + 1
        else:
            low, streak = trial, min(streak, 0) - 1
    return _FAILED


@routine
def _find_normal(memory: Memory, mirrors: Mirrors, wall: int) -> None:
    for k in range(mirrors.count):
        mirrors.weights[k] = float(k == wall)
    run(memory, mirrors.slope)


@routine
def _travel(
    memory: Memory, mirrors: Mirrors, density: Density, mass: MassMatrix, motion: Floats
) -> bool:
    """Move the position for the motion's time, with as many bounces as a corner can cause."""
    n, normal = density.n, mirrors.normal
    start, push, velocity = mirrors.work, mirrors.work[n:], motion[n:]
    copy(start, density.position, n)
    for _ in range(_SPARE_BOUNCES + mirrors.count * mirrors.count):
        wall = _go_to_wall(memory, mirrors, density, motion, start)
        if wall < 0:
            return wall == _MISSED
        _find_normal(memory, mirrors, wall)
        apply_inverse(mass, push, normal, n)
        impulse = -2 * dot(normal, velocity, n) / dot(normal, push, n)
        if not impulse * motion[2 * n] > 0:
            return False
        axpy(motion, impulse, normal, n)
        axpy(velocity, impulse, push, n)
        mirrors.impulses[wall] += abs(impulse)
    return False


@routine
def reflect(memory: Memory, mirrors: Mirrors, density: Density, mass: MassMatrix) -> None:
    """Correct the position and the motion after a straight step."""
    n, position, motion, work = density.n, density.position, density.motion, mirrors.work
    beyond, origin, end, back = work[2 * n :], work[3 * n :], work[4 * n :], work[5 * n :]
    step = motion[2 * n]
    mirrors.impulses[mirrors.count] += 2 * abs(step)  # since each impulse is retraced
    if _broken_wall(memory, mirrors) < 0:
        return
    copy(beyond, position, n)
    axpy(position, -step, motion[n:], n)
    copy(origin, position, n)
    if _travel(memory, mirrors, density, mass, motion):
        copy(end, position, n)
        copy(back, motion, 2 * n)
        back[2 * n] = -step
        if _travel(memory, mirrors, density, mass, back):
            error, length = 0.0, 0.0
            for i in range(density.size):
                error += abs(position[i] - origin[i]) / mass.scales[i]
                length += abs(beyond[i] - origin[i]) / mass.scales[i]
            if error <= _RETRACING * length:
                copy(beyond, end, n)
    copy(position, beyond, n)


@routine
def step_inside(memory: Memory, mirrors: Mirrors, density: Density) -> None:
    """A start that lies on a wall may be just beyond it once it is transformed."""
    least = 1e-16
    for _ in range(_MOST_TRIALS * mirrors.count):
        wall = _broken_wall(memory, mirrors)
        if wall < 0:
            return
        depth, least = -mirrors.margins[wall], min(1.1 * least, _PRECISION)
        _find_normal(memory, mirrors, wall)
        square = dot(mirrors.normal, mirrors.normal, density.n)
        for i in range(density.size):
            slope, value = mirrors.normal[i], density.position[i]
            if slope:
                density.position[i] += slope * (depth / square + least * abs(value / slope))


@routine
def record_pressure(memory: Memory, mirrors: Mirrors, density: Density, history: History) -> None:
    """Add each wall's mean force, with a random sign, to the gradient that was last recorded.

    The mass matrix is learnt from the spread of the gradients. Against a wall they may hardly vary,
    and the force then shows how narrow the density is.
    """
    time = mirrors.impulses[mirrors.count]
    if not memory[ADAPTING] or memory[CATCHING_UP] or not time > 0:
        return
    for k in range(mirrors.count):
        mirrors.weights[k] = mirrors.impulses[k] / (time if uniform(memory) < 0.5 else -time)
    for k in range(mirrors.count + 1):
        mirrors.impulses[k] *= tuning.WALL_MEMORY
    run(memory, mirrors.measure)
    run(memory, mirrors.slope)
    last = max(int(history.count[0]) - 1, 0) % history.capacity
    if dot(mirrors.normal, mirrors.normal, density.n) < INF:
        axpy(history.draws[(2 * last + 1) * density.n :], 1.0, mirrors.normal, density.n)
