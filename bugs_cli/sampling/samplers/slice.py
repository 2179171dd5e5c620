"""Slice sampling with stepping out and shrinkage (Neal 2003), for a batch of independent scalars.

Neal's two loops are written as a state machine for each node. All the nodes then propose their
next point together, and one pass over the data evaluates them all. During the burn-in each node's
width follows the size of its jumps. While nodes catch up with a cut, which needs no exact sampler,
the steps outwards grow geometrically.
"""

from __future__ import annotations

from bugs_cli.jit.routines import INF, Floats, Memory, exponential, routine, run, uniform
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.batched import Batch, Scalars, evaluate_start
from bugs_cli.sampling.samplers.real_line import real_line_steps
from bugs_cli.sampling.updates import ADAPTING, CATCHING_UP, SWEEPS, Update

_MOST_PASSES = 300  # after these, a node that has found no point stays where it was
# The phases: stepping out on each side, and then shrinking.
LEFT, RIGHT, SHRINKING, DONE = range(4)
# A node's state: its starting point, the slice's level, the interval, and the steps that remain.
ORIGIN, LEVEL, LOW, HIGH, PHASE, STEPS_LEFT, STEPS_RIGHT, FIELDS = range(8)


@routine
def _begin(memory: Memory, state: Floats, here: float, log_density: float, width: float) -> None:
    state[ORIGIN], state[LEVEL] = here, log_density - exponential(memory)
    state[LOW] = here - width * uniform(memory)
    state[HIGH] = state[LOW] + width
    state[STEPS_LEFT] = int(tuning.SLICE_MOST_STEPS * uniform(memory))
    state[STEPS_RIGHT] = tuning.SLICE_MOST_STEPS - 1 - state[STEPS_LEFT]
    state[PHASE] = LEFT


@routine
def _next_point(memory: Memory, state: Floats) -> float:
    if state[PHASE] == LEFT and state[STEPS_LEFT] > 0:
        return state[LOW]
    if state[PHASE] <= RIGHT and state[STEPS_RIGHT] > 0:
        state[PHASE] = RIGHT
        return state[HIGH]
    state[PHASE] = SHRINKING
    return state[LOW] + uniform(memory) * (state[HIGH] - state[LOW])


@routine
def _take_in(state: Floats, point: float, log_density: float, width: float) -> None:
    inside = state[LEVEL] <= log_density < INF
    if state[PHASE] == SHRINKING:
        if inside:
            state[PHASE] = DONE
        else:
            state[LOW + int(point > state[ORIGIN])] = point
    elif not inside:
        state[PHASE] += 1
    elif state[PHASE] == LEFT:
        state[LOW] -= width
        state[STEPS_LEFT] -= 1
    else:
        state[HIGH] += width
        state[STEPS_RIGHT] -= 1


@routine
def slice_sample(
    memory: Memory, batch: Scalars, widths: Floats, count: int, least_width: float
) -> None:
    """Move `count` points, each with FIELDS spare cells. The last evaluation is at the result."""
    points, log_densities, work = batch.points, batch.log_densities, batch.work
    if not evaluate_start(memory, batch, count):
        return
    for i in range(count):
        _begin(memory, work[FIELDS * i :], points[i], log_densities[i], widths[i])
        points[i] = _next_point(memory, work[FIELDS * i :])
    growth = tuning.SLICE_CATCHING_UP_GROWTH * memory[CATCHING_UP]
    for passes in range(_MOST_PASSES + 1):
        run(memory, batch.evaluate)
        waiting = 0
        for i in range(count):
            state = work[FIELDS * i :]
            if state[PHASE] != DONE:
                reach = max(widths[i], growth * (state[HIGH] - state[LOW]))
                _take_in(state, points[i], log_densities[i], reach)
            if state[PHASE] != DONE:
                waiting += 1
                points[i] = _next_point(memory, state)
                if passes >= _MOST_PASSES - 1:
                    points[i] = state[ORIGIN]
        if not waiting:
            break
    if memory[ADAPTING] and not memory[CATCHING_UP]:
        gain = max(1 / (memory[SWEEPS] / 4 + 2), 0.02)
        for i in range(count):
            jump = abs(points[i] - work[FIELDS * i + ORIGIN])
            # A width below the spacing of doubles would never see a move, and so never grow.
            wanted = max(tuning.SLICE_WIDTH_IN_JUMPS * jump, 1e-15 * abs(points[i]))
            widths[i] = max(widths[i] + gain * (wanted - widths[i]), least_width)


def slice_update(batch: Batch) -> Update:
    steps, _ = real_line_steps(batch, slice_sample, work=FIELDS)
    return Update("discrete slice" if batch.support.discrete else "slice", batch.cells, steps)
