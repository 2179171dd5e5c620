"""Trajectories that follow a fitted normal distribution exactly: split Hamiltonian Monte Carlo.

Under a standard normal, position and momentum just rotate. Only the force that the fit leaves
unexplained is integrated in steps, so the steps are long where the fit is good.
Nothing here adapts.
"""

from __future__ import annotations

from bugs_cli.jit.routines import WIDTH, Floats, Memory, dot, lanes, routine, run
from bugs_cli.sampling.samplers.nuts.density import Density, drop_non_finite, keep_if_accepted
from bugs_cli.sampling.samplers.nuts.mass_matrix import draw_normals
from bugs_cli.sampling.samplers.nuts.normal_fit import FittedNormal


@routine
def _multiply(out: Floats, matrix: Floats, x: Floats, size: int, n: int) -> None:
    for i in range(0, n, WIDTH):
        a = b = c = d = lanes(0.0)
        for j in range(0, size, 4):
            rows = matrix[j * n + i :]
            a, b = a + x[j] * rows[0:WIDTH], b + x[j + 1] * rows[n : n + WIDTH]
            c += x[j + 2] * rows[2 * n : 2 * n + WIDTH]
            d += x[j + 3] * rows[3 * n : 3 * n + WIDTH]
        out[i : i + WIDTH] = (a + b) + (c + d)


@routine
def _kick(fit: FittedNormal, density: Density, gradient: Floats, z: Floats, time: float) -> None:
    n = density.n
    momentum, scaled, force = z[n:], z[2 * n :], z[3 * n :]
    drop_non_finite(gradient, n)
    for i in range(0, n, WIDTH):
        scaled[i : i + WIDTH] = fit.scales[i : i + WIDTH] * gradient[i : i + WIDTH]
    _multiply(force, fit.root, scaled, density.size, n)
    for i in range(0, n, WIDTH):
        momentum[i : i + WIDTH] += time * (force[i : i + WIDTH] + z[i : i + WIDTH])


@routine
def _move(fit: FittedNormal, density: Density, z: Floats, tangent: float) -> None:
    """Rotate by the angle whose half has this tangent, and set the density's position."""
    n, sine = density.n, 2 * tangent / (1 + tangent * tangent)
    momentum, away, cosine = z[n:], z[2 * n :], 1 - tangent * sine
    for i in range(0, n, WIDTH):
        a, b = z[i : i + WIDTH], momentum[i : i + WIDTH]
        z[i : i + WIDTH], momentum[i : i + WIDTH] = cosine * a + sine * b, cosine * b - sine * a
    _multiply(away, fit.root, z, density.size, n)
    for i in range(0, n, WIDTH):
        scaled = fit.scales[i : i + WIDTH] * away[i : i + WIDTH]
        density.position[i : i + WIDTH] = fit.centre[i : i + WIDTH] + scaled


@routine
def rotate(
    memory: Memory,
    density: Density,
    fit: FittedNormal,
    draw: Floats,
    z: Floats,
    step: float,
    count: int,
) -> float:
    """Propose the end of `count` steps in place of `draw`, and return the log of its odds.

    `z` has room for four vectors: itself, its momentum, and two of work space.
    """
    n, size = density.n, density.size
    momentum, work, half = z[n:], z[2 * n :], 0.5 * step
    # Any tangent gives an exact sampler. With that of half the step, a constant force is exact too.
    tangent = half * (1 + half * half * (1 / 3 + half * half * (2 / 15)))
    draw_normals(memory, momentum, work, size, n)
    for i in range(0, n, WIDTH):
        away = draw[i : i + WIDTH] - fit.centre[i : i + WIDTH]
        work[i : i + WIDTH] = away / fit.scales[i : i + WIDTH]
    _multiply(z, fit.inverse_root, work, size, n)
    before = draw[2 * n] - 0.5 * dot(momentum, momentum, n)
    _kick(fit, density, draw[n:], z, tangent)
    for left in range(count - 1, -1, -1):
        _move(fit, density, z, tangent)
        run(memory, density.differentiate if left else density.evaluate)
        _kick(fit, density, density.gradient, z, 2 * tangent if left else tangent)
    after = density.value[0] - 0.5 * dot(momentum, momentum, n)
    return keep_if_accepted(memory, density, draw, after - before)
