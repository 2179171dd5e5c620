"""The target of NUTS as its routines see it: a log density and gradient in a vector of cells."""

from __future__ import annotations

from dataclasses import field

import numpy as np

from bugs_cli.jit.routines import (
    INF,
    WIDTH,
    Floats,
    Memory,
    Steps,
    exponential,
    lanes,
    record,
    routine,
)


@record
class Density:
    """Running `evaluate` sets `value[0]` and `gradient` to the log density's at `position`."""

    evaluate: Steps
    differentiate: Steps  # need not set the value
    position: Floats
    gradient: Floats
    value: Floats
    size: int  # the number of coordinates
    n: int  # the length of every vector: `size`, padded with zeros to a multiple of WIDTH
    # If it has walls, `reflect` corrects a step, given a momentum, a velocity and a time.
    has_walls: int = 0
    reflect: Steps = field(default_factory=list)
    motion: Floats = field(default_factory=lambda: np.zeros(0, np.int32))


@routine
def copy(target: Floats, source: Floats, n: int) -> None:
    for i in range(0, n, WIDTH):
        target[i : i + WIDTH] = source[i : i + WIDTH]


@routine
def drop_non_finite(gradient: Floats, n: int) -> None:
    """Put 0 for each element that is not finite, which would otherwise act as a wall.

    The samplers stay exact under any force that depends on the position alone.
    """
    sums = lanes(0.0)
    for i in range(0, n, WIDTH):
        sums += gradient[i : i + WIDTH]
    if not abs(sums.sum()) < INF:
        for i in range(n):
            gradient[i] = gradient[i] if abs(gradient[i]) < INF else 0.0


@routine
def keep_if_accepted(memory: Memory, density: Density, draw: Floats, gain: float) -> float:
    """Replace the draw by the density's point with these log odds, which it returns if finite."""
    if not abs(gain) < INF:
        return -INF
    if -exponential(memory) < gain:
        copy(draw, density.position, density.n)
        copy(draw[density.n :], density.gradient, density.n)
        draw[2 * density.n] = density.value[0]
    return gain
