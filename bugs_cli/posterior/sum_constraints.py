"""Ties: sums that unknown nodes must keep, as an observed `dsum` or a multinomial's total."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.graph.special.observables import Total
from bugs_cli.graph.terms import Term
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.definitions import Definitions, mark_reads
from bugs_cli.jit.ir.expressions import apply, cell, const, select
from bugs_cli.jit.ir.programs import Call, Kernel, accumulate
from bugs_cli.jit.passes.affine import coefficients
from bugs_cli.jit.traced import Traced, node_of
from bugs_cli.posterior.factors import Factors

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SUMS = {"simplex": 1.0, "zero sum": 0.0}
_ROUNDING = 1e-13  # how far an observed total may be missed, as a share of the sizes of its terms


def tying_plates(factors: Factors) -> list[Plate]:
    return [
        plate
        for plate in dict.fromkeys(term.plate for term in factors.terms)
        if isinstance(plate.distribution, Total)
        or (
            plate.distribution.constraint == "fixed total"
            and (not plate.observed or isinstance(plate.params[-1], Traced))
        )
    ]


def _slopes(definitions: Definitions, size: int) -> csr_array:
    """Of each defined cell in those that it reads."""
    from scipy.sparse import csr_array

    targets, sources, slopes = [], [], []
    for definition in definitions:
        if isinstance(definition, Call):
            reads, writes = np.hstack(definition.reads()), np.hstack(definition.writes())
            targets.append(writes.repeat(reads.shape[1], 1).ravel())
            sources.append(np.tile(reads, writes.shape[1]).ravel())
            slopes.append(np.full(len(sources[-1]), math.nan))
            continue
        for leaf, weight in coefficients(definition.value).items():
            targets += definition.writes()
            sources.append(definition.column(leaf))
            slopes.append(definition.column(weight))
    return csr_array((np.concatenate(slopes), (join(targets), join(sources))), (size, size))


class Ties:
    """Each tie has a cell in `gaps` that must be 0, and a term in `guards` that says so.

    `slopes` has a row for each tie and a column for each cell of the memory. It holds the gaps'
    coefficients in the unknown nodes, with NaN where a gap is not linear.
    """

    def __init__(self, factors: Factors, tying: list[Plate], free: Sequence[Plate]) -> None:
        logic, self.arena = factors.logic, factors.arena
        self._expand = logic.inliner.expand
        self.guards: list[Term] = []
        self._gaps: list[np.ndarray] = []
        self._sums: list[Kernel] = []
        self._sizes: list[np.ndarray] = []
        for plate in tying:
            self._tie(plate)
        involved = mark_reads(self._sums, self.arena.mask())
        logic.definitions.upstream(involved)
        for plate in free:
            if plate.distribution.constraint in _SUMS:
                for part in plate.where(involved[plate.unknown_cells].any(1)):
                    self._tie(part)
        self.gaps = join(self._gaps)
        self.others = [t for t in factors.terms if not isinstance(t.plate.distribution, Total)]
        self.definitions = logic.definitions.followed_by(self._sums)
        self.slopes = self._through_definitions()
        self.definitions = self.definitions.followed_by(self._sums_of_sizes())

    def per_guard(self, values: np.ndarray) -> list[np.ndarray]:
        """Values for the ties, split as the rows of `guards` are."""
        return np.split(values, np.cumsum([guard.kernel.rows for guard in self.guards])[:-1])

    def _tie(self, plate: Plate) -> None:
        if isinstance(plate.distribution, Total):
            (gaps, sizes), heads = self.arena.allocate(2, plate.count), plate.heads
            seen = self.arena.values[plate.cells]
            slack = _ROUNDING * (cell(sizes) + const(np.abs(seen)))
            sums = [accumulate(plate.count, cell(gaps), node_of(plate.params[0] - seen))]
        else:
            cells = plate.cells.reshape(-1, plate.cells.shape[-1])
            (gaps, sizes), slack = self.arena.allocate(2, len(cells)), const(1e-6)
            heads = plate.heads.repeat(len(cells) // plate.count)
            constraint = plate.distribution.constraint
            total = _SUMS[constraint] if constraint in _SUMS else plate.params[-1]
            sums = [
                accumulate(cells.size, cell(gaps.repeat(cells.shape[1])), cell(cells.ravel())),
                accumulate(len(gaps), cell(gaps), -node_of(total)),
            ]
        self._gaps.append(gaps)
        self._sizes.append(sizes)
        self._sums += [piece for kernel in sums for piece in self._expand(kernel)]
        met = apply("abs", cell(gaps)) <= slack
        guard = accumulate(len(gaps), cell(heads), select(met, 0, -math.inf))
        self.guards.append(Term(guard, "support", plate))

    def _sums_of_sizes(self) -> list[Kernel]:
        """For each tie, of the terms that it is linear in. They set the scale of its rounding."""
        entries = self.slopes.tocoo()
        if not (linear := np.isfinite(entries.data)).any():
            return []
        terms = apply("abs", const(entries.data[linear]) * cell(entries.col[linear]))
        return [accumulate(int(linear.sum()), cell(join(self._sizes)[entries.row[linear]]), terms)]

    def _through_definitions(self) -> csr_array:
        from scipy.sparse import csr_array

        needed = self.definitions.upstream(self.arena.mask(self.gaps))
        steps = _slopes(needed, self.arena.size)
        defined = self.arena.mask(*(cells for d in needed for cells in d.writes()))
        waiting = steps[self.gaps]
        found = csr_array(waiting.shape)
        while waiting.nnz:
            ends = waiting.copy()
            ends.data[defined[ends.indices] | self.arena.known[ends.indices]] = 0
            ends.eliminate_zeros()
            found, waiting = found + ends, waiting @ steps
        return found
