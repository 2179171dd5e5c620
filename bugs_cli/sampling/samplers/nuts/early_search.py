"""Leaving a start where the density is too steep, or too flat, for Hamiltonian dynamics.

Neither search leaves the posterior invariant, so they run only in the first iterations of the
warm-up, or while nodes catch up with a cut. Each needs the density evaluated at its position, and
leaves it so at the new one.
"""

from __future__ import annotations

from bugs_cli.jit.routines import INF, Floats, Memory, normal, routine, run
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.nuts.density import Density


@routine
def ascend(memory: Memory, density: Density, scratch: Floats) -> None:
    """From a steep start, follow the signs of the gradient as Rprop does.

    Unlike Rprop (Riedmiller and Braun 1993), it takes back a step that does not raise the density.
    It stops once its gains are small, because the mode may lie deep in the neck of a funnel.
    """
    position, gradient, size = density.position, density.gradient, density.size
    kept, strides, best, steepest = scratch, scratch[size:], density.value[0], 0.0
    for i in range(size):
        kept[i] = position[i]
        strides[i] = tuning.ASCENT_FIRST_STRIDE if gradient[i] > 0 else -tuning.ASCENT_FIRST_STRIDE
        steepest = max(steepest, abs(gradient[i]))
    small_gains = 0
    for _ in range(tuning.ASCENT_MOST_STEPS if steepest > tuning.ASCENT_STEEP else 0):
        for i in range(size):
            position[i] = kept[i] + strides[i]
        run(memory, density.evaluate)
        if not best < density.value[0] < INF:
            for i in range(size):
                strides[i] *= tuning.ASCENT_RETREAT
            continue
        for i in range(size):
            kept[i] = position[i]
            strides[i] *= tuning.ASCENT_GROWTH if strides[i] * gradient[i] > 0 else -0.5
        is_small = density.value[0] - best < tuning.ASCENT_SMALL_GAIN + size
        small_gains, best = small_gains + 1 if is_small else 0, density.value[0]
        if small_gains == tuning.ASCENT_PATIENCE:
            break
    for i in range(size):
        position[i] = kept[i]
    run(memory, density.evaluate)


@routine
def leave_plateau(memory: Memory, density: Density, scratch: Floats) -> None:
    """Try jumps of 1, 2, 4 and 8 along the last coordinates, which are highest in the hierarchy.

    Then try random jumps in all those that seemed flat, since two may have to move together.
    """
    position, value, size = density.position, density.value, density.size
    first, best = max(size - tuning.PLATEAU_MOST_COORDINATES, 0), value[0]
    chosen, is_flat, flat_count = scratch, scratch[size:], 0
    for i in range(first, size):
        origin = chosen[i] = position[i]
        level, is_flat[i] = best, 0.0
        for k in range(8):
            position[i] = origin + (2 * (k & 1) - 1) * (1 << (k >> 1))
            run(memory, density.evaluate)
            if max(best, level + tuning.PLATEAU_LEAST_GAIN) < value[0] < INF:
                best, chosen[i] = value[0], position[i]
            if k >= 4 and abs(value[0] - level) < 1:
                is_flat[i] = 1.0
        position[i] = chosen[i]
        flat_count += int(is_flat[i])
    for _ in range(tuning.PLATEAU_RANDOM_JUMPS if flat_count > 1 else 0):
        for i in range(first, size):
            position[i] = chosen[i] + is_flat[i] * tuning.PLATEAU_JUMP_SD * normal(memory)
        run(memory, density.evaluate)
        if best + tuning.PLATEAU_LEAST_GAIN < value[0] < INF:
            best = value[0]
            for i in range(first, size):
                chosen[i] = position[i]
    for i in range(first, size):
        position[i] = chosen[i]
    run(memory, density.evaluate)
