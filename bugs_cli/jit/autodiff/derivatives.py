"""Reverse-mode automatic differentiation of an expression (Griewank and Walther 2008).

The adjoint of a node is the derivative of the result with respect to that node. Here adjoints are
built as expressions, so there is no tape, and they are simplified and compiled like any other.
Unlike the usual method, this one keeps 0 times infinity from making a gradient NaN.
"""

import math
from collections.abc import Collection

from bugs_cli.jit.ir.expressions import ONE, ZERO, Node, apply, const, dependents, select, walk
from bugs_cli.jit.ir.primitives import PRIMITIVES, SCIPY
from bugs_cli.jit.ir.simplify import TESTS

# Where the result is finite, so are the arguments. Of a quotient this holds for the numerator.
_STRICT = {"add", "sub", "neg", "mul", "abs", "opaque", "sqrt", "log", "log1p", "lgamma"}
# These can have a finite result and an infinite partial, as sqrt does at 0.
_INFINITE_PARTIAL = {"sqrt", "pow", "zmul", "asin", "acos", "acosh", *SCIPY}
_MOST_COMMON_PARTS = 16


def _is_finite(x: Node) -> bool:
    if x.op == "select":
        return all(map(_is_finite, x.args[1:]))
    if x.op == "sub" and x.args[0] is ONE:
        return x.args[1].op in TESTS
    return x.op in TESTS or (x.number is not None and math.isfinite(x.number))


def _finite_or_zero(x: Node) -> Node:
    return x if _is_finite(x) else select(apply("abs", x) < math.inf, x, ZERO)


def gradient(
    root: Node, inputs: Collection[Node], seed: Node = ONE, may_vanish: bool = False
) -> dict[Node, Node]:
    """`seed` times the derivative of `root` with respect to each input that it depends on.

    Adjoints stay finite wherever the root is finite. An infinite or NaN value can then only have
    passed through an operation that hides it, such as `exp` of minus infinity or a branch that is
    not taken. Its adjoint is 0, and must pass on 0 whatever its partial derivatives are.
    `may_vanish` asks for the same care where the seed may be 0.

    An infinite partial derivative of a finite value, as of sqrt(0), counts as 0. Either the
    argument is held at that point by data, such as a dose of 0, so that its own derivative is 0, or
    the point has probability 0.
    """
    inputs = dict.fromkeys(inputs)
    active = dependents([root], inputs)
    adjoints = {root: seed}
    vanishing = {root} if may_vanish else set()
    for node in reversed(walk(root, stop=lambda n: n in inputs or n not in active)):
        adjoint = adjoints.get(node, ZERO)
        if adjoint is ZERO or node in inputs or node not in active:
            continue
        rule = PRIMITIVES[node.op].partials
        if rule is None:
            continue
        partials = rule(node, *node.args)
        for position, arg in enumerate(node.args):
            if arg not in active:
                continue
            partial = partials[position]
            partial = partial if isinstance(partial, Node) else const(partial)
            if node.op == "select" and position:
                sides = (adjoint, ZERO) if position == 1 else (ZERO, adjoint)
                contribution = select(node.args[0], *sides)
            elif node in vanishing or node.op in _INFINITE_PARTIAL:
                contribution = adjoint * _finite_or_zero(partial)
            else:
                contribution = adjoint * partial
            if node in vanishing or not (node.op in _STRICT or (node.op, position) == ("div", 0)):
                vanishing.add(arg)
            adjoints[arg] = adjoints.get(arg, ZERO) + contribution
    return {node: adjoints[node] for node in inputs if adjoints.get(node, ZERO) is not ZERO}


def gradient_over_rows(
    root: Node, inputs: Collection[Node], seed: Node = ONE, may_vanish: bool = False
) -> dict[Node, Node]:
    """As `gradient`, but a subexpression that all rows share is differentiated only once."""
    inputs = dict.fromkeys(inputs)
    inner = dependents([root], inputs).difference(inputs)
    border = walk(root, stop=lambda node: not node.shape or node not in inner)
    common = [node for node in border if node in inner and not node.shape]
    if not root.shape or not 0 < len(common) <= _MOST_COMMON_PARTS:
        return gradient(root, inputs, seed, may_vanish)
    through = {part: gradient(part, inputs) for part in common}
    if sum(map(len, through.values())) >= len(inner.intersection(walk(*common))):
        return gradient(root, inputs, seed, may_vanish)
    derivatives = gradient(root, [*inputs, *common], seed, may_vanish)
    for part, own in through.items():
        adjoint = derivatives.pop(part, ZERO)
        for node, partial in own.items():
            derivatives[node] = derivatives.get(node, ZERO) + adjoint * _finite_or_zero(partial)
    return {node: partial for node, partial in derivatives.items() if partial is not ZERO}


def behind_jumps(root: Node) -> list[Node]:
    """The cells in which `root` may be discontinuous, through a comparison, rounding or index."""
    jumps = [
        node.args[0] if node.op == "pick" else node
        for node in walk(root, stop=_is_seam)
        if node.args and (node.op == "pick" or PRIMITIVES[node.op].partials is None)
    ]
    return [node for node in walk(*jumps, stop=_is_seam) if node.op == "cell"]


def _is_seam(node: Node) -> bool:
    return node.op == "seam"
