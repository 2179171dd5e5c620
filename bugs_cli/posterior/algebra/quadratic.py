"""Terms that are quadratic in a block of cells, and so make the block jointly normal."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_cli.jit.autodiff.derivatives import gradient
from bugs_cli.jit.grouping import distinct, join
from bugs_cli.jit.ir.expressions import ONE, ZERO, Node, apply, dependents, select, walk
from bugs_cli.jit.ir.programs import Kernel
from bugs_cli.posterior.factors import Conditional


class Product(NamedTuple):
    """A weight that the block has no part in, times two expressions that are linear in it."""

    weight: Node
    first: Node
    second: Node


def _scaled(products: list[Product], op: str, *factor: Node) -> list[Product]:
    return [p._replace(weight=apply(op, p.weight, *factor)) for p in products]


def products_of(root: Node, leaves: list[Node]) -> list[Product] | None:
    """The quadratic part of the expression in the leaves, or None if it has a higher one."""
    active = dependents([root], leaves)
    found: dict[Node, list[Product]] = {}
    for node in walk(root, stop=lambda n: n not in active):
        op, args = node.op, node.args
        if node not in active or not args:
            found[node] = []
            continue
        a, b = args[0], args[-1]
        if op in ("add", "sub"):
            found[node] = found[a] + (found[b] if op == "add" else _scaled(found[b], "neg"))
        elif op == "neg":
            found[node] = _scaled(found[a], "neg")
        elif op == "select" and a not in active:
            yes, no = (found[side] for side in args[1:])
            found[node] = [p._replace(weight=select(a, p.weight, ZERO)) for p in yes]
            found[node] += [p._replace(weight=select(a, ZERO, p.weight)) for p in no]
        elif op in ("mul", "zmul", "div") and b not in active:
            found[node] = _scaled(found[a], "div" if op == "div" else "mul", b)
        elif op in ("mul", "zmul") and a not in active:
            found[node] = _scaled(found[b], "mul", a)
        elif op in ("mul", "zmul") and not found[a] and not found[b]:
            found[node] = [Product(ONE, a, b)]
        else:
            return None
        if len(found[node]) > 1000:
            return None
    return found[root]


def moving_leaves(conditional: Conditional, root: Node) -> list[Node]:
    return [n for n in walk(root) if n.op == "cell" and conditional.moving[n.array].any()]


class Design(NamedTuple):
    """Sums over the same cells with fixed coefficients, as from a regression's long `inprod`."""

    sums: np.ndarray
    cells: np.ndarray
    matrix: np.ndarray


def designs_of(conditional: Conditional) -> list[Design] | None:
    """None if the block changes any other definition."""
    designs = []
    for kernel in conditional.changing:
        if not isinstance(kernel, Kernel) or kernel.effects[0].mode != "add":
            return None
        leaves, (targets,) = moving_leaves(conditional, kernel.value), kernel.writes()
        slopes = gradient(kernel.value, leaves)
        if (
            any(slope.op != "const" for slope in slopes.values())
            or products_of(kernel.value, leaves) != []
        ):
            return None
        sums, cells = distinct(targets), distinct(join(leaf.array for leaf in slopes))
        own = np.isin(cells, conditional.cells)
        if (conditional.moving[cells] & ~own).any() or len(sums) * len(cells) > 4 * kernel.rows:
            return None
        matrix = np.zeros((len(sums), len(cells)))
        for leaf, slope in slopes.items():
            places = np.searchsorted(sums, targets), np.searchsorted(cells, kernel.column(leaf))
            np.add.at(matrix, places, slope.array)
        designs.append(Design(sums, cells[own], matrix[:, own]))
    return designs


def quadratic_form(conditional: Conditional) -> list[tuple[int, Product]] | None:
    """Every product, with its number of rows, if the whole conditional is quadratic."""
    form = []
    for kernel in conditional.kernels:
        products = products_of(kernel.value, moving_leaves(conditional, kernel.value))
        if products is None:
            return None
        form += [(kernel.rows, product) for product in products]
    return None if designs_of(conditional) is None else form
