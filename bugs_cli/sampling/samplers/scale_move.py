"""A scale-group move (Liu and Sabatti 2000) along the ridge of a product of unknowns.

Where the data fix mainly a product a * b, and allow a to near 0, b has a long tail in a narrowing
ridge, which NUTS is slow to enter and to leave. Multiplying a by s and dividing b by s keeps the
product, and travels far along the ridge in one step.

Liu and Sabatti draw s from its conditional. Here it is a Metropolis proposal, and may be negative.
A factor may be any affine function of a few nodes, such as 2 * a - 1 or x[j] - mean(x).
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.autodiff.derivatives import gradient
from bugs_cli.jit.grouping import distinct, join
from bugs_cli.jit.ir.expressions import ZERO, Node, cells_in, substitute
from bugs_cli.jit.ir.programs import Call, Kernel, region
from bugs_cli.jit.passes.affine import affine_products
from bugs_cli.jit.routines import (
    INF,
    Floats,
    Ints,
    Memory,
    exp,
    exponential,
    normal,
    routine,
    uniform,
)
from bugs_cli.posterior.conditional_code import BlockDensity, block_density, log_density
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.roles import cells_of
from bugs_cli.sampling import tuning
from bugs_cli.sampling.protocol import Claim, Part
from bugs_cli.sampling.updates import Update

_MOST_PRODUCTS = 100  # that are examined


class Factor(NamedTuple):
    """One side of a product: an affine function of the nodes x in `cells`.

    `projection @ [*x, 1]` is x - x0, where x0 is the nearest point at which the factor is 0. So
    moving x to x0 + s * (x - x0) multiplies the factor by s.
    """

    cells: np.ndarray
    projection: np.ndarray


@routine
def _stretch(
    memory: Memory,
    density: BlockDensity,
    projection: Floats,
    before: Floats,
    cells: Ints,
    growing: int,
    count: int,
) -> None:
    """Multiply the factor of the first `growing` cells by s, and divide that of the rest by s."""
    present = log_density(memory, density)
    for _ in range(tuning.SCALE_MOVE_PROPOSALS):
        level, log_s = present - exponential(memory), tuning.SCALE_MOVE_LOG_SD * normal(memory)
        sign = -1.0 if uniform(memory) < tuning.SCALE_MOVE_SIGN_CHANGE else 1.0
        for i in range(count):
            before[i] = memory[cells[i]]
        for i in range(count):
            row, power = projection[(count + 1) * i :], log_s if i < growing else -log_s
            offset = row[count]
            for j in range(count):
                offset += row[j] * before[j]
            memory[cells[i]] = before[i] + (sign * exp(power) - 1) * offset
            # The log Jacobian is log |s| times the rank of the projection, which is its trace.
            level -= power * row[i]
        proposed = log_density(memory, density)
        if level <= proposed < INF:
            present = proposed
        else:
            for i in range(count):
                memory[cells[i]] = before[i]


def _factor(kernel: Kernel, linear: Node) -> Factor | None:
    """None if it reads many nodes, or if no values of them make it 0 in all rows at once."""
    leaves = cells_in(linear)
    cells = distinct(join(leaf.array for leaf in leaves))
    if len(cells) > tuning.SCALE_MOVE_MOST_NODES:
        return None
    rows = np.zeros((kernel.rows, len(cells) + 1))
    for leaf, coefficient in gradient(linear, leaves).items():
        columns = np.searchsorted(cells, kernel.column(leaf))
        rows[np.arange(kernel.rows), columns] += coefficient.array
    rows[:, -1] = substitute([linear], dict.fromkeys(leaves, ZERO))[0].array
    if not np.isfinite(rows).all():
        return None
    projection = np.linalg.lstsq(rows[:, :-1], rows, rcond=1e-9)[0]
    return Factor(cells, projection) if np.allclose(rows[:, :-1] @ projection, rows) else None


def _ridges(factors: Factors, moving: np.ndarray) -> list[tuple[Factor, Factor]]:
    free = factors.arena.mask(moving)
    kernels = [k for k in (*factors.kernels, *factors.definitions) if isinstance(k, Kernel)]
    products = ((k, node) for k in kernels for node in affine_products(k.value, free))
    found = {}
    for kernel, product in islice(products, _MOST_PRODUCTS):
        if set(cells_in(product.args[0])) & set(cells_in(product.args[1])):
            continue
        first, second = (_factor(kernel, arg) for arg in product.args)
        if first and second and not np.isin(first.cells, second.cells).any():
            found[frozenset(side.cells.tobytes() for side in (first, second))] = first, second
    return list(found.values())[: tuning.SCALE_MOVE_MOST_RIDGES]


def _updates(factors: Factors, first: Factor, second: Factor) -> list[Update]:
    arena, cells, growing = factors.arena, join([first.cells, second.cells]), len(first.cells)
    matrix = np.zeros((len(cells), len(cells) + 1))
    matrix[:growing, [*range(growing), -1]] = first.projection
    matrix[growing:, growing:] = second.projection
    projection, before = arena.allocate(matrix.size), arena.allocate(len(cells))
    arena.values[projection] = matrix.ravel()
    prepare, density = block_density(factors.around(cells))
    call = Call(_stretch, density, region(projection), region(before), cells, growing, len(cells))
    return [Update("ridge move", cells, [*prepare, call])]


def scale_move(part: Part) -> Iterator[Claim]:
    # Under improper priors a ridge can be flat for ever, and the chain would run off along it.
    plates = [p for p in part.moved_by_gradient() if p.distribution.proper and part.is_unbounded(p)]
    for first, second in _ridges(part.factors, cells_of(plates)) if plates else ():
        moved = part.plates_at(join([first.cells, second.cells]))
        build = partial(_updates, part.factors, first, second)
        yield Claim(moved, "it is a factor in a product of unknowns", build)
