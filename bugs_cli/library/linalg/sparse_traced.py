"""A sparse factorisation L D L' and its solves on traced values, with their derivatives.

The derivative of the factorisation is its own loop in reverse (Smith 1995).
"""

from __future__ import annotations

import numpy as np

from bugs_cli.jit import ops
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.programs import Call, Region, accumulate
from bugs_cli.jit.routines import Floats, Ints, Routine, axpy, record, routine
from bugs_cli.jit.traced import Traced, Value, node_of, read
from bugs_cli.library.linalg.sparse import Pattern, solve_lower, solve_upper

STIFFENING = 1 + 1e-14  # a factor for the diagonal, so that rounding leaves the pivots positive


@record
class Rows:
    starts: Ints
    columns: Ints
    n: int
    work: Floats  # two vectors, of which the first is 0 between calls


@routine
def _factorise(rows: Rows, a: Floats, out: Floats) -> None:
    starts, columns, dense = rows.starts, rows.columns, rows.work
    diagonal, pivots = a[starts[rows.n] :], out[starts[rows.n] :]
    for k in range(rows.n):
        pivot = diagonal[k]
        for entry in range(starts[k], starts[k + 1]):
            j, value = columns[entry], a[entry]
            for inner in range(starts[j], starts[j + 1]):
                value -= out[inner] * dense[columns[inner]]
            dense[j], out[entry] = value, value / pivots[j]
            pivot -= value * out[entry]
        pivots[k] = pivot
        for entry in range(starts[k], starts[k + 1]):
            dense[columns[entry]] = 0.0


@routine
def _factorise_backward(rows: Rows, a: Floats, out: Floats, a_bar: Floats, out_bar: Floats) -> None:
    starts, columns, dense, dense_bar = rows.starts, rows.columns, rows.work, rows.work[rows.n :]
    pivots, pivots_bar = out[starts[rows.n] :], out_bar[starts[rows.n] :]
    for k in range(rows.n - 1, -1, -1):
        a_bar[starts[rows.n] + k] += pivots_bar[k]
        for entry in range(starts[k], starts[k + 1]):
            j = columns[entry]
            dense[j], dense_bar[j] = out[entry] * pivots[j], 0.0
        for entry in range(starts[k + 1] - 1, starts[k] - 1, -1):
            j = columns[entry]
            by_factor = out_bar[entry] * (1 / pivots[j]) - pivots_bar[k] * out[entry]
            value_bar = dense_bar[j] + by_factor - pivots_bar[k] * out[entry]
            pivots_bar[j] -= by_factor * out[entry]
            a_bar[entry] += value_bar
            for inner in range(starts[j], starts[j + 1]):
                out_bar[inner] -= value_bar * dense[columns[inner]]
                dense_bar[columns[inner]] -= value_bar * out[inner]
            dense[j] = 0.0


@routine
def _subtract_products(rows: Rows, out: Floats, left: Floats, right: Floats) -> None:
    for k in range(rows.n):
        for entry in range(rows.starts[k], rows.starts[k + 1]):
            out[entry] -= left[k] * right[rows.columns[entry]]


@routine
def _solve(rows: Rows, upper: int, factors: Floats, b: Floats, x: Floats) -> None:
    for i in range(rows.n):
        x[i] = b[i]
    if upper:
        solve_upper(x, factors, rows.starts, rows.columns, rows.n)
    else:
        solve_lower(x, factors, rows.starts, rows.columns, rows.n)


@routine
def _solve_backward(
    rows: Rows,
    upper: int,
    factors: Floats,
    b: Floats,
    x: Floats,
    factors_bar: Floats,
    b_bar: Floats,
    x_bar: Floats,
) -> None:
    _solve(rows, 1 - upper, factors, x_bar, x_bar)
    axpy(b_bar, 1.0, x_bar, rows.n)
    if upper:
        _subtract_products(rows, factors_bar, x, x_bar)
    else:
        _subtract_products(rows, factors_bar, x_bar, x)


class TracedFactors:
    """Of a positive definite matrix in the pattern's storage. `pivots` is the diagonal of D."""

    def __init__(self, pattern: Pattern, matrix: Traced) -> None:
        self._arena, self._pattern, n = matrix.arena, pattern, len(pattern.order)
        self._rows = Rows(pattern.starts, pattern.columns, n, self._arena.allocate(2 * n))
        self._factors = self._call(_factorise, _factorise_backward, (), matrix)
        self.pivots = self._factors[-n:]

    def _call(
        self, forward: Routine, backward: Routine, options: tuple[int, ...], *given: Value
    ) -> Value:
        inputs = [ops.store(self._arena, x, 1) for x in given]
        out = self._arena.allocate(len(inputs[-1]))
        regions = [Region(cells[:1], len(cells), "read") for cells in inputs]
        regions.append(Region(out[:1], len(out), "write"))
        call = Call(forward, self._rows, *options, *regions, backward=backward)
        call.operations = self._pattern.solving_cost + (forward is _factorise) * self._pattern.cost
        self._arena.define(call)
        return read(self._arena, out)

    def solve_lower(self, b: Value) -> Value:
        return self._call(_solve, _solve_backward, (0,), self._factors, b)

    def solve_upper(self, b: Value) -> Value:
        return self._call(_solve, _solve_backward, (1,), self._factors, b)

    def upper_times(self, x: Value) -> Value:
        rows, columns = np.divmod(self._pattern.keys, self._rows.n)
        sums, products = self._arena.allocate(self._rows.n), self._factors[: len(rows)] * x[rows]
        self._arena.define(accumulate(len(rows), cell(sums[columns]), node_of(products)))
        return x + read(self._arena, sums)
