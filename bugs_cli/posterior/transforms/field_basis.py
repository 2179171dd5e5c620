"""A basis in which normal vectors with a sparse precision matrix L D L' are standard.

The map from coordinates to the vectors is T = L'^-1 D^-1/2 H. For vectors that sum to 0, H is the
reflection that turns the last coordinate onto the normal of that plane, and the coordinate is then
left out. For others it is the identity. The factors are cells, so that the warm-up can renew them.
"""

from __future__ import annotations

import numpy as np

from bugs_cli.jit import ops
from bugs_cli.jit.codegen.native import call_routine
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.programs import Call, Region
from bugs_cli.jit.routines import Floats, Ints, Routine, axpy, dot, record, routine
from bugs_cli.jit.traced import Traced, Value
from bugs_cli.library.linalg.sparse import Pattern, solve_lower, solve_upper


@record
class Basis:
    """All the vectors share one block-diagonal matrix."""

    lower: Floats  # L
    scales: Floats  # D^-1/2
    mirrors: Floats  # for each vector, the w of H = 1 - w w'
    work: Floats
    starts: Ints
    columns: Ints
    count: int  # of vectors
    n: int  # the length of each
    free: int  # its number of coordinates


@routine
def _expand(basis: Basis, u: Floats) -> None:
    """work = T u"""
    n, free, work = basis.n, basis.free, basis.work
    for row in range(basis.count):
        mirror, own = basis.mirrors[row * n :], u[row * free :]
        along = dot(mirror, own, free)
        for i in range(n):
            work[row * n + i] = -along * mirror[i]
        axpy(work[row * n :], 1.0, own, free)
    for i in range(basis.count * n):
        work[i] *= basis.scales[i]
    solve_upper(work, basis.lower, basis.starts, basis.columns, basis.count * n)


@routine
def _add_reflected(basis: Basis, out: Floats) -> None:
    """out += H work"""
    n, free = basis.n, basis.free
    for row in range(basis.count):
        mirror, own = basis.mirrors[row * n :], basis.work[row * n :]
        along = dot(mirror, own, n)
        for i in range(free):
            out[row * free + i] += own[i] - along * mirror[i]


@routine
def _add_transposed(basis: Basis, x: Floats, out: Floats) -> None:
    """out += T' x"""
    size, work = basis.count * basis.n, basis.work
    for i in range(size):
        work[i] = x[i]
    solve_lower(work, basis.lower, basis.starts, basis.columns, size)
    for i in range(size):
        work[i] *= basis.scales[i]
    _add_reflected(basis, out)


@routine
def _times(basis: Basis, u: Floats, x: Floats) -> None:
    _expand(basis, u)
    for i in range(basis.count * basis.n):
        x[i] = basis.work[i]


@routine
def _times_backward(
    basis: Basis, u: Floats, x: Floats, u_adjoint: Floats, x_adjoint: Floats
) -> None:
    _add_transposed(basis, x_adjoint, u_adjoint)


@routine
def _transposed_times(basis: Basis, x: Floats, u: Floats) -> None:
    for i in range(basis.count * basis.free):
        u[i] = 0.0
    _add_transposed(basis, x, u)


@routine
def _transposed_times_backward(
    basis: Basis, x: Floats, u: Floats, x_adjoint: Floats, u_adjoint: Floats
) -> None:
    _expand(basis, u_adjoint)
    axpy(x_adjoint, 1.0, basis.work, basis.count * basis.n)


@routine
def _inverse_times(basis: Basis, x: Floats, u: Floats) -> None:
    size, work = basis.count * basis.n, basis.work
    for k in range(size):
        work[k] = x[k]
        for entry in range(basis.starts[k], basis.starts[k + 1]):
            work[basis.columns[entry]] += basis.lower[entry] * x[k]
    for i in range(size):
        work[i] /= basis.scales[i]
    for i in range(basis.count * basis.free):
        u[i] = 0.0
    _add_reflected(basis, u)


@routine
def _factorise(a: Floats, b: Floats, work: Floats, starts: Ints, columns: Ints, n: int) -> None:
    """Replace the matrix a by L and D, and b by their derivatives as a moves in its direction."""
    pivots, pivot_slopes, slopes = a[starts[n] :], b[starts[n] :], work[n:]
    for k in range(n):
        for entry in range(starts[k], starts[k + 1]):
            j, value, slope = columns[entry], a[entry], b[entry]
            for inner in range(starts[j], starts[j + 1]):
                i = columns[inner]
                value -= a[inner] * work[i]
                slope -= b[inner] * work[i] + a[inner] * slopes[i]
            work[j], slopes[j], a[entry] = value, slope, value / pivots[j]
            b[entry] = (slope - a[entry] * pivot_slopes[j]) / pivots[j]
            pivots[k] -= a[entry] * value
            pivot_slopes[k] -= b[entry] * value + a[entry] * slope
        for entry in range(starts[k], starts[k + 1]):
            work[columns[entry]] = slopes[columns[entry]] = 0.0


class FieldBasis:
    """Vectors have their elements in the order of the pattern. At first L is the identity."""

    def __init__(
        self, arena: Arena, pattern: Pattern, diagonal: np.ndarray, zero_sum: bool
    ) -> None:
        self.arena, self.pattern, self.zero_sum = arena, pattern, zero_sum
        count, n = self.shape = diagonal.shape
        self.coordinates = count, n - zero_sum
        lower, (scales, mirrors, work) = (
            arena.allocate(len(pattern.keys)),
            arena.allocate(3, count, n),
        )
        indices = pattern.starts, pattern.columns
        self._basis = Basis(lower, scales, mirrors, work, *indices, count, n, n - zero_sum)
        self._set(arena.values, 0.0, diagonal, np.ones(self.shape))

    def _set(self, memory: np.ndarray, lower: Value, pivots: np.ndarray, sums: np.ndarray) -> None:
        """`sums` are those of the columns of L'^-1."""
        memory[self._basis.lower], memory[self._basis.scales] = lower, pivots**-0.5
        if self.zero_sum:
            normal = sums * pivots**-0.5
            normal /= np.linalg.norm(normal, axis=1, keepdims=True)
            normal[:, -1] += np.copysign(1, normal[:, -1])
            memory[self._basis.mirrors] = normal / np.sqrt(np.abs(normal[:, -1:]))

    def renew(
        self, memory: np.ndarray, matrix: np.ndarray, parts: list[np.ndarray]
    ) -> list[np.ndarray] | None:
        """Take the factors of the matrix, and return about the diagonal of T' B T for each part B.

        Nothing changes, and None is returned, unless the matrix is positive definite.
        """
        size, entries = len(self.pattern.order), len(self.pattern.keys)
        indices = self.pattern.starts, self.pattern.columns, size
        slopes = [part.copy() for part in parts]
        for slope in slopes:
            call_routine(_factorise, factors := matrix.copy(), slope, np.zeros(2 * size), *indices)
        pivots, sums = factors[entries:].reshape(self.shape), np.ones(self.shape)
        if not (np.isfinite([factors, *slopes]).all() and (pivots > 0).all()):
            return None
        call_routine(solve_lower, sums, factors, *indices)
        self._set(memory, factors[:entries], pivots, sums)
        return [slope[entries:].reshape(self.shape) / pivots for slope in slopes]

    def _call(
        self, forward: Routine, backward: Routine | None, x: Value, shape: tuple[int, ...]
    ) -> Value:
        given, out = ops.store(self.arena, x, 2), self.arena.allocate(*shape)
        regions = Region(given[0, :1], given.size, "read"), Region(out[0, :1], out.size, "write")
        cost = self.pattern.solving_cost
        self.arena.define(Call(forward, self._basis, *regions, backward=backward, operations=cost))
        return Traced(cell(out), shape, self.arena)

    def times(self, u: Value) -> Value:
        return self._call(_times, _times_backward, u, self.shape)

    def transposed_times(self, x: Value) -> Value:
        return self._call(_transposed_times, _transposed_times_backward, x, self.coordinates)

    def inverse_times(self, x: Value) -> Value:
        return self._call(_inverse_times, None, x, self.coordinates)
