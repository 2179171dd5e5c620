"""Cholesky factorisation, inversion and forward substitution, for matrices too large to unroll.

These are the textbook unblocked algorithms, without pivoting. A symmetric or triangular argument
is packed: its lower triangle, row by row. Results are whole matrices. Each `_backward` is the
reverse-mode derivative, in the form that `ops.Operation` asks for.
"""

from __future__ import annotations

from bugs_cli.jit.routines import NAN, WIDTH, Floats, axpy, dot, lanes, padded, routine, sqrt


@routine
def clear(x: Floats, size: int) -> None:
    for i in range(size):
        x[i] = 0.0


def work_size(n: int, squares: int) -> int:
    """The rows of the work space are padded to whole vectors, and there are two spare ones."""
    return (squares * n + 2) * padded(n)


@routine
def _stride(n: int) -> int:
    return (n + WIDTH - 1) // WIDTH * WIDTH


@routine
def _combine(
    out: Floats, weights: Floats, gap: int, rows: Floats, n: int, count: int, first: int, end: int
) -> None:
    """The weighted sum of so many padded rows, in the vectors that hold these columns.

    The weights lie `gap` apart. The sums stay in registers, several at a time where they can.
    """
    j, stride = first - first % WIDTH, _stride(n)
    while j + 2 * WIDTH < end:
        a = b = c = lanes(0.0)
        for k in range(count):
            weight, row = weights[k * gap], rows[k * stride + j :]
            a = a + weight * row[0:WIDTH]
            b = b + weight * row[WIDTH : 2 * WIDTH]
            c = c + weight * row[2 * WIDTH : 3 * WIDTH]
        out[j : j + WIDTH], out[j + WIDTH : j + 2 * WIDTH] = a, b
        out[j + 2 * WIDTH : j + 3 * WIDTH] = c
        j += 3 * WIDTH
    while j < end:
        a = lanes(0.0)
        for k in range(count):
            a = a + weights[k * gap] * rows[k * stride + j : k * stride + j + WIDTH]
        out[j : j + WIDTH] = a
        j += WIDTH


@routine
def factorise(a: Floats, low: Floats, work: Floats, n: int) -> None:
    """Column by column. `work` is one square, for the transpose of the factor."""
    for j in range(n):
        column = work[j * _stride(n) :]
        _combine(column, low[j * n :], 1, work, n, j, j, n)
        pivot = a[j * (j + 3) // 2] - column[j]
        root = sqrt(pivot) if pivot > 0.0 else NAN
        low[j * n + j], scale = root, 1.0 / root
        for i in range(j + 1, n):
            low[i * n + j] = column[i] = (a[i * (i + 1) // 2 + j] - column[i]) * scale
            low[j * n + i] = 0.0


@routine
def factorise_backward(
    a: Floats, low: Floats, work: Floats, n: int, a_adjoint: Floats, low_adjoint: Floats
) -> None:
    """`work` gets the adjoint of the columns so far as a symmetric matrix, its diagonal doubled."""
    stride = _stride(n)
    for j in range(n - 1, -1, -1):
        column, later = work[j * stride :], j + 1
        _combine(column, low[later * n + j :], n, work[later * stride :], n, n - later, later, n)
        scale, root_adjoint = 1.0 / low[j * n + j], low_adjoint[j * n + j]
        for i in range(later, n):
            share = (low_adjoint[i * n + j] - column[i]) * scale
            column[i] = work[i * stride + j] = share
            root_adjoint -= share * low[i * n + j]
            a_adjoint[i * (i + 1) // 2 + j] += share
        column[j] = root_adjoint * scale
        a_adjoint[j * (j + 3) // 2] += 0.5 * column[j]


@routine
def invert(a: Floats, out: Floats, work: Floats, n: int) -> None:
    """`work` is two squares. The second gets the inverse of the Cholesky factor."""
    factorise(a, out, work, n)
    stride = _stride(n)
    root = work[n * stride :]
    for i in range(n):
        row, scale = root[i * stride :], 1.0 / out[i * n + i]
        for j in range(0, stride, WIDTH):
            row[j : j + WIDTH] = lanes(0.0)
        _combine(row, out[i * n :], 1, root, n, i, 0, i)
        for j in range(0, i, WIDTH):
            row[j : j + WIDTH] *= -scale
        row[i] = scale
    for i in range(n):
        _combine(work, root[i * stride + i :], stride, root[i * stride :], n, n - i, 0, i + 1)
        for j in range(i + 1):
            out[i * n + j] = out[j * n + i] = work[j]


@routine
def invert_backward(
    a: Floats, out: Floats, work: Floats, n: int, a_adjoint: Floats, out_adjoint: Floats
) -> None:
    stride = _stride(n)
    inverse, half, whole = work[n * stride :], work[2 * n * stride :], work[(2 * n + 1) * stride :]
    for i in range(n):
        for j in range(n):
            work[i * stride + j] = out_adjoint[i * n + j] + out_adjoint[j * n + i]
            inverse[i * stride + j] = out[i * n + j]
    for i in range(n):
        _combine(half, out[i * n :], 1, work, n, n, 0, n)
        _combine(whole, half, 1, inverse, n, n, 0, i + 1)
        whole[i] *= 0.5
        axpy(a_adjoint[i * (i + 1) // 2 :], -1.0, whole, i + 1)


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
