"""The rows of an expression whose value is the same whatever its cells hold."""

from __future__ import annotations

import numpy as np

from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import FOLDS, Node, walk

Partial = tuple[
    np.ndarray, np.ndarray
]  # values, which are 1 where unknown, and where they are known


def _combined(op: str, args: list[Partial]) -> Partial:
    values, known = zip(*args, strict=True)
    if op == "select":
        agree = known[1] & known[2] & (values[1] == values[2])
        chosen = np.where(values[0] != 0, known[1], known[2])
        return FOLDS[op](*values), np.where(known[0], chosen, agree)
    if op not in FOLDS:
        return np.ones(()), np.zeros((), bool)
    is_known = np.logical_and.reduce(np.broadcast_arrays(*known))
    # An unknown is 1 here, so a 0 or an infinity that decides the result is a known one.
    if op in ("mul", "zmul", "and", "div"):
        is_known = is_known | (values[0] == 0) | ((values[1] == 0) & (op != "div"))
    elif op in ("add", "sub"):
        is_known = is_known | ~np.isfinite(values[0]) | ~np.isfinite(values[1])
    return FOLDS[op](*values), is_known


def fixed_values(arena: Arena, root: Node, rows: int) -> Partial:
    """Follows zeros through products, infinities through sums, and branches that data decide."""
    found: dict[Node, Partial] = {}
    with np.errstate(all="ignore"):
        for node in walk(root):
            if node.op == "const":
                values, known = node.array, np.ones((), bool)
            elif node.op == "cell":
                values, known = arena.values[node.array], arena.known[node.array]
            else:
                values, known = _combined(node.op, [found[arg] for arg in node.args])
            found[node] = np.where(known, values, 1.0), known
    return np.broadcast_to(found[root][0], rows), np.broadcast_to(found[root][1], rows)
