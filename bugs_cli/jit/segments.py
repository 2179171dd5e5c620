"""Sums and running totals over segments of different lengths, on traced and numpy arrays alike."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from bugs_cli.jit.ir.expressions import cell, const
from bugs_cli.jit.ir.programs import accumulate
from bugs_cli.jit.traced import Traced, Value, write

Combine = Callable[[Value, Value], Value]


def steps_within(lengths: np.ndarray) -> np.ndarray:
    """For segments laid end to end, each element's place in its own, counted from 0."""
    return np.arange(lengths.sum()) - (np.cumsum(lengths) - lengths).repeat(lengths)


def segment_sums(x: Value, lengths: np.ndarray) -> Value:
    """The sum of each segment of a vector."""
    if not isinstance(x, Traced):
        return np.add.reduceat(x, np.cumsum(lengths) - lengths)
    arena, key = x.arena, ("segment sums", x.node, const(lengths), len(lengths))
    if key not in arena.memo:
        arena.memo[key] = sums = arena.allocate(len(lengths))
        arena.define(accumulate(x.shape[0], cell(sums.repeat(lengths)), x.node))
    return Traced(cell(arena.memo[key]), lengths.shape, arena)


def scan(combine: Combine, x: Value, lengths: np.ndarray) -> Value:
    """Each element of a vector combined with all before it in its segment.

    Nothing is ever divided out or subtracted, so a 0 or a huge element spoils no other result.
    """
    steps = steps_within(lengths)
    if not isinstance(x, Traced):
        return _scan_by_doubling(combine, x, steps)
    arena, key = x.arena, (combine, x.node, const(lengths), len(lengths))
    if key not in arena.memo:
        # The segments advance side by side, longest first, so that each step is one run of cells.
        order = np.lexsort((-lengths.repeat(lengths), steps))
        arena.memo[key] = cells = np.empty(len(order), np.int32)
        cells[order] = arena.allocate(len(order))
        firsts, later = order[: len(lengths)], order[len(lengths) :]
        write(arena, cells[firsts], x[firsts])
        before = Traced(cell(cells[later - 1]), later.shape, arena)
        write(arena, cells[later], combine(before, x[later]))
    return Traced(cell(arena.memo[key]), x.shape, arena)


def _scan_by_doubling(combine: Combine, x: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Hillis and Steele (1986)."""
    x, reach = np.array(x, float), 1
    while len(later := np.flatnonzero(steps >= reach)):
        x[later] = combine(x[later - reach], x[later])
        reach *= 2
    return x
