"""Proofs that a conditional is log-concave, by the rules for composing convex functions.

The rules are those of disciplined convex programming (Grant, Boyd and Ye 2006), with signs taken
from interval arithmetic. A conditional for which they give no proof may still be log-concave.
"""

from __future__ import annotations

import math
from functools import reduce
from operator import and_

import numpy as np

from bugs_cli.jit.ir.expressions import ZERO, Node, walk
from bugs_cli.jit.ir.programs import Kernel
from bugs_cli.jit.passes.inlining import split_by
from bugs_cli.jit.passes.intervals import Intervals
from bugs_cli.posterior.factors import Conditional

# What is proved of a function of the moving cells, as bits. A sum has those that its parts share.
UNKNOWN, CONVEX, CONCAVE, AFFINE, CONSTANT = 0, 1, 2, 3, 7
_INCREASING = {
    **dict.fromkeys(("exp", "expm1", "softplus", "max"), CONVEX),
    **dict.fromkeys(("log", "log1p", "sqrt", "log_phi", "min"), CONCAVE),
    **dict.fromkeys(("add", "opaque"), AFFINE),
}


def _negated(curvature: int) -> int:
    return {CONVEX: CONCAVE, CONCAVE: CONVEX}.get(curvature, curvature)


def _scaled(curvature: int, factor: tuple[float, float]) -> int:
    return (curvature if factor[0] >= 0 else _negated(curvature) & curvature) | (
        _negated(curvature) if factor[1] <= 0 else UNKNOWN
    )


def _inside(node: Node, *ops: str) -> Node | None:
    for op in ops:
        if node.op != op:
            return None
        node = node.args[0]
    return node


def _is_convex_set(test: Node, known: dict[Node, int]) -> bool:
    if known[test] == CONSTANT:
        return True
    if test.op == "and":
        return all(_is_convex_set(part, known) for part in test.args)
    return test.op in ("lt", "le") and bool(
        known[test.args[0]] & CONVEX and known[test.args[1]] & CONCAVE
    )


def _composed(node: Node, known: dict[Node, int], intervals: Intervals) -> int:
    op, first, last = node.op, node.args[0], node.args[-1]
    a, b = known[first], known[last]
    shared = reduce(and_, (known[arg] for arg in node.args))
    if shared == CONSTANT:
        return CONSTANT
    if op == "log" and (link := _inside(first, "neg", "expm1", "neg", "exp")) is not None:
        return known[link] & CONCAVE  # the inverse of cloglog
    if op in _INCREASING:
        return shared & _INCREASING[op]
    match op:
        case "neg":
            return _negated(a)
        case "sub":
            return a & _negated(b)
        case "mul" | "zmul" | "div" if b == CONSTANT:
            return _scaled(a, intervals(last))
        case "mul" | "zmul" if a == CONSTANT:
            return _scaled(b, intervals(first))
        case "div" if a == CONSTANT and b & CONCAVE and intervals(last)[0] >= 0:
            return _scaled(CONVEX, intervals(first))
        case "abs" | "mul" if first is last and a == AFFINE:
            return CONVEX
        case "lgamma" if a == AFFINE and intervals(first)[0] >= 0:
            return CONVEX
        case "pow" if b == CONSTANT and intervals(first)[0] >= 0:
            low, high = intervals(last)
            return a & (CONVEX if low >= 1 else CONCAVE if low >= 0 and high <= 1 else UNKNOWN)
        case "select" | "pick" if a == CONSTANT:
            return shared
        case "select" if node.args[1] is ZERO and last.number == -math.inf:
            return CONCAVE if _is_convex_set(first, known) else UNKNOWN
    return UNKNOWN


def _curvature_of(kernel: Kernel, of_cells: np.ndarray, intervals: Intervals) -> int:
    """The curvature that the kernel's value has in every row."""

    def whole(root: Node) -> int:
        known: dict[Node, int] = {}
        for node in walk(root):
            if node.args:
                known[node] = _composed(node, known, intervals)
            elif node.op == "cell":
                known[node] = int(np.bitwise_and.reduce(of_cells[node.array], axis=None))
            else:
                known[node] = CONSTANT
        return known[root]

    if (curvature := whole(kernel.value)) != UNKNOWN:
        return curvature
    # Both factors of a product may move, though never in the same row.
    pieces = split_by(kernel, [of_cells[leaf.array] == CONSTANT for leaf in kernel.leaves])
    return reduce(and_, (whole(piece.value) for piece in pieces)) if pieces else UNKNOWN


def is_log_concave(conditional: Conditional) -> bool:
    """True only if it is so whatever the other nodes are."""
    intervals = conditional.logic.intervals
    of_cells = np.where(conditional.moving, np.int8(AFFINE), np.int8(CONSTANT))
    for members, recursive in conditional.changing.families:
        for member in members:
            found = _curvature_of(member, of_cells, intervals) if isinstance(member, Kernel) else 0
            # The cells of a recurrence were assumed affine. That holds only if each step is affine.
            if recursive and found & AFFINE != AFFINE:
                return False
            for cells in member.writes():
                of_cells[cells] &= found
    return all(_curvature_of(k, of_cells, intervals) & CONCAVE for k in conditional.kernels)
