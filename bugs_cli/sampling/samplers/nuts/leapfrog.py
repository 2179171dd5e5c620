"""Hamiltonian dynamics in native code, with a step that is split where the density is stiff.

The inverse mass matrix is S (I + U' (L - I) U) S, for diagonal S and L and orthonormal rows U.
`metric` holds S, then `most` rows each of U S and of U, then as many of L - 1 and 1 / sqrt(L) - 1.
Vectors have a length `n` that is a multiple of WIDTH.
"""

from __future__ import annotations

from bugs_cli.jit.routines import INF, WIDTH, Floats, Memory, Steps, lanes, normal, routine, run

# The vectors of a point: position, momentum, velocity, gradient and acceleration, and one that
# starts with the energy and the log density.
Q, P, V, G, A, E, POINT = range(7)
TOLERANCE, FINEST = 4.0, 128  # of the energy's change in a step, and the most parts to a step
NO_STEP = -1


@routine
def copy(target: Floats, source: Floats, n: int) -> None:
    for i in range(0, n, WIDTH):
        target[i : i + WIDTH] = source[i : i + WIDTH]


@routine
def _stretch(out: Floats, x: Floats, rows: Floats, factors: Floats, rank: int, n: int) -> None:
    """out += rows' diag(factors) rows x"""
    k = 0
    while k + 4 <= rank:
        a, b, c, d = rows[k * n :], rows[(k + 1) * n :], rows[(k + 2) * n :], rows[(k + 3) * n :]
        sa = sb = sc = sd = lanes(0.0)
        for i in range(0, n, WIDTH):
            part = x[i : i + WIDTH]
            sa, sb = sa + a[i : i + WIDTH] * part, sb + b[i : i + WIDTH] * part
            sc, sd = sc + c[i : i + WIDTH] * part, sd + d[i : i + WIDTH] * part
        fa, fb = sa.sum() * factors[k], sb.sum() * factors[k + 1]
        fc, fd = sc.sum() * factors[k + 2], sd.sum() * factors[k + 3]
        for i in range(0, n, WIDTH):
            part = out[i : i + WIDTH] + fa * a[i : i + WIDTH] + fb * b[i : i + WIDTH]
            out[i : i + WIDTH] = part + fc * c[i : i + WIDTH] + fd * d[i : i + WIDTH]
        k += 4
    for rest in range(k, rank):
        row, sums = rows[rest * n :], lanes(0.0)
        for i in range(0, n, WIDTH):
            sums += row[i : i + WIDTH] * x[i : i + WIDTH]
        along = sums.sum() * factors[rest]
        for i in range(0, n, WIDTH):
            out[i : i + WIDTH] += along * row[i : i + WIDTH]


@routine
def _accelerate(out: Floats, x: Floats, metric: Floats, rank: int, most: int, n: int) -> None:
    for i in range(0, n, WIDTH):
        out[i : i + WIDTH] = metric[i : i + WIDTH] * metric[i : i + WIDTH] * x[i : i + WIDTH]
    _stretch(out, x, metric[n:], metric[(1 + 2 * most) * n :], rank, n)


@routine
def _drift(new: Floats, old: Floats, position: Floats, step: float, n: int) -> None:
    for i in range(0, n, WIDTH):
        to, at = new[i:], old[i:]
        momentum = at[P * n : P * n + WIDTH] + 0.5 * step * at[G * n : G * n + WIDTH]
        velocity = at[V * n : V * n + WIDTH] + 0.5 * step * at[A * n : A * n + WIDTH]
        position[i : i + WIDTH] = to[0:WIDTH] = at[0:WIDTH] + step * velocity
        to[P * n : P * n + WIDTH], to[V * n : V * n + WIDTH] = momentum, velocity


@routine
def _kick(point: Floats, gradient: Floats, step: float, n: int) -> float:
    """Returns the kinetic energy."""
    sums = lanes(0.0)
    for i in range(0, n, WIDTH):
        at, slope = point[i:], gradient[i : i + WIDTH]
        momentum = at[P * n : P * n + WIDTH] + 0.5 * step * slope
        velocity = at[V * n : V * n + WIDTH] + 0.5 * step * at[A * n : A * n + WIDTH]
        at[P * n : P * n + WIDTH], at[V * n : V * n + WIDTH] = momentum, velocity
        at[G * n : G * n + WIDTH] = slope
        sums += momentum * velocity
    return 0.5 * sums.sum()


@routine
def _mend(gradient: Floats, n: int) -> None:
    """Put 0 for each part that is not finite, which would otherwise act as a wall.

    The steps stay reversible and keep volume under any force that depends on the position alone.
    """
    sums = lanes(0.0)
    for i in range(0, n, WIDTH):
        sums += gradient[i : i + WIDTH]
    if not abs(sums.sum()) < INF:
        for i in range(n):
            gradient[i] = gradient[i] if abs(gradient[i]) < INF else 0.0


@routine
def launch(
    memory: Memory, point: Floats, metric: Floats, rank: int, most: int, size: int, n: int
) -> None:
    """Draw a momentum for a point that has its position, gradient and log density."""
    p, v, g = point[P * n :], point[V * n :], point[G * n :]
    for i in range(n):
        p[i] = normal(memory) if i < size else 0.0
    copy(v, p, n)
    _stretch(p, v, metric[(1 + most) * n :], metric[(1 + 2 * most) * n + most :], rank, n)
    for i in range(0, n, WIDTH):
        p[i : i + WIDTH] /= metric[i : i + WIDTH]
    _accelerate(v, p, metric, rank, most, n)
    _accelerate(point[A * n :], g, metric, rank, most, n)
    point[E * n] = _kick(point, g, 0.0, n) - point[E * n + 1]


@routine
def leap(
    memory: Memory,
    evaluate: Steps,
    position: Floats,
    gradient: Floats,
    height: Floats,
    metric: Floats,
    new: Floats,
    old: Floats,
    spare: Floats,
    step: float,
    rank: int,
    most: int,
    n: int,
) -> int:
    """Step in the fewest parts, a power of 2, that keep the energy steady, and return how many.

    Returns 0 if no number does: a divergence. Returns NO_STEP at the edge of the support, and if
    the step back would take fewer parts and so end elsewhere. What is left
    is reversible. The idea is that of the WALNUTS sampler.
    """
    parts, needed, source, target, walled, steady = 1, 0, old, new, False, True
    while parts <= FINEST and parts != needed:
        at, energy = source, source[E * n]
        for _ in range(parts):
            steady = abs(energy - source[E * n]) < TOLERANCE
            _drift(target, at, position, step / parts, n)
            run(memory, evaluate)
            _mend(gradient, n)
            _accelerate(target[A * n :], gradient, metric, rank, most, n)
            at, energy = target, _kick(target, gradient, step / parts, n) - height[0]
            walled = steady and not abs(energy) < INF
            if not abs(energy) < INF:
                break
        target[E * n], target[E * n + 1] = energy, height[0]
        if not abs(energy - source[E * n]) < TOLERANCE:
            parts *= 2
        elif needed:
            return NO_STEP
        else:
            parts, needed, source, target, step = 1, parts, new, spare, -step
    return NO_STEP if walled and not needed else needed
