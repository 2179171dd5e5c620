"""Correlated normal effects as independent ones, which can then be rescaled.

Spatial effects are taken along the eigenvectors of their map, and each element of a vector given
the later ones.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit import ops
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.programs import Call, Region
from bugs_cli.jit.routines import Floats, axpy, dot, routine
from bugs_cli.jit.traced import Traced, Value, read
from bugs_cli.library.linalg.matrices import LARGEST_UNROLLED, cholesky
from bugs_cli.library.neighbours import pairs
from bugs_cli.posterior.transforms.noncentre import NonCentring
from bugs_cli.posterior.transforms.unconstrain import Transform

_MOST_AREAS = 300  # the eigenvectors are a dense matrix


@routine
def _multiply(matrix: Floats, x: Floats, out: Floats, rows: int, columns: int) -> None:
    for i in range(rows):
        out[i] = dot(matrix[i * columns :], x, columns)


@routine
def _multiply_backward(
    matrix: Floats,
    x: Floats,
    out: Floats,
    rows: int,
    columns: int,
    x_adjoint: Floats,
    out_adjoint: Floats,
) -> None:
    for i in range(rows):
        axpy(x_adjoint, out_adjoint[i], matrix[i * columns :], columns)


def _times(arena: Arena, matrix: np.ndarray, x: Value) -> Value:
    """`matrix` is of cells."""
    (rows, columns), cells = matrix.shape, ops.store(arena, x, 1)
    out = arena.allocate(rows)
    regions = Region(matrix[0, :1], matrix.size), Region(cells[:1], columns, "read")
    result = Region(out[:1], rows, "write")
    arena.define(Call(_multiply, *regions, result, rows, columns, backward=_multiply_backward))
    return Traced(cell(out), out.shape, arena)


def is_correlated(plate: Plate) -> bool:
    name, size = plate.distribution.names[0], plate.cells.shape[-1]
    if name == "dmnorm":
        whole = plate.unknown.all() and not plate.bounding
        return bool(whole) and size <= LARGEST_UNROLLED and isinstance(plate.params[1], Traced)
    return name in ("car.normal", "mv.car") and plate.count <= 8 and 2 < size <= _MOST_AREAS


def _in_turn(
    arena: Arena, means: Sequence[Value], root: Value, weights: Value, size: int
) -> list[NonCentring]:
    """For vectors whose precision is `weights` times `root` times its transpose."""
    lines, found = arena.allocate(len(means), size), []
    for j, line in enumerate(lines):
        pivot, mean = root[..., j, j], means[j]
        for i in range(j + 1, len(lines)):
            mean = mean - root[..., i, j] / pivot * (read(arena, lines[i]) - means[i])
        found.append(NonCentring(arena, line, mean, pivot * pivot * weights))
    return found


def _spectrum(plate: Plate, row: int) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues and vectors of the structure matrix, among the vectors that sum to 0."""
    adj, weights, num = (param[row : row + 1] for param in plate.params[:3])
    first, second, weights = (part[0] for part in pairs(adj, weights, num))
    links = np.zeros((num.size, num.size))
    np.add.at(links, (first, second), weights)
    links = (links + links.T)[np.ix_(num[0] > 0, num[0] > 0)]
    # Subtracting a constant sets the constant vector apart from those of unconnected regions.
    values, vectors = np.linalg.eigh(np.diag(links.sum(0)) - links - 1 - np.abs(links).sum())
    return np.maximum(values[1:], 0), vectors[:, 1:]


def _rotated(arena: Arena, basis: np.ndarray, u: Value) -> tuple[Value, Value]:
    return _times(arena, basis, u), 0.0


def _spatial_transforms(arena: Arena, plate: Plate) -> list[Transform]:
    transforms, spread = [], plate.params[3]
    root = cholesky(spread) if spread.ndim > 1 else ops.sqrt(spread)[:, None, None]
    for row, cells in enumerate(plate.unknown_cells.reshape(plate.count, root.shape[-1], -1)):
        values, vectors = _spectrum(plate, row)
        forward = partial(_rotated, arena, arena.constants(vectors))
        backward = partial(_times, arena, arena.constants(vectors.T))
        zeros = np.zeros((len(cells), len(values)))
        for own, noncentring in zip(
            cells, _in_turn(arena, list(zeros), root[row], values, len(values)), strict=True
        ):
            transforms.append(
                Transform(plate, own, values.shape, forward, backward, noncentring=noncentring)
            )
    return transforms


def whitened_transforms(arena: Arena, plate: Plate) -> list[Transform]:
    if plate.distribution.names[0] != "dmnorm":
        return _spatial_transforms(arena, plate)
    mean, precision = plate.params
    means = [mean[:, j] for j in range(mean.shape[-1])]
    noncentrings = _in_turn(arena, means, cholesky(precision), 1.0, plate.count)
    return [
        Transform(plate, own, own.shape, lambda u: (u, 0.0), lambda x: x, noncentring=noncentring)
        for own, noncentring in zip(plate.cells.T, noncentrings, strict=True)
    ]
