"""Whitening: correlated normal effects as independent ones, which can then be non-centred.

Spatial effects are rotated onto the eigenvectors of their map's structure matrix. Each element of a
vector is taken given the later ones, by the Cholesky factor of its precision matrix.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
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
from bugs_cli.posterior.transforms.noncentre import NonCentring
from bugs_cli.posterior.transforms.unconstrain import Transform

_MOST_AREAS, _MOST_MAPS = 300, 8  # the eigenvectors of each map are a dense matrix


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
    """The product of a constant matrix, given by its cells, and a vector."""
    (rows, columns), cells = matrix.shape, ops.store(arena, x, 1)
    out = arena.allocate(rows)
    regions = Region(matrix[0, :1], matrix.size), Region(cells[:1], columns, "read")
    result = Region(out[:1], rows, "write")
    arena.define(Call(_multiply, *regions, result, rows, columns, backward=_multiply_backward))
    return Traced(cell(out), out.shape, arena)


def is_correlated(plate: Plate) -> bool:
    """Whether the plate is of correlated normal effects that are cheap enough to whiten."""
    distribution, size = plate.distribution, plate.cells.shape[-1]
    if distribution.has("adjacency_and_precision"):
        is_small = plate.count <= _MOST_MAPS and 2 < size <= _MOST_AREAS
        return is_small and distribution.constraint == "zero sum"
    if not distribution.axes or not distribution.has("location_and_precision"):
        return False
    is_plain = bool(plate.unknown.all()) and not plate.bounding and size <= LARGEST_UNROLLED
    return is_plain and isinstance(distribution.location_and_precision(*plate.params)[1], Traced)


def _conditionals(
    arena: Arena, means: Sequence[Value], root: Value, weights: Value, size: int
) -> list[NonCentring]:
    """Non-centres each element given the later ones, for the precision `weights` root root'."""
    lines, found = arena.allocate(len(means), size), []
    for j, line in enumerate(lines):
        pivot, mean = root[..., j, j], means[j]
        for i in range(j + 1, len(lines)):
            mean = mean - root[..., i, j] / pivot * (read(arena, lines[i]) - means[i])
        found.append(NonCentring(arena, line, mean, pivot * pivot * weights))
    return found


def _spectrum(links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues and vectors of the structure matrix, among the vectors that sum to 0."""
    # Subtracting a constant sets the constant vector apart from those of unconnected regions.
    values, vectors = np.linalg.eigh(np.diag(links.sum(0)) - links - 1 - np.abs(links).sum())
    return np.maximum(values[1:], 0), vectors[:, 1:]


def _rotated(arena: Arena, basis: np.ndarray, u: Value) -> tuple[Value, Value]:
    return _times(arena, basis, u), 0.0


def _spatial_transforms(arena: Arena, plate: Plate) -> Iterator[Transform]:
    maps, precision = plate.distribution.adjacency_and_precision(*plate.params)
    root = cholesky(precision) if precision.ndim > 1 else ops.sqrt(precision)[:, None, None]
    for row, cells in enumerate(plate.unknown_cells.reshape(plate.count, root.shape[-1], -1)):
        values, vectors = _spectrum(maps[row])
        forward = partial(_rotated, arena, arena.constants(vectors))
        backward = partial(_times, arena, arena.constants(vectors.T))
        means = list(np.zeros((len(cells), len(values))))
        noncentrings = _conditionals(arena, means, root[row], values, len(values))
        for own, noncentring in zip(cells, noncentrings, strict=True):
            yield Transform(plate, own, values.shape, forward, backward, noncentring=noncentring)


def _vector_transforms(arena: Arena, plate: Plate) -> Iterator[Transform]:
    mean, precision = plate.distribution.location_and_precision(*plate.params)
    means = [mean[:, j] for j in range(mean.shape[-1])]
    noncentrings = _conditionals(arena, means, cholesky(precision), 1.0, plate.count)
    for own, each in zip(plate.cells.T, noncentrings, strict=True):
        yield Transform(plate, own, own.shape, lambda u: (u, 0.0), lambda x: x, noncentring=each)


def whitened_transforms(arena: Arena, plate: Plate) -> list[Transform]:
    is_spatial = plate.distribution.has("adjacency_and_precision")
    with arena.aside() as helpers:
        first, *rest = (_spatial_transforms if is_spatial else _vector_transforms)(arena, plate)
    return [first._replace(helpers=helpers), *rest]
