"""Hit-and-run slice sampling of nodes that are tied by sums, and so can only move together.

A linear sum is kept by moving only along directions in its null space, as with the Markov bases of
Diaconis and Sturmfels (1998). For a single sum, a move passes an amount between two nodes. Only a
lattice basis is computed here, so moves also combine several of its vectors at random.

A non-linear sum is kept by solving it, after each move, for one node in which it is linear. That
node is called its absorber.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.special.observables import Total
from bugs_cli.jit.digraph import Digraph
from bugs_cli.jit.ir.expressions import ONE, apply, cell, const, select
from bugs_cli.jit.ir.programs import Call, Program, accumulate, assign, region
from bugs_cli.jit.ir.schedule import clear
from bugs_cli.jit.passes.streamline import fuse
from bugs_cli.jit.traced import node_of
from bugs_cli.posterior.conditional_code import streamlined
from bugs_cli.posterior.connected import connected_sets
from bugs_cli.posterior.factors import Conditional, Factors, rows_of
from bugs_cli.posterior.sum_constraints import Ties
from bugs_cli.posterior.supports import Limits, support_of
from bugs_cli.sampling import tuning
from bugs_cli.sampling.protocol import Claim, Part
from bugs_cli.sampling.samplers.batched import Scalars
from bugs_cli.sampling.samplers.fixed_sum import moves as native
from bugs_cli.sampling.samplers.fixed_sum.null_basis import NullBasis
from bugs_cli.sampling.samplers.slice import FIELDS
from bugs_cli.sampling.updates import Update

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Absorber = tuple[int, float]  # a node's position among the tied ones, and its coefficient


def _unsolvable(plate: Plate, row: int) -> BugsError:
    statement = plate.statement
    return BugsError(
        f"the nodes in {statement.distribution.span.text} cannot be moved and keep their total",
        statement.span,
        plate.rows.label(min(row, plate.count - 1)),
        hint="make one term of the sum a stochastic node of its own, or give the total a small "
        "error with dnorm",
    )


class _Tied:
    def __init__(self, factors: Factors, ties: Ties, plates: Sequence[Plate]) -> None:
        self.logic, self.arena, self.ties = factors.logic, factors.arena, ties
        supports = [support_of(plate, self.logic.intervals) for plate in plates]
        self.cells, self.lower, self.upper, self.whole = Limits.of(supports)
        self.coefficients: csr_array = ties.slopes[:, self.cells]
        self.linear = ~np.isnan(self.coefficients.sum(axis=1))

    def _row(self, tie: int) -> tuple[np.ndarray, np.ndarray]:
        span = slice(*self.coefficients.indptr[tie : tie + 2])
        return self.coefficients.indices[span], self.coefficients.data[span]

    def _candidates(self) -> dict[int, list[Absorber | None]]:
        """The possible absorbers of each non-linear sum, which are nodes that are in no other sum.

        None stands for having no absorber, and rejecting the moves that miss the sum.
        """
        alone = np.bincount(self.coefficients.indices, minlength=len(self.cells)) == 1
        found: dict[int, list[Absorber | None]] = {}
        numbers = self.ties.per_guard(np.arange(len(self.linear)))
        for guard, own in zip(self.ties.guards, numbers, strict=True):
            plate, intervals = guard.plate, self.logic.intervals
            summed = node_of(plate.params[0]) if isinstance(plate.distribution, Total) else ONE
            counts = bool(intervals(summed)) and summed in intervals.whole
            for tie in own[~self.linear[own]].tolist():
                nodes, weights = self._row(tie)
                # A sum of counts has some chance of being met by moves that take no heed of it.
                by_chance = counts or self.whole[nodes].all()
                able = np.flatnonzero(
                    alone[nodes] & ~np.isnan(weights) & (by_chance | ~self.whole[nodes])
                )
                found[tie] = [None] * int(by_chance) + [(nodes[k], weights[k]) for k in able]
                if not found[tie]:
                    raise _unsolvable(plate, tie - own[0])
        return found

    def _absorbing(self, absorbers: dict[int, Absorber], definitions: Program) -> Program:
        """Solve the sums for their absorbers. If one cannot be met, its guard rejects the move."""
        if not absorbers:
            return []
        nodes, weights = (np.array(column) for column in zip(*absorbers.values(), strict=True))
        own = cell(self.cells[nodes])
        value = own - cell(self.ties.gaps[list(absorbers)]) / const(weights)
        value = select(const(self.whole[nodes]), apply("rint", value), value)
        inside = (value >= const(self.lower[nodes])) & (value <= const(self.upper[nodes]))
        sound = inside & (apply("abs", value) < np.inf)
        return [*definitions, assign(len(nodes), own, select(sound, value, own))]

    def _vectors(self, absorbers: dict[int, Absorber]) -> tuple[np.ndarray, np.ndarray]:
        """The tables `vectors` and `parts` of `moves.py`, with related vectors side by side."""
        rows = (self._row(tie) for tie in np.flatnonzero(self.linear).tolist())
        sums = (dict(zip(nodes.tolist(), weights.tolist(), strict=True)) for nodes, weights in rows)
        vectors = NullBasis(self.whole.tolist(), sums).vectors
        for node, _ in absorbers.values():
            del vectors[node]
        size, (ties, nodes) = len(self.cells), self.coefficients.nonzero()
        families, _ = Digraph(size + len(self.linear), nodes, size + ties).undirected().components()
        numbers = np.array(sorted(vectors, key=families.__getitem__), int)
        _, firsts, place, counts = np.unique(
            families[numbers], return_index=True, return_inverse=True, return_counts=True
        )
        lengths = np.array([len(vectors[k]) for k in numbers], int)
        ends, reach = np.cumsum(lengths), np.full(len(numbers), 2.0)
        columns = (ends - lengths, ends, firsts[place], counts[place], self.whole[numbers], reach)
        parts = np.array([part for k in numbers for part in vectors[k].items()], float)
        return np.column_stack(columns), parts

    def _table(self, values: np.ndarray) -> np.ndarray:
        cells = self.arena.allocate(*values.shape)
        self.arena.values[cells] = values
        return cells

    def _conditional(self) -> Conditional:
        ties = self.ties
        pairs = zip(ties.guards, ties.per_guard(~self.linear), strict=True)
        guards = [term for guard, needed in pairs for term in rows_of(guard, needed)]
        return Factors(self.logic, [*ties.others, *guards], ties.definitions).around(self.cells)

    def _steps(self, absorbers: dict[int, Absorber], turns: int) -> Program:
        arena, size = self.arena, len(self.cells)
        vectors, parts = self._vectors(absorbers)
        if not len(vectors):
            return []
        conditional = self._conditional()
        unit_of, of_rows = connected_sets(conditional)
        units = int(unit_of.max()) + 1
        densities, owners, points, log_densities, widths = arena.allocate(5, units)
        summands = [
            accumulate(kernel.rows, cell(densities[unit]), kernel.value)
            for kernel, unit in zip(conditional.kernels, of_rows, strict=True)
        ]
        prepare, changing, kernels, _ = streamlined(conditional, summands)
        blank = np.zeros(size)
        nodes = np.column_stack([self.cells, unit_of, self.lower, self.upper, blank, blank])
        moves = arena.allocate(units + 1, native.MOVE)
        entries = arena.allocate(2 * size, native.ENTRY)
        filled = self._table(nodes), self._table(vectors), self._table(parts)
        spare = moves, entries, owners, arena.allocate(1)
        tables = native.Tables(*filled, *spare, len(vectors), units)
        evaluate = [
            Call(native.place, tables, region(points), region(log_densities)),
            *self._absorbing(absorbers, changing.program()),
            *changing.program(),
            *clear(densities),
            *fuse(kernels),
            Call(native.collect, *map(region, (densities, owners, log_densities)), units),
        ]
        work = arena.allocate(units, FIELDS)
        batch = Scalars(evaluate, points, log_densities, work, int(self.cells[0]))
        rounds = int(np.clip(np.bincount(unit_of).max(), 3, tuning.FIXED_SUM_MOST_ROUNDS))
        return [*prepare, Call(native.exchange, tables, batch, region(widths), rounds // turns + 1)]

    def update(self) -> Update:
        """The absorbers of a sum take turns, since any one of them may be at its bound."""
        candidates, steps = self._candidates(), []
        turns = min(max(map(len, candidates.values()), default=1), tuning.FIXED_SUM_MOST_CHOICES)
        for turn in range(turns):
            chosen = {tie: some[turn % len(some)] for tie, some in candidates.items()}
            steps += self._steps({t: node for t, node in chosen.items() if node is not None}, turns)
        method = "slice within a total" if steps else "fixed by a total"
        return Update(method, self.cells, steps, may_rest=True)


def fixed_sum(part: Part) -> Iterator[Claim]:
    if part.ties and (tied := part.unclaimed(part.tied)):
        if any(plate.distribution.constraint == "positive definite" for plate in tied):
            raise _unsolvable(part.ties.guards[0].plate, 0)
        block = _Tied(part.factors, part.ties, tied)
        yield Claim(tied, "it is part of a sum that must be kept", lambda: [block.update()])
