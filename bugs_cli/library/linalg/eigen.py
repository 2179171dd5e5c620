"""Eigenvalues and the matrix exponential, over the last two axes.

In native code, eigenvalues come from the cyclic Jacobi method (Jacobi 1846). The exponential comes
from scaling and squaring (see Moler and Van Loan 1978), with a Taylor series in place of the usual
Pade approximant, so that no linear system is solved. Data go to numpy and scipy instead.
"""

from __future__ import annotations

import math

import numpy as np

from bugs_cli.jit import ops
from bugs_cli.jit.routines import Floats, axpy, routine, sqrt
from bugs_cli.jit.traced import Value
from bugs_cli.library.functions.sorting import sort
from bugs_cli.library.linalg.matrices import pack, side_of, unpack
from bugs_cli.library.linalg.matrix_routines import clear


@routine
def rotate(x: Floats, y: Floats, stride: int, n: int, cosine: float, sine: float) -> None:
    for i in range(n):
        u, v = x[i * stride], y[i * stride]
        x[i * stride], y[i * stride] = cosine * u - sine * v, sine * u + cosine * v


@routine
def diagonalise(packed: Floats, out: Floats, vectors: Floats, n: int) -> None:
    """Jacobi's method. The eigenvalues are in no order, with their vectors as rows."""
    a = vectors[n * n :]
    clear(vectors, n * n)
    undefined = 0.0  # becomes NaN unless every element is finite
    for i in range(n):
        vectors[i * n + i] = 1.0
        for j in range(i + 1):
            a[i * n + j] = a[j * n + i] = packed[i * (i + 1) // 2 + j]
            undefined += 0.0 * a[i * n + j]
    for _ in range(50):
        settled = True
        for i in range(n):
            for j in range(i):
                if abs(a[i * n + j]) > 1e-15 * (abs(a[i * n + i]) + abs(a[j * n + j])):
                    settled = False
                    ratio = (a[j * n + j] - a[i * n + i]) / (2.0 * a[i * n + j])
                    root = sqrt(ratio * ratio + 1.0)
                    tangent = 1.0 / (ratio + root if ratio >= 0.0 else ratio - root)
                    cosine = 1.0 / sqrt(tangent * tangent + 1.0)
                    rotate(a[i * n :], a[j * n :], 1, n, cosine, tangent * cosine)
                    rotate(a[i:], a[j:], n, n, cosine, tangent * cosine)
                    rotate(vectors[i * n :], vectors[j * n :], 1, n, cosine, tangent * cosine)
        if settled:
            break
    for i in range(n):
        out[i] = a[i * n + i] + undefined


@routine
def diagonalise_backward(
    packed: Floats, out: Floats, vectors: Floats, n: int, adjoint: Floats, out_adjoint: Floats
) -> None:
    for k in range(n):
        for i in range(n):
            weight = out_adjoint[k] * vectors[k * n + i]
            axpy(adjoint[i * (i + 1) // 2 :], 2.0 * weight, vectors[k * n :], i)
            adjoint[i * (i + 3) // 2] += weight * vectors[k * n + i]


@routine
def multiply(a: Floats, b: Floats, out: Floats, n: int) -> None:
    clear(out, n * n)
    for i in range(n):
        for k in range(n):
            axpy(out[i * n :], a[i * n + k], b[k * n :], n)


@routine
def exponentiate(a: Floats, out: Floats, work: Floats, n: int) -> None:
    """Taylor's series for the matrix halved until it is small, then squared back."""
    norm, scale, halvings = 0.0, 1.0, 0
    for i in range(n * n):
        norm += a[i] * a[i]
    while sqrt(norm) * scale > 0.5 and halvings < 600:
        scale *= 0.5
        halvings += 1
    clear(work, n * n)
    for order in range(14, -1, -1):
        for i in range(n * n):
            out[i] = work[i] * (scale / (order + 1))
        for i in range(n):
            out[i * n + i] += 1.0
        if order > 0:
            multiply(a, out, work, n)
    for _ in range(halvings):
        multiply(out, out, work, n)
        for i in range(n * n):
            out[i] = work[i]


@routine
def exponentiate_backward(
    a: Floats, out: Floats, block: Floats, n: int, adjoint: Floats, out_adjoint: Floats
) -> None:
    """The adjoint is the upper right block of exp([[A', G], [0, A']]), for incoming adjoint G."""
    size = 1e-300  # G is scaled to 1, so that it adds no squarings
    for i in range(n * n):
        size = max(size, abs(out_adjoint[i]))
    clear(block, 4 * n * n)
    for i in range(n):
        for j in range(n):
            block[2 * n * i + j] = block[2 * n * (n + i) + n + j] = a[j * n + i]
            block[2 * n * i + n + j] = out_adjoint[i * n + j] / size
    exponentiate(block, block[4 * n * n :], block[8 * n * n :], 2 * n)
    for i in range(n):
        axpy(adjoint[i * n :], size, block[4 * n * n + 2 * n * i + n :], n)


def _eigenvalues(packed: np.ndarray) -> np.ndarray:
    valid = np.isfinite(packed).all(-1, keepdims=True)
    values = np.linalg.eigvalsh(unpack(np.where(valid, packed, 0), side_of(packed)))
    return np.where(valid, values, math.nan)


def _exponential(a: np.ndarray) -> np.ndarray:
    from scipy.linalg import expm

    valid = np.isfinite(a).all((-1, -2), keepdims=True)
    return np.where(valid, expm(np.where(valid, a, 0)), math.nan)


def eigenvalues(a: Value) -> Value:
    """Of a symmetric matrix, in ascending order."""
    n, operation = a.shape[-1], ops.Operation(_eigenvalues, diagonalise, diagonalise_backward)
    return sort(operation(pack(a), 1, (n,), (n,), 2 * n * n))


def exponential(a: Value) -> Value:
    n, operation = a.shape[-1], ops.Operation(_exponential, exponentiate, exponentiate_backward)
    return operation(a, 2, (n, n), (n,), 12 * n * n)
