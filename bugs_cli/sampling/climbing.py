"""Getting away from an absurd start, where gradients are too steep for any dynamics to follow."""

from __future__ import annotations

from bugs_cli.jit.routines import INF, Floats, Memory, Steps, routine, run

_MOST_STEPS, _STEEP = 300, 1000.0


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
