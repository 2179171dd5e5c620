"""Reverse-mode differentiation of expression graphs."""

from collections.abc import Collection

from bugs_cli.jit.nodes import ONE, ZERO, Node, apply, as_node, dependents, select, walk
from bugs_cli.jit.primitives import PRIMITIVES


def gradient(
    root: Node, inputs: Collection[Node], seed: Node = ONE, may_vanish: bool = False
) -> dict[Node, Node]:
    """`seed` times the derivative of `root` in each of the inputs that it depends on.

    Below a branch that is not taken the adjoint is 0 and the partials may be NaN, so products
    there are `zmul`. `may_vanish` says the same of the seed.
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
            partial = as_node(partials[position])
            if node.op == "select" and position:
                sides = (adjoint, ZERO) if position == 1 else (ZERO, adjoint)
                share = select(node.args[0], *sides)
            else:
                share = apply("zmul" if node in vanishing else "mul", adjoint, partial)
            if node in vanishing or node.op in ("select", "zmul", "min", "max"):
                vanishing.add(arg)
            adjoints[arg] = adjoints.get(arg, ZERO) + share
    return {node: adjoints[node] for node in inputs if adjoints.get(node, ZERO) is not ZERO}


def behind_jumps(root: Node) -> list[Node]:
    """The cells that reach `root` through a step, a comparison, a rounding or an index."""
    jumps = [
        node.args[0] if node.op == "pick" else node
        for node in walk(root, stop=_is_seam)
        if node.args and (node.op == "pick" or PRIMITIVES[node.op].partials is None)
    ]
    return [node for node in walk(*jumps, stop=_is_seam) if node.op == "cell"]


def _is_seam(node: Node) -> bool:
    return node.op == "seam"
