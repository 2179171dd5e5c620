"""Which nodes can be infinite or NaN, so that guards against those are removed where none can."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from operator import or_

import numpy as np

from bugs_cli.jit.ir.expressions import ONE, Node, walk
from bugs_cli.jit.ir.simplify import TESTS
from bugs_cli.jit.passes.intervals import Intervals

# What a node may be, as bits. The overflow of a sum or a product of finite numbers is ignored.
INFINITE, UNDEFINED, EXACTLY_ZERO = 1, 2, 4
NOT_FINITE, ANYTHING = INFINITE | UNDEFINED, INFINITE | UNDEFINED | EXACTLY_ZERO

_CHOICES = {"neg", "abs", "min", "max", "floor", "trunc", "rint", "seam", "opaque", "softplus"}
# The least argument of functions that are defined from there up.
_DEFINED_FROM = {"log": 0.0, "sqrt": 0.0, "log1p": -1.0} | dict.fromkeys(
    ("exp", "expm1", "ilogit", "phi", "log_phi", "tanh", "atan"), -math.inf
)


def singularities_of(values: np.ndarray) -> int:
    found = 0 if values.all() else EXACTLY_ZERO
    if not np.isfinite(values).all():
        found |= INFINITE * bool(np.isinf(values).any()) | UNDEFINED * bool(np.isnan(values).any())
    return found


class Singularities:
    """What a node may be in any of its rows, given what the cells may be."""

    def __init__(self, intervals: Intervals, of_cells: Callable[[np.ndarray], int]) -> None:
        self.intervals, self.of_cells = intervals, of_cells
        self.known: dict[Node, int] = {}

    def __call__(self, root: Node) -> int:
        for node in walk(root, stop=self.known.__contains__):
            if node in self.known:
                continue
            if node.args:
                self.known[node] = self._from_arguments(node) | EXACTLY_ZERO
            elif node.op == "const":
                self.known[node] = singularities_of(node.array)
            else:
                self.known[node] = self.of_cells(node.array) if node.op == "cell" else ANYTHING
        return self.known[root]

    def _may_be_zero(self, node: Node) -> bool:
        if not self(node) & EXACTLY_ZERO:
            return False
        low, high = self.intervals(node)
        return low <= 0 <= high

    def _unless_bounded(self, node: Node) -> int:
        return 0 if all(map(math.isfinite, self.intervals(node))) else INFINITE

    def _from_arguments(self, node: Node) -> int:
        op, a, b = node.op, node.args[0], node.args[-1]
        if op in TESTS:
            return 0
        values = node.args[1:] if op in ("select", "pick") else node.args
        inherited = reduce(or_, (self.known[value] for value in values))
        if op in _CHOICES or op in ("select", "pick", "zmul"):
            return inherited
        if op in ("add", "sub"):
            return inherited | UNDEFINED * bool(self.known[a] & self.known[b] & INFINITE)
        if op == "mul":
            return inherited | UNDEFINED * (a is not b and self._zero_meets(INFINITE, a, b))
        if op == "div":
            pole = self._may_be_zero(b)
            undefined = (pole and self._may_be_zero(a)) or self.known[a] & self.known[b] & INFINITE
            return inherited | INFINITE * pole | UNDEFINED * bool(undefined)
        if op in _DEFINED_FROM or op == "pow":
            least = _DEFINED_FROM.get(op, 0.0)
            outside = least > -math.inf and self.intervals(a)[0] < least
            infinite = inherited & INFINITE if op == "sqrt" else self._unless_bounded(node)
            return inherited & UNDEFINED | infinite | UNDEFINED * outside
        return ANYTHING

    def _zero_meets(self, singularity: int, a: Node, b: Node) -> bool:
        """Whether one factor may be 0 while the other has this singularity."""
        return any(self(x) & singularity and self._may_be_zero(y) for x, y in ((a, b), (b, a)))

    def settle(self, node: Node) -> Node:
        """Make `zmul` a plain product, and a test for NaN a constant, where that is safe."""
        if node.op == "zmul" and not self._zero_meets(NOT_FINITE, *node.args):
            return node.args[0] * node.args[1]
        if node.op == "eq" and node.args[0] is node.args[1] and not self(node.args[0]) & UNDEFINED:
            return ONE
        return node
