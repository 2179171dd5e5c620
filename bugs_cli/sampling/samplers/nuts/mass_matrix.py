"""A mass matrix M that is diagonal but for a few directions, and so costs little to apply.

Its inverse is S (I + U' (L - I) U) S. The diagonal S holds the scale of each coordinate, the
orthonormal rows of U are directions, and the diagonal L holds the variances along them after
scaling. The form is that of Seyboldt, Carlson and Carpenter (2026).
"""

from __future__ import annotations

from bugs_cli.jit.routines import WIDTH, Floats, Memory, dot, lanes, normal, record, routine, sqrt
from bugs_cli.sampling.samplers.nuts.density import copy


@record
class MassMatrix:
    scales: Floats  # S
    directions: Floats  # U
    scaled_directions: Floats  # U S
    velocity_factors: Floats  # L - 1
    momentum_factors: Floats  # 1 / sqrt(L) - 1
    direction_factors: Floats  # sqrt(L) - 1
    rank: Floats  # one cell: the number of directions in use
    max_rank: int


@routine
def _rank(mass: MassMatrix) -> int:
    return min(max(int(mass.rank[0]), 0), mass.max_rank)


@routine
def _add_low_rank(out: Floats, x: Floats, rows: Floats, factors: Floats, rank: int, n: int) -> None:
    """out += rows' diag(factors) rows x, with four rows to each pass over the vectors."""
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
def apply_inverse(mass: MassMatrix, out: Floats, x: Floats, n: int) -> None:
    """out = M^-1 x, which turns a momentum into a velocity and a gradient into an acceleration."""
    for i in range(0, n, WIDTH):
        scales = mass.scales[i : i + WIDTH]
        out[i : i + WIDTH] = scales * scales * x[i : i + WIDTH]
    _add_low_rank(out, x, mass.scaled_directions, mass.velocity_factors, _rank(mass), n)


@routine
def draw_normals(memory: Memory, out: Floats, same: Floats, size: int, n: int) -> None:
    """Fill two vectors with one draw of standard normals, padded with zeros."""
    for i in range(n):
        out[i] = normal(memory) if i < size else 0.0
    copy(same, out, n)


@routine
def draw_momentum(
    memory: Memory, mass: MassMatrix, out: Floats, scratch: Floats, size: int, n: int
) -> None:
    """Draw `out` from the normal distribution with covariance M."""
    draw_normals(memory, out, scratch, size, n)
    _add_low_rank(out, scratch, mass.directions, mass.momentum_factors, _rank(mass), n)
    for i in range(0, n, WIDTH):
        out[i : i + WIDTH] /= mass.scales[i : i + WIDTH]


@routine
def draw_direction(
    memory: Memory, mass: MassMatrix, out: Floats, scratch: Floats, size: int, n: int
) -> None:
    """Draw `out` evenly from the velocities that have length 1 under M."""
    draw_normals(memory, out, scratch, size, n)
    factor = 1 / sqrt(dot(out, out, n))
    _add_low_rank(out, scratch, mass.directions, mass.direction_factors, _rank(mass), n)
    for i in range(0, n, WIDTH):
        out[i : i + WIDTH] *= factor * mass.scales[i : i + WIDTH]
