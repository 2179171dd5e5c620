"""Interval arithmetic (Moore 1966) at compile time, to remove comparisons whose outcome is known.

One interval covers all the rows of a node. Bounds are not rounded outwards, and ignore NaN, which
`singularities` tracks.
"""

import math
from collections.abc import Callable

import numpy as np

from bugs_cli.jit.ir.expressions import FOLDS, ONE, ZERO, Node, apply, walk
from bugs_cli.jit.ir.simplify import TESTS

Interval = tuple[float, float]
EVERYTHING = (-math.inf, math.inf)
_INCREASING = {
    **dict.fromkeys(("exp", "expm1", "tanh", "floor", "trunc", "rint", "atan"), -math.inf),
    **dict.fromkeys(("opaque", "seam"), -math.inf),
    **{"log": 0.0, "log_near_0": 0.0, "sqrt": 0.0, "log1p": -1.0},
}
_FIXED = {
    **dict.fromkeys(("ilogit", "phi", "gammainc", "gammaincc", "betainc", *TESTS), (0.0, 1.0)),
    **dict.fromkeys(("sin", "cos"), (-1.0, 1.0)),
    "softplus": (0.0, math.inf),
    **dict.fromkeys(("log_phi", "log_near_1"), (-math.inf, 0.0)),
}
_ALWAYS_WHOLE = TESTS | {"floor", "trunc", "rint"}
_KEEPS_WHOLE = {"add", "sub", "mul", "zmul", "neg", "abs", "min", "max", "select", "pick"}


def _product(a: Interval, b: Interval) -> Interval:
    corners = [x * y if x and y else 0.0 for x in a for y in b]
    return min(corners), max(corners)


def _step(node: Node, args: list[Interval]) -> Interval:
    op, a, b = node.op, args[0], args[-1]
    if op in _FIXED:
        return _FIXED[op]
    if op in _INCREASING:
        with np.errstate(all="ignore"):
            low, high = FOLDS[op](np.maximum(a, _INCREASING[op]))
        return float(low), float(high)
    if op == "abs" or (op == "mul" and node.args[0] is node.args[1]):
        size = max(a[0], -a[1], 0.0), max(-a[0], a[1])
        return size if op == "abs" else _product(size, size)
    match op:
        case "add":
            return a[0] + b[0], a[1] + b[1]
        case "sub":
            return a[0] - b[1], a[1] - b[0]
        case "neg":
            return -a[1], -a[0]
        case "mul" | "zmul":
            return _product(a, b)
        case "div" if b[0] >= 0 and b[1] > 0:
            return _product(a, (1 / b[1], 1 / b[0] if b[0] else math.inf))
        case "pow" if a[0] >= 0:
            return 0.0, 1.0 if a[1] <= 1 and b[0] >= 0 else math.inf
        case "min":
            return min(a[0], b[0]), min(a[1], b[1])
        case "max":
            return max(a[0], b[0]), max(a[1], b[1])
        case "select":
            # A NaN branch marks a fault, which is caught where the value is used.
            sides = [i for n, i in zip(node.args[1:], args[1:], strict=True) if not _is_nan(n)]
            return min(i[0] for i in sides), max(i[1] for i in sides)
        case "near_0" | "near_1":
            return a
        case "pick":
            return b
    return EVERYTHING


def _is_nan(node: Node) -> bool:
    return node.number is not None and math.isnan(node.number)


class Intervals:
    """Bounds of nodes over all their rows, given bounds of the cells."""

    def __init__(self, of_cells: Callable[[np.ndarray], tuple[float, float, bool]]) -> None:
        """`of_cells` gives the least and the greatest value, and whether all are whole."""
        self.of_cells = of_cells
        self.whole: set[Node] = set()
        self.known: dict[Node, Interval] = {}

    def __call__(self, root: Node) -> Interval:
        for node in walk(root, stop=self.known.__contains__):
            if node in self.known:
                continue
            if node.op == "const":
                low, high = float(node.array.min()), float(node.array.max())
                whole = bool((np.floor(node.array) == node.array).all())
            elif node.op == "cell":
                low, high, whole = self.of_cells(node.array)
            elif node.args:
                low, high = _step(node, [self.known[arg] for arg in node.args])
                parts = node.args[1:] if node.op in ("select", "pick") else node.args
                whole = node.op in _ALWAYS_WHOLE or (
                    node.op in _KEEPS_WHOLE and all(a in self.whole or _is_nan(a) for a in parts)
                )
            else:
                (low, high), whole = EVERYTHING, False
            if whole:
                self.whole.add(node)
            self.known[node] = (
                low if low == low else -math.inf,
                high if high == high else math.inf,
            )
        return self.known[root]

    def is_whole(self, node: Node) -> bool:
        self(node)
        return node in self.whole

    def settle(self, node: Node) -> Node:
        """Simplify a comparison or an `abs` that the bounds decide. Return any other node as is."""
        if node.op == "eq" and node.args[0].op == "floor":
            rounded, value = node.args
            if rounded.args[0] is value and self.is_whole(value):
                return apply("eq", value, value)  # it can still be NaN
        if node.op == "abs" and self(node.args[0])[0] >= 0:
            return node.args[0]
        if node.op in ("lt", "le"):
            a, b = map(self, node.args)
            if a[1] < b[0] or (a[1] == b[0] and node.op == "le"):
                return ONE
            if a[0] > b[1]:
                return ZERO
        return node
