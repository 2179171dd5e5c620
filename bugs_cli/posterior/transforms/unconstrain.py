"""Continuous nodes as functions of unconstrained cells, their coordinates."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.graph.terms import Term
from bugs_cli.jit import ops
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import Node, cell
from bugs_cli.jit.ir.primitives import evaluate
from bugs_cli.jit.ir.programs import Definition, Kernel, Program, accumulate, assign
from bugs_cli.jit.passes.inlining import Inliner
from bugs_cli.jit.traced import Value, arena_of, flatten, node_of, read, shape_of, write
from bugs_cli.library.arrays import diagonal
from bugs_cli.library.linalg import matrices
from bugs_cli.posterior.factors import Conditional, Factors, rows_of, written_out
from bugs_cli.posterior.logarithms import without_codes
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.supports import from_line, to_line
from bugs_cli.posterior.transforms.noncentre import NonCentring
from bugs_cli.posterior.transforms.simplex_tree import from_splits, to_splits


class Transform(NamedTuple):
    """A map between the unknown cells of a plate and as many coordinates as they have freedom."""

    plate: Plate
    cells: np.ndarray
    shape: tuple[int, ...]  # of the coordinates; like the cells, they have the rows first
    forward: Callable[[Value], tuple[Value, Value]]  # the values, and terms of the log Jacobian
    backward: Callable[[Value], Value]
    is_constant: bool = True  # the map depends on no other node, and no other update moves these
    noncentring: NonCentring | None = None  # a further map, between this one and the coordinates
    helpers: Sequence[Definition] = ()  # of cells that the maps read


def _is_infinite(arena: Arena, bound: Value) -> np.ndarray:
    def where_known(leaf: Node) -> np.ndarray:
        return np.where(arena.known[leaf.array], arena.values[leaf.array], math.nan)

    (values,) = evaluate([node_of(bound)], where_known, lambda *_: math.nan)
    return np.broadcast_to(np.isinf(values), bound.shape)


def _elementwise(arena: Arena, plate: Plate) -> list[Transform]:
    bounds = [bound.reshape((plate.count, plate.unknown.size)) for bound in plate.support()]
    kinds = sum(_is_infinite(arena, bound) * (side + 1) for side, bound in enumerate(bounds))
    kinds = np.where(plate.unknown.ravel(), kinds, -1)

    def transform(kind: int) -> Transform:
        chosen = kinds == kind
        lower, upper = [None if kind & (side + 1) else b[chosen] for side, b in enumerate(bounds)]
        cells = plate.cells.reshape(kinds.shape)[chosen]
        return Transform(
            plate,
            cells,
            cells.shape,
            lambda u: from_line(u, lower, upper, plate.coded),
            lambda x: to_line(x, lower, upper, plate.coded),
            is_constant=arena_of(lower, upper) is None,
        )

    return [transform(kind) for kind in range(4) if (kinds == kind).any()]


def _centred(u: Value) -> Value:
    """A rotation of n - 1 values into n that sum to 0."""
    n, summed = u.shape[-1] + 1, ops.sum(u)[..., None]
    return ops.concatenate([u - summed * (1 / (n + math.sqrt(n))), summed * (-1 / math.sqrt(n))])


def _uncentred(x: Value) -> Value:
    n = x.shape[-1]
    x = x - ops.sum(x)[..., None] * (1 / n)
    return x[..., :-1] - x[..., -1:] * (1 / (1 + math.sqrt(n)))


def _simplex(u: Value) -> tuple[Value, Value]:
    logs = _centred(u)
    logs = logs - ops.log(ops.sum(ops.exp(logs)))[..., None]
    return ops.exp(logs), logs + 0.5 * math.log(logs.shape[-1]) / logs.shape[-1]


def _definite(u: Value) -> tuple[Value, Value]:
    """A Cholesky factor with a unit diagonal, and the log of a scale for each of its rows."""
    side = math.isqrt(2 * u.shape[-1])
    square = matrices.unpack(u, side)
    logs = diagonal(square)
    unit = ops.where(np.tri(side, k=-1), square, np.eye(side))
    low = read(u.arena, ops.store(u.arena, unit * ops.exp(logs)[..., None], 2))
    return matrices.matmul(low, low.swapaxes(-1, -2)), (side + 1) * logs + math.log(2)


def _indefinite(x: Value) -> Value:
    low = matrices.cholesky(x)
    scales = diagonal(low)[..., None]
    return matrices.pack(ops.where(np.eye(x.shape[-1]), ops.log(scales), low / scales))


def charts_of(arena: Arena, plate: Plate) -> list[Transform]:
    constraint, cells = plate.distribution.constraint, plate.unknown_cells
    if constraint == "positive definite":
        side = plate.cells.shape[-1]
        shape = (plate.count, side * (side + 1) // 2)
        return [Transform(plate, plate.cells, shape, _definite, _indefinite, is_constant=False)]
    if not constraint:
        return _elementwise(arena, plate)
    cells = cells.reshape(*plate.cells.shape[:-1], -1)
    fewer = (*cells.shape[:-1], cells.shape[-1] - 1)
    if not fewer[-1]:
        return []
    if constraint == "simplex":
        if plate.coded.zero:
            return [Transform(plate, cells, fewer, from_splits, to_splits)]
        return [Transform(plate, cells, fewer, _simplex, lambda x: _uncentred(ops.log(x)))]
    return [Transform(plate, cells, fewer, lambda u: (_centred(u), 0.0), _uncentred)]


class Reparameterised(NamedTuple):
    conditional: Conditional  # of the coordinates
    unconstrain: Program  # sets the coordinates from the nodes
    constrain: Program  # sets the nodes from the coordinates
    # All of `enter` that is needed when only other nodes have moved since `leave`. The rest would
    # lose what the coordinates know about values that have rounded to the end of their range.
    unconstrain_again: Program


def _assignment(cells: np.ndarray, value: Value) -> Kernel:
    return assign(cells.size, cell(cells.ravel()), flatten(node_of(value), cells.shape))


def _summand(plate: Plate, value: Value) -> Term:
    shape = shape_of(value) or (1,)
    kernel = accumulate(math.prod(shape), cell(plate.heads[0]), flatten(node_of(value), shape))
    return Term(kernel, "density", plate)


def _entering(
    logic: Logic, transforms: Sequence[Transform], shares: Sequence[np.ndarray], is_constant: bool
) -> Program:
    arena = logic.arena
    with arena.aside() as definitions:
        for transform, own in zip(transforms, shares, strict=True):
            if transform.is_constant == is_constant:
                line = transform.noncentring.cells if transform.noncentring else own
                write(arena, line, transform.backward(read(arena, transform.cells)))
            if transform.noncentring and not is_constant:
                definitions += transform.helpers
                write(
                    arena,
                    own,
                    transform.noncentring.backward(read(arena, transform.noncentring.cells)),
                )
    return logic.complete(definitions).program()


def carry(
    factors: Factors, transforms: Sequence[Transform], coordinates: np.ndarray, whole: bool = False
) -> Reparameterised:
    """The transforms take `coordinates` in turn. `whole` keeps the terms that they do not move."""
    arena, logic = factors.arena, factors.logic
    ends = np.cumsum([math.prod(transform.shape) for transform in transforms])
    shares = [
        s.reshape(c.shape) for s, c in zip(np.split(coordinates, ends), transforms, strict=False)
    ]
    first, again = (
        _entering(logic, transforms, shares, is_constant) for is_constant in (True, False)
    )
    values: list[Definition] = []
    sealed: list[Definition] = []  # kept in their cells, so that those have adjoints
    slopes = []
    with arena.aside() as helpers:
        helpers += [helper for transform in transforms for helper in transform.helpers]
        for transform, own in zip(transforms, shares, strict=True):
            if transform.noncentring:
                value, slope = transform.noncentring.forward(read(arena, own))
                own = transform.noncentring.cells
                sealed += logic.expand([_assignment(own, value)])
                slopes.append(_summand(transform.plate, slope))
            value, slope = transform.forward(read(arena, own))
            values += logic.expand([_assignment(transform.cells, value)])
            slopes.append(_summand(transform.plate, slope))
    cells = join(transform.cells for transform in transforms)
    source = factors if whole else factors.around(cells)
    carried = arena.mask(cells)
    terms = written_out(slopes, logic.inliner)
    for term in source.terms:
        # The transforms keep their nodes inside the bounds.
        implied = carried[term.kernel.writes()[0]] & (term.kind == "support")
        terms += rows_of(term, ~implied)
    added = [*logic.expand(helpers), *values, *sealed]
    readers = [*added, *(term.kernel for term in terms), *source.definitions]
    beneath = [*logic.needed_by(readers), *source.definitions.where(~logic.defined())]
    sealed += logic.cut_definitions(beneath)
    is_coded = any(any(transform.plate.coded) for transform in transforms)
    inliner = Inliner(arena, beneath + added, sealed, without_codes if is_coded else lambda n: n)
    terms = written_out(terms, inliner)
    conditional = Conditional(logic, terms, inliner.definitions, coordinates[: ends[-1]])
    leave = inliner.definitions.upstream(arena.mask(cells)).program()
    return Reparameterised(conditional, first + again, leave, again)
