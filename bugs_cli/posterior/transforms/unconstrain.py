"""Transforms between continuous nodes and unconstrained coordinates.

Scalars use the log or the logit. A vector that sums to 0 is an isometric image of its coordinates,
and a simplex is the softmax of such a vector: the isometric log-ratio transform (Egozcue and others
2003). A positive definite matrix has the coordinates of its LDL' factorisation.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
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
from bugs_cli.posterior.transforms.noncentre import Rescaling
from bugs_cli.posterior.transforms.scalar import from_line, to_line
from bugs_cli.posterior.transforms.simplex_tree import from_splits, to_splits


class Transform(NamedTuple):
    """A map between the unknown cells of a plate and a coordinate for each degree of freedom."""

    plate: Plate
    cells: np.ndarray
    shape: tuple[int, ...]  # of the coordinates; like the cells, they have the rows first
    forward: Callable[[Value], tuple[Value, Value]]  # the values, and terms of the log Jacobian
    backward: Callable[[Value], Value]
    is_constant: bool = True  # the map depends on no other node, and no other update moves these
    noncentring: Rescaling | None = None  # a further map, between this one and the coordinates
    helpers: Sequence[Definition] = ()  # of cells that the maps read
    includes_prior: bool = False  # the log Jacobian has the plate's own log density added to it


def rescaled(plate: Plate, cells: np.ndarray, shape: tuple[int, ...], by: Rescaling) -> Transform:
    """For cells on the real line, whose only map is the one that the warm-up tunes."""
    return Transform(plate, cells, shape, lambda u: (u, 0.0), lambda x: x, noncentring=by)


def _is_infinite(arena: Arena, bound: Value) -> np.ndarray:
    def where_known(leaf: Node) -> np.ndarray:
        return np.where(arena.known[leaf.array], arena.values[leaf.array], math.nan)

    (values,) = evaluate([node_of(bound)], where_known, lambda *_: math.nan)
    return np.broadcast_to(np.isinf(values), bound.shape)


def _elementwise(arena: Arena, plate: Plate) -> list[Transform]:
    """A transform for each kind of range. The bits of a kind say which bounds are infinite."""
    bounds = [bound.reshape((plate.count, plate.unknown.size)) for bound in plate.support()]
    kinds = sum(_is_infinite(arena, bound) * (side + 1) for side, bound in enumerate(bounds))
    kinds = np.where(plate.unknown.ravel(), kinds, -1)

    def transform(kind: int) -> Transform:
        chosen = kinds == kind
        lower, upper = [None if kind & (side + 1) else b[chosen] for side, b in enumerate(bounds)]
        cells = plate.cells.reshape(kinds.shape)[chosen]
        forward = partial(from_line, lower=lower, upper=upper, coded=plate.coded)
        inverse = partial(to_line, lower=lower, upper=upper, coded=plate.coded)
        is_constant = arena_of(lower, upper) is None
        return Transform(plate, cells, cells.shape, forward, inverse, is_constant)

    return [transform(kind) for kind in range(4) if (kinds == kind).any()]


def _zero_sum(u: Value) -> Value:
    """A rotation of n - 1 values into n that sum to 0."""
    n, summed = u.shape[-1] + 1, ops.sum(u)[..., None]
    return ops.concatenate([u - summed * (1 / (n + math.sqrt(n))), summed * (-1 / math.sqrt(n))])


def _from_zero_sum(x: Value) -> Value:
    n = x.shape[-1]
    x = x - ops.sum(x)[..., None] * (1 / n)
    return x[..., :-1] - x[..., -1:] * (1 / (1 + math.sqrt(n)))


def _simplex(u: Value) -> tuple[Value, Value]:
    logs = _zero_sum(u)
    logs = logs - ops.log(ops.sum(ops.exp(logs)))[..., None]
    return ops.exp(logs), logs + 0.5 * math.log(logs.shape[-1]) / logs.shape[-1]


def _definite(u: Value) -> tuple[Value, Value]:
    """The coordinates are a Cholesky factor with a unit diagonal, and a log scale for each row."""
    side = math.isqrt(2 * u.shape[-1])
    square = matrices.unpack(u, side)
    logs = diagonal(square)
    unit = ops.where(np.tri(side, k=-1), square, np.eye(side))
    low = read(u.arena, ops.store(u.arena, unit * ops.exp(logs)[..., None], 2))
    return matrices.from_root(low), (side + 1) * logs + math.log(2)


def _from_definite(x: Value) -> Value:
    low = matrices.cholesky(x)
    scales = diagonal(low)[..., None]
    return matrices.pack(ops.where(np.eye(x.shape[-1]), ops.log(scales), low / scales))


def transforms_of(arena: Arena, plate: Plate) -> list[Transform]:
    constraint, cells = plate.distribution.constraint, plate.unknown_cells
    if constraint == "positive definite":
        side = plate.cells.shape[-1]
        shape = (plate.count, side * (side + 1) // 2)
        return [Transform(plate, plate.cells, shape, _definite, _from_definite, is_constant=False)]
    if not constraint:
        return _elementwise(arena, plate)
    cells = cells.reshape(*plate.cells.shape[:-1], -1)
    fewer = (*cells.shape[:-1], cells.shape[-1] - 1)
    if not fewer[-1]:
        return []
    if constraint == "simplex":
        if plate.coded.zero:
            return [Transform(plate, cells, fewer, from_splits, to_splits)]
        return [Transform(plate, cells, fewer, _simplex, lambda x: _from_zero_sum(ops.log(x)))]
    return [Transform(plate, cells, fewer, lambda u: (_zero_sum(u), 0.0), _from_zero_sum)]
