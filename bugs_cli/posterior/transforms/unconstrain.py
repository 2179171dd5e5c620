"""Continuous nodes as functions of unconstrained cells, their coordinates."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit import ops
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import Node
from bugs_cli.jit.ir.primitives import evaluate
from bugs_cli.jit.ir.programs import Definition
from bugs_cli.jit.traced import Value, arena_of, node_of, read
from bugs_cli.library.arrays import diagonal
from bugs_cli.library.linalg import matrices
from bugs_cli.posterior.transforms.noncentre import NonCentring
from bugs_cli.posterior.transforms.scalar import from_line, to_line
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


def transforms_of(arena: Arena, plate: Plate) -> list[Transform]:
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
