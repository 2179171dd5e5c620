"""Getting away from a start where gradients are too steep, or too flat, to be followed."""

from __future__ import annotations

from bugs_cli.jit.routines import INF, Floats, Memory, Steps, normal, routine, run

_MOST_STEPS, _STEEP = 300, 1000.0
_MOST_PROBED, _RANDOM_LOOKS, _WORTH_A_JUMP = 16, 100, 3.0


@routine
def climb(
    memory: Memory,
    evaluate: Steps,
    position: Floats,
    gradient: Floats,
    height: Floats,
    work: Floats,
    size: int,
) -> None:
    """Follow the signs of the gradient, and stop well short of the mode.

    The density must have been evaluated at the position, and is so again at the end.
    """
    kept, strides, best, steepest = work, work[size:], height[0], 0.0
    for i in range(size):
        kept[i], strides[i] = position[i], 0.05 if gradient[i] > 0 else -0.05
        steepest = max(steepest, abs(gradient[i]))
    poor = 0
    for _ in range(_MOST_STEPS if steepest > _STEEP else 0):
        for i in range(size):
            position[i] = kept[i] + strides[i]
        run(memory, evaluate)
        better = best < height[0] < INF
        for i in range(size):
            if better:
                kept[i] = position[i]
                strides[i] *= 1.4 if strides[i] * gradient[i] > 0 else -0.5
            else:
                strides[i] *= 0.3
        if better:
            poor, best = poor + 1 if height[0] - best < 5 + size else 0, height[0]
        if poor == 4:
            break
    for i in range(size):
        position[i] = kept[i]
    run(memory, evaluate)


@routine
def probe(
    memory: Memory, evaluate: Steps, position: Floats, height: Floats, work: Floats, size: int
) -> None:
    """Look both ways along the last axes, those of the highest nodes, and jump where it pays.

    Then look at random among the axes that seemed flat, since it may take two to make a change.
    """
    first, best, chosen, flat, flats = max(size - _MOST_PROBED, 0), height[0], work, work[size:], 0
    for i in range(first, size):
        origin = chosen[i] = position[i]
        level, flat[i] = best, 0.0
        for k in range(8):
            position[i] = origin + (2 * (k & 1) - 1) * (1 << (k >> 1))
            run(memory, evaluate)
            if max(best, level + _WORTH_A_JUMP) < height[0] < INF:
                best, chosen[i] = height[0], position[i]
            if k >= 4 and abs(height[0] - level) < 1:
                flat[i] = 1.0
        position[i] = chosen[i]
        flats += int(flat[i])
    for _ in range(_RANDOM_LOOKS if flats > 1 else 0):
        for i in range(first, size):
            position[i] = chosen[i] + flat[i] * 5 * normal(memory)
        run(memory, evaluate)
        if best + _WORTH_A_JUMP < height[0] < INF:
            best = height[0]
            for i in range(first, size):
                chosen[i] = position[i]
    for i in range(first, size):
        position[i] = chosen[i]
    run(memory, evaluate)
