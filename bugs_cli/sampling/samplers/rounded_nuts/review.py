"""What the burn-in learns of the move: which counts can take part, and whether it pays.

Rounding costs most for a count that is nearly fixed given the others, or is often at its least
value. Such counts are held, so that they do not spoil the move for the rest.
"""

from __future__ import annotations

import numpy as np

from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.routines import Floats, record, routine
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.nuts.density import Density
from bugs_cli.sampling.updates import SWEEPS

# The state: how many counts move, or -1 once the move is dropped; the noise that they may add; and
# the gradients so far. The rest are of this window: the gradients before it, and its sweeps, moves
# and accepted moves.
MOVING, BUDGET, GRADIENTS, EARLIER_GRADIENTS, SEEN, TRIED, ACCEPTED, _STATE = range(8)
# For each coordinate: its last value and its mean. Then sums over the window: of its squared
# deviations, of its squared jumps in this move and in the others, and for a count, of its squared
# slope and of the sweeps at its least value.
LAST, MEAN, SQUARES, OWN_JUMPS, OTHER_JUMPS, SLOPES, AT_LEAST, FIELDS = range(8)
_MOST_SQUARED_SLOPE = 4 * tuning.ROUNDING_STEEPEST


@record
class Tally:
    state: Floats
    sums: Floats  # FIELDS for each coordinate
    least: Floats  # the end of each count's own support


def new_tally(arena: Arena, size: int, least: np.ndarray) -> Tally:
    state = arena.allocate(_STATE)
    arena.values[state[BUDGET]] = tuning.ROUNDING_BUDGET
    return Tally(state, arena.allocate(size, FIELDS), arena.constants(least))


@routine
def tally_start(tally: Tally, plain: Density, counts: int) -> None:
    tally.state[SEEN] += 1
    for i in range(plain.size):
        own, value = tally.sums[FIELDS * i :], plain.position[i]
        if tally.state[SEEN] > 1:
            own[OTHER_JUMPS] += (value - own[LAST]) * (value - own[LAST])
        change = value - own[MEAN]
        own[MEAN] += change / tally.state[SEEN]
        own[SQUARES] += change * (value - own[MEAN])
        own[LAST] = value
        if i < counts:
            square = plain.gradient[i] * plain.gradient[i]
            own[SLOPES] += square if square < _MOST_SQUARED_SLOPE else _MOST_SQUARED_SLOPE
            own[AT_LEAST] += value == tally.least[i]


@routine
def tally_end(tally: Tally, plain: Density) -> None:
    for i in range(plain.size):
        own, value = tally.sums[FIELDS * i :], plain.position[i]
        own[OWN_JUMPS] += (value - own[LAST]) * (value - own[LAST])
        own[LAST] = value


def _pays(state: np.ndarray, sums: np.ndarray, price: float) -> bool:
    """Whether the slowest of these coordinates gains more from the move than the sweep's cost."""
    sums = sums[sums[:, SQUARES] > 0]
    if state[ACCEPTED] <= tuning.ROUNDING_LEAST_ACCEPTED * state[TRIED] or not len(sums):
        return False
    others, own = (sums[:, field] / sums[:, SQUARES] for field in (OTHER_JUMPS, OWN_JUMPS))
    gradients = (state[GRADIENTS] - state[EARLIER_GRADIENTS]) / state[SEEN]
    needed = (1 + gradients * price) ** (1 / tuning.ROUNDING_GAIN_POWER)
    # Independent draws jump by 2 variances, and further jumps gain nothing.
    return bool(min((others + own).min(), 2) > needed * others.min())


def _chosen(state: np.ndarray, sums: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The counts that add least noise, as many as the budget allows. It follows the acceptance."""
    # The mean squared slope is the inverse of the conditional variance.
    slopes, at_least = sums[:, SLOPES] / state[SEEN], sums[:, AT_LEAST] / state[SEEN]
    noise = slopes**2 / tuning.ROUNDING_DIVISOR + at_least
    if state[ACCEPTED] < tuning.ROUNDING_LEAST_ACCEPTED * state[TRIED]:
        state[BUDGET] = min(state[BUDGET], noise[moves].sum()) / tuning.ROUNDING_BUDGET_FACTOR
    elif state[ACCEPTED] > tuning.ROUNDING_MOST_ACCEPTED * state[TRIED]:
        state[BUDGET] *= tuning.ROUNDING_BUDGET_FACTOR
    is_free = (slopes < tuning.ROUNDING_STEEPEST) & (sums[:, OTHER_JUMPS] > 0)
    order = np.argsort(np.where(is_free, noise, np.inf), kind="stable")
    chosen = np.zeros(len(moves), bool)
    chosen[order] = is_free[order] & (np.cumsum(noise[order]) <= state[BUDGET])
    return chosen


def review(memory: np.ndarray, tally: Tally, moves: np.ndarray, price: float) -> None:
    """After a window of the burn-in, set the cells `moves`, or drop the move.

    `price` is the cost of a gradient, over that of the other updates.
    """
    state, sums, moved = memory[tally.state], memory[tally.sums], memory[moves] > 0
    if state[MOVING] < 0 or not state[SEEN]:
        return
    with np.errstate(all="ignore"):
        watched = np.delete(sums, np.flatnonzero(~moved), axis=0)
        if memory[SWEEPS] >= tuning.ROUNDING_JUDGED_AFTER and not _pays(state, watched, price):
            state[MOVING] = -1
        else:
            memory[moves] = _chosen(state, sums[: len(moves)], moved)
            state[MOVING] = memory[moves].sum()
    state[EARLIER_GRADIENTS], state[SEEN:] = state[GRADIENTS], 0
    memory[tally.state], memory[tally.sums] = state, 0
