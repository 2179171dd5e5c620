"""The terms of discrete nodes, with each of their values written in."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_cli.jit.ir.expressions import Node, cell, const, substitute, walk
from bugs_cli.jit.ir.programs import accumulate
from bugs_cli.jit.passes.inlining import split_by
from bugs_cli.jit.passes.streamline import merge_branches
from bugs_cli.posterior.factors import Conditional
from bugs_cli.posterior.supports import Support

MOST_UNROLLED = 12  # values of a node
_LARGEST_UNROLLED = 3000  # the size of the expressions for all the values together


class TermByValue(NamedTuple):
    """Rows of a term: the position of each row's node, and the term at each of its values."""

    owners: np.ndarray
    values: list[Node]


def by_value(
    conditional: Conditional, owners: list[np.ndarray], support: Support
) -> list[TermByValue] | None:
    """The terms with each value written in, if the nodes enter them directly."""
    (lower, upper), moving = support.common_ends, conditional.moving
    size = sum(len(walk(kernel.value)) for kernel in conditional.kernels) * (upper - lower + 1)
    if conditional.changing or not size <= _LARGEST_UNROLLED:
        return None
    found = []
    for kernel, owner in zip(conditional.kernels, owners, strict=True):
        whole = accumulate(kernel.rows, cell(owner), kernel.value)
        pieces = split_by(whole, [moving[leaf.array] for leaf in whole.leaves])
        if pieces is None:
            return None
        for piece in pieces:
            own = [leaf for leaf in piece.leaves if moving[leaf.array].any()]
            values = [
                merge_branches(substitute([piece.value], dict.fromkeys(own, const(value)))[0])
                for value in np.arange(lower, upper + 1)
            ]
            found.append(TermByValue(piece.writes()[0], values))
    return found
