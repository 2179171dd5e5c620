"""A further update of some scales, which the burn-in drops if it adds little to the others."""

from __future__ import annotations

from functools import partial

import numpy as np

from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.programs import Call, Program, region
from bugs_cli.jit.routines import Floats, Ints, Memory, Steps, log, routine, run
from bugs_cli.sampling import tuning
from bugs_cli.sampling.updates import ADAPTING, SWEEPS, Update

# The state: whether the update is dropped, the squared jumps that it and the other updates have
# made, and then the last log of each scale.
DROPPED, OWN_JUMPS, OTHER_JUMPS, FIELDS = range(4)


@routine
def _squared_jump(memory: Memory, cells: Ints, last: Floats, count: int) -> float:
    """How far the cells have moved, on a log scale, since the last call."""
    distance = 0.0
    for i in range(count):
        now = log(abs(memory[cells[i]]) + 1e-300)
        distance += min((now - last[i]) * (now - last[i]), 4.0)
        last[i] = now
    return distance


@routine
def _run_unless_dropped(
    memory: Memory, steps: Steps, state: Floats, cells: Ints, count: int
) -> None:
    if state[DROPPED]:
        return
    if memory[ADAPTING]:
        state[OTHER_JUMPS] += _squared_jump(memory, cells, state[FIELDS:], count)
    run(memory, steps)
    if memory[ADAPTING]:
        state[OWN_JUMPS] += _squared_jump(memory, cells, state[FIELDS:], count)


def _review(state: np.ndarray, least_gain: float, memory: np.ndarray) -> None:
    if memory[SWEEPS] < tuning.TRIAL_JUDGED_AFTER:
        memory[state[[OWN_JUMPS, OTHER_JUMPS]]] = 0
    elif memory[state[OWN_JUMPS]] < least_gain * memory[state[OTHER_JUMPS]]:
        memory[state[DROPPED]] = 1


def on_trial(
    arena: Arena, method: str, cells: np.ndarray, steps: Program, least_gain: float, work: float = 0
) -> Update:
    """It is kept if its squared jumps are `least_gain` times those of the other updates.

    `work` is its cost in operations, where that cannot be told from the steps.
    """
    state = arena.allocate(FIELDS + len(cells))
    call = Call(_run_unless_dropped, steps, region(state), cells, len(cells))
    update = Update(method, cells, [call], tune=partial(_review, state, least_gain))
    return (
        update._replace(work=lambda memory: work * (1 - memory[state[DROPPED]])) if work else update
    )
