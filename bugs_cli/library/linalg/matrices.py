"""Linear algebra over the last two axes. Of a symmetric matrix, the lower triangle is read."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

import numpy as np

from bugs_cli.jit import ops
from bugs_cli.jit.ir.programs import Call
from bugs_cli.jit.traced import Traced, Value, arena_of
from bugs_cli.library.arrays import count, diagonal, distinct, run_routine, stored
from bugs_cli.library.linalg import large_matrices as lapack
from bugs_cli.library.linalg import matrix_routines as routines

LARGEST_UNROLLED = 4
# Measured: at this side LAPACK takes three quarters of the time, and at 700 a third.
SMALLEST_FOR_LAPACK = 256
# In a product by BLAS each element depends on all the others, which only a large one repays.
SMALLEST_FOR_BLAS, SMALLEST_WHOLE_FOR_BLAS = 100, 32
Triangle = list[list[Value]]  # row i has i + 1 elements


def pack(a: Value) -> Value:
    return a[(..., *np.tril_indices(a.shape[-1]))]


def unpack(packed: Value, n: int) -> Value:
    """The symmetric matrix with that lower triangle."""
    i, j = np.indices((n, n))
    row, column = np.maximum(i, j), np.minimum(i, j)
    return packed[..., row * (row + 1) // 2 + column]


def side_of(packed: np.ndarray) -> int:
    return math.isqrt(2 * packed.shape[-1])


def _factorise(packed: np.ndarray) -> np.ndarray:
    a = unpack(packed, side_of(packed))
    try:
        return np.linalg.cholesky(a)
    except np.linalg.LinAlgError:
        return np.full(a.shape, math.nan) if a.ndim == 2 else np.stack([*map(_factorise, packed)])


def _invert(packed: np.ndarray) -> np.ndarray:
    low = _factorise(packed)
    valid = np.isfinite(low).all((-1, -2), keepdims=True)
    root = np.linalg.inv(np.where(valid, low, np.eye(low.shape[-1])))
    return np.where(valid, root.swapaxes(-1, -2) @ root, math.nan)


def _substitute(system: np.ndarray) -> np.ndarray:
    n = math.isqrt(2 * system.shape[-1] + 2) - 1
    out = system[..., -n:].astype(float)
    for i in range(n):
        row = system[..., i * (i + 1) // 2 :]
        out[..., i] = (out[..., i] - (row[..., :i] * out[..., :i]).sum(-1)) / row[..., i]
    return out


_CHOLESKY = ops.Operation(_factorise, routines.factorise, routines.factorise_backward)
_INVERSE = ops.Operation(_invert, routines.invert, routines.invert_backward)
_LARGE_CHOLESKY = ops.Operation(_factorise, lapack.factorise, lapack.factorise_backward)
_LARGE_INVERSE = ops.Operation(_invert, lapack.invert, lapack.invert_backward)
_SOLVE = ops.Operation(_substitute, routines.substitute, routines.substitute_backward)


def _unrolled(a: Value) -> bool:
    return isinstance(a, Traced) and a.shape[-1] <= LARGEST_UNROLLED


def _small_cholesky(a: Value) -> Triangle:
    low: Triangle = []
    for i in range(a.shape[-1]):
        low.append([])
        for j in range(i + 1):
            rest = a[..., i, j] - sum(low[i][k] * low[j][k] for k in range(j))
            low[i].append(ops.sqrt(rest) if i == j else rest / low[j][j])
    return low


def _small_solve(low: Triangle, right: list[Value]) -> list[Value]:
    out: list[Value] = []
    for row, value in zip(low, right, strict=True):
        out.append((value - sum(row[k] * done for k, done in enumerate(out))) / row[-1])
    return out


def _once_each(function: Callable[[Value], Value], a: Value) -> Value:
    return ops.broadcast_to(function(distinct(a, 2)), a.shape)


def cholesky(a: Value) -> Value:
    """The lower factor; NaN if `a` is not positive definite."""
    n = a.shape[-1]
    if not _unrolled(a):
        factorise = _CHOLESKY if n < SMALLEST_FOR_LAPACK else _LARGE_CHOLESKY
        work = routines.work_size(n, 1)
        return _once_each(lambda a: factorise(pack(a), 1, (n, n), (n,), work), a)
    elements = ops.stack([*(value for row in _small_cholesky(a) for value in row), 0.0])
    return elements[..., np.where(np.tri(n), unpack(np.arange(n * n), n), -1)]


def inverse(a: Value) -> Value:
    """Of a symmetric positive definite matrix; NaN for any other."""
    n = a.shape[-1]
    if not _unrolled(a):
        invert = _INVERSE if n < SMALLEST_FOR_LAPACK else _LARGE_INVERSE
        work = routines.work_size(n, 2)
        return _once_each(lambda a: invert(pack(a), 1, (n, n), (n,), work), a)
    low = _small_cholesky(a)
    columns = [_small_solve(low, list(unit)) for unit in np.eye(n)]
    elements = [
        sum(columns[i][k] * columns[j][k] for k in range(i, n))
        for i in range(n)
        for j in range(i + 1)
    ]
    return unpack(ops.stack(elements), n)


def _logdet(a: Value) -> Value:
    if (recalled := ops.recall("logdet", a, 2)) is not None:
        return recalled
    if _unrolled(a):
        return sum(2 * ops.log(row[-1]) for row in _small_cholesky(a))
    return ops.broadcast_to(2 * ops.sum(ops.log(diagonal(cholesky(distinct(a, 2))))), a.shape[:-2])


def logdet(a: Value) -> Value:
    """Of a symmetric positive definite matrix; NaN for any other."""
    return ops.per_branch(_logdet, a, 2)


def whiten(covariance: Value, x: Value) -> Value:
    """L^-1 x for the Cholesky factor L, with vectors along the last axis of `x`."""
    n = x.shape[-1]
    if _unrolled(covariance):
        return ops.stack(_small_solve(_small_cholesky(covariance), [x[..., k] for k in range(n)]))
    return solve(cholesky(distinct(covariance, 2)), x)


def solve(low: Value, x: Value) -> Value:
    """low^-1 x for a lower triangle."""
    n = x.shape[-1]
    return _SOLVE(ops.concatenate([pack(low), x]), 1, (n,), (n,), n)


def gram(low: Value) -> Value:
    """low' low for a lower triangle."""
    n, packed = low.shape[-1], pack(low)
    return unpack(
        run_routine(routines.gram, routines.gram_backward, packed, packed.shape[-1], 0, n), n
    )


def is_inversion(call: Call) -> bool:
    """Whether the call reads packed matrices and writes their inverses."""
    return call.routine in (_INVERSE.forward, _LARGE_INVERSE.forward)


def _by_blas(a: Value, b: Value, absorbs: bool) -> Value:
    (m, k), n = a.shape[-2:], b.shape[-1]
    leading = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (distinct(x, 2) for x in (a, b))
    pair = ops.concatenate([x.reshape((*x.shape[:-2], math.prod(x.shape[-2:]))) for x in (a, b)])
    multiply = ops.Operation(np.asarray, lapack.multiply, lapack.multiply_backward)
    return ops.broadcast_to(multiply(pair, 1, (m, n), (m, k, n, int(absorbs))), (*leading, m, n))


def whole_product(a: Value, b: Value) -> Value:
    """Of square matrices, where no sampler needs to know which elements go into which."""
    is_large = arena_of(a, b) and a.shape[-1] >= SMALLEST_WHOLE_FOR_BLAS
    return _by_blas(a, b, absorbs=False) if is_large else matmul(a, b)


def from_root(root: Value) -> Value:
    """root root', exactly symmetric."""
    product, n = whole_product(root, root.swapaxes(-1, -2)), root.shape[-1]
    return unpack(pack(product), n) if n >= SMALLEST_WHOLE_FOR_BLAS else product


def matmul(a: Value, b: Value, times: Callable[[Value, Value], Value] = operator.mul) -> Value:
    """`times` may differ from the plain product only where that is NaN."""
    if arena_of(a, b) is None:
        product = a @ b
        if times is operator.mul or not np.isnan(product).any():
            return product
        return sum(times(a[..., :, k, None], b[..., None, k, :]) for k in range(a.shape[-1]))
    if min(*a.shape[-2:], b.shape[-1]) >= SMALLEST_FOR_BLAS:
        return _by_blas(a, b, absorbs=times is not operator.mul)
    # An operand is read once for each row or column of the other.
    a = stored(a, 2) if b.shape[-1] > LARGEST_UNROLLED else a
    b = stored(b, 2) if a.shape[-2] > LARGEST_UNROLLED else b
    return ops.sum(times(a[..., :, None, :], b.swapaxes(-1, -2)[..., None, :, :]))


def matvec(a: Value, x: Value) -> Value:
    return matmul(a, x[..., None])[..., 0]


def is_symmetric(a: Value) -> Value:
    """To the digits that a data file is likely to keep. Missing values pass."""
    if a.shape[-1] == 1 or ops.recall("logdet", a, 2) is not None:  # as of a Wishart node
        return np.ones(a.shape[:-2], bool)
    once, (i, j) = distinct(a, 2), np.tril_indices(a.shape[-1], -1)
    scale = ops.sqrt(ops.absolute(diagonal(once)))
    gaps = ops.absolute(once[..., i, j] - once[..., j, i])
    # In this form nothing is left to compute where both triangles are one expression.
    apart = ops.zmul(gaps, ops.power(scale[..., i] * scale[..., j], -1.0)) > 1e-5
    return ops.broadcast_to(count(apart) < 1, a.shape[:-2])


def is_positive_definite(a: Value) -> Value:
    return ops.absolute(logdet(a)) < math.inf
