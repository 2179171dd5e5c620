"""Slice sampling with stepping out (Neal 2003), and random-walk Metropolis, in lockstep.

Both move on the real line: bounded nodes are mapped there, and a count is the floor of a real.
"""

from __future__ import annotations

import math

from bugs_cli.jit.ir.expressions import apply, cell, const, select
from bugs_cli.jit.ir.programs import Call, Program, assign, region
from bugs_cli.jit.routines import (
    ADAPTING,
    FAULT,
    FAULT_CELL,
    INF,
    MAIN_STREAM,
    SWEEPS,
    Floats,
    Memory,
    Routine,
    Steps,
    exp,
    exponential,
    normal,
    routine,
    run,
    sqrt,
    uniform,
)
from bugs_cli.jit.traced import node_of, read
from bugs_cli.posterior.supports import from_line, to_line
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.batched import Batch
from bugs_cli.sampling.updates import Update

MOST_PASSES = 300
NARROWEST = 1e-100
LEFT, RIGHT, SHRINKING, DONE = range(4)
ORIGIN, LEVEL, LOW, HIGH, PHASE, STEPS_LEFT, STEPS_RIGHT, FIELDS = range(8)


@routine
def _begin(memory: Memory, state: Floats, here: float, height: float, width: float) -> None:
    state[ORIGIN], state[LEVEL] = here, height - exponential(memory)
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
def _learn(state: Floats, point: float, height: float, width: float) -> None:
    inside = state[LEVEL] <= height < INF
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
def is_stranded(memory: Memory, heights: Floats, count: int, name: int) -> bool:
    for i in range(count):
        if not abs(heights[i]) < INF:
            memory[FAULT] += 1
            memory[FAULT_CELL] += name
            return True
    return False


@routine
def slice_sample(
    memory: Memory,
    evaluate: Steps,
    points: Floats,
    heights: Floats,
    widths: Floats,
    work: Floats,
    count: int,
    least: float,
    name: int,
) -> None:
    run(memory, evaluate)
    if is_stranded(memory, heights, count, name):
        return
    for i in range(count):
        _begin(memory, work[FIELDS * i :], points[i], heights[i], widths[i])
        points[i] = _next_point(memory, work[FIELDS * i :])
    for passes in range(MOST_PASSES + 1):
        run(memory, evaluate)
        waiting = 0
        for i in range(count):
            state = work[FIELDS * i :]
            if state[PHASE] != DONE:
                _learn(state, points[i], heights[i], widths[i])
            if state[PHASE] != DONE:
                waiting += 1
                points[i] = _next_point(memory, state)
                if passes >= MOST_PASSES - 1:
                    points[i] = state[ORIGIN]
        if not waiting:
            break
    if memory[ADAPTING]:
        gain = max(1 / (memory[SWEEPS] / 4 + 2), 0.02)
        for i in range(count):
            jump = abs(points[i] - work[FIELDS * i + ORIGIN])
            # A width below the spacing of doubles would never see a move, and so never grow.
            wanted = max(tuning.SLICE_WIDTH_IN_JUMPS * jump, 1e-15 * abs(points[i]))
            widths[i] = max(widths[i] + gain * (wanted - widths[i]), least)


@routine
def _metropolis(
    memory: Memory,
    evaluate: Steps,
    points: Floats,
    heights: Floats,
    widths: Floats,
    work: Floats,
    count: int,
    least: float,
    name: int,
) -> None:
    run(memory, evaluate)
    if is_stranded(memory, heights, count, name):
        return
    for i in range(count):
        work[i], work[count + i] = points[i], heights[i] - exponential(memory)
        points[i] += widths[i] * normal(memory)
    run(memory, evaluate)
    gain = 3 / sqrt(memory[SWEEPS] + 4)
    for i in range(count):
        accepted = work[count + i] <= heights[i] < INF
        if not accepted:
            points[i] = work[i]
        if memory[ADAPTING]:
            excess = float(accepted) - tuning.METROPOLIS_ACCEPTANCE
            widths[i] = max(widths[i] * exp(gain * excess), least)


def _update(name: str, move: Routine, group: Batch, least_tuning: int) -> Update:
    arena, support, count = group.arena, group.support, group.count
    points, widths = arena.allocate(2, count)
    arena.values[widths] = tuning.FIRST_WIDTH
    own, point = cell(group.cells), cell(points)
    if support.discrete:
        value, start = apply("floor", point), own + apply("uniform", MAIN_STREAM)
        inside = (value >= const(support.lower)) & (value <= const(support.upper))
        # Whatever is computed from the cell may rely on its bounds.
        value, extra = select(inside, value, own), select(inside, 0, -math.inf)
    else:
        value, extra = map(node_of, from_line(read(arena, points), *support.ends, support.coded))
        start = node_of(to_line(read(arena, group.cells), *support.ends, support.coded))
    prepare, evaluate = group.programs(value, extra)
    regions = map(region, (points, group.log_density, widths, arena.allocate(FIELDS * count)))
    least = tuning.LEAST_DISCRETE_WIDTH if support.discrete else NARROWEST
    call = Call(move, evaluate, *regions, count, least, int(group.cells[0]))
    last: Program = [assign(count, own, value)] if move is _metropolis else []
    steps = [*prepare, assign(count, point, start), call, *last]
    return Update(name, group.cells, steps, least_tuning=least_tuning)


def slice_update(group: Batch) -> Update:
    return _update("discrete slice" if group.support.discrete else "slice", slice_sample, group, 0)


def metropolis_update(group: Batch) -> Update:
    return _update("Metropolis", _metropolis, group, tuning.METROPOLIS_LEAST_TUNING)
