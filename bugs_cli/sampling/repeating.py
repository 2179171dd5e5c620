"""Several sweeps to an iteration, where sweeps are cheap and the chain moves slowly."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from bugs_cli.jit.primitives import cost
from bugs_cli.jit.routines import ADAPTING, SWEEPS, Floats, Ints, Memory, Steps, routine, run
from bugs_cli.jit.steps import Call, Program, definitions_in, region
from bugs_cli.jit.tape import Tape
from bugs_cli.sampling.updates import Update

MOST_REPEATS = 16
REPEATS, COUNT, HEADER = range(3)
LAST, MEAN, SQUARES, JUMPS, FIELDS = range(5)
_MOST_WATCHED, _FIRST_DECISION = 64, 400
_BUDGET = 3e6  # operations in an iteration
_WANTED_LAG = 6  # iterations to an independent draw


@routine
def _repeat(memory: Memory, steps: Steps, state: Floats, cells: Ints, count: int) -> None:
    for _ in range(min(max(int(state[REPEATS]), 1), MOST_REPEATS)):
        run(memory, steps)
    if memory[ADAPTING]:
        state[COUNT] += 1
        for i in range(count):
            own, value = state[HEADER + FIELDS * i :], memory[cells[i]]
            change = value - own[MEAN]
            own[MEAN] += change / state[COUNT]
            own[SQUARES] += change * (value - own[MEAN])
            own[JUMPS] += (value - own[LAST]) * (value - own[LAST])
            own[LAST] = value


def operations(program: Program) -> float:
    """A rough count. A routine is taken to run each of its programs a few times."""
    total = 0.0
    for step in definitions_in(program):
        if isinstance(step, Call):
            inner = [operations(arg) for arg in step.args if isinstance(arg, list)]
            sizes = sum(region.size for region in (*step.regions("read"), *step.regions("work")))
            total += step.rows * (200 + 6 * max(inner, default=0) + (0 if inner else 40 * sizes))
        else:
            total += 150 + step.rows * (8 + cost(*step.values))
    return total


def _review(state: np.ndarray, most: int, memory: np.ndarray) -> None:
    sums = memory[state[HEADER:]].reshape(-1, FIELDS)
    moved = sums[sums[:, JUMPS] > 0]
    if memory[SWEEPS] >= _FIRST_DECISION and len(moved):
        # This is about the autocorrelation time, for a chain that forgets at a steady rate.
        lag = 4 * (moved[:, SQUARES] / moved[:, JUMPS]).max() * max(memory[state[REPEATS]], 1)
        memory[state[REPEATS]] = min(np.nan_to_num(np.ceil(lag / _WANTED_LAG)), most)
    sums[:, MEAN:], memory[state[COUNT]] = 0, 0
    memory[state[HEADER:]] = sums.ravel()


def repeated(tape: Tape, updates: Sequence[Update]) -> list[Update]:
    """The updates without their steps, and after them one that runs all those."""
    steps = [step for update in updates for step in update.steps]
    work = sum(operations(update.usual_steps or update.steps) for update in updates)
    most = int(min(_BUDGET // (1 + work), MOST_REPEATS))
    if most < 2 or not steps:
        return list(updates)
    # Nodes high in the graph, which are the slow ones, are few to an update or come last in it.
    cells = np.concatenate([u.cells[-8:] for u in updates])[-_MOST_WATCHED:].astype(np.int32)
    state = tape.allocate(HEADER + FIELDS * len(cells))
    call = Call(_repeat, steps, region(state), cells, len(cells))

    def repeated_work(memory: np.ndarray) -> float:
        return work * max(float(memory[state[REPEATS]]), 1)

    review = partial(_review, state, most)
    whole = Update("repeats", cells[:0], [call], review, 0, steps, repeated_work)
    return [*(update._replace(steps=[]) for update in updates), whole]
