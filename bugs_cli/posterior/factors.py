"""The posterior as a sum of terms, and the part of it that a block of cells can change."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from bugs_cli.graph.graph import Graph
from bugs_cli.graph.terms import Term, domain_terms, mass_terms, terms_of
from bugs_cli.jit.digraph import Digraph
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.definitions import Definitions, mark_reads, touching
from bugs_cli.jit.ir.expressions import ZERO, Node
from bugs_cli.jit.ir.programs import Kernel, accumulate
from bugs_cli.jit.ir.schedule import edges_of
from bugs_cli.jit.passes.inlining import Inliner
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.roles import Roles

# Cells that are updated together, their terms, and for each row of those the position of its cell.
Group = tuple[np.ndarray, list[Term], list[np.ndarray]]


def written_out(terms: Iterable[Term], inliner: Inliner) -> list[Term]:
    """The terms with logical nodes replaced by their expressions, less any that become 0."""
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
        """The full conditional of the cells: the rows of terms that change when they move."""
        moving = self.definitions.spread(self.arena.mask(cells), self.logic.graph.cuts)
        terms = [part for t in self.terms for part in rows_of(t, touching(t.kernel, moving))]
        return Conditional(self.logic, terms, self.definitions, cells)


def rows_of(term: Term, keep: np.ndarray) -> list[Term]:
    """The term with only the rows to keep, in a list that is empty if there are none."""
    if keep.all() or not keep.any():
        return [term] if keep.all() else []
    return [term._replace(kernel=term.kernel.take(np.flatnonzero(keep)))]


def not_reading(terms: Iterable[Term], mask: np.ndarray) -> list[Term]:
    """The rows of the terms that read no cell of the mask."""
    return [part for term in terms for part in rows_of(term, ~touching(term.kernel, mask))]


def without_own(terms: Iterable[Term], nodes: np.ndarray, kind: str) -> list[Term]:
    """The terms without the rows of one kind that belong to the nodes in a mask."""
    return [
        part
        for term in terms
        for part in rows_of(term, ~nodes[term.kernel.writes()[0]] | (term.kind != kind))
    ]


def posterior(graph: Graph, roles: Roles) -> Factors:
    """The log posterior, with censored nodes integrated out and forward draws left out."""
    plates = [*roles.observed, *roles.free, *roles.simulated]
    terms = [term for plate in plates for term in terms_of(graph.arena, plate, pooled=True)]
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
        """The positions of the cells that share no row with an earlier one, and each row's owner.

        The owner is the position of the chosen cell that the row depends on, or -1 for none.
        """
        if len(self.cells) == 1:
            return np.zeros(1, int), [np.zeros(kernel.rows, np.int32) for kernel in self.kernels]
        owner = self.influence.claim(cells)
        return np.flatnonzero(owner[cells] >= 0), np.split(owner, self.row_starts[:-1])[1:]

    def independent_groups(self) -> Iterator[tuple[Conditional, list[np.ndarray]]]:
        for cells, terms, positions in self.independent_rows():
            yield Conditional(self.logic, terms, self.definitions, cells), positions

    def independent_rows(self) -> Iterator[Group]:
        """Split the cells, by greedy colouring, into groups in which no two share a row."""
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
    """Which rows belong to another node of the directed cycle that their cell is on.

    On a cycle each node's distribution is its full conditional, so those rows must be left out.
    """
    (heads,) = term.kernel.writes()
    nodes = np.arange(graph.size)
    for plate in graph.plates:
        nodes[plate.unknown_cells] = plate.heads[:, None]
    own = nodes.take(cells, mode="clip")
    return (graph.cycles[heads] >= 0) & (graph.cycles[heads] == graph.cycles[own]) & (heads != own)
