"""The posterior as a sum of terms, and the part of it that a block of cells can change."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from bugs_cli.graph.graph import Graph
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.terms import Term, domain_terms, mass_terms, terms_of
from bugs_cli.jit.digraph import Digraph
from bugs_cli.jit.grouping import distinct, join
from bugs_cli.jit.ir.definitions import Definitions, mark_reads, touching
from bugs_cli.jit.ir.expressions import ZERO, Node, cells_in, transform
from bugs_cli.jit.ir.programs import Definition, Kernel, accumulate
from bugs_cli.jit.ir.schedule import edges_of, heads_of
from bugs_cli.jit.passes.inlining import Inliner
from bugs_cli.jit.passes.intervals import Intervals
from bugs_cli.jit.passes.singularities import (
    ANYTHING,
    EXACTLY_ZERO,
    INFINITE,
    UNDEFINED,
    Singularities,
    singularities_of,
)
from bugs_cli.jit.traced import Value, node_of
from bugs_cli.posterior.logarithms import Codes, DecodingInliner
from bugs_cli.posterior.roles import Roles

# Cells that are updated together, their terms, and for each row of those the position of its cell.
Group = tuple[np.ndarray, list[Term], list[np.ndarray]]


class Logic:
    """A graph's logical nodes, ready to be written out in whatever reads them."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.arena = graph, graph.arena
        self._of_unknowns = graph.intervals().of_cells
        self._ranges = [(-math.inf, math.inf, False)]
        self._range_of = np.zeros(self.arena.size + 1, np.int32)
        self.intervals = Intervals(self._of_cells)
        # Of the cells that are not known. The last entry stands for those allocated later.
        self._singularities = np.full(self.arena.size + 1, ANYTHING, np.uint8)
        self._noticed = np.zeros(self.arena.size, bool)
        for plate in graph.plates:
            if not plate.observed:
                self._singularities[plate.cells] = EXACTLY_ZERO * self._can_be_zero(plate)
        self.singularities = Singularities(self.intervals, self._singularities_of_cells)
        self.inliner = DecodingInliner(
            self.arena, self.arena.definitions, self.arena.sealed, self._simplify, self._notice
        )
        self.codes: Codes | None = None
        if any(any(plate.coded) for plate in graph.plates):
            self.codes = Codes(graph, self.intervals)
            self.inliner.decode(self.codes)
        self.definitions = self.inliner.definitions

    def as_numbers(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The cells' values as users are to see them, changed in place."""
        if self.codes:
            self.codes.to_numbers(cells, values)
        return values

    def _can_be_zero(self, plate: Plate) -> bool:
        """A continuous node can round to an end of its support, or be fixed by a constraint."""
        distribution, ends = plate.distribution, self._of_unknowns(plate.cells)[:2]
        return distribution.discrete or bool(distribution.constraint) or 0 in ends

    def _singularities_of_cells(self, cells: np.ndarray) -> int:
        known = self.arena.known[cells]
        others = np.bitwise_or.reduce(self._singularities.take(cells[~known], mode="clip"))
        return int(others) | singularities_of(self.arena.values[cells[known]])

    def _simplify(self, root: Node) -> Node:
        """Without the tests that cannot fail, and the care for values that cannot occur."""
        intervals, singularities = self.intervals, self.singularities
        return transform([root], lambda node: singularities.settle(intervals.settle(node)))[0]

    def _of_cells(self, cells: np.ndarray) -> tuple[float, float, bool]:
        numbers = self._range_of.take(cells, mode="clip")
        found = [self._ranges[number] for number in distinct(numbers[numbers > 0])]
        if not numbers.all():
            found.append(self._of_unknowns(cells[numbers == 0]))
        lows, highs, wholes = zip(*found, strict=True)
        return min(lows), max(highs), all(wholes)

    def _notice(self, definition: Definition) -> None:
        if not isinstance(definition, Kernel):
            return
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
        earlier = np.where(self._noticed[cells], self._singularities[cells], 0)
        self._singularities[cells], self._noticed[cells] = earlier | found, True

    def defined(self) -> np.ndarray:
        """A mask of the cells that `definitions` write."""
        return self.arena.mask(*(cells for d in self.definitions for cells in d.writes()))

    def cut_definitions(self, definitions: Iterable[Definition]) -> list[Definition]:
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
        """Further definitions, in order with all that they need."""
        expanded = self.expand(definitions)
        return Definitions.sorted([*self.needed_by(expanded), *expanded])


def written_out(terms: Iterable[Term], inliner: Inliner) -> list[Term]:
    return [
        term._replace(kernel=piece)
        for term in terms
        for piece in inliner.expand(term.kernel)
        if piece.value is not ZERO
    ]


class Factors:
    """Terms, and the definitions of the cells that they read."""

    def __init__(self, logic: Logic, terms: Sequence[Term], definitions: Definitions) -> None:
        self.logic, self.arena, self.terms = logic, logic.arena, list(terms)
        self.definitions = definitions.upstream(mark_reads(self.kernels, self.arena.mask()))

    @property
    def kernels(self) -> list[Kernel]:
        return [term.kernel for term in self.terms]

    def added_to(self, total: Node) -> list[Kernel]:
        """Steps that add every term to one cell."""
        return [accumulate(kernel.rows, total, kernel.value) for kernel in self.kernels]

    def around(self, cells: np.ndarray) -> Conditional:
        moving = self.definitions.spread(self.arena.mask(cells), self.logic.graph.cuts)
        terms = []
        for term in self.terms:
            terms += rows_of(term, touching(term.kernel, moving))
        return Conditional(self.logic, terms, self.definitions, cells)


def rows_of(term: Term, keep: np.ndarray) -> list[Term]:
    if keep.all() or not keep.any():
        return [term] if keep.all() else []
    return [term._replace(kernel=term.kernel.take(np.flatnonzero(keep)))]


def posterior(graph: Graph, roles: Roles) -> Factors:
    plates = [*roles.observed, *roles.free, *roles.simulated]
    terms = [term for plate in plates for term in terms_of(graph.arena, plate)]
    for plate in roles.integrated:
        terms += mass_terms(plate) + domain_terms(plate)
    logic = Logic(graph)
    return Factors(logic, written_out(terms, logic.inliner), logic.definitions)


class Conditional(Factors):
    """The terms that depend on `cells`. `moving` marks those and all that is computed from them."""

    def __init__(
        self, logic: Logic, terms: Sequence[Term], definitions: Definitions, cells: np.ndarray
    ) -> None:
        super().__init__(logic, terms, definitions)
        self.cells = cells
        self.moving = self.definitions.spread(self.arena.mask(cells), logic.graph.cuts)
        self.changing = self.definitions.where(self.moving)
        self.fixed = self.definitions.where(~self.moving)

    @cached_property
    def row_starts(self) -> np.ndarray:
        """In `influence`, the first vertex of each term's rows, and then the number of vertices."""
        return np.cumsum([len(self.moving), *(kernel.rows for kernel in self.kernels)])

    @cached_property
    def influence(self) -> Digraph:
        """Edges from each moving cell to the cells and the rows of terms that read it."""
        tails, tips = ([edges] for edges in edges_of(self.changing))
        for kernel, start in zip(self.kernels, self.row_starts, strict=False):
            for leaf in kernel.leaves:
                if self.moving[leaf.array].any():
                    tails.append(kernel.column(leaf))
                    tips.append(np.arange(start, start + kernel.rows, dtype=np.int32))
        sources, targets = join(tails), join(tips)
        live = self.moving[sources]
        return Digraph(int(self.row_starts[-1]), sources[live], targets[live])

    def owners(self, cells: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Which of the cells share no term with an earlier one, and each row's cell, or -1."""
        if len(self.cells) == 1:
            return np.zeros(1, int), [np.zeros(kernel.rows, np.int32) for kernel in self.kernels]
        owner = self.influence.claim(cells)
        return np.flatnonzero(owner[cells] >= 0), np.split(owner, self.row_starts[:-1])[1:]

    def independent_groups(self) -> Iterator[tuple[Conditional, list[np.ndarray]]]:
        for cells, terms, positions in self.independent_rows():
            yield Conditional(self.logic, terms, self.definitions, cells), positions

    def independent_rows(self) -> Iterator[Group]:
        """Groups of cells that share no term."""
        graph, waiting = self.logic.graph, self.cells
        cyclic = (graph.cycles.take(waiting, mode="clip") >= 0).any()
        while len(waiting):
            chosen, owners = self.owners(waiting)
            cells, rank = waiting[chosen], np.zeros(len(waiting), np.int32)
            rank[chosen] = np.arange(len(chosen))
            terms, positions = [], []
            for term, owner in zip(self.terms, owners, strict=True):
                keep = owner >= 0
                if cyclic:
                    keep &= ~_restates(graph, term, waiting[owner])
                terms += rows_of(term, keep)
                positions += [rank[owner[keep]]] if keep.any() else []
            yield cells, terms, positions
            waiting = np.delete(waiting, chosen)


def _restates(graph: Graph, term: Term, cells: np.ndarray) -> np.ndarray:
    """On a cycle a node's distribution is its conditional: the others there add nothing to it."""
    (heads,) = term.kernel.writes()
    nodes = np.arange(graph.size)
    for plate in graph.plates:
        nodes[plate.unknown_cells] = plate.heads[:, None]
    own = nodes.take(cells, mode="clip")
    return (graph.cycles[heads] >= 0) & (graph.cycles[heads] == graph.cycles[own]) & (heads != own)
