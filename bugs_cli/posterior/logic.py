"""A graph's logical nodes, ready to be written out in whatever reads them."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from bugs_cli.graph.graph import Graph
from bugs_cli.graph.plates import Plate
from bugs_cli.jit.grouping import distinct, join
from bugs_cli.jit.ir.definitions import Definitions, Family, mark_reads
from bugs_cli.jit.ir.expressions import Node, cells_in, transform
from bugs_cli.jit.ir.programs import Definition, Kernel
from bugs_cli.jit.ir.schedule import heads_of
from bugs_cli.jit.passes.intervals import Intervals
from bugs_cli.jit.passes.singularities import (
    ANYTHING,
    EXACTLY_ZERO,
    INFINITE,
    NOT_FINITE,
    UNDEFINED,
    Singularities,
    singularities_of,
)
from bugs_cli.jit.traced import Value, node_of
from bugs_cli.posterior.coded_cells import Codes
from bugs_cli.posterior.logarithms import DecodingInliner

# The ranges that are tried for a recurrence, with whether it is whole. The last always holds.
_INVARIANTS = [
    (low, high, whole)
    for low, high in ((0.0, 1.0), (0.0, math.inf), (-math.inf, math.inf))
    for whole in (True, False)
]


class Logic:
    """The definitions of the logical nodes, with what interval arithmetic shows of their values.

    `intervals` gives the range of an expression, and `singularities` says whether it can be 0,
    infinite or undefined. Both serve to drop tests that cannot fail.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph, self.arena = graph, graph.arena
        self._range_of_unknowns = graph.intervals(graph.rolled).of_cells
        self._ranges = [(-math.inf, math.inf, False)]
        self._range_of = np.zeros(self.arena.size + 1, np.int32)
        self.intervals = Intervals(self._range_of_cells)
        # Of the cells that are not known. The last entry stands for those allocated later.
        self._singularities = np.full(self.arena.size + 1, ANYTHING, np.uint8)
        self._analysed = np.zeros(self.arena.size, bool)
        for plate in graph.rolled:
            if not plate.observed:
                self._singularities[plate.cells] = EXACTLY_ZERO * self._can_be_zero(plate)
        self.singularities = Singularities(self.intervals, self._singularities_of_cells)
        self.inliner = DecodingInliner(
            self.arena, self.arena.definitions, self.arena.sealed, self._simplify, self._analyse
        )
        self.codes: Codes | None = None
        if any(any(plate.coded) for plate in graph.rolled):
            self.codes = Codes(graph, self.intervals)
            self.inliner.decode(graph, self.codes)
        self.definitions = self.inliner.definitions

    def as_numbers(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The cells' values as users are to see them, changed in place."""
        if self.codes:
            self.codes.to_numbers(cells, values)
        return values

    def _can_be_zero(self, plate: Plate) -> bool:
        """A continuous node can round to an end of its support, or be fixed by a constraint."""
        distribution, ends = plate.distribution, self._range_of_unknowns(plate.cells)[:2]
        return distribution.discrete or bool(distribution.constraint) or 0 in ends

    def _singularities_of_cells(self, cells: np.ndarray) -> int:
        known = self.arena.known[cells]
        others = np.bitwise_or.reduce(self._singularities.take(cells[~known], mode="clip"))
        return int(others) | singularities_of(self.arena.values[cells[known]])

    def _simplify(self, root: Node) -> Node:
        """Drop the tests that cannot fail, and the handling of values that cannot occur."""
        intervals, singularities = self.intervals, self.singularities
        return transform([root], lambda node: singularities.settle(intervals.settle(node)))[0]

    def _range_of_cells(self, cells: np.ndarray) -> tuple[float, float, bool]:
        numbers = self._range_of.take(cells, mode="clip")
        found = [self._ranges[number] for number in distinct(numbers[numbers > 0])]
        if not numbers.all():
            found.append(self._range_of_unknowns(cells[numbers == 0]))
        lows, highs, wholes = zip(*found, strict=True)
        return min(lows), max(highs), all(wholes)

    def _analyse(self, family: Family) -> None:
        """Record the range and the singularities of the cells that a family writes."""
        members, recursive = family
        kernels = [member for member in members if isinstance(member, Kernel)]
        if not recursive and kernels:
            self._analyse_kernel(kernels[0])
        elif len(kernels) == len(members) and all(k.effects[0].mode == "set" for k in kernels):
            self._analyse_recurrence(kernels)

    def _analyse_recurrence(self, kernels: list[Kernel]) -> None:
        """By induction: what holds of each row if it holds of the earlier ones holds of all."""
        cells = join(kernel.writes()[0] for kernel in kernels)
        self._range_of[cells] = len(self._ranges)
        self._ranges.append(_INVARIANTS[0])
        for invariant in _INVARIANTS:
            self._ranges[-1] = low, high, whole = invariant
            intervals = Intervals(self._range_of_cells)
            if all(
                low <= intervals(k.value)[0]
                and intervals(k.value)[1] <= high
                and (intervals.is_whole(k.value) or not whole)
                for k in kernels
            ):
                break
        self._singularities[cells] = EXACTLY_ZERO
        singularities = Singularities(intervals, self._singularities_of_cells)
        if any(singularities(kernel.value) & NOT_FINITE for kernel in kernels):
            self._singularities[cells] = ANYTHING

    def _analyse_kernel(self, definition: Kernel) -> None:
        ((mode, target, value),) = definition.effects
        (low, high), whole = self.intervals(value), value in self.intervals.whole
        if mode == "add":
            low, high = 0.0 if low >= 0 else -math.inf, 0.0 if high <= 0 else math.inf
        for number in distinct(self._range_of[target.array]):
            if number:  # an earlier piece of the same sum
                before = self._ranges[number]
                low, high, whole = min(low, before[0]), max(high, before[1]), whole and before[2]
        self._range_of[target.array] = len(self._ranges)
        self._ranges.append((low, high, whole))
        found, cells = self.singularities(value), target.array
        if mode == "add":
            found |= EXACTLY_ZERO | UNDEFINED * bool(found & INFINITE)
        earlier = np.where(self._analysed[cells], self._singularities[cells], 0)
        self._singularities[cells], self._analysed[cells] = earlier | found, True

    def defined(self) -> np.ndarray:
        """A mask of the cells that `definitions` write."""
        return self.arena.mask(*(cells for d in self.definitions for cells in d.writes()))

    def cut_definitions(self, definitions: Iterable[Definition]) -> list[Definition]:
        """Those that define a `cut`, and so must not be inlined."""
        cuts = self.arena.mask(self.graph.cuts)
        return [definition for definition in definitions if cuts[heads_of(definition)].any()]

    def parents(self, *values: Value) -> np.ndarray:
        """A mask of the cells that the values are computed from."""
        mask = self.arena.mask(*(leaf.array for leaf in cells_in(*map(node_of, values))))
        self.definitions.upstream(mask)
        return mask

    def expand(self, definitions: Iterable[Definition]) -> list[Definition]:
        return [piece for definition in definitions for piece in self.inliner.pieces(definition)]

    def needed_by(self, readers: Iterable[Definition]) -> Definitions:
        return self.definitions.upstream(mark_reads(readers, self.arena.mask()))

    def complete(self, definitions: Iterable[Definition]) -> Definitions:
        """These definitions and the logical nodes that they read, in an order that can be run."""
        expanded = self.expand(definitions)
        return Definitions.sorted([*self.needed_by(expanded), *expanded])
