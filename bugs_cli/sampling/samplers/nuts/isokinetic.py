"""Trajectories at constant speed, accepted or rejected at their end: adjusted microcanonical HMC.

The force only turns the velocity, so a steep slope cannot throw the trajectory far. On a nearly
normal target a little over a quarter of a period gives a new draw, where NUTS must go on for half a
period or more to see a U-turn. Nothing here adapts.
"""

from __future__ import annotations

from bugs_cli.jit.routines import (
    WIDTH,
    Floats,
    Memory,
    lanes,
    log,
    routine,
    run,
    sqrt,
)
from bugs_cli.sampling.samplers.nuts.density import Density, copy, drop_non_finite, keep_if_accepted
from bugs_cli.sampling.samplers.nuts.mass_matrix import MassMatrix, apply_inverse, draw_direction


@routine
def _turn(mass: MassMatrix, gradient: Floats, velocity: Floats, angle: float, n: int) -> float:
    """Turn a velocity of length 1 towards the gradient, by `angle` for each unit of its length.

    Returns the factor by which this stretches each dimension of the sphere of velocities.
    The vector after the velocity is work space.
    """
    pull = velocity[n:]
    drop_non_finite(gradient, n)
    apply_inverse(mass, pull, gradient, n)
    squares, products = lanes(0.0), lanes(0.0)
    for i in range(0, n, WIDTH):
        squares += gradient[i : i + WIDTH] * pull[i : i + WIDTH]
        products += gradient[i : i + WIDTH] * velocity[i : i + WIDTH]
    length = sqrt(squares.sum() + 1e-300)
    # Any growth gives an exact sampler. This is near exp(angle * length), and quicker to compute.
    inverse, quarter = 1 / length, 0.25 * angle * length
    growth = 1 + quarter + quarter * quarter * (0.5 + quarter * (1 / 6 + quarter * (1 / 24)))
    growth = (growth * growth) * (growth * growth)
    cosine = products.sum() * inverse
    divisor = 1 / ((1 + cosine) * growth * growth + (1 - cosine))
    kept = 2 * growth * divisor
    added = (growth - 1) * (growth + 1 + cosine * (growth - 1)) * inverse * divisor
    for i in range(0, n, WIDTH):
        velocity[i : i + WIDTH] = kept * velocity[i : i + WIDTH] + added * pull[i : i + WIDTH]
    return kept


@routine
def glide(
    memory: Memory,
    density: Density,
    mass: MassMatrix,
    draw: Floats,
    velocity: Floats,
    step: float,
    count: int,
) -> float:
    """Propose the end of `count` steps in place of `draw`, and return the log of its odds.

    The density has two or more coordinates. `velocity` is work space for two vectors.
    """
    n, position, freedom = density.n, density.position, density.size - 1
    stride = step * sqrt(float(density.size))  # so that a step means what it does to NUTS
    angle = stride / freedom
    draw_direction(memory, mass, velocity, velocity[n:], density.size, n)
    copy(position, draw, n)
    stretch = _turn(mass, draw[n:], velocity, 0.5 * angle, n)
    for left in range(count - 1, -1, -1):
        for i in range(0, n, WIDTH):
            position[i : i + WIDTH] += stride * velocity[i : i + WIDTH]
        run(memory, density.differentiate if left else density.evaluate)
        stretch *= _turn(mass, density.gradient, velocity, angle if left else 0.5 * angle, n)
    gain = density.value[0] - draw[2 * n] + freedom * log(stretch)
    return keep_if_accepted(memory, density, draw, gain)
