"""Which iterations take a trajectory of set length, and how long that is.

It is a rotation if a normal distribution fits the target closely, and otherwise isokinetic.
NUTS keeps a share of them, since it alone follows a long tail and splits its steps in a neck. The
choice is random, so the mixture is as exact as each. At a cliff NUTS takes over for good, so that
its divergences are reported. That depends on the state, but after the warm-up it happens only once.
"""

from __future__ import annotations

import math

import numpy as np

from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.routines import INF, Floats, Memory, exp, record, routine, uniform
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.nuts.density import Density
from bugs_cli.sampling.samplers.nuts.isokinetic import glide
from bugs_cli.sampling.samplers.nuts.mass_matrix import MassMatrix
from bugs_cli.sampling.samplers.nuts.normal_fit import FittedNormal
from bugs_cli.sampling.samplers.nuts.rotation import rotate
from bugs_cli.sampling.samplers.nuts.step_size import (
    AGE,
    LOG_STEP,
    STEP,
    TARGET,
    adapt_step_size,
    new_step_size,
)
from bugs_cli.sampling.samplers.nuts.transition import DIVERGENT, STEPS, Tree
from bugs_cli.sampling.updates import ADAPTING

# The cells of the state: the mean duration, or 0 while NUTS has every iteration; the share by which
# that varies; the most steps; and since the last window the trees of NUTS, their steps, and the
# cliffs that either has met.
DURATION, JITTER, MOST_STEPS, TREES, TREE_STEPS, CLIFFS, _CELLS = range(7)


@record
class Gliding:
    state: Floats
    step_size: Floats


def new_gliding(arena: Arena) -> Gliding:
    return Gliding(arena.allocate(_CELLS), new_step_size(arena))


@routine
def try_glide(
    memory: Memory,
    gliding: Gliding,
    density: Density,
    mass: MassMatrix,
    fit: FittedNormal,
    tree: Tree,
    done: int,
) -> int:
    """Returns the steps that it took, which are 0 if the iteration is left to NUTS."""
    state, step_size, is_adapting = gliding.state, gliding.step_size, memory[ADAPTING] > 0
    left_to_nuts = tuning.GLIDE_NUTS_SHARE_IN_WARM_UP if is_adapting else tuning.GLIDE_NUTS_SHARE
    if not state[DURATION] > 0 or uniform(memory) < left_to_nuts:
        return 0
    duration = state[DURATION] * (1 + state[JITTER] * (2 * uniform(memory) - 1))
    steps = duration / (exp(step_size[LOG_STEP]) if is_adapting else step_size[STEP])
    if not 0 < steps < min(state[MOST_STEPS], 1 << tuning.NUTS_MAX_DEPTH):
        return 0
    count = int(steps) + 1
    if fit.has_room and fit.is_close[0]:
        count = max(count, 2)  # one step would be nearly an independent proposal, which can stick
        gain = rotate(memory, density, fit, tree.draw, tree.scratch, duration / count, count)
    else:
        gain = glide(memory, density, mass, tree.draw, tree.scratch, duration / count, count)
    if -INF < gain < -tuning.GLIDE_CLIFF:
        state[DURATION], state[CLIFFS] = 0, state[CLIFFS] + 1
    if is_adapting:
        adapt_step_size(step_size, exp(min(gain, 0.0)), False, done)
    return count


@routine
def count_tree(gliding: Gliding, tree: Tree) -> None:
    state = gliding.state
    state[TREES] += 1
    state[TREE_STEPS] += tree.info[STEPS]
    if tree.info[DIVERGENT]:
        state[DURATION], state[CLIFFS] = 0, state[CLIFFS] + 1


def forget_trees(memory: np.ndarray, gliding: Gliding) -> None:
    memory[gliding.state[TREES:]] = 0


def _settings(size: int, misfit: float) -> tuple[float, float, float]:
    if misfit < tuning.ROTATION_MISFIT:
        return tuning.ROTATION
    low, high = tuning.GLIDE_SIZES
    share = min(max(math.log(size / low) / math.log(high / low), 0), 1)
    ends = tuning.GLIDE_DURATIONS, tuning.GLIDE_ACCEPTANCES
    duration, target = (first + share * (last - first) for first, last in ends)
    is_far = misfit > tuning.GLIDE_FAR_MISFIT
    return duration, tuning.GLIDE_JITTER, tuning.GLIDE_FAR_ACCEPTANCE if is_far else target


def review_gliding(
    memory: np.ndarray,
    gliding: Gliding,
    nuts_step_size: np.ndarray,
    widest: float,
    size: int,
    misfit: float,
) -> None:
    """`widest` is the largest sd of a coordinate, in units of the one that the mass matrix has."""
    state, step_size = gliding.state, gliding.step_size
    trees, steps, cliffs = memory[state[TREES:]]
    forget_trees(memory, gliding)
    if cliffs or not (trees and widest < tuning.GLIDE_WIDEST):
        memory[state[DURATION]] = 0
        return
    if not memory[state[DURATION]]:
        memory[step_size] = memory[nuts_step_size]
    duration, jitter, target = _settings(size, misfit)
    memory[step_size[[AGE, TARGET]]] = memory[nuts_step_size[AGE]], target
    memory[state[DURATION]], memory[state[JITTER]] = duration * math.sqrt(widest), jitter
    memory[state[MOST_STEPS]] = np.ceil(steps / trees)
