"""Draws from a normal distribution with a sparse precision matrix, through its factors L D L'.

A matrix is stored by rows: the entries left of the diagonal, with room for those that the
factorisation fills in, and after all of them the diagonal.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_cli.jit.grouping import distinct
from bugs_cli.jit.routines import (
    FAULT,
    FAULT_CELL,
    INF,
    Floats,
    Ints,
    Memory,
    Steps,
    normal,
    routine,
    run,
    sqrt,
)

_SMALL = 3000  # up to this many entries, Python is quicker than compiling


@routine
def _fill(rows: Ints, columns: Ints, count: int, out: Ints, room: int, work: Ints, n: int) -> int:
    """The entries of L as (row, column) pairs, found along the elimination tree; -1 if too many."""
    parent, seen, found = work, work[n:], 0
    for entry in range(count):
        row, column = rows[entry], columns[entry]
        while column < row and seen[column] != row:
            if found == room:
                return -1
            seen[column], out[2 * found], out[2 * found + 1] = row, row, column
            found += 1
            if not parent[column]:
                parent[column] = row
            column = parent[column]
    return found


class Pattern(NamedTuple):
    order: np.ndarray  # the original position of each row
    starts: np.ndarray
    columns: np.ndarray
    keys: np.ndarray  # row * size + column, for each entry

    @property
    def cost(self) -> int:
        return int(np.diff(self.starts)[self.columns].sum()) + 4 * len(self.columns)

    def places(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Where the entries for pairs of rows are stored."""
        row, column = np.maximum(first, second).astype(np.int64), np.minimum(first, second)
        below = np.searchsorted(self.keys, row * len(self.order) + column)
        return np.where(row == column, len(self.keys) + row, below)


def pattern_of(size: int, pairs: np.ndarray, room: int) -> Pattern | None:
    """`pairs` are the distinct i * size + j, with i > j, of the entries that may not be 0."""
    first, second = np.divmod(pairs, size)
    degrees = np.bincount(first, minlength=size) + np.bincount(second, minlength=size)
    # Rows with few neighbours go first, so effects are eliminated before what they share.
    order = np.argsort(degrees, kind="stable")
    rank = np.argsort(order)
    first, second = rank[first], rank[second]
    keys = np.sort(np.maximum(first, second) * size + np.minimum(first, second))
    rows, columns = (part.astype(np.int32) for part in np.divmod(keys, size))
    room = min(room, size * size // 2)
    out, work = np.zeros(2 * room + 2, np.int32), np.zeros(2 * size, np.int32)
    args = (rows, columns, len(rows), out, room, work, size)
    if len(rows) > _SMALL:
        found = _fill.native(*args)
    else:
        found = _fill(*(memoryview(a) if isinstance(a, np.ndarray) else a for a in args))  # type: ignore[arg-type,unused-ignore]
    if found < 0:
        return None
    keys = distinct(out[: 2 * found : 2].astype(np.int64) * size + out[1 : 2 * found : 2])
    starts = np.searchsorted(keys, np.arange(size + 1) * size).astype(np.int32)
    return Pattern(order, starts, (keys % size).astype(np.int32), keys)


@routine
def _all_at_once(
    memory: Memory,
    matrix: Floats,
    work: Floats,
    starts: Ints,
    columns: Ints,
    cells: Ints,
    slopes: Ints,
    n: int,
) -> bool:
    """Draw the cells, given the log density's curvature and its slopes at their present values.

    Returns False, with the cells as they were, if rounding has eaten the matrix's smallest part.
    """
    inverse, dense, solution = matrix[starts[n] :], work, work[n:]
    for k in range(n):
        pivot, solved = inverse[k], memory[slopes[k]]
        for entry in range(starts[k], starts[k + 1]):
            j, value = columns[entry], matrix[entry]
            for inner in range(starts[j], starts[j + 1]):
                value -= matrix[inner] * dense[columns[inner]]
            factor = value * inverse[j]
            dense[j], matrix[entry] = value, factor
            pivot -= factor * value
            solved -= factor * solution[j]
        for entry in range(starts[k], starts[k + 1]):
            dense[columns[entry]] = 0.0
        if not (1e-12 * inverse[k] < pivot < INF and abs(solved) < INF):
            return False
        inverse[k], solution[k] = 1 / pivot, solved
    for k in range(n):
        solution[k] = solution[k] * inverse[k] + normal(memory) * sqrt(inverse[k])
    for k in range(n - 1, -1, -1):
        step = solution[k]
        memory[cells[k]] += step
        for entry in range(starts[k], starts[k + 1]):
            solution[columns[entry]] -= matrix[entry] * step
    return True


@routine
def _one_at_a_time(
    memory: Memory, matrix: Floats, starts: Ints, columns: Ints, cells: Ints, slopes: Ints, n: int
) -> None:
    """A Gibbs sweep, in which each move changes the slopes of the cells that follow it."""
    diagonal = matrix[starts[n] :]
    for k in range(n - 1, -1, -1):
        step = memory[slopes[k]] / diagonal[k] + normal(memory) / sqrt(diagonal[k])
        if not abs(step) < INF:
            memory[FAULT] += 1
            memory[FAULT_CELL] += cells[k]
            return
        memory[cells[k]] += step
        for entry in range(starts[k], starts[k + 1]):
            memory[slopes[columns[entry]]] -= matrix[entry] * step


@routine
def block_draw(
    memory: Memory,
    assemble: Steps,
    matrix: Floats,
    work: Floats,
    starts: Ints,
    columns: Ints,
    cells: Ints,
    slopes: Ints,
    n: int,
) -> None:
    """Which of the two ways is taken depends only on the matrix, and so not on the block."""
    run(memory, assemble)
    if not _all_at_once(memory, matrix, work, starts, columns, cells, slopes, n):
        run(memory, assemble)
        _one_at_a_time(memory, matrix, starts, columns, cells, slopes, n)
