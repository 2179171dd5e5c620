"""Proofs that a conditional is log-concave, by the rules for composing convex functions."""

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
_RISING = {
    **dict.fromkeys(("exp", "expm1", "softplus", "max"), CONVEX),
    **dict.fromkeys(("log", "log1p", "sqrt", "log_phi", "min"), CONCAVE),
    **dict.fromkeys(("add", "opaque"), AFFINE),
}


def _negated(shape: int) -> int:
    return {CONVEX: CONCAVE, CONCAVE: CONVEX}.get(shape, shape)


def _scaled(shape: int, factor: tuple[float, float]) -> int:
    return (shape if factor[0] >= 0 else _negated(shape) & shape) | (
        _negated(shape) if factor[1] <= 0 else UNKNOWN
    )


def _inside(node: Node, *ops: str) -> Node | None:
    for op in ops:
        if node.op != op:
            return None
        node = node.args[0]
    return node


def _is_convex_set(test: Node, shapes: dict[Node, int]) -> bool:
    if shapes[test] == CONSTANT:
        return True
    if test.op == "and":
        return all(_is_convex_set(part, shapes) for part in test.args)
    return test.op in ("lt", "le") and bool(
        shapes[test.args[0]] & CONVEX and shapes[test.args[1]] & CONCAVE
    )


def _composed(node: Node, shapes: dict[Node, int], intervals: Intervals) -> int:
    op, first, last = node.op, node.args[0], node.args[-1]
    a, b = shapes[first], shapes[last]
    shared = reduce(and_, (shapes[arg] for arg in node.args))
    if shared == CONSTANT:
        return CONSTANT
    if op == "log" and (link := _inside(first, "neg", "expm1", "neg", "exp")) is not None:
        return shapes[link] & CONCAVE  # the inverse of cloglog
    if op in _RISING:
        return shared & _RISING[op]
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
            return CONCAVE if _is_convex_set(first, shapes) else UNKNOWN
    return UNKNOWN


def _shape_of(kernel: Kernel, of_cells: np.ndarray, intervals: Intervals) -> int:
    """What holds in every row."""

    def whole(root: Node) -> int:
        shapes: dict[Node, int] = {}
        for node in walk(root):
            if node.args:
                shapes[node] = _composed(node, shapes, intervals)
            elif node.op == "cell":
                shapes[node] = int(np.bitwise_and.reduce(of_cells[node.array], axis=None))
            else:
                shapes[node] = CONSTANT
        return shapes[root]

    if (shape := whole(kernel.value)) != UNKNOWN:
        return shape
    # Both factors of a product may move, though never in the same row.
    pieces = split_by(kernel, [of_cells[leaf.array] == CONSTANT for leaf in kernel.leaves])
    return reduce(and_, (whole(piece.value) for piece in pieces)) if pieces else UNKNOWN


def is_log_concave(conditional: Conditional) -> bool:
    """True only if it is so whatever the other nodes are."""
    intervals = conditional.logic.intervals
    of_cells = np.where(conditional.moving, np.int8(AFFINE), np.int8(CONSTANT))
    for members, recursive in conditional.changing.families:
        for member in members:
            shape = _shape_of(member, of_cells, intervals) if isinstance(member, Kernel) else 0
            # A recurrence was taken to be affine, which only its being so again bears out.
            if recursive and shape & AFFINE != AFFINE:
                return False
            for cells in member.writes():
                of_cells[cells] &= shape
    return all(_shape_of(kernel, of_cells, intervals) & CONCAVE for kernel in conditional.kernels)
