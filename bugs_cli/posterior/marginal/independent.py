"""Summing discrete nodes out of the posterior, where they are independent and have few values.

Each node's terms become one log-sum-exp over its values, which is smooth in the other nodes.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.graph.terms import Term
from bugs_cli.jit.grouping import groups_of, number_rows
from bugs_cli.jit.ir.expressions import ZERO, Node, apply, cell, select, take, total, walk
from bugs_cli.jit.ir.programs import Kernel, accumulate
from bugs_cli.jit.passes.inlining import MOST_PATTERNS
from bugs_cli.posterior.factors import Factors, not_reading
from bugs_cli.posterior.marginal.by_value import MOST_UNROLLED, TermByValue, by_value
from bugs_cli.posterior.marginal.discrete_nodes import separate_terms
from bugs_cli.posterior.smoothness import outside_the_joint
from bugs_cli.posterior.supports import support_of

# Beyond this many rows of a term for one node, or this size of expression, sums go through cells.
_MOST_ROWS_EACH, _LARGEST_WRITTEN_OUT = 6, 1200


def _log_sum(logs: list[Node]) -> Node:
    # An impossible value must give no derivative, even where its own is infinite.
    logs = [select(apply("seam", h > -math.inf), h, -math.inf) for h in logs]
    highest = reduce(partial(apply, "max"), logs)
    if len(logs) == 2:
        return highest + apply("softplus", -apply("abs", logs[0] - logs[1]))
    return highest + apply("log", total(apply("exp", each - highest) for each in logs))


def _one_row_each(term: TermByValue) -> list[TermByValue] | None:
    """Slices of the rows in which no node comes twice."""
    order = np.argsort(term.owners, kind="stable")
    ordered = term.owners[order]
    rank = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    if rank.max() >= _MOST_ROWS_EACH:
        return None
    slices = (order[rank == k] for k in range(rank.max() + 1))
    return [TermByValue(term.owners[rows], take(term.values, rows)) for rows in slices]


def _summed(
    factors: Factors, plate: Plate, found: list[TermByValue]
) -> tuple[list[Term], list[Kernel]]:
    """Terms with a row for each node, and definitions of the sums that are too long for those."""
    count, slices, long = plate.count, [], []
    for term in found:
        pieces = _one_row_each(term)
        slices += pieces or []
        long += [] if pieces else [term]
    rows = np.full((len(slices) + 1, count), -1)
    for row, piece in zip(rows, slices, strict=False):
        row[piece.owners] = np.arange(len(piece.owners))
    first, pattern = number_rows(list(rows >= 0))
    size = sum(len(walk(*piece.values)) for piece in slices)
    if len(first) > MOST_PATTERNS or size > _LARGEST_WRITTEN_OUT:
        slices, long, pattern = [], found, np.zeros(count, int)
    values = len(found[0].values)
    table = factors.arena.allocate(values, count if long else 0)
    sums = [
        accumulate(len(term.owners), cell(table[k, term.owners]), term.values[k])
        for term in long
        for k in range(values)
    ]
    terms = []
    for nodes in groups_of(pattern):
        logs = [cell(row[nodes]) if long else ZERO for row in table]
        for row, piece in zip(rows, slices, strict=False):
            if row[nodes[0]] >= 0:
                parts = take(piece.values, row[nodes])
                logs = [each + part for each, part in zip(logs, parts, strict=True)]
        kernel = accumulate(len(nodes), cell(plate.heads[nodes]), _log_sum(logs))
        terms.append(Term(kernel, "density", plate))
    return terms, sums


def _without(factors: Factors, plate: Plate) -> Factors | None:
    if not plate.distribution.discrete or plate.distribution.axes:
        return None
    support = support_of(plate, factors.logic.intervals)
    lower, upper = support.common_ends
    if not upper - lower < MOST_UNROLLED or outside_the_joint(factors)[support.cells].any():
        return None
    separate = separate_terms(factors, plate)
    if not separate or not (found := by_value(*separate, support)):
        return None
    terms, sums = _summed(factors, plate, found)
    terms += not_reading(factors.terms, separate[0].moving)
    return Factors(factors.logic, terms, factors.definitions.followed_by(sums))


def summed_out(factors: Factors, plates: Sequence[Plate]) -> tuple[Factors, list[Plate]]:
    """Sum out each of the plates that allows it. Returns the new posterior and those plates."""
    gone = []
    for plate in plates:
        if (smaller := _without(factors, plate)) is not None:
            factors = smaller
            gone.append(plate)
    return factors, gone
