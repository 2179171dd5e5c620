"""Long sums kept up to date during single-site updates, as residuals are in a Gibbs regression.

Computing a sum of n nodes for each of their n updates would take quadratic time. Instead a node's
own summands are subtracted before its update, which sees the sum as that remainder plus them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bugs_cli.graph.terms import Term
from bugs_cli.jit.grouping import distinct, join
from bugs_cli.jit.ir.definitions import Definitions
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.programs import Kernel, Program, accumulate, assign
from bugs_cli.jit.passes.inlining import Inliner
from bugs_cli.posterior.factors import Conditional, Group, written_out
from bugs_cli.sampling import tuning


class Turn(NamedTuple):
    """The conditional of one group of nodes, and the steps to run before and after its update."""

    conditional: Conditional
    owners: list[np.ndarray]
    before: Program
    after: Program


class _Summands:
    """The rows of a sum's kernel, by the cells of the block that they read."""

    def __init__(self, kernel: Kernel, moving: np.ndarray) -> None:
        self.kernel = kernel
        columns = [kernel.column(leaf) for leaf in kernel.leaves if moving[leaf.array].any()]
        order = np.argsort(join(columns), kind="stable")
        self._cells, self._rows = join(columns)[order], order % kernel.rows

    def reading(self, cells: np.ndarray) -> list[Kernel]:
        firsts = np.searchsorted(self._cells, cells)
        ends = np.searchsorted(self._cells, cells, "right")
        rows = distinct(join(self._rows[a:b] for a, b in zip(firsts, ends, strict=True)))
        return [self.kernel.take(rows)] if len(rows) else []


def _plain_sums(conditional: Conditional) -> list[Kernel]:
    """The sums that the nodes change, or none if a summand reads them through a logical node."""
    computed = conditional.moving.copy()
    computed[conditional.cells] = False
    sums = [d for d in conditional.changing if isinstance(d, Kernel) and d.effects[0].mode == "add"]
    return [] if any(computed[leaf.array].any() for k in sums for leaf in k.leaves) else sums


def turns(conditional: Conditional, groups: Iterator[Group] | None = None) -> Iterator[Turn]:
    """A turn for each group of nodes, by default for each set that shares no term."""
    arena, logic = conditional.arena, conditional.logic
    groups = groups or conditional.independent_rows()
    is_long = len(conditional.cells) >= tuning.RUNNING_SUM_LEAST_NODES
    if not is_long or not (sums := _plain_sums(conditional)):
        for cells, terms, owners in groups:
            yield Turn(Conditional(logic, terms, conditional.definitions, cells), owners, [], [])
        return
    totals = distinct(join(kernel.target.array for kernel in sums))
    remainders = arena.allocate(len(totals))
    others = conditional.definitions.where(~arena.mask(totals))
    summands = [_Summands(kernel, conditional.moving) for kernel in sums]
    # Computing the sums afresh in each sweep keeps rounding errors from building up.
    opening = conditional.definitions.upstream(arena.mask(totals)).program()

    def remainder(cells: np.ndarray) -> np.ndarray:
        return remainders[np.searchsorted(totals, cells)]

    for cells, terms, owners in groups:
        parts = [part for some in summands for part in some.reading(cells)]
        targets = [part.writes()[0] for part in parts]
        touched = distinct(join(targets))
        rests = [(part, cell(remainder(some))) for part, some in zip(parts, targets, strict=True)]
        total, rest = cell(touched), cell(remainder(touched))
        before: Program = [assign(len(touched), rest, total)] if parts else []
        before += [accumulate(part.rows, left, -part.value) for part, left in rests]
        if len(touched) == sum(part.rows for part in parts):
            own = [assign(part.rows, part.target, left + part.value) for part, left in rests]
        else:
            own = [accumulate(len(touched), total, rest), *parts]
        inliner = Inliner(arena, [*others, *own], logic.cut_definitions(others))
        # Inlining may split a term's rows, so each row's owner travels with it as its target.
        marked = (
            Term(accumulate(term.kernel.rows, cell(owner), term.kernel.value), *term[1:])
            for term, owner in zip(terms, owners, strict=True)
        )
        terms = written_out(marked, inliner)
        group = Conditional(logic, terms, inliner.definitions, cells)
        after = Definitions([([kernel], False) for kernel in own]).program()
        yield Turn(group, [term.kernel.writes()[0] for term in terms], opening + before, after)
        opening = []
