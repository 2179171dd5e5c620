"""Adapting the step size of NUTS by stochastic approximation (Robbins and Monro 1951).

The log of the step follows the gap between the acceptance rate and its target, and sampling uses a
weighted mean of its values. Unlike the dual averaging of Hoffman and Gelman (2014), it is not
started afresh for a new mass matrix, and its target rises after each late divergence.
"""

from __future__ import annotations

import math

import numpy as np

from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.routines import Floats, exp, log, routine
from bugs_cli.sampling import tuning

# The cells of the state: the step for sampling, the log of that for the warm-up, the mean of that
# log, the number of updates that the gain has decayed by, the target acceptance rate, and how far
# the log of the step is lowered while the nodes catch up with a cut.
STEP, LOG_STEP, MEAN_LOG_STEP, AGE, TARGET, RETREAT, _CELLS = range(7)


def new_step_size(arena: Arena) -> np.ndarray:
    cells = arena.allocate(_CELLS)
    arena.values[cells[[STEP, TARGET]]] = tuning.STEP_FIRST, tuning.STEP_ACCEPTANCE
    arena.values[cells[[LOG_STEP, MEAN_LOG_STEP]]] = math.log(tuning.STEP_FIRST)
    return cells


@routine
def adapt_step_size(state: Floats, acceptance: float, diverged: bool, iterations: float) -> None:
    state[AGE] += 1
    if diverged and iterations > tuning.STEP_LATE_DIVERGENCE:
        state[TARGET] += tuning.STEP_TARGET_RISE * (tuning.STEP_HIGHEST_TARGET - state[TARGET])
    decay = exp(-tuning.STEP_GAIN_DECAY * log(state[AGE] + 1))
    change = (acceptance - state[TARGET]) * tuning.STEP_GAIN * decay
    if iterations < tuning.STEP_COARSE_ITERATIONS and acceptance > tuning.STEP_ALL_ACCEPTED:
        change = tuning.STEP_COARSE_RISE
    elif iterations < tuning.STEP_COARSE_ITERATIONS and acceptance < tuning.STEP_NONE_ACCEPTED:
        change = -tuning.STEP_COARSE_FALL
    state[LOG_STEP] = min(
        max(state[LOG_STEP] + change, tuning.STEP_LEAST_LOG), tuning.STEP_MOST_LOG
    )
    # Each value weighs about as the square of its age, so the earliest are soon forgotten.
    state[MEAN_LOG_STEP] += (state[LOG_STEP] - state[MEAN_LOG_STEP]) * 3 / (state[AGE] + 2)
    state[STEP] = exp(state[MEAN_LOG_STEP])


@routine
def retreat_or_recover(state: Floats, acceptance: float) -> None:
    """Far from the conditional the step may be much too long, which says nothing of its tuning."""
    failed = acceptance < tuning.STEP_NONE_ACCEPTED
    change = tuning.STEP_COARSE_FALL if failed else -tuning.STEP_COARSE_RISE
    state[RETREAT] = min(max(state[RETREAT] + change, 0.0), -tuning.STEP_LEAST_LOG)


def reopen_step_size(memory: np.ndarray, cells: np.ndarray, iterations: int, size: int) -> None:
    """Let the step move faster again, since the mass matrix has changed."""
    memory[cells[AGE]] = min(memory[cells[AGE]], iterations // tuning.STEP_AGE_DIVISOR)
    if iterations < tuning.STEP_RESET_ITERATIONS:
        # Go halfway to size^(-1/4), which suits a standard normal (Beskos and others 2013).
        memory[cells[LOG_STEP]] = 0.5 * (memory[cells[LOG_STEP]] - 0.25 * math.log(size))
