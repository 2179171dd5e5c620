"""The routines of `matrix_routines`, and a matrix product, through LAPACK and BLAS.

Fortran sees the transpose of each matrix here, so a lower triangle is an upper one to it.
"""

from __future__ import annotations

from bugs_cli.jit.blas import Fortran
from bugs_cli.jit.routines import NAN, Floats, routine

dgemm, dtrmm, dtrsm, dpotrf, dpotri = map(Fortran, ("dgemm", "dtrmm", "dtrsm", "dpotrf", "dpotri"))
UPPER, LEFT, RIGHT, PLAIN, TRANSPOSED = b"ULRNT"


@routine
def _undefined(x: Floats, size: int) -> None:
    for i in range(size):
        x[i] = NAN


@routine
def factorise(a: Floats, low: Floats, work: Floats, n: int) -> None:
    for i in range(n):
        for j in range(i + 1):
            low[i * n + j] = a[i * (i + 1) // 2 + j]
        for j in range(i + 1, n):
            low[i * n + j] = 0.0
    if dpotrf(UPPER, n, low, n, 0):
        _undefined(low, n * n)


@routine
def _add_packed(packed: Floats, factor: float, square: Floats, n: int) -> None:
    """Each element of a packed symmetric matrix stands in both triangles."""
    for i in range(n):
        for j in range(i):
            packed[i * (i + 1) // 2 + j] += factor * (square[i * n + j] + square[j * n + i])
        packed[i * (i + 3) // 2] += factor * square[i * n + i]


@routine
def factorise_backward(
    a: Floats, low: Floats, work: Floats, n: int, a_adjoint: Floats, low_adjoint: Floats
) -> None:
    """The formula of Murray (2016), "Differentiation of the Cholesky decomposition"."""
    for i in range(n):
        for j in range(n):
            work[i * n + j] = low_adjoint[i * n + j] if j <= i else 0.0
    dtrmm(RIGHT, UPPER, TRANSPOSED, PLAIN, n, n, 1.0, low, n, work, n)
    for i in range(n):
        work[i * n + i] *= 0.5
        for j in range(i + 1, n):
            work[i * n + j] = 0.0
    dtrsm(RIGHT, UPPER, TRANSPOSED, PLAIN, n, n, 1.0, low, n, work, n)
    dtrsm(LEFT, UPPER, PLAIN, PLAIN, n, n, 1.0, low, n, work, n)
    _add_packed(a_adjoint, 1.0, work, n)


@routine
def invert(a: Floats, out: Floats, work: Floats, n: int) -> None:
    factorise(a, out, work, n)
    if dpotri(UPPER, n, out, n, 0):
        _undefined(out, n * n)
    for i in range(n):
        for j in range(i):
            out[j * n + i] = out[i * n + j]


@routine
def invert_backward(
    a: Floats, out: Floats, work: Floats, n: int, a_adjoint: Floats, out_adjoint: Floats
) -> None:
    dgemm(PLAIN, PLAIN, n, n, n, 1.0, out_adjoint, n, out, n, 0.0, work, n)
    dgemm(PLAIN, PLAIN, n, n, n, 1.0, out, n, work, n, 0.0, work[n * n :], n)
    _add_packed(a_adjoint, -1.0, work[n * n :], n)


@routine
def multiply(pair: Floats, out: Floats, work: Floats, m: int, k: int, n: int, absorbs: int) -> None:
    """`pair` is an m x k matrix and then a k x n one. If 0 `absorbs`, it does so even NaN."""
    right = pair[m * k :]
    dgemm(PLAIN, PLAIN, n, m, k, 1.0, right, n, pair, k, 0.0, out, n)
    for place in range(m * n * absorbs):
        if out[place] != out[place]:
            out[place] = 0.0
            for inner in range(k):
                a, b = pair[place // n * k + inner], right[inner * n + place % n]
                if a != 0.0 and b != 0.0:
                    out[place] += a * b


@routine
def multiply_backward(
    pair: Floats,
    out: Floats,
    work: Floats,
    m: int,
    k: int,
    n: int,
    absorbs: int,
    pair_adjoint: Floats,
    out_adjoint: Floats,
) -> None:
    dgemm(TRANSPOSED, PLAIN, k, m, n, 1.0, pair[m * k :], n, out_adjoint, n, 1.0, pair_adjoint, k)
    dgemm(PLAIN, TRANSPOSED, n, k, m, 1.0, out_adjoint, n, pair, k, 1.0, pair_adjoint[m * k :], n)
