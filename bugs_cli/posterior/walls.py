"""Walls: comparisons that must hold, or the density is 0, as in `one ~ dbern(step(b - a))`.

Inside its walls such a density may be smooth. Each wall has a margin, which is positive inside.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.graph.terms import Term
from bugs_cli.jit.ir.definitions import mark_reads, touching
from bugs_cli.jit.ir.expressions import ONE, ZERO, Node, const, dependents, substitute, walk
from bugs_cli.jit.ir.programs import Kernel
from bugs_cli.jit.passes.affine import coefficients
from bugs_cli.jit.passes.intervals import Intervals
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.roles import cells_of

_MOST_COMPARISONS = 128  # in one term; each is tried on the whole term


class Walls(NamedTuple):
    margins: list[Term]  # a row for each wall
    inside: list[Term]  # the density where no margin is negative

    @property
    def size(self) -> int:
        return sum(term.kernel.rows for term in self.margins)


def _is_impossible(node: Node, intervals: Intervals) -> np.ndarray:
    """The rows in which a log density is minus infinity, whatever the cells hold."""
    match node.op, node.args:
        case "const", _:
            return np.asarray(node.array == -math.inf)
        case "add", (a, b):
            return _is_impossible(a, intervals) | _is_impossible(b, intervals)
        case "sub", (a, _):
            return _is_impossible(a, intervals)
        case "select", (test, a, b) if test.op == "const":
            return np.where(test.array, _is_impossible(a, intervals), _is_impossible(b, intervals))
    return np.asarray(intervals(node)[1] == -math.inf)


def _split(kernel: Kernel, moving: np.ndarray) -> tuple[list[Node], Node]:
    """The margins of one term, and its value inside them."""
    value, margins = kernel.value, []
    nodes = walk(value, stop=lambda node: node.op == "seam")
    if not (tests := [node for node in nodes if node.op in ("lt", "le")]):
        return [], value
    active = dependents([value], [leaf for leaf in kernel.leaves if moving[leaf.array].any()])
    intervals = Intervals(lambda _: (-math.inf, math.inf, False))
    for test in [test for test in tests if test in active][:_MOST_COMPARISONS]:
        must_hold, must_fail = (
            _is_impossible(substitute([value], {test: outcome})[0], intervals)
            for outcome in (ZERO, ONE)
        )
        if (must_hold != must_fail).all():
            smaller, larger = test.args
            margins.append(const(np.where(must_hold, 1.0, -1.0)) * (larger - smaller))
            (value,) = substitute([value], {test: const(must_hold * 1.0)})
    return margins, value


def walls_of(terms: Sequence[Term], moving: np.ndarray) -> Walls:
    """The walls that depend on the cells of a mask."""
    walls = Walls([], [])
    for term in terms:
        if term.kind != "density":
            walls.inside.append(term)
            continue
        margins, value = _split(term.kernel, moving)
        walls.margins.extend(term._replace(kernel=term.kernel.with_values([m])) for m in margins)
        walls.inside.append(term._replace(kernel=term.kernel.with_values([value])))
    return walls


def reflecting_walls(factors: Factors, continuous: Sequence[Plate], most: int) -> Walls:
    """The walls of terms that read only these nodes, unless there are more than `most`.

    A term that reads a discrete node may yet be summed over it, which would hide its walls.
    """
    arena, terms = factors.arena, factors.terms
    own = arena.mask(cells_of(continuous))
    plates = factors.logic.graph.plates
    others = arena.mask(*(p.unknown_cells for p in plates if not p.observed)) & ~own
    for mask in (own, others):
        factors.definitions.spread(mask, factors.logic.graph.cuts)
    is_free = [not touching(term.kernel, others).any() for term in terms]
    walls = walls_of(list(compress(terms, is_free)), own)
    walls.inside.extend(term for term, free in zip(terms, is_free, strict=True) if not free)
    return walls if walls.size <= most else Walls([], list(terms))


def behind_curved_walls(factors: Factors, margins: Sequence[Term]) -> np.ndarray:
    """A mask of the nodes whose walls are not all flat, and so may enclose several regions."""
    computed = factors.arena.mask(*(cells for d in factors.definitions for cells in d.writes()))

    def is_flat(margin: Node) -> bool:
        return all(
            slope.op == "const" and np.isfinite(slope.array).all() and not computed[x.array].any()
            for x, slope in coefficients(margin).items()
        )

    curved = [term.kernel for term in margins if not is_flat(term.kernel.value)]
    mask = mark_reads(curved, factors.arena.mask())
    factors.definitions.upstream(mask)
    return mask
