"""An exact draw of all the nodes that are jointly normal given the rest."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.adjoints import Adjoints
from bugs_cli.jit.derivatives import gradient
from bugs_cli.jit.grouping import distinct
from bugs_cli.jit.nodes import Node, cell, const, total
from bugs_cli.jit.steps import Call, Kernel, Program, accumulate, assign, region
from bugs_cli.jit.streamline import fuse
from bugs_cli.sampling.factors import Conditional
from bugs_cli.sampling.quadratic import Product, moving_leaves
from bugs_cli.sampling.sparse import Pattern, block_draw, pattern_of
from bugs_cli.sampling.statistics import factorised
from bugs_cli.sampling.updates import Update

_MOST_VARYING_ENTRIES = 400  # each is a sum in a kernel, and takes time to compile
_MOST_DENSE_SUMS = 8


class _Entry(NamedTuple):
    """In each row, the log density has minus half the value times two cells of the block."""

    rows: int
    first: np.ndarray
    second: np.ndarray
    value: Node


def _entries(conditional: Conditional, form: list[tuple[int, Product]]) -> Iterator[_Entry]:
    for rows, (weight, first, second) in form:
        a, b = (list(gradient(n, moving_leaves(conditional, n)).items()) for n in (first, second))
        for i, (one, slope) in enumerate(a):
            for j, (other, other_slope) in enumerate(b):
                if first is not second or i <= j:
                    times = -4 if first is second and i < j else -2
                    value = weight * times * slope * other_slope
                    yield _Entry(rows, one.array, other.array, value)


class GaussianBlock:
    def __init__(self, conditional: Conditional, form: list[tuple[int, Product]]) -> None:
        """`pattern` is None where factorising would cost much more than reading the data."""
        self.conditional, self.entries = conditional, list(_entries(conditional, form))
        size = len(conditional.cells)
        position = np.full(len(conditional.moving), -1)
        position[conditional.cells] = np.arange(size)
        pairs = [np.empty(0, int)]
        for entry in self.entries:
            first, second = position[entry.first], position[entry.second]
            high, low = np.maximum(first, second), np.minimum(first, second)
            pairs.append(distinct(np.asarray(high * size + low)[(low >= 0) & (low < high)]))
        budget = 20_000 + 30 * sum(k.rows * len(k.leaves) for k in conditional.kernels)
        varying = sum(factorised(entry.value) is None for entry in self.entries)
        self.pattern = None
        if varying <= _MOST_VARYING_ENTRIES:
            pattern = pattern_of(size, distinct(np.concatenate(pairs)), budget // 4)
            self.pattern = pattern if pattern and pattern.cost <= budget else None

    def _assembly(self, pattern: Pattern, matrix: np.ndarray) -> tuple[Kernel, list[Kernel]]:
        """A kernel that sets the matrix, and others that add to it. Its last cell is a spare."""
        rank = np.full(len(self.conditional.moving), -1)
        rank[self.conditional.cells[pattern.order]] = np.arange(len(pattern.order))
        fixed: dict[Node, np.ndarray] = {}
        kernels = []
        for rows, one, other, value in self.entries:
            first, second = rank[one], rank[other]
            places = np.where(
                (first < 0) | (second < 0), len(matrix) - 1, pattern.places(first, second)
            )
            half = const(np.where(first == second, 1.0, 0.5))
            if (parts := factorised(half * value)) is None:
                kernels.append(accumulate(rows, cell(matrix[places]), half * value))
                continue
            places, weights = np.broadcast_to(places, rows), np.broadcast_to(parts[0].array, rows)
            sums = np.bincount(places, weights, len(matrix))
            fixed[parts[1]] = fixed[parts[1]] + sums if parts[1] in fixed else sums
        dense = sorted(fixed, key=lambda node: -np.count_nonzero(fixed[node]))[:_MOST_DENSE_SUMS]
        for node, sums in fixed.items():
            if node not in dense and len(places := np.flatnonzero(sums)):
                kernels.append(
                    accumulate(len(places), cell(matrix[places]), const(sums[places]) * node)
                )
        start = total(const(fixed[node]) * node for node in dense)
        return assign(len(matrix), cell(matrix), start), kernels

    def update(self) -> Update:
        conditional, pattern, tape = self.conditional, self.pattern, self.conditional.tape
        assert pattern is not None
        cells = conditional.cells[pattern.order]
        matrix = tape.allocate(len(pattern.keys) + len(cells) + 1)
        start, additions = self._assembly(pattern, matrix)
        adjoints = Adjoints(tape, conditional.moving, conditional.changing, conditional.kernels)
        slopes = [Kernel(k.rows, adjoints.with_slopes(k).effects[1:]) for k in conditional.kernels]
        assemble: Program = [start, adjoints.clearing(), *fuse([*slopes, *additions])]
        regions = region(matrix), region(tape.allocate(2 * len(cells)))
        indices = pattern.starts, pattern.columns, cells, adjoints.of(cells)
        call = Call(block_draw, assemble, *regions, *indices, len(cells))
        return Update("normal block", cells, [*conditional.fixed.program(), call])
