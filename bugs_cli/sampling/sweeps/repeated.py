"""Several sweeps to an iteration, where sweeps are cheap and the chain mixes slowly.

This is thinning, chosen during the burn-in and then fixed. The autocorrelation time of a few nodes
is estimated from their mean squared jumps, as if each were a first-order autoregression.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.programs import Call, region
from bugs_cli.jit.routines import Floats, Ints, Memory, Steps, routine, run, sqrt
from bugs_cli.sampling import tuning
from bugs_cli.sampling.cost import operations
from bugs_cli.sampling.updates import ADAPTING, SWEEPS, Update, in_turn

# The state: the sweeps in an iteration and in all, and the iterations in this window. Then for each
# watched node its last value, its mean, and its sums of squared deviations and of squared jumps.
REPEATS, TOTAL, COUNT, HEADER = range(4)
LAST, MEAN, SQUARES, JUMPS, FIELDS = range(5)
_MOST_WATCHED = 64


@routine
def _repeat(memory: Memory, steps: Steps, state: Floats, cells: Ints, count: int) -> None:
    for _ in range(min(max(int(state[REPEATS]), 1), tuning.REPEATS_MOST)):
        run(memory, steps)
        state[TOTAL] += 1
    if memory[ADAPTING]:
        state[COUNT] += 1
        for i in range(count):
            own, value = state[HEADER + FIELDS * i :], memory[cells[i]]
            # On this scale the long tail of a precision does not hide how slowly it moves.
            value = sqrt(sqrt(value)) if value > 0 else -sqrt(sqrt(-value))
            change = value - own[MEAN]
            own[MEAN] += change / state[COUNT]
            own[SQUARES] += change * (value - own[MEAN])
            own[JUMPS] += (value - own[LAST]) * (value - own[LAST])
            own[LAST] = value


def _review(state: np.ndarray, work: float, memory: np.ndarray) -> None:
    sums = memory[state[HEADER:]].reshape(-1, FIELDS)
    if len(moved := sums[(sums[:, JUMPS] > 0) & (sums[:, SQUARES] > 0)]):
        between_iterations = 1 - 0.5 * float((moved[:, JUMPS] / moved[:, SQUARES]).min())
        between_sweeps = max(between_iterations, 0) ** (1 / max(memory[state[REPEATS]], 1))
        time = (1 + between_sweeps) / max(1 - between_sweeps, 1e-9)
        least, most = tuning.REPEATS_WANTED_TIMES
        wanted = min(least + work / tuning.REPEATS_WORK_PER_TIME, most)
        memory[state[REPEATS]] = min(max(round(time / wanted), 1), _affordable(work))


def _affordable(work: float) -> int:
    return int(max(min(tuning.REPEATS_BUDGET // (1 + work), tuning.REPEATS_MOST), 1))


def repeated(arena: Arena, updates: Sequence[Update]) -> Update:
    """Runs them all in order, as many times as the burn-in shows to be worth while."""
    sweep = in_turn(updates)
    work = operations(sweep.usual_steps or [])
    if _affordable(work) < 2 or not sweep.steps:
        return sweep
    # Hyperparameters mix slowest. They have small updates of their own, or come last in a block.
    cells = np.concatenate([u.cells[-8:] for u in updates])[-_MOST_WATCHED:].astype(np.int32)
    state = arena.allocate(HEADER + FIELDS * len(cells))
    sums = np.append(state[COUNT], state[HEADER:].reshape(-1, FIELDS)[:, MEAN:])

    def tune(memory: np.ndarray) -> None:
        sweep.tune(memory)
        if memory[SWEEPS] >= tuning.REPEATS_JUDGED_AFTER:
            # Only the chain can tell what a sweep costs, since the trajectories of NUTS vary.
            each = sweep.work_in(memory) * memory[SWEEPS] / max(memory[state[TOTAL]], 1)
            _review(state, max(work, each), memory)
        memory[sums] = 0

    def repeated_work(memory: np.ndarray) -> float:
        return sweep.work_in(memory) + work * max(float(memory[state[REPEATS]]) - 1, 0)

    call = Call(_repeat, sweep.steps, region(state), cells, len(cells))
    return sweep._replace(method="repeats", steps=[call], tune=tune, work=repeated_work)


@routine
def _repeat_as_told(memory: Memory, steps: Steps, times: int) -> None:
    for _ in range(min(max(int(memory[times]), 1), tuning.REPEATS_MOST)):
        run(memory, steps)


def repeated_as_told(sweep: Update, times: int) -> Update:
    """Runs a sweep as many times as a cell says, and at least once."""

    def work(memory: np.ndarray) -> float:
        further = max(float(memory[times]) - 1, 0)
        return sweep.work_in(memory) + further * operations(sweep.usual_steps or [])

    return sweep._replace(steps=[Call(_repeat_as_told, sweep.steps, int(times))], work=work)
