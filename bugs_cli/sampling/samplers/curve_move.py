"""A Metropolis move of a curve's height and shape together, as in top * dose / (half + dose).

Under vague priors such a curve may bend within the data or far beyond them, where only top / half
matters. The two regions are joined by a narrow, curved ridge, which NUTS seldom follows to its
end. This move changes the shape by orders of magnitude, and the height so that the curve keeps its
value at one of the data, chosen at random.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit.ir.expressions import ONE, Node, cell, substitute, take, walk
from bugs_cli.jit.ir.programs import Call, Kernel, assign
from bugs_cli.jit.passes.affine import quadratic_part
from bugs_cli.jit.routines import (
    INF,
    Floats,
    Memory,
    Steps,
    exp,
    exponential,
    log,
    normal,
    record,
    routine,
    run,
    uniform,
)
from bugs_cli.jit.traced import Traced, arena_of
from bugs_cli.posterior.conditional_code import BlockDensity, block_density, log_density
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.roles import cells_of
from bugs_cli.posterior.supports import Limits, support_of
from bugs_cli.sampling import tuning
from bugs_cli.sampling.protocol import Claim, Part
from bugs_cli.sampling.updates import Update


class Curve(NamedTuple):
    """In each row it is the cell `height` times `unit`, which reads only the cell `shape`."""

    height: int
    shape: int
    rows: int
    unit: Node


@record
class Stretch:
    measure: Steps  # sets `units`
    units: Floats
    limits: Floats  # the least and the most of the height, and then of the shape
    height: int
    shape: int
    rows: int


@routine
def _propose(memory: Memory, curve: Stretch) -> float:
    """Move both cells, and return the log Jacobian: minus infinity outside their limits."""
    limits = curve.limits
    row, jump = int(uniform(memory) * curve.rows), tuning.CURVE_MOVE_LOG_SD * normal(memory)
    run(memory, curve.measure)
    before, shape = curve.units[row], memory[curve.shape] + jump
    # A shape with no lower limit is taken to be on a log scale already.
    if limits[2] > -INF:
        shape = limits[2] + (memory[curve.shape] - limits[2]) * exp(jump)
    memory[curve.shape] = shape
    run(memory, curve.measure)
    ratio = before / curve.units[row]
    memory[curve.height] *= ratio
    if not (limits[0] < memory[curve.height] < limits[1] and limits[2] < shape < limits[3]):
        return -INF
    return log(abs(ratio)) + (jump if limits[2] > -INF else 0.0)


@routine
def _move(memory: Memory, density: BlockDensity, curve: Stretch, proposals: int) -> None:
    present = log_density(memory, density)
    for _ in range(proposals):
        height, shape = memory[curve.height], memory[curve.shape]
        level = present - exponential(memory) - _propose(memory, curve)
        proposed = log_density(memory, density) if level < INF else -INF
        if level <= proposed < INF:
            present = proposed
        else:
            memory[curve.height], memory[curve.shape] = height, shape


def _factors_of(node: Node) -> list[Node]:
    """The cells among the factors of a product."""
    if node.op in ("mul", "zmul"):
        return [*_factors_of(node.args[0]), *_factors_of(node.args[1])]
    if node.op in ("div", "neg"):
        return _factors_of(node.args[0])
    return [node] if node.op == "cell" else []


def _curves_in(kernel: Kernel, free: np.ndarray) -> Iterator[Curve]:
    leaves: dict[Node, frozenset[Node]] = {}
    for node in walk(kernel.value):
        own = frozenset([node] if node.op == "cell" else [])
        leaves[node] = own.union(*(leaves[arg] for arg in node.args))
        if len(leaves[node]) != 2 or not node.shape or len(heights := _factors_of(node)) != 1:
            continue
        (height,), (shape,) = heights, leaves[node] - set(heights)
        (unit,) = substitute([node], {height: ONE})
        if quadratic_part(unit, [shape]) is not None:  # a polynomial never levels off
            continue
        pairs = np.column_stack([kernel.column(height), kernel.column(shape)])
        distinct = np.unique(pairs[free[pairs].all(1)], axis=0)
        for first, second in distinct[: tuning.CURVE_MOVE_MOST + 1].tolist():
            rows = np.flatnonzero((pairs == (first, second)).all(1))
            if first != second and len(rows) > 1:
                yield Curve(first, second, len(rows), take([unit], rows)[0])


def _updates(factors: Factors, plates: Sequence[Plate], curve: Curve) -> list[Update]:
    arena, cells = factors.arena, np.array([curve.height, curve.shape], np.int32)
    every = Limits.of([support_of(plate, factors.logic.intervals) for plate in plates])
    places = (every.cells == cells[:, None]).argmax(1)
    limits = arena.constants(np.column_stack([every.lower[places], every.upper[places]]))
    units = arena.allocate(curve.rows)
    measure = [assign(curve.rows, cell(units), curve.unit)]
    stretch = Stretch(measure, units, limits, curve.height, curve.shape, curve.rows)
    near = factors.around(cells)
    prepare, density = block_density(near)
    # All its proposals together cost about one pass over the whole model.
    whole, own = (sum(kernel.rows for kernel in each.kernels) for each in (factors, near))
    call = Call(_move, density, stretch, min(whole // own, tuning.CURVE_MOVE_MOST_PROPOSALS))
    return [Update("curve move", cells, [*prepare, call], may_rest=True)]


def _formulas(factors: Factors) -> Iterator[Kernel]:
    """The scalar parameters of distributions, written out, without the densities' own algebra."""
    logic = factors.logic
    params = [
        assign(plate.count, cell(plate.heads), param.node)
        for plate in dict.fromkeys(term.plate for term in factors.terms)
        for param in plate.params
        if isinstance(param, Traced) and param.shape == (plate.count,) and plate.count > 1
    ]
    return (d for d in logic.expand(params) if isinstance(d, Kernel))


def curve_move(part: Part) -> Iterator[Claim]:
    """Only nodes with fixed priors are taken. Random effects would be too many, and less vague."""
    plates = [
        plate
        for plate in part.moved_by_gradient()
        if plate.distribution.proper and not (plate.distribution.axes or any(plate.coded))
        if not arena_of(*plate.inputs)
    ]
    free = part.factors.arena.mask(cells_of(plates))
    kernels = _formulas(part.factors) if free.sum() > 1 else ()
    curves = (curve for kernel in kernels for curve in _curves_in(kernel, free))
    # Of the forms that one pair has, that with the most rows is kept.
    found = {curve[:2]: curve for curve in sorted(curves, key=lambda curve: curve.rows)}
    for curve in found.values() if len(found) <= tuning.CURVE_MOVE_MOST else ():
        reason = "it is the height or the shape of a curve"
        build = partial(_updates, part.factors, plates, curve)
        yield Claim(part.plates_at(np.array(curve[:2])), reason, build)
