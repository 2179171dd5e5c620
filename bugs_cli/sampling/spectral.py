"""Spatial effects along the eigenvectors of their map, where they are independent effects."""

from __future__ import annotations

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit import ops
from bugs_cli.jit.nodes import cell
from bugs_cli.jit.routines import Floats, axpy, dot, routine
from bugs_cli.jit.steps import Call, Region
from bugs_cli.jit.tape import Tape
from bugs_cli.jit.traced import Traced, Value, read
from bugs_cli.library.matrices import cholesky
from bugs_cli.library.neighbours import pairs
from bugs_cli.sampling.carriers import Chart
from bugs_cli.sampling.rescaling import Rescaling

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


def _times(tape: Tape, matrix: np.ndarray, x: Value) -> Value:
    """`matrix` is of cells."""
    (rows, columns), cells = matrix.shape, ops.store(tape, x, 1)
    out = tape.allocate(rows)
    regions = Region(matrix[0, :1], matrix.size), Region(cells[:1], columns, "read")
    result = Region(out[:1], rows, "write")
    tape.define(Call(_multiply, *regions, result, rows, columns, backward=_multiply_backward))
    return Traced(cell(out), out.shape, tape)


def is_spectral(plate: Plate) -> bool:
    normal = plate.distribution.names[0] in ("car.normal", "mv.car")
    return normal and plate.count <= 8 and 2 < plate.cells.shape[-1] <= _MOST_AREAS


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


def spectral_charts(tape: Tape, plate: Plate) -> list[Chart]:
    """Each response of a multivariate effect is measured given the later ones."""
    charts, spread = [], plate.params[3]
    if spread.ndim > 1:
        root = cholesky(spread)
    else:
        root = ops.sqrt(spread)[:, None, None]
    for row, cells in enumerate(plate.unknown_cells.reshape(plate.count, root.shape[-1], -1)):
        values, vectors = _spectrum(plate, row)
        basis, inverse = tape.constants(vectors), tape.constants(vectors.T)
        lines = tape.allocate(len(cells), len(values))
        for j, line in enumerate(lines):
            pivot, mean = root[row, j, j], np.zeros(len(values))
            for i in range(j + 1, len(lines)):
                mean = mean - root[row, i, j] / pivot * read(tape, lines[i])
            charts.append(
                Chart(
                    plate,
                    cells[j],
                    line.shape,
                    lambda u, basis=basis: (_times(tape, basis, u), 0.0),  # type: ignore[misc]
                    lambda x, inverse=inverse: _times(tape, inverse, x),  # type: ignore[misc]
                    rescaling=Rescaling(tape, line, mean, pivot * pivot * values),
                )
            )
    return charts
