"""Whitening: correlated normal effects as independent ones, which can then be non-centred.

Each element of a vector is taken given the later ones, by the Cholesky factor of its precision
matrix. So is each field of an `mv.car`. Within a field, the factor is the sparse one of `fields`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit import ops
from bugs_cli.jit.grouping import groups_of
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.traced import Traced, Value, read
from bugs_cli.library.linalg.matrices import LARGEST_UNROLLED, cholesky
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.transforms.fields import FieldNonCentring, structure_of
from bugs_cli.posterior.transforms.likelihood import gain_of
from bugs_cli.posterior.transforms.noncentre import NonCentring, Rescaling
from bugs_cli.posterior.transforms.thin_fields import ThinFieldWhitening
from bugs_cli.posterior.transforms.unconstrain import Transform, rescaled

_THIN = 20  # operations for each area, up to which every gradient can afford a factorisation
_SHORT = 16  # many series of fewer steps than this do as well with a factor that is kept
_LONGEST_VECTOR = 40  # the code for a vector grows as the square of its length


def is_correlated(plate: Plate) -> bool:
    """Whether the plate is of correlated normal effects that are cheap enough to whiten."""
    distribution, size = plate.distribution, plate.cells.shape[-1]
    if distribution.has("markov_field"):
        is_whole = (distribution.free(*plate.params) == plate.unknown).all()
        return bool(is_whole) and not plate.bounding and plate.unknown.sum(-1).min() > 2
    if not distribution.axes or not distribution.has("location_and_precision"):
        return False
    is_short = size <= max(LARGEST_UNROLLED, min(plate.count, _LONGEST_VECTOR))
    is_plain = bool(plate.unknown.all()) and not plate.bounding and is_short
    return is_plain and isinstance(distribution.location_and_precision(*plate.params)[1], Traced)


def _given_later(
    arena: Arena, means: Sequence[Value], root: Value, build: Callable[[Value, Value], Rescaling]
) -> list[Rescaling]:
    """Non-centres each element given the later ones, for the precision matrix root root'."""
    found: dict[int, Rescaling] = {}
    for j in reversed(range(len(means))):
        pivot, mean = root[..., j, j], means[j]
        for i, later in found.items():
            mean = mean - root[..., i, j] / pivot * (read(arena, later.cells) - means[i])
        found[j] = build(mean, pivot * pivot)
    return [found[j] for j in range(len(means))]


def _field_transforms(arena: Arena, plate: Plate, gain: Value) -> Iterator[Transform]:
    field = plate.distribution.markov_field(*plate.params)
    unknown, zero_sum = np.atleast_2d(plate.unknown), plate.distribution.constraint == "zero sum"
    structure = structure_of(field, plate.count, unknown[0])
    rows, areas = np.arange(plate.count)[:, None], structure.areas
    is_thin = 0 < structure.pattern.cost <= _THIN * areas.size
    are_many_and_short = areas.shape[1] < min(plate.count, _SHORT)
    kind = ThinFieldWhitening if is_thin and not are_many_and_short else FieldNonCentring

    def build(mean: Value, precision: Value) -> Rescaling:
        return kind(arena, structure, zero_sum, mean, precision, field.dependence, gain)

    if field.precision.ndim > 1:
        root = cholesky(field.precision)[:, None]
        found = _given_later(arena, [0.0] * len(unknown), root, build)
    else:
        mean = ops.broadcast_to(field.mean, areas.shape)[rows, areas]
        found = [build(mean, field.precision[:, None])]
    cells = plate.unknown_cells.reshape(plate.count, len(unknown), -1)
    for own, each in zip(cells.swapaxes(0, 1), found, strict=True):
        yield rescaled(plate, own[rows, areas], (plate.count, areas.shape[1] - zero_sum), each)


def _vector_transforms(arena: Arena, plate: Plate) -> Iterator[Transform]:
    def build(mean: Value, precision: Value) -> Rescaling:
        return NonCentring(arena, arena.allocate(plate.count), mean, precision)

    mean, precision = plate.distribution.location_and_precision(*plate.params)
    means = [mean[:, j] for j in range(mean.shape[-1])]
    found = _given_later(arena, means, cholesky(precision), build)
    for own, each in zip(plate.cells.T, found, strict=True):
        yield rescaled(plate, own, own.shape, each)


def whitened_transforms(logic: Logic, plate: Plate) -> list[Transform]:
    with logic.arena.aside() as helpers:
        if plate.distribution.has("markov_field"):
            # Fields are mapped all at once, so none of them may depend on another.
            layers = map(plate.take, groups_of(logic.graph.depth[plate.heads]))
            gain = gain_of(logic, plate.unknown_cells)
            first, *rest = (t for p in layers for t in _field_transforms(logic.arena, p, gain))
        else:
            first, *rest = _vector_transforms(logic.arena, plate)
    return [first._replace(helpers=helpers), *rest]
