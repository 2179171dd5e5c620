"""Partial whitening of long normal vectors with a dense covariance, such as Gaussian processes.

With the covariance S = L L', the vector is mu + L z for a standard normal z. As in `noncentre`, let
the log likelihood of each element be about h x - I x^2 / 2. Then z is about normal with precision
1 + L' I L = R R', and the coordinates are z standardised by that. They are z itself where the data
say little, and follow the data where those say much. Any I and h give a valid sampler.

The prior is written in z, so a covariance that is all but singular is never inverted.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit import ops
from bugs_cli.jit.autodiff.adjoints import Adjoints
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import ONE, ZERO, Node, cell, cells_in, const, total, walk
from bugs_cli.jit.ir.programs import Call, Kernel, accumulate, assign
from bugs_cli.jit.traced import Value, arena_of, flatten, node_of, read, wrap
from bugs_cli.library.arrays import diagonal, distinct, stored
from bugs_cli.library.linalg import matrices
from bugs_cli.library.linalg.matrices import LARGEST_UNROLLED, cholesky, matvec, solve
from bugs_cli.posterior.algebra.sufficient_statistics import factorised
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.transforms.likelihood import Likelihood, gain_of
from bugs_cli.posterior.transforms.unconstrain import Transform

# A known covariance is left to the mass matrix unless its correlations have this condition number.
_LEAST_CONDITION = 100.0
# With fixed correlations a gradient may need no factorisation, so only short vectors are given one.
_LONGEST_WITH_FIXED = 100
_MOST_ADDENDS = 200


def _stated(plate: Plate) -> tuple[Value, Value, bool]:
    """The mean and the matrix as the model gives them, and whether that is a precision."""
    distribution = plate.distribution
    if distribution.has("mean_and_covariance"):
        return *distribution.mean_and_covariance(*plate.params), False
    return *distribution.location_and_precision(*plate.params), True


def _written_out(logic: Logic, matrix: Value) -> list[Node]:
    size = math.prod(matrix.shape)
    whole = assign(size, cell(np.zeros(size)), flatten(node_of(matrix), matrix.shape))
    return [kernel.value for kernel in logic.inliner.expand(whole)]


def _is_long_and_normal(logic: Logic, plate: Plate) -> bool:
    """Whether its vectors are longer than they are many, and can be mapped all at once.

    A discrete parent may be summed out, and a Wishart one is better drawn given the vectors.
    """
    if not any(map(plate.distribution.has, ("mean_and_covariance", "location_and_precision"))):
        return False
    if plate.cells.ndim != 2 or plate.cells.shape[1] <= max(LARGEST_UNROLLED, plate.count):
        return False
    if plate.bounding or not plate.unknown.all():
        return False
    parents = logic.parents(*plate.params)
    return not parents[plate.cells].any() and not any(
        parents[other.unknown_cells].any()
        for other in logic.graph.plates
        if other.distribution.discrete or other.distribution.constraint == "positive definite"
    )


def has_moving_correlations(logic: Logic, plate: Plate) -> bool:
    """Whether a formula sets them from other nodes, which the vector would then pin down."""
    if not _is_long_and_normal(logic, plate):
        return False
    with logic.arena.aside():
        return any(factorised(piece) is None for piece in _written_out(logic, _stated(plate)[1]))


def is_dense(logic: Logic, plate: Plate) -> bool:
    """Whether the plate is of normal vectors that gain by this map."""
    if not _is_long_and_normal(logic, plate) or plate.cells.shape[1] > _LONGEST_WITH_FIXED:
        return has_moving_correlations(logic, plate)
    return bool(arena_of(*plate.params[1:])) or _is_ill_conditioned(_stated(plate)[1])


def _is_ill_conditioned(matrix: np.ndarray) -> bool:
    matrix = distinct(matrix, 2)
    scales = np.sqrt(diagonal(matrix))
    values = np.linalg.eigvalsh(matrix / scales[..., None] / scales[..., None, :])
    return bool((values[..., -1] > _LEAST_CONDITION * values[..., 0]).any())


def _inverted(logic: Logic, leaf: Node, shape: tuple[int, ...]) -> Value | None:
    """The matrices whose inverses the model has put in these cells, if it has."""
    cells = np.broadcast_to(leaf.array, math.prod(shape)).reshape(shape[0], -1)
    for call in logic.definitions.where(logic.arena.mask(cells)):
        if isinstance(call, Call) and matrices.is_inversion(call):
            (given,), (results,) = call.reads(), call.writes()
            rows = (results[:, 0] == cells[:, :1]).argmax(1)
            if results.shape[1] == cells.shape[1] and (results[rows] == cells).all():
                return matrices.unpack(read(logic.arena, given[rows]), shape[-1])
    return None


def _covariance(logic: Logic, precision: Value) -> Value:
    """Where the model says `inverse(S)` or `tau * inverse(S)`, S is not inverted twice."""
    precision = distinct(precision, 2)
    value, *others = _written_out(logic, precision)
    readings: list[tuple[Node, ...]] = [(value, ONE)]
    if value.op == "mul":
        readings = [value.args, value.args[::-1]]
    elif value.op == "div":
        readings = [(value.args[0], 1 / value.args[1])]
    for leaf, factor in readings:
        is_scaled = leaf.op == "cell" and not factor.shape and not others
        if is_scaled and (matrix := _inverted(logic, leaf, precision.shape)) is not None:
            return matrix / wrap(factor, (), logic.arena)
    return matrices.inverse(precision)


def _addends(node: Node, sign: int = 1) -> Iterator[tuple[Node, int]]:
    if node.op in ("add", "sub"):
        yield from _addends(node.args[0], sign)
        yield from _addends(node.args[1], sign if node.op == "add" else -sign)
    else:
        yield node, sign


def _offsets(factors: Factors, plate: Plate) -> Value:
    """The mean of what the likelihood adds to each element, such as an intercept.

    Only nodes with fixed priors count, since their own maps cannot depend on this one.
    """
    arena, logic, own = factors.arena, factors.logic, factors.arena.mask(plate.cells)
    others = [
        p.unknown_cells
        for p in logic.graph.plates
        if p.distribution.discrete or arena_of(*p.inputs) or is_dense(logic, p)
    ]
    barred = logic.definitions.spread(arena.mask(*others), logic.graph.cuts[:0])
    barred[logic.graph.size :] |= ~logic.defined()[logic.graph.size :]  # the sums of reductions
    found: list[tuple[np.ndarray, Node]] = []
    for kernel in factors.around(plate.cells.ravel()).kernels:
        for node in reversed(walk(kernel.value)) if not own[kernel.target.array].any() else ():
            parts = list(islice(_addends(node), _MOST_ADDENDS))
            if mine := [(x, s) for x, s in parts if x.op == "cell" and own[x.array].all()]:
                leaves = {x: cells_in(x) for x, _ in parts}
                rest = total(
                    x * (sign * mine[0][1])
                    for x, sign in parts
                    if leaves[x] and not any(barred[leaf.array].any() for leaf in leaves[x])
                )
                found += [(kernel.column(mine[0][0]), rest)] * (rest is not ZERO)
                break
    if not found:
        return 0.0
    offsets, order = arena.allocate(plate.cells.size), np.argsort(plate.cells, axis=None)
    places = [order[np.searchsorted(plate.cells.flat[order], cells)] for cells, _ in found]
    counts = np.bincount(np.concatenate(places))
    for at, (_, rest) in zip(places, found, strict=True):
        arena.define(accumulate(len(at), cell(offsets[at]), rest * const(1 / counts[at])))
    return read(arena, offsets.reshape(plate.cells.shape))


def _solve_transposed(low: Value, x: Value) -> Value:
    """Taken from the last element to the first, the transpose is a lower triangle too."""
    return solve(low.swapaxes(-1, -2)[..., ::-1, ::-1], x[..., ::-1])[..., ::-1]


class DenseNonCentring:
    """The map between the vectors, held in `cells`, and their coordinates.

    Vectors that share a covariance share I too, so that one factorisation serves them all.
    """

    def __init__(self, arena: Arena, mean: Value, covariance: Value, gain: Value) -> None:
        self.mean, self.cells = mean, arena.allocate(*mean.shape)
        # The prior is written in z, so it adds nothing to the adjoints of the cells.
        self.likelihood = data = Likelihood(arena, self.cells, 0.0, gain)
        self._low, information = cholesky(distinct(covariance, 2)), gain * data.information
        if self._low.shape[0] < mean.shape[0]:
            information = ops.sum(information.swapaxes(0, 1))[None] / mean.shape[0]
        weighted = ops.sqrt(information)[..., None] * self._low
        self._root = cholesky(matrices.gram(weighted) + np.eye(mean.shape[-1]))
        pull = stored(gain * data.score + information * (data.usual - mean), 1)
        self._centre = solve(self._root, matvec(self._low.swapaxes(-1, -2), pull))

    def forward(self, coordinates: Value) -> tuple[Value, Value]:
        """In place of the log Jacobian it gives the sum of that and the log prior."""
        z = _solve_transposed(self._root, coordinates + self._centre)
        return self.mean + matvec(self._low, z), -0.5 * z * z - ops.log(diagonal(self._root))

    def backward(self, values: Value) -> Value:
        z = solve(self._low, values - self.mean)
        return matvec(self._root.swapaxes(-1, -2), z) - self._centre

    def observers(self, adjoints: Adjoints) -> list[Kernel]:
        return self.likelihood.before_nudge(adjoints)

    def tune(self, memory: np.ndarray) -> None:
        self.likelihood.tune(memory)


def dense_transform(factors: Factors, plate: Plate) -> Transform:
    """What is whitened is the vector plus its offsets, since the data fix only that sum."""
    logic, cells = factors.logic, plate.cells
    with logic.arena.aside() as helpers:
        mean, matrix, is_precision = _stated(plate)
        covariance = _covariance(logic, matrix) if is_precision else matrix
        offsets = _offsets(factors, plate)
        mean = ops.broadcast_to(mean + offsets, cells.shape)
        rescaling = DenseNonCentring(logic.arena, mean, covariance, gain_of(logic, cells))
    shift = Transform(
        plate, cells, cells.shape, lambda u: (u - offsets, 0.0), lambda x: x + offsets
    )
    return shift._replace(
        is_constant=False, noncentring=rescaling, helpers=helpers, includes_prior=True
    )
