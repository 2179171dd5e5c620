"""The sparse factors L D L' of a symmetric matrix: their order, their pattern and solving by them.

A matrix is stored by rows: the entries left of the diagonal, with room for those that the
factorisation fills in, and after all of them the diagonal. `starts` and `columns` index the former.
"""

from __future__ import annotations

from heapq import heapify, heappop, heappush
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.codegen.native import call_routine
from bugs_cli.jit.grouping import distinct
from bugs_cli.jit.routines import Floats, Ints, routine

_SMALL = 3000  # up to this many entries, Python is quicker than compiling


def minimum_degree(
    size: int, first: np.ndarray, second: np.ndarray, room: int
) -> np.ndarray | None:
    """An order of elimination with little fill (George and Liu 1989), if `room` entries hold it.

    The row with fewest neighbours goes next, and those then become neighbours of each other.
    """
    near: list[set[int]] = [set() for _ in range(size)]
    for i, j in zip(first.tolist(), second.tolist(), strict=True):
        near[i].add(j)
        near[j].add(i)
    waiting = [(len(others), i) for i, others in enumerate(near)]
    heapify(waiting)
    order: dict[int, None] = {}
    while waiting:
        degree, row = heappop(waiting)
        if row in order or degree != len(clique := near[row]):
            continue
        # A neighbour with no neighbours of its own adds no fill, so it goes at once.
        near[row], gone = set(), {row}
        clique.add(row)
        gone.update(i for i in clique if len(near[i]) <= degree and near[i] <= clique)
        order |= dict.fromkeys(sorted(gone))
        clique -= gone
        if (room := room - len(gone) * (len(clique) + degree) // 2) < 0:
            return None
        for i in gone:
            near[i] = set()
        for i in clique:
            near[i] |= clique
            near[i] -= gone
            near[i].remove(i)
            heappush(waiting, (len(near[i]), i))
    return np.array(list(order))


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

    @property
    def solving_cost(self) -> int:
        return 4 * len(self.columns) + 24 * len(self.order)

    def places(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Where the entries for pairs of rows are stored."""
        row, column = np.maximum(first, second).astype(np.int64), np.minimum(first, second)
        below = np.searchsorted(self.keys, row * len(self.order) + column)
        return np.where(row == column, len(self.keys) + row, below)


def pattern_of(
    order: np.ndarray, first: np.ndarray, second: np.ndarray, room: int
) -> Pattern | None:
    """For pairs of different rows whose entries may not be 0, unless L has over `room` entries."""
    size, rank = len(order), np.argsort(order)
    first, second = rank[first], rank[second]
    keys = np.sort(np.maximum(first, second) * size + np.minimum(first, second))
    rows, columns = (part.astype(np.int32) for part in np.divmod(keys, size))
    room = min(room, size * size // 2)
    out, work = np.zeros(2 * room + 2, np.int32), np.zeros(2 * size, np.int32)
    args = (rows, columns, len(rows), out, room, work, size)
    if len(rows) > _SMALL:
        found = call_routine(_fill, *args)
    else:
        found = _fill(*(memoryview(a) if isinstance(a, np.ndarray) else a for a in args))  # type: ignore[arg-type,unused-ignore]
    if found < 0:
        return None
    keys = distinct(out[: 2 * found : 2].astype(np.int64) * size + out[1 : 2 * found : 2])
    starts = np.searchsorted(keys, np.arange(size + 1) * size).astype(np.int32)
    return Pattern(order, starts, (keys % size).astype(np.int32), keys)


@routine
def solve_lower(x: Floats, factors: Floats, starts: Ints, columns: Ints, n: int) -> None:
    """Replace x by the solution of L y = x."""
    for k in range(n):
        solved = x[k]
        for entry in range(starts[k], starts[k + 1]):
            solved -= factors[entry] * x[columns[entry]]
        x[k] = solved


@routine
def solve_upper(x: Floats, factors: Floats, starts: Ints, columns: Ints, n: int) -> None:
    """Replace x by the solution of L' y = x."""
    for k in range(n - 1, -1, -1):
        solved = x[k]
        for entry in range(starts[k], starts[k + 1]):
            x[columns[entry]] -= factors[entry] * solved
