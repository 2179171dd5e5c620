"""Which expressions are affine (linear plus a constant), and which are products of two such.

Everything here follows from one rule, `_linear_operands`. It goes by an expression's form alone,
so what it calls affine is so, though it misses an identity such as (x + 1) * (x + 1) - x * x.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from operator import neg
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.ir.expressions import NAN, ONE, ZERO, Node, dependents, select, walk

_MULTIPLY = ("mul", "zmul")
_MOST_PRODUCTS = 1000  # in one expression; shared parts can double their number at each level

# An argument of a node, and the function that multiplies a weight by the argument's coefficient.
Operand = tuple[Node, Callable[[Node], Node]]


class Product(NamedTuple):
    """A weight that does not depend on the variables, times two affine functions of them."""

    weight: Node
    first: Node
    second: Node


def _linear_operands(node: Node, is_fixed: Callable[[Node], bool]) -> list[Operand] | None:
    """The node as a linear combination of its arguments, with fixed coefficients, if it is one."""
    match node.op, node.args:
        case "add", (a, b):
            return [(a, lambda w: w), (b, lambda w: w)]
        case "sub", (a, b):
            return [(a, lambda w: w), (b, neg)]
        case "neg", (a,):
            return [(a, neg)]
        case "select", (test, a, b) if is_fixed(test):
            return [(a, lambda w: select(test, w, ZERO)), (b, lambda w: select(test, ZERO, w))]
        case "div", (a, b) if is_fixed(b):
            return [(a, lambda w: w / b)]
        case "mul" | "zmul", (a, b) if is_fixed(a) or is_fixed(b):
            return [(a, lambda w: w * b)] if is_fixed(b) else [(b, lambda w: w * a)]
    return None


def _is_constant(node: Node) -> bool:
    return node.op == "const"


def coefficients(root: Node) -> dict[Node, Node]:
    """The constant coefficient of each cell that is read, or NaN where it has none."""
    weights = {root: ONE}
    for node in reversed(walk(root)):
        nonlinear = [(arg, lambda _: NAN) for arg in node.args]
        for arg, scale in _linear_operands(node, _is_constant) or nonlinear:
            weights[arg] = weights.get(arg, ZERO) + scale(weights[node])
    return {node: weight for node, weight in weights.items() if node.op == "cell"}


def affine_products(root: Node, variables: np.ndarray) -> Iterator[Node]:
    """The nodes under the root that multiply two affine functions of the cells in the mask."""
    affine: set[Node] = set()
    for node in walk(root):
        if _is_constant(node) or (node.op == "cell" and variables[node.array].all()):
            affine.add(node)
        elif affine.issuperset(node.args):
            if _linear_operands(node, _is_constant):
                affine.add(node)
            elif node.op in _MULTIPLY:
                yield node


def quadratic_part(root: Node, variables: list[Node]) -> list[Product] | None:
    """Products whose sum differs from the root by an affine function of the variables.

    The list is empty if the root is itself affine, and None if it is not quadratic. Cells that
    are not among the variables count as fixed.
    """
    active = dependents([root], variables)

    def is_fixed(node: Node) -> bool:
        return node not in active

    found: dict[Node, list[Product]] = {}
    for node in walk(root, stop=is_fixed):
        if is_fixed(node) or not node.args:
            found[node] = []
        elif operands := _linear_operands(node, is_fixed):
            found[node] = [
                product._replace(weight=scale(product.weight))
                for arg, scale in operands
                for product in found[arg]
            ]
        elif node.op in _MULTIPLY and not any(found[arg] for arg in node.args):
            found[node] = [Product(ONE, *node.args)]
        else:
            return None
        if len(found[node]) > _MOST_PRODUCTS:
            return None
    return found[root]
