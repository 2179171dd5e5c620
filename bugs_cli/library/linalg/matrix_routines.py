"""Cholesky factorisation, inversion and forward substitution, for matrices too large to unroll.

These are the textbook unblocked algorithms, without pivoting. A symmetric or triangular argument
is packed: its lower triangle, row by row. Results are whole matrices. Each `_backward` is the
reverse-mode derivative, in the form that `ops.Operation` asks for.
"""

from __future__ import annotations

from bugs_cli.jit.routines import NAN, Floats, axpy, dot, routine, sqrt


@routine
def clear(x: Floats, size: int) -> None:
    for i in range(size):
        x[i] = 0.0


@routine
def factorise(a: Floats, low: Floats, work: Floats, n: int) -> None:
    # Column by column, because the dot products of one column do not wait for each other.
    for j in range(n):
        pivot = a[j * (j + 3) // 2] - dot(low[j * n :], low[j * n :], j)
        root = NAN
        if pivot > 0.0:
            root = sqrt(pivot)
        low[j * n + j] = root
        scale = 1.0 / root
        for i in range(j + 1, n):
            rest = a[i * (i + 1) // 2 + j] - dot(low[i * n :], low[j * n :], j)
            low[i * n + j] = rest * scale
            low[j * n + i] = 0.0


@routine
def factorise_backward(
    a: Floats, low: Floats, work: Floats, n: int, a_adjoint: Floats, low_adjoint: Floats
) -> None:
    for i in range(n * n):
        work[i] = low_adjoint[i]
    for back in range(n):
        j = n - 1 - back
        scale = 1.0 / low[j * n + j]
        root_adjoint = work[j * n + j]
        for i in range(j + 1, n):
            share = work[i * n + j] * scale
            root_adjoint -= share * low[i * n + j]
            a_adjoint[i * (i + 1) // 2 + j] += share
            axpy(work[i * n :], -share, low[j * n :], j)
            axpy(work[j * n :], -share, low[i * n :], j)
        a_adjoint[j * (j + 3) // 2] += 0.5 * root_adjoint * scale
        axpy(work[j * n :], -root_adjoint * scale, low[j * n :], j)


@routine
def invert(a: Floats, out: Floats, work: Floats, n: int) -> None:
    """`work` has 2 n^2 cells: the Cholesky factor, then its inverse."""
    factorise(a, work, work, n)
    clear(work[n * n :], n * n)
    clear(out, n * n)
    for i in range(n):
        row = n * n + i * n
        scale = 1.0 / work[i * n + i]
        for k in range(i):
            axpy(work[row:], -work[i * n + k] * scale, work[n * n + k * n :], k + 1)
        work[row + i] = scale
        for k in range(i + 1):
            axpy(out[k * n :], work[row + k], work[row:], k + 1)
    for i in range(n):
        for k in range(i):
            out[k * n + i] = out[i * n + k]


@routine
def invert_backward(
    a: Floats, out: Floats, work: Floats, n: int, a_adjoint: Floats, out_adjoint: Floats
) -> None:
    for i in range(n):
        for j in range(n):
            work[i * n + j] = out_adjoint[i * n + j] + out_adjoint[j * n + i]
    for i in range(n):
        clear(work[n * n :], n)
        for k in range(n):
            axpy(work[n * n :], out[i * n + k], work[k * n :], n)
        for j in range(i):
            a_adjoint[i * (i + 1) // 2 + j] -= dot(work[n * n :], out[j * n :], n)
        a_adjoint[i * (i + 3) // 2] -= 0.5 * dot(work[n * n :], out[i * n :], n)


@routine
def substitute(system: Floats, out: Floats, work: Floats, n: int) -> None:
    """`system` is a packed triangle followed by the right side."""
    right = n * (n + 1) // 2
    for i in range(n):
        row = i * (i + 1) // 2
        out[i] = (system[right + i] - dot(system[row:], out, i)) / system[row + i]


@routine
def substitute_backward(
    system: Floats, out: Floats, work: Floats, n: int, system_adjoint: Floats, out_adjoint: Floats
) -> None:
    right = n * (n + 1) // 2
    for i in range(n):
        work[i] = out_adjoint[i]
    for back in range(n):
        i = n - 1 - back
        row = i * (i + 1) // 2
        share = work[i] / system[row + i]
        system_adjoint[right + i] += share
        axpy(system_adjoint[row:], -share, out, i + 1)
        axpy(work, -share, system[row:], i)


@routine
def gram(low: Floats, out: Floats, work: Floats, n: int) -> None:
    """Both matrices are packed."""
    clear(out, n * (n + 1) // 2)
    for k in range(n):
        row = low[k * (k + 1) // 2 :]
        for i in range(k + 1):
            axpy(out[i * (i + 1) // 2 :], row[i], row, i + 1)


@routine
def gram_backward(
    low: Floats, out: Floats, work: Floats, n: int, low_adjoint: Floats, out_adjoint: Floats
) -> None:
    for k in range(n):
        row, row_adjoint = low[k * (k + 1) // 2 :], low_adjoint[k * (k + 1) // 2 :]
        for i in range(k + 1):
            row_adjoint[i] += dot(out_adjoint[i * (i + 1) // 2 :], row, i + 1)
            axpy(row_adjoint, row[i], out_adjoint[i * (i + 1) // 2 :], i + 1)
