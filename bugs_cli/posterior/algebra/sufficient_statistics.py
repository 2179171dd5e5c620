"""A block's conditional reduced to sums over its terms: its sufficient statistics."""

from __future__ import annotations

import numpy as np

from bugs_cli.jit.autodiff.shadow import Shadow
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.expressions import (
    ONE,
    ZERO,
    Node,
    apply,
    cell,
    cells_in,
    dependents,
    substitute,
    total,
)
from bugs_cli.jit.ir.programs import Kernel, Program, accumulate, assign
from bugs_cli.jit.ir.schedule import clear
from bugs_cli.jit.passes.inlining import split_by
from bugs_cli.jit.passes.singularities import NOT_FINITE
from bugs_cli.jit.passes.streamline import fuse
from bugs_cli.posterior.algebra.expansion import Expander, basis_of
from bugs_cli.posterior.factors import Conditional
from bugs_cli.posterior.logic import Logic


def _kept_whole(root: Node, moving: np.ndarray, logic: Logic) -> Node:
    """Hide from the expander the parts that algebra would get wrong where a count is 0.

    Multiplied out, (n - x) log(1 - p) at p = 1 is a difference of infinities, and x / x is 1.
    """
    leaves = [leaf for leaf in cells_in(root) if moving[leaf.array].any()]
    counted = dependents([root], filter(logic.intervals.is_whole, leaves))

    def is_fragile(node: Node) -> bool:
        if node.op == "div":
            return node.args[1] in counted
        return node.op == "zmul" and any(
            factor in counted and logic.singularities(other) & NOT_FINITE
            for factor, other in (node.args, node.args[::-1])
        )

    hidden = {node: apply("opaque", node) for node in counted if is_fragile(node)}
    return substitute([root], hidden)[0]


class Statistics:
    """The log conditional is the sum of `bases` times their `coefficient`s, and of `direct`."""

    def __init__(
        self,
        conditional: Conditional,
        by_steps: bool,
        kernels: list[Kernel] | None = None,
        companions: np.ndarray | None = None,
    ) -> None:
        """`kernels` may replace the terms. Their parts without statistics are kept in `direct`.

        `companions` are computed from the block, but count as cells of their own.
        """
        self.conditional, moving = conditional, conditional.moving
        self._own = conditional.arena.mask(conditional.cells)[: len(moving)]
        if companions is not None:
            self._own[companions] = True
        hubs, members = conditional.changing.hubs()
        direct = self._own.copy()
        direct[hubs] = True
        direct[hubs[moving[members] & ~self._own[members]]] = False
        logic = conditional.logic
        expander = Expander(moving, direct, logic.intervals, by_steps)
        self.bases: dict[Node, list[tuple[int, Node, Node]]] = {}
        self.direct: list[Kernel] = []
        for kernel in conditional.kernels if kernels is None else kernels:
            pieces = split_by(kernel, [moving[leaf.array] for leaf in kernel.leaves])
            self.direct += [kernel] if pieces is None else []
            for piece in pieces or ():
                parts, rest = expander(_kept_whole(piece.value, moving, logic))
                if rest is not ZERO:
                    self.direct.append(piece.with_values([rest]))
                for (reference, powers), coefficient in parts.items():
                    assert reference is not None
                    found = self.bases.setdefault(basis_of(powers), [])
                    found.append((piece.rows, reference, coefficient))

    def is_within(self, *bases: Node) -> bool:
        return not self.direct and set(self.bases) <= set(bases)

    def gather(self) -> Program:
        """The steps that sum the statistics, which `coefficient` then reads."""
        conditional = self.conditional
        self._shadow = shadow = Shadow(conditional.arena, self._own, conditional.changing)
        self._layers: dict[Node, np.ndarray] = {}
        self._weighted: dict[Node, dict[Node, np.ndarray]] = {}
        kernels = []
        for basis, parts in self.bases.items():
            weighted = self._weighted[basis] = {}
            for rows, reference, coefficient in parts:
                if reference.op == "cell" and (factors := factorised(coefficient)) is not None:
                    places = np.broadcast_to(shadow.places(reference.array), rows)
                    weights = np.broadcast_to(factors[0].array, rows)
                    sums = np.bincount(places, weights, len(shadow.cells))
                    weighted[factors[1]] = weighted.get(factors[1], 0) + sums
                    continue
                if basis not in self._layers:
                    self._layers[basis] = shadow.layer()
                target = shadow.target(reference, self._layers[basis])
                kernels.append(accumulate(rows, target, coefficient))
        return [*clear(join(self._layers.values())), *fuse(kernels)]

    def coefficient(self, basis: Node, cells: np.ndarray) -> Node:
        places = self._shadow.places(cells)
        summed = cell(self._layers[basis][places]) if basis in self._layers else ZERO
        weighted = self._weighted.get(basis, {})
        scaled = (apply("zmul", sums[places], node) for node, sums in weighted.items())
        return summed + total(map(self.conditional.logic.singularities.settle, scaled))

    def log_density(self, cells: np.ndarray, meanings: dict[Node, Node]) -> tuple[Program, Node]:
        """Steps to run before the cells move, and then the log density without `direct`.

        `meanings` says what the symbols in the bases stand for.
        """
        steps, frozen, density = self.gather(), [], ZERO
        self.frozen: dict[Node, Node] = {}
        for basis, value in zip(self.bases, substitute(self.bases, meanings), strict=True):
            coefficient = self.coefficient(basis, cells)
            if coefficient.op != "const":
                kept = cell(self.conditional.arena.allocate(len(cells)))
                frozen.append(assign(len(cells), kept, coefficient))
                coefficient = kept
            self.frozen[basis] = coefficient
            density = density + apply("zmul", coefficient, value)
        return [*steps, *fuse(frozen)], density


def factorised(node: Node) -> tuple[Node, Node] | None:
    """The node as a constant for each row times a factor that all rows share, if it is so."""
    if node.op == "const":
        return node, ONE
    if node.op not in ("mul", "zmul", "div", "neg"):
        return None if node.shape else (ONE, node)
    constants, others = [], []
    for arg in node.args:
        if (found := factorised(arg)) is None:
            return None
        constants.append(found[0])
        others.append(found[1])
    return apply(node.op, *constants), others[0] if node.op == "neg" else apply(node.op, *others)
